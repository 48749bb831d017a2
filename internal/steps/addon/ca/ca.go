// Package ca keeps the cluster's certificate authority, and issues serving
// certificates from it for the other add-ons.
package ca

import (
	"context"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/pki"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// Step makes sure that there is a CA which can sign the wanted certificates, and adds it
// to the trust bundle. An earlier CA stays there until the certificates step has replaced it.
func Step(c *cluster.Cluster, wanted []answers.Certificate) engine.Step {
	return addon.Step(c, stepid.CA, "CA", func(_ context.Context, r *addon.Reconciler) (string, error) {
		signer, err := ensureCA(r)
		if err != nil {
			return "", err
		}
		if err := ensureTrusted(r, signer, wanted); err != nil {
			return "", err
		}
		if UserProvided(c) && c.State.Has(state.SignerFile) {
			if err := r.Change("delete the key of the generated CA", func() error { return c.State.Remove(state.SignerFile) }); err != nil {
				return "", err
			}
		}
		if c.State.View().PKI.Revision == 0 {
			if err := r.Change("record the CA", func() error { return c.State.Update(func(f *state.Facts) { f.PKI.Revision = 1 }) }); err != nil {
				return "", err
			}
		}
		expiry := signer.Certificate().NotAfter
		if time.Until(expiry) < pki.RenewBefore {
			r.Warn(ReplaceHint(c), "the CA expires on %s, and every certificate with it", expiry.Format(time.DateOnly))
		}
		return "valid until " + expiry.Format(time.DateOnly), nil
	})
}

// SummaryRow names the file that clients are to trust.
func SummaryRow(c *cluster.Cluster) cluster.Row {
	return cluster.Row{Label: "CA file", Value: c.State.Path(state.CAFile)}
}

// ReplaceHint says how to replace the CA.
func ReplaceHint(c *cluster.Cluster) string {
	if UserProvided(c) {
		return "name another signer in pki.ca and pki.key, and run again"
	}
	return "replace it with `snowiz certs rotate " + c.State.Name + " --ca`"
}

// ensureCA generates a CA if there is none, or if a rotation is to replace the present one.
func ensureCA(r *addon.Reconciler) (*pki.Signer, error) {
	c := r.Cluster
	signer, err := Signer(c)
	if err != nil || UserProvided(c) {
		return signer, err
	}
	what := "make a CA"
	if signer != nil {
		if pki.SHA256(signer.Certificate()) != c.State.View().PKI.Rotation.CA {
			return signer, nil
		}
		what = "make a new CA"
	}
	err = r.Change(what, func() error {
		data, err := pki.NewCA(c.Answers.Cluster.Domain(), time.Now())
		if err != nil {
			return err
		}
		return c.State.WriteFile(state.SignerFile, data)
	})
	if err != nil {
		return nil, err
	}
	return Signer(c)
}

// ensureTrusted adds the signer to the trust bundle, and begins a rotation if another CA is in there.
func ensureTrusted(r *addon.Reconciler, signer *pki.Signer, wanted []answers.Certificate) error {
	c := r.Cluster
	trusted, err := Trusted(c)
	if err != nil {
		return err
	}
	isNew := len(signer.Chain.Without(trusted)) > 0
	if isNew {
		// If it cannot sign, find that out now and not halfway through a rotation.
		for _, cert := range wanted {
			if _, err := signer.Issue(subjectNames(c, cert, nil), time.Now()); err != nil {
				return engine.Invalid("%w", err).WithHint("%s", ReplaceHint(c))
			}
		}
	}
	if len(trusted.Without(signer.Chain)) > 0 && !Rotating(c) {
		err := r.Change("replace the CA with "+signer.Certificate().Subject.String(), func() error {
			return c.State.Update(func(f *state.Facts) {
				f.PKI.Rotate(state.Rotation{Began: time.Now(), CA: pki.SHA256(trusted[0])})
			})
		})
		if err != nil {
			return err
		}
	}
	if !isNew {
		return nil
	}
	if len(trusted) == 0 && c.State.View().PKI.Revision > 0 {
		r.Warn("copy it to the clients outside the cluster again", "%s was missing and is made anew; if the CA's key was lost with it, the CA is new too", c.State.Path(state.CAFile))
	}
	return r.Change("add the CA to "+c.State.Path(state.CAFile), func() error {
		return c.State.WriteFile(state.CAFile, trusted.With(signer.Chain).PEM())
	})
}
