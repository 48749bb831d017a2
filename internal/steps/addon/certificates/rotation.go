package certificates

import (
	"context"
	"fmt"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/pki"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/addon/ca"
	"snowiz/internal/steps/cluster"
)

// BeginRotation records that every certificate, and with replaceCA the CA, must be
// replaced; the steps then do it. It reports whether an interrupted rotation
// covers that already, in which case nothing is replaced twice.
func (s Set) BeginRotation(replaceCA bool) (resumed bool, err error) {
	c := s.Cluster
	signer, err := ca.Signer(c)
	switch {
	case err != nil:
		return false, err
	case signer == nil:
		return false, engine.Failed("the cluster %s has no certificates yet", c.State.Name).WithHint("finish the install first")
	}
	rotation := c.State.Facts().PKI.Rotation
	if !rotation.IsZero() && (!replaceCA || rotation.CA != "") {
		return true, nil
	}
	rotation = state.Rotation{Began: time.Now()}
	if replaceCA {
		if rotation.CA, err = outgoingCA(c, signer); err != nil {
			return false, err
		}
	}
	for _, cert := range s.All() {
		leaf, err := ca.Leaf(c, cert)
		if err != nil {
			return false, err
		}
		if leaf != nil {
			rotation.Certificates = append(rotation.Certificates, pki.SHA256(leaf.Certificate))
		}
	}
	return false, c.State.Update(func(f *state.Facts) { f.PKI.Rotate(rotation) })
}

// outgoingCA returns the fingerprint of the CA that --ca replaces.
func outgoingCA(c *cluster.Cluster, signer *pki.Signer) (string, error) {
	if !ca.UserProvided(c) {
		return pki.SHA256(signer.Certificate()), nil
	}
	trusted, err := ca.Trusted(c)
	if err != nil {
		return "", err
	}
	if old := trusted.Without(signer.Chain); len(old) > 0 {
		return pki.SHA256(old[0]), nil
	}
	return "", engine.Invalid("--ca: the CA is your own signer, which snowiz cannot replace").WithHint("%s", ca.ReplaceHint(c))
}

// rotate replaces the certificates in an order in which no client is ever served one
// that it does not trust. It does not save which stage it is in: each stage is safe
// to repeat, and the trust bundle shows whether an old CA is left.
func (s Set) rotate(ctx context.Context, r *addon.Reconciler) error {
	if !r.Applying() {
		return addon.Pending("finish the rotation")
	}
	c := s.Cluster
	signer, err := ca.Signer(c)
	if err != nil {
		return err
	}
	trusted, err := ca.Trusted(c)
	if err != nil {
		return err
	}
	type stage struct {
		title string
		run   func() error
	}
	reissue := stage{"Reissue, roll and wait", func() error { return s.reconcileAll(ctx, r, ca.Renew) }}
	stages := []stage{reissue}
	if len(trusted.Without(signer.Chain)) > 0 {
		stages = []stage{
			{"Trust both CAs everywhere", func() error { return s.reconcileAll(ctx, r, ca.KeepValid) }},
			reissue,
			{"Verify what is served", func() error { return waitUntilServed(ctx, r, signer, trusted) }},
			{"Drop the old CA", func() error {
				if err := c.State.WriteFile(state.CAFile, signer.Chain.PEM()); err != nil {
					return err
				}
				return s.reconcileAll(ctx, r, ca.Renew)
			}},
		}
	}
	for i, stage := range stages {
		r.Report.Log("%s (%d of %d)", stage.title, i+1, len(stages))
		if err := stage.run(); err != nil {
			return err
		}
	}
	if c.State.View().PKI.Rotation.CA != "" {
		r.Warn("copy "+c.State.Path(state.CAFile)+" to them again", "the CA is new: clients outside the cluster that hold the old one will refuse it")
	}
	return c.State.Update(func(f *state.Facts) { f.PKI.Rotate(state.Rotation{}) })
}

func (s Set) reconcileAll(ctx context.Context, r *addon.Reconciler, renewal ca.Renewal) error {
	for _, consumer := range s.Consumers {
		if err := consumer.Reconcile(ctx, r, renewal); err != nil {
			return err
		}
	}
	return reconcileServices(ctx, r, s.Cluster.Answers.Certificates, renewal)
}

// waitUntilServed waits until no pod serves a certificate from an old CA. An
// ordinary request cannot tell, since it succeeds under either CA.
func waitUntilServed(ctx context.Context, r *addon.Reconciler, signer *pki.Signer, trusted pki.Bundle) error {
	for _, cert := range r.Cluster.Answers.Certificates {
		var ports int
		err := r.Wait(ctx, servingHint(cert)+". Both CAs stay trusted until then", func(ctx context.Context) (err error) {
			ports, err = countTLSPorts(ctx, r, cert, signer, trusted)
			return err
		})
		if err != nil {
			return err
		}
		if ports == 0 {
			r.Warn("", "the certificate of %s was not checked: no ready pod behind it answers with TLS", ca.ServiceName(cert))
		}
	}
	return nil
}

// countTLSPorts counts the ports behind a Service that serve a certificate, and fails on one from an old CA.
func countTLSPorts(ctx context.Context, r *addon.Reconciler, cert answers.Certificate, signer *pki.Signer, trusted pki.Bundle) (ports int, err error) {
	backends, err := r.Client.Backends(ctx, cert.Namespace, cert.Service)
	if err != nil {
		return 0, err
	}
	for _, b := range backends {
		switch served, err := r.Client.ServedCertificate(ctx, b, ca.ServiceName(cert)); {
		case err != nil:
			return 0, err
		case served == nil:
		case trusted.Signed(served) && !signer.Chain.Signed(served):
			return 0, fmt.Errorf("the pod %s/%s still serves a certificate of the old CA", b.Namespace, b.Pod)
		default:
			ports++
		}
	}
	return ports, nil
}
