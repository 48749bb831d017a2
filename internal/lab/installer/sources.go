package installer

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"snowiz/internal/lab/world"
)

// This file judges how the node reaches its images: mirrors, their CAs and the proxy.

var (
	registryHost = regexp.MustCompile(`^(localhost|[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+|[A-Za-z0-9-]+:\d+)(:\d+)?$`)
	pathPart     = regexp.MustCompile(`^[a-z0-9]+((\.|_|__|-+)[a-z0-9]+)*$`)
)

// isRepository takes a registry, or a repository in one, with no tag or digest.
func isRepository(name string) bool {
	parts := strings.Split(name, "/")
	if len(parts) == 1 {
		host, _, _ := strings.Cut(name, ":")
		return dnsName.MatchString(host)
	}
	return registryHost.MatchString(parts[0]) && !slices.ContainsFunc(parts[1:], func(part string) bool { return !pathPart.MatchString(part) })
}

// isBundle takes certificates with nothing at all after the last one.
func isBundle(rest []byte) bool {
	for len(rest) > 0 {
		var block *pem.Block
		if block, rest = pem.Decode(rest); block == nil {
			return false
		}
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			return false
		}
	}
	return true
}

func (c *installConfig) validateSources(p *problems) {
	p.require(isBundle([]byte(c.AdditionalTrustBundle)), "additionalTrustBundle", c.AdditionalTrustBundle, "invalid block")
	for i, group := range slices.Concat(c.ImageDigestSources, c.ImageContentSources) {
		for _, name := range append([]string{group.Source}, group.Mirrors...) {
			p.require(isRepository(name), fmt.Sprintf("imageDigestSources[%d]", i), name, "must be repository--not reference")
		}
	}
	for _, proxy := range []string{c.Proxy.HTTPProxy, c.Proxy.HTTPSProxy} {
		u, err := url.Parse(proxy)
		if err != nil {
			continue
		}
		address, _ := netip.ParseAddr(u.Hostname())
		inside := func(cidr string) bool {
			prefix, _ := netip.ParsePrefix(cidr)
			return prefix.Contains(address)
		}
		p.require(!slices.ContainsFunc(c.Networking.ServiceNetwork, inside), "proxy", proxy, "proxy value is part of the service networks")
		for _, pods := range c.Networking.ClusterNetwork {
			p.require(!inside(pods.CIDR), "proxy", proxy, "proxy value is part of the cluster networks")
		}
	}
}

// proxyRejection says what the node will reject in the proxy's settings, if anything.
func (c *installConfig) proxyRejection(release world.Version) string {
	noProxy := strings.Split(c.Proxy.NoProxy, ",")
	switch {
	case c.Proxy.HTTPProxy != "" && !strings.HasPrefix(c.Proxy.HTTPProxy, "http://"):
		return "httpProxy does not start with http://"
	case c.Proxy.HTTPSProxy != "" && !strings.HasPrefix(c.Proxy.HTTPSProxy, "http://") && !release.AtLeast(4, 23):
		return "httpsProxy does not start with http://"
	case slices.Contains(noProxy, "*"): // the installer has appended the machine network
		return "noProxy has * in a list"
	case strings.Contains(c.Proxy.NoProxy, " ") || len(slices.Compact(slices.Sorted(slices.Values(noProxy)))) < len(noProxy):
		return "noProxy has blanks or duplicates"
	}
	return ""
}
