package serving

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/pki"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

//go:embed secret.yaml
var secretYAML addon.Template

const (
	secretName       = "snowiz-tls"
	ingressNamespace = "openshift-ingress"
	configNamespace  = "openshift-config"
)

func owner() addon.Owner {
	return addon.Owner{ID: stepid.TLS, ConflictHint: "rename or delete it, or set tls.issuer: cluster"}
}

func configAPI(plural string) kube.Resource {
	return kube.Resource{Group: "config.openshift.io", Version: "v1", Plural: plural}
}

func ingressControllers() kube.Resource {
	return kube.Resource{Group: "operator.openshift.io", Version: "v1", Plural: "ingresscontrollers"}
}

type namedCertificate struct {
	Names              []string `json:"names,omitempty"`
	ServingCertificate struct {
		Name string `json:"name"`
	} `json:"servingCertificate"`
}

func (n namedCertificate) isOurs() bool { return n.ServingCertificate.Name == secretName }

// servers is the settings of the router and of the API server, and what snowiz's Secrets for them hold.
type servers struct {
	apiName string
	router  struct {
		Metadata kube.Meta
		Spec     struct{ DefaultCertificate struct{ Name string } }
	}
	api struct {
		Metadata kube.Meta
		Spec     struct {
			ServingCerts struct{ NamedCertificates []namedCertificate }
		}
	}
	held []string // by SHA-256
}

func readServers(ctx context.Context, r *addon.Reconciler) (*servers, error) {
	s := &servers{apiName: r.Cluster.Answers.Cluster.ServedNames()[0]}
	if known := facts(r.Cluster).Served; known != "" {
		s.held = append(s.held, known)
	}
	for _, namespace := range []string{ingressNamespace, configNamespace} {
		secret, err := kube.Find[struct{ Data map[string][]byte }](ctx, r.Client, kube.Core("secrets"), namespace, secretName)
		if err != nil {
			return nil, err
		}
		if secret != nil {
			chain, _ := pki.ParseBundle(secret.Data["tls.crt"]) // what cannot be read is not served
			s.held = append(s.held, chain.SHA256s()...)
		}
	}
	return s, s.reread(ctx, r.Client)
}

func (s *servers) reread(ctx context.Context, client *kube.Client) error {
	*s = servers{apiName: s.apiName, held: s.held}
	if err := client.Read(ctx, ingressControllers(), "openshift-ingress-operator", "default", &s.router); err != nil {
		return err
	}
	return client.Read(ctx, configAPI("apiservers"), "", "cluster", &s.api)
}

func (s *servers) holds(digest string) bool { return slices.Contains(s.held, digest) }

func (s *servers) refuseOthers() error {
	const hint = "set tls.issuer: cluster to keep it; or take it out of %s, and run again"
	if name := s.router.Spec.DefaultCertificate.Name; name != "" && name != secretName {
		return engine.Refused("the router has a certificate that snowiz did not give it, in the Secret %s", name).WithHint(hint, "the IngressController default")
	}
	_, parent, _ := strings.Cut(s.apiName, ".")
	for _, other := range s.api.Spec.ServingCerts.NamedCertificates {
		// An entry without names is for those in its certificate, which may be the API's.
		if !other.isOurs() && (other.Names == nil || slices.Contains(other.Names, s.apiName) || slices.Contains(other.Names, "*."+parent)) {
			return engine.Refused("the API has a certificate that snowiz did not give it, in the Secret %s", other.ServingCertificate.Name).WithHint(hint, "the APIServer cluster")
		}
	}
	return nil
}

// serve writes both Secrets, and names them. A renewal changes only the Secrets.
func (s *servers) serve(ctx context.Context, r *addon.Reconciler, leaf *pki.Leaf) error {
	if r.Applying() && facts(r.Cluster).Served != pki.SHA256(leaf.Certificate) {
		if err := r.ExpectOperatorRollout(ctx); err != nil {
			return err
		}
	}
	for _, namespace := range []string{ingressNamespace, configNamespace} {
		if err := r.Apply(ctx, owner(), secretYAML.With(struct {
			Namespace, Name string
			Chain, Key      []byte
		}{namespace, secretName, leaf.Chain.PEM(), []byte(leaf.Key.Reveal())})); err != nil {
			return err
		}
	}
	if r.Applying() { // minutes may have passed
		if err := s.reread(ctx, r.Client); err != nil {
			return err
		}
		if err := s.refuseOthers(); err != nil {
			return err
		}
	}
	return s.name(ctx, r, true)
}

func (s *servers) release(ctx context.Context, r *addon.Reconciler) error {
	return s.name(ctx, r, false)
}

// name puts snowiz's Secrets into the settings, or takes them out. Other people's entries stay.
func (s *servers) name(ctx context.Context, r *addon.Reconciler, wanted bool) error {
	patch := func(what string, resource kube.Resource, seen kube.Meta, spec kube.Object) error {
		return r.Change("change the certificate of "+what, func() error {
			if err := r.ExpectOperatorRollout(ctx); err != nil {
				return err
			}
			return r.Client.PatchIfUnchanged(ctx, resource, seen, kube.Object{"spec": spec})
		})
	}
	reference, named := json.RawMessage("null"), s.api.Spec.ServingCerts.NamedCertificates
	entries := slices.DeleteFunc(slices.Clone(named), namedCertificate.isOurs)
	if wanted {
		reference, entries = json.RawMessage(`{"name": "`+secretName+`"}`), append(entries, namedCertificate{Names: []string{s.apiName}})
		entries[len(entries)-1].ServingCertificate.Name = secretName
	}
	if (s.router.Spec.DefaultCertificate.Name == secretName) != wanted {
		if err := patch("the router", ingressControllers(), s.router.Metadata, kube.Object{"defaultCertificate": reference}); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(named, namedCertificate.isOurs) == wanted {
		return nil
	}
	return patch("the API, which restarts it", configAPI("apiservers"), s.api.Metadata, kube.Object{"servingCerts": kube.Object{"namedCertificates": entries}})
}

func awaitHandshakes(ctx context.Context, r *addon.Reconciler, right func(digest string) bool) error {
	return r.Wait(ctx, "see why with `oc get clusteroperators ingress kube-apiserver`", func(ctx context.Context) error { return checkHandshakes(ctx, r.Cluster, right) })
}

// checkHandshakes connects to the router and to the API as a client with the saved kubeconfig would, and judges what they show.
func checkHandshakes(ctx context.Context, c *cluster.Cluster, right func(digest string) bool) error {
	trust, err := c.ServingTrust()
	if err != nil {
		return err
	}
	domain := c.Answers.Cluster.Domain()
	for _, server := range []struct {
		what, host string
		address    netip.Addr
		port       int
	}{{"router", "console-openshift-console.apps." + domain, c.IngressAddress(), 443}, {"API", "api." + domain, c.APIAddress(), cluster.APIPort}} {
		switch served, err := c.Net.At(server.address).ServedCertificate(ctx, net.JoinHostPort(server.host, strconv.Itoa(server.port)), trust); {
		case err != nil:
			return fmt.Errorf("the %s does not show a trusted certificate: %s", server.what, err.Error()) // not wrapped: a restart is waited for, and not tried again
		case !right(pki.SHA256(served)):
			return fmt.Errorf("the %s serves another certificate, from %s", server.what, served.Issuer.CommonName)
		}
	}
	return nil
}
