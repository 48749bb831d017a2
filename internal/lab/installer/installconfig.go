package installer

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"snowiz/internal/lab/world"
)

var dnsName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)

type installConfig struct {
	APIVersion   string
	Kind         string
	Metadata     metadata
	BaseDomain   string
	ControlPlane machinePool
	Compute      []machinePool
	Platform     map[string]platform
	Networking   struct {
		NetworkType    string
		MachineNetwork []struct{ CIDR string }
		ClusterNetwork []struct {
			CIDR       string
			HostPrefix int
		}
		ServiceNetwork []string
	}
	PullSecret                              string
	SSHKey                                  string
	Proxy                                   struct{ HTTPProxy, HTTPSProxy, NoProxy string }
	ImageDigestSources, ImageContentSources []struct {
		Source  string
		Mirrors []string
	}
	AdditionalTrustBundle, AdditionalTrustBundlePolicy string
	Capabilities                                       *capabilities
	BootstrapInPlace                                   struct{ InstallationDisk string }
	Publish, CredentialsMode, OSImageStream            string
	FIPS                                               bool
}

type platform struct{ APIVIPs, IngressVIPs []netip.Addr }

type metadata struct {
	Name, Namespace   string
	CreationTimestamp *string
}

type machinePool struct {
	Name, Architecture, Hyperthreading string
	Replicas                           *int
	Platform                           map[string]struct{}
}

// replicas returns the pool's size, which is 3 unless it is given.
func (m machinePool) replicas() int { return *cmp.Or(m.Replicas, new(3)) }

// problems collects validation errors in the installer's form.
type problems []string

func (p *problems) require(ok bool, field string, value any, why string) {
	if !ok {
		*p = append(*p, fmt.Sprintf("%s: Invalid value: %#v: %s", field, value, why))
	}
}

func (p problems) String() string {
	if len(p) == 1 {
		return p[0]
	}
	return "[" + strings.Join(p, ", ") + "]"
}

func (c *installConfig) validate(release world.Version) (p problems) {
	const subdomain = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.'"
	compute := append(slices.Clone(c.Compute), machinePool{})[0]
	p.require(c.APIVersion == "v1", "apiVersion", c.APIVersion, `install-config version must be "v1"`)
	p.require(dnsName.MatchString(c.Metadata.Name) && len(c.Metadata.Name) <= 54, "metadata.name", c.Metadata.Name, subdomain)
	p.require(dnsName.MatchString(strings.TrimSuffix(c.BaseDomain, ".")) && len(c.Metadata.Name+"."+c.BaseDomain) <= 253, "baseDomain", c.BaseDomain, subdomain)
	p.require(c.ControlPlane.Name == "master", "controlPlane.name", c.ControlPlane.Name, `supported values: "master"`)
	p.require(cmp.Or(c.ControlPlane.Architecture, compute.Architecture) == "amd64", "controlPlane.architecture", c.ControlPlane.Architecture,
		"must match the release image's architecture")
	c.validateShape(release, &p)
	p.require(len(c.ImageDigestSources) == 0 || len(c.ImageContentSources) == 0, "imageContentSources", "", "cannot set imageContentSources and imageDigestSources at the same time")
	p.require(slices.Contains([]string{"", "Proxyonly", "Always"}, c.AdditionalTrustBundlePolicy), "additionalTrustBundlePolicy", c.AdditionalTrustBundlePolicy, `supported values: "Proxyonly", "Always"`)
	c.validateSources(&p)
	c.Capabilities.validate(release, &p)
	for line := range strings.Lines(strings.TrimSpace(c.SSHKey)) {
		_, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
		p.require(err == nil, "sshKey", c.SSHKey, "ssh: no key found")
	}
	c.validateNetworks(&p)
	// The installer echoes a rejected pull secret whole.
	logins, err := c.logins()
	p.require(err == nil, "pullSecret", c.PullSecret, fmt.Sprint(err))
	p.require(err != nil || len(logins) > 0, "pullSecret", c.PullSecret, "auths required")
	for host, login := range logins {
		p.require(login.Auth != "" || login.CredsStore != "", "pullSecret", c.PullSecret, fmt.Sprintf("%q requires either auth or credsStore", host))
	}
	return p
}

func (c *installConfig) machineNetworks() (networks []netip.Prefix) {
	for _, m := range c.Networking.MachineNetwork {
		prefix, _ := netip.ParsePrefix(m.CIDR)
		networks = append(networks, prefix)
	}
	if networks == nil {
		return []netip.Prefix{netip.MustParsePrefix("10.0.0.0/16")}
	}
	return networks
}

func (c *installConfig) validateNetworks(p *problems) {
	n := c.Networking
	p.require(cmp.Or(n.NetworkType, "OVNKubernetes") == "OVNKubernetes", "networking.networkType", n.NetworkType, "Only OVNKubernetes network type is allowed for Single Node OpenShift (SNO) cluster")
	taken := map[netip.Prefix]string{}
	for _, cidr := range []string{"100.64.0.0/16", "100.88.0.0/16", "169.254.0.0/17", "fd98::/64", "fd97::/64", "fd69::/112"} {
		taken[netip.MustParsePrefix(cidr)] = "OVNKubernetes default internal subnet " + cidr
	}
	claim := func(kind string, i int, cidr string) netip.Prefix {
		field := fmt.Sprintf("networking.%sNetwork[%d]", kind, i)
		prefix, err := netip.ParsePrefix(cidr)
		p.require(err == nil && prefix == prefix.Masked(), field, cidr, "invalid network address")
		for other, owner := range taken {
			p.require(!prefix.Overlaps(other), field, cidr, kind+" network must not overlap with "+owner)
		}
		taken[prefix] = "any of the " + kind + " networks"
		return prefix
	}
	for i, m := range c.machineNetworks() {
		claim("machine", i, m.String())
	}
	for i, cidr := range n.ServiceNetwork {
		prefix := claim("service", i, cidr)
		p.require(prefix.Addr().Is4() && prefix.Bits() >= 12 && prefix.Bits() <= 25 || prefix.Bits() >= 108, "networking.serviceNetwork", cidr, "subnet size is not supported")
	}
	for i, pods := range n.ClusterNetwork {
		prefix := claim("cluster", i, pods.CIDR)
		p.require(pods.HostPrefix >= prefix.Bits() && (prefix.Addr().Is4() && pods.HostPrefix <= 25 || pods.HostPrefix == 64),
			"networking.clusterNetwork.hostPrefix", pods.HostPrefix, "cluster network host subnetwork prefix is not valid for "+pods.CIDR)
	}
}

type login struct{ Auth, CredsStore string }

func (c *installConfig) logins() (map[string]login, error) {
	var secret struct{ Auths map[string]login }
	err := json.Unmarshal([]byte(c.PullSecret), &secret)
	return secret.Auths, err
}

// credentials returns "user:password", or "" if the login holds none.
func (l login) credentials() string {
	if text, err := base64.StdEncoding.DecodeString(l.Auth); err == nil && strings.Contains(string(text), ":") {
		return string(text)
	}
	return ""
}

// nodeRejection says what the node will reject although the installer accepts it, if anything.
func (c *installConfig) nodeRejection(release world.Version) string {
	logins, _ := c.logins()
	for _, login := range logins {
		if login.credentials() == "" {
			return "a pull secret's auth is not base64 of user:password"
		}
	}
	for line := range strings.Lines(strings.TrimSpace(c.SSHKey)) {
		if !regexp.MustCompile(`^(ssh-(rsa|ed25519|dss)|ecdsa-sha2-nistp(256|384|521)) `).MatchString(line) {
			return "an SSH key is of a type that the node does not take"
		}
	}
	switch {
	case len("apps."+c.Metadata.Name+"."+c.BaseDomain) > 191:
		return "Combination of cluster name and base DNS domain too long"
	case regexp.MustCompile(`(^|\.)(.|\d+)\.?$`).MatchString(c.BaseDomain):
		return "the base domain's last label is too short, or a number"
	}
	return c.proxyRejection(release)
}
