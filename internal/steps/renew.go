package steps

import (
	"cmp"
	"context"
	"slices"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/pki"
	"snowiz/internal/steps/addon/ca"
	"snowiz/internal/steps/addon/certificates"
	"snowiz/internal/steps/addon/serving"
	"snowiz/internal/steps/stepid"
)

// Renew renews the certificates that are due, and reports whether any was. To find
// that out it asks only the ACME server, so a cluster that is off is no failure until then.
func (rb *Runbook) Renew(ctx context.Context, req Request) (due bool, err error) {
	if err := rb.RequireInstalled(); err != nil {
		return false, err
	}
	rb.order.AskServer(ctx)
	outdated, filesRefusal := rb.serving().Outdated()
	issued, err := rb.Certificates().List()
	if err != nil {
		return false, err
	}
	var ids []string
	if outdated || rb.order.HasWork() {
		ids = []string{stepid.ACME, stepid.TLS}
	}
	if certificates.AnyDue(issued) {
		ids = append(ids, stepid.Registry, stepid.Certificates)
	}
	if ids == nil {
		return false, cmp.Or(requireFor(req.Unavailable, []engine.Step{{Uses: []string{"tls"}}}, nil), filesRefusal)
	}
	list := engine.Subset(rb.Steps(nil), func(s engine.Step) bool { return slices.Contains(ids, s.ID) || s.ID == stepid.FinalBackup })
	if err := cmp.Or(requireFor(req.Unavailable, list, nil), rb.Backups.RefuseOutdated(ctx)); err != nil {
		return true, err
	}
	return true, cmp.Or(runList(ctx, rb, req, list), filesRefusal)
}

// ListCertificates returns those from the CA, and the served one if it comes from elsewhere.
func (rb *Runbook) ListCertificates() ([]certificates.Cert, error) {
	certs, err := rb.Certificates().List()
	served := rb.State.Facts().Addons.TLS
	if rb.Answers.TLS.Issuer == answers.IssuerCA || served.Served == "" && !rb.Answers.TLS.Wanted() {
		return certs, err
	}
	wanted, status := rb.serving().Certificate(), "ok"
	switch now := time.Now(); {
	case served.Served == "":
		status = "missing"
	case now.After(served.Expires):
		status = "expired"
	case now.After(served.Due):
		status = "expiring"
	}
	return append(certs, certificates.Cert{
		Kind: "server", Secret: wanted.Namespace + "/" + wanted.Secret, Names: wanted.Hostnames, Expires: served.Expires, Status: status, SHA256: served.Served,
	}), err
}

// Roots returns the CAs that clients must trust: that of the console and the API, and snowiz's own if it is in use.
func (rb *Runbook) Roots() (pki.Bundle, error) {
	roots, err := serving.Roots(rb.Cluster)
	if err != nil || !rb.Certificates().NeedsCA() {
		return roots, err
	}
	own, err := ca.Trusted(rb.Cluster)
	return own.With(roots), err
}
