package answers

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"snowiz/internal/answers/field"
	"snowiz/internal/answers/yamldoc"
	"snowiz/internal/secret"
)

// maxAppsDomain is the longest apps.NAME.DOMAIN that the node's agent takes.
const maxAppsDomain = 191

// checkBuild finds answers that the installer, or the node after it, would
// refuse. They stop only a build that is still to be made: see Problem.NewBuild.
func (r *checker) checkBuild() {
	a := r.answers
	if a.Cluster.Distribution != OpenShift && a.Cluster.Distribution != OKD {
		return
	}
	if name := "apps." + a.Cluster.Domain(); len(name) > maxAppsDomain {
		r.RefuseBuild("cluster.baseDomain", "is too long by %d characters: the node's agent allows %d for apps.NAME.DOMAIN", len(name)-maxAppsDomain, maxAppsDomain)
	}
	if a.Cluster.Name != "" && len(a.NodeName()) < 2 {
		r.RefuseBuild("node.hostname", "the node's agent refuses the host name %q; give one of two characters or more", a.NodeName())
	}
	for _, server := range a.Node.NTP {
		if len(server) < 2 || len(server) > maxHostname {
			r.RefuseBuild("node.ntp", "the node's agent takes names of 2 to %d characters, and not %s; give the server's address", maxHostname, field.Quote(server))
		}
	}
	r.checkProxy("proxy.http", a.Proxy.HTTP)
	r.checkProxy("proxy.https", a.Proxy.HTTPS)
	if slices.Contains(a.Proxy.NoProxy, "*") {
		r.RefuseBuild("proxy.noProxy", "the installer adds the machine network to this list, and the node then refuses the *; to use no proxy, leave the proxy keys out")
	}
	for _, m := range a.Image.Mirrors {
		for _, name := range append([]string{m.Source}, m.Mirrors...) {
			if err := checkRepository(name); err != nil {
				r.RefuseBuild("image.mirrors", "%v", err)
			}
		}
	}
	for _, f := range a.Image.Manifests {
		if err := checkManifest(f.Data); err != nil {
			r.RefuseBuild("image.manifests", "%q: %v", f.Name, err)
		}
	}
	r.checkCapabilityReleases()
	if r.draft.Get("node.nmstate") == "" {
		r.checkGeneratedNetwork()
	} else {
		r.checkNMState()
	}
}

// checkProxy never shows the URL, which may hold a password.
func (r *checker) checkProxy(key string, proxy secret.Value) {
	u, err := url.Parse(proxy.Reveal())
	if err != nil {
		return
	}
	a := r.answers
	if version := releaseOf(a.Cluster.Version); u.Scheme == "https" && version != 0 && version < stream(4, 23) {
		r.RefuseBuild(key, "must begin with http://, though it carries https traffic; before 4.23 the node's agent refuses https:// here")
	}
	address, _ := netip.ParseAddr(u.Hostname()) // a name lies in no range
	for _, c := range slices.Concat(usedRanges(keyPods, "the pod range", a.Network.Pods), usedRanges(keyServices, "the service range", a.Network.Services)) {
		if c.prefix.Contains(address) {
			r.RefuseBuild(key, "the proxy %s lies in %s; choose another %s", address, c.what, c.key)
		}
	}
}

var (
	registryHost   = regexp.MustCompile(`^(localhost|[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+)(:\d+)?$|^[A-Za-z0-9-]+:\d+$`)
	bareRegistry   = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]*(:\d+)?$`)
	repositoryPath = regexp.MustCompile(`^(/[a-z0-9]+((\.|__?|-+)[a-z0-9]+)*)+$`)
)

// checkRepository takes what the installer takes for a mirror or its source.
func checkRepository(name string) error {
	host, path, hasPath := strings.Cut(name, "/")
	switch tag := strings.IndexAny(path, ":@"); {
	case hasPath && registryHost.MatchString(host) && repositoryPath.MatchString("/"+path), !hasPath && bareRegistry.MatchString(host):
		return nil
	case tag >= 0:
		return fmt.Errorf("%s has a tag or a digest; give only the repository, %s", field.Quote(name), field.Quote(host+"/"+strings.ToLower(path[:tag])))
	case name != strings.ToLower(name):
		return fmt.Errorf("%s has capitals, which a repository's name cannot have; write %s", field.Quote(name), field.Quote(strings.ToLower(name)))
	}
	return fmt.Errorf("%s is not a registry or a repository in one, such as registry.example:5000/name; the installer takes no wildcard", field.Quote(name))
}

// checkManifest finds an object that the node could not create, and would try to for ever.
func checkManifest(data []byte) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return errors.New("the file is empty; fill it or remove it")
	}
	documents, _ := yamldoc.Parse(data) // one that is too large to parse is left to the installer
	for _, d := range documents {
		named := yamldoc.TextAt(d, "metadata", "name")+yamldoc.TextAt(d, "metadata", "generateName") != "" || yamldoc.Get(d, "items") != nil
		if yamldoc.TextAt(d, "apiVersion") == "" || yamldoc.TextAt(d, "kind") == "" || !named {
			return fmt.Errorf("line %d: an object needs apiVersion, kind and metadata.name", d.Line)
		}
	}
	return nil
}

// checkGeneratedNetwork finds what the network configuration that snowiz writes cannot say.
func (r *checker) checkGeneratedNetwork() {
	n := r.answers.Node
	if i := slices.IndexFunc(n.Nameservers, netip.Addr.Is6); i >= 0 {
		r.RefuseBuild("node.nameservers", "%s is an IPv6 address, and snowiz gives the node only IPv4 resolvers; leave it out, or describe the network in node.nmstate", n.Nameservers[i])
	}
	if n.DHCP && len(n.SearchDomains) > 0 && len(n.Nameservers) == 0 && !r.Failed("node.nameservers") {
		r.RefuseBuild("node.searchDomains", "with node.dhcp, this replaces the DHCP server's DNS settings; give node.nameservers too, or leave it out")
	}
}
