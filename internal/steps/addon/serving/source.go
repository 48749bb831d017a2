package serving

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/pki"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/addon/ca"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// certificate is what is to be served.
type certificate struct {
	leaf   *pki.Leaf
	roots  pki.Bundle
	public bool // every cluster trusts it already
	due    time.Time
}

func (c certificate) clusterRoots() pki.Bundle {
	if c.public {
		return nil
	}
	return c.roots
}

// dueAt goes by the share of its life that is left, since lifetimes are getting shorter.
func dueAt(leaf *pki.Leaf) time.Time {
	return leaf.NotAfter.Add(-min(leaf.NotAfter.Sub(leaf.NotBefore)/3, pki.RenewBefore))
}

func (t TLS) source(r *addon.Reconciler, renewal ca.Renewal) (certificate, error) {
	c := t.Cluster
	switch c.Answers.TLS.Issuer {
	case answers.IssuerFiles:
		return fromFiles(c)
	case answers.IssuerCA:
		issued, err := ca.Issue(r, t.Certificate(), nil, t.Certificate().Hostnames[0], renewal)
		if err != nil {
			return certificate{}, err
		}
		return certificate{leaf: issued.Leaf, roots: issued.Trusted, due: dueAt(issued.Leaf)}, nil
	}
	leaf, err := ordered(c)
	if err != nil {
		return certificate{}, err
	}
	if leaf == nil || time.Now().After(leaf.NotAfter) {
		return certificate{}, addon.Pending("serve the certificate once the step " + stepid.ACME + " has ordered it")
	}
	account := c.Answers.TLS.ACME
	roots, err := leaf.Roots(c.Net.Roots, account.CA)
	public := err == nil && account.Directory == answers.LetsEncrypt
	if pki.IsUnknownAuthority(err) { // as on a staging server; each renewal brings the top of its own chain
		roots, err = leaf.Roots(c.Net.Roots, leaf.Chain[len(leaf.Chain)-1:].PEM())
	}
	if err != nil {
		return certificate{}, engine.Failed("clients would refuse the certificate from the ACME server: %w", err).WithHint("check this workstation's clock")
	}
	return certificate{leaf: leaf, roots: roots, public: public, due: dueAt(leaf)}, nil
}

// ordered returns the certificate that the ACME server last issued, or nil.
func ordered(c *cluster.Cluster) (*pki.Leaf, error) {
	return readACMEFile(c, state.ACMECertificate(c.Answers.TLS.ACME.Directory, c.Answers.Cluster.Domain()), pki.ParseLeaf)
}

func readACMEFile[T any](c *cluster.Cluster, name string, parse func([]byte) (T, error)) (parsed T, err error) {
	data, err := c.State.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return parsed, nil
	}
	if err == nil {
		err = c.RefuseDamaged(name, data)
	}
	if err != nil {
		return parsed, err
	}
	return parse(data)
}

func fromFiles(c *cluster.Cluster) (certificate, error) {
	given := c.Answers.TLS
	if given.Certificate == nil || given.Key.IsZero() {
		return certificate{}, engine.Failed("tls.certificate or tls.key is not available")
	}
	leaf, err := pki.ParseLeaf(append(append([]byte{}, given.Certificate...), given.Key.Reveal()...))
	if err != nil {
		return certificate{}, engine.Refused("tls.certificate: %w", err)
	}
	switch roots, err := leaf.Roots(c.Net.Roots, nil); {
	case time.Now().After(leaf.NotAfter):
		return certificate{}, engine.Refused("tls.certificate %s", ending(leaf.NotAfter)).WithHint("give a newer one, or set tls.issuer: cluster")
	case pki.IsUnknownAuthority(err):
		return certificate{}, engine.Refused("the chain in tls.certificate ends at %q, whose certificate is neither in the file nor known here", leaf.Chain[len(leaf.Chain)-1].Issuer.CommonName).
			WithHint("give the full chain; for a private CA, append its root too")
	case err != nil:
		return certificate{}, engine.Refused("clients would refuse tls.certificate: %w", err).WithHint("give another, or set tls.issuer: cluster")
	default:
		return certificate{leaf: leaf, roots: roots, due: dueAt(leaf)}, nil
	}
}

func (t TLS) checkFiles(context.Context) engine.Outcome {
	switch given, err := fromFiles(t.Cluster); {
	case err != nil:
		return cluster.OutcomeOf(err)
	case time.Now().After(given.due):
		return engine.VerdictWarn.Say("tls.certificate %s", ending(given.leaf.NotAfter)).WithHint("replace its files before then, and run `snowiz certs renew`")
	default:
		return engine.VerdictPass.Say("the chain leads to %q, and is valid until %s", given.roots[0].Subject.CommonName, given.leaf.NotAfter.Format(time.DateOnly))
	}
}

// Outdated reports whether the cluster has yet to serve the certificate that is at hand. It asks no server.
// For files that end soon, and have not been replaced, it returns a refusal.
func (t TLS) Outdated() (bool, error) {
	c := t.Cluster
	if !c.Answers.TLS.Wanted() {
		return false, nil
	}
	wanted, err := t.source(&addon.Reconciler{Cluster: c}, ca.Renew)
	switch {
	case errors.As(err, new(addon.Pending)):
		return true, nil
	case err != nil:
		return false, err
	case pki.SHA256(wanted.leaf.Certificate) != facts(c).Served:
		return true, nil
	case c.Answers.TLS.Issuer == answers.IssuerFiles && time.Now().After(wanted.due):
		return false, engine.Refused("tls.certificate %s, and snowiz cannot renew it", ending(wanted.leaf.NotAfter)).WithHint("replace its files, and run this again")
	}
	return false, nil
}
