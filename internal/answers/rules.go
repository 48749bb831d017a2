package answers

import (
	"crypto/tls"
	"slices"
	"strings"

	"snowiz/internal/answers/field"
)

// checker applies the rules that involve more than one answer.
type checker struct {
	*field.Resolver
	draft   *Draft
	answers *Answers
	entry   string // the further node that answers.Node stands for, if any
}

// checkRules finds values that are each well formed but cannot work together.
// A value with a problem of its own is zero, and the rules pass over it.
func (r *checker) checkRules() {
	r.checkNode()
	r.checkNodes()
	r.checkRanges()
	r.checkImage()
	r.checkCapabilities()
	r.checkSigner()
	r.checkCertificates()
	r.checkAddons()
	r.checkDNS()
	r.checkTLS()
	a := r.answers
	// The longest name that the cluster needs.
	if name := "console-openshift-console.apps." + a.Cluster.Domain(); len(name) > maxDomain {
		r.Refuse("cluster.baseDomain", "is too long by %d characters for the names under apps", len(name)-maxDomain)
	}
	if a.Kubernetes.NetworkManifest != nil && a.Kubernetes.NetworkChart != nil {
		r.Refuse("kubernetes.networkChart", "a cluster has one pod network; keep this or kubernetes.networkManifest")
	}
}

func (r *checker) checkNode() {
	n := r.answers.Node
	// An NMState may reach its gateway by a route of its own, as from a /32.
	if n.Address.IsValid() && n.Gateway.IsValid() && r.draft.Get(keyNMState) == "" {
		if err := checkHostAddress(n.Gateway, n.Address.Masked()); err != nil {
			r.Refuse("node.gateway", "%v", err)
		} else if n.Gateway == n.Address.Addr() {
			r.Refuse("node.gateway", "%s is the node's own address; give the router's", n.Gateway)
		}
	}
	if n.Address.IsValid() && !n.Address.Addr().IsLoopback() && len(n.Nameservers) == 1 && n.Nameservers[0] == n.Address.Addr() {
		r.Refuse("node.nameservers", "%s is the node itself, which answers no DNS during the install", n.Nameservers[0])
	}
	if n.DHCP && n.MAC == "" && r.draft.Get("vm.existing") == "" {
		r.Refuse("node.mac", "is missing; node.dhcp needs the MAC address that the reservation is for")
	}
}

func (r *checker) checkImage() {
	a := r.answers
	if version := releaseOf(a.Cluster.Version); a.Image.Minimal && version != 0 && version < stream(4, 18) {
		r.Refuse("image.minimal", "needs 4.18 or newer, and the version is %s", a.Cluster.Version)
	}
	if a.Image.BootArtifactsURL != "" && !a.Image.Minimal && !r.Failed("image.minimal") {
		r.Refuse("image.bootArtifactsURL", "is used only with image.minimal: true")
	}
	if len(a.Proxy.NoProxy) > 0 && r.draft.Get("proxy.http")+r.draft.Get("proxy.https") == "" && !r.Failed("proxy.http", "proxy.https") {
		r.Refuse("proxy.noProxy", "is used only with proxy.http or proxy.https")
	}
	if len(a.Proxy.NoProxy) > 1 && slices.Contains(a.Proxy.NoProxy, "*") {
		r.Refuse("proxy.noProxy", "* must stand alone")
	}
	seen := map[string]bool{}
	for _, f := range a.Image.Manifests {
		if seen[f.Name] {
			r.Refuse("image.manifests", "two files are called %q, and the image keeps them in one folder", f.Name)
		} else if !strings.HasSuffix(f.Name, ".yaml") && !strings.HasSuffix(f.Name, ".yml") {
			r.Refuse("image.manifests", "the installer would ignore %q; its name must end in .yaml or .yml", f.Name)
		}
		seen[f.Name] = true
	}
}

func (r *checker) checkSigner() {
	p := r.answers.PKI
	switch {
	case r.Failed("pki.ca", "pki.key") || p.CA == nil && p.Key.IsZero():
	case p.CA == nil:
		r.Refuse("pki.ca", "is missing; pki.key needs its certificate")
	case p.Key.IsZero():
		r.Refuse("pki.key", "is missing; pki.ca needs its private key to sign")
	default:
		if chain, err := parseCertificates(string(p.CA)); err == nil && !chain[0].IsCA {
			r.Refuse("pki.ca", "the first certificate, %q, is not a CA", chain[0].Subject.CommonName)
		} else if _, err := tls.X509KeyPair(p.CA, []byte(p.Key.Reveal())); err != nil {
			r.Refuse("pki.key", "is not the key of the first certificate in pki.ca")
		}
	}
}

// checkCertificates finds two certificates that would undo each other on every run.
func (r *checker) checkCertificates() {
	a := r.answers
	registry := "registry"
	if a.IsOpenShift() {
		registry = "openshift-image-registry"
	}
	apis := map[string]bool{}
	for _, c := range a.Certificates {
		if a.Registry.Enabled && c.Namespace == registry && (c.Secret == "registry-certificates" || slices.Contains(c.Deployments, "registry")) {
			r.Refuse("certificates", "the entry for %s/%s names the registry's own Secret or Deployment; use registry.hostname", c.Namespace, c.Service)
		}
		if api := c.APIService; api != nil && api.Group != "" {
			name := api.Version + "." + api.Group
			if apis[name] {
				r.Refuse("certificates", "two entries name the APIService %s, which can lead to one Service only", name)
			}
			apis[name] = true
		}
	}
}
