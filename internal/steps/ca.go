package steps

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/pki"
	"snowiz/internal/secret"
	"snowiz/internal/state"
)

// wantsCA holds to the end of a rotation, even if all that it was for has left the answers.
func (in *Install) wantsCA() bool {
	return in.Answers.Registry.Enabled || len(in.Answers.Certificates) > 0 || in.Rotating()
}

func (in *Install) ownSigner() bool { return len(in.Answers.PKI.CA) > 0 }

// ca settles who signs, and adds that CA to the bundle beside any earlier one.
// The certificates step takes the earlier one out when nothing needs it.
func (in *Install) ca() engine.Step {
	return in.sweepStep(CA, "CA", func(s *sweep, _ context.Context) (string, error) {
		signer, err := s.settleSigner()
		if err != nil {
			return "", err
		}
		if err := s.trustSigner(signer); err != nil {
			return "", err
		}
		if s.ownSigner() && s.State.Has(state.SignerFile) {
			if err := s.change("delete the key of the generated CA", func() error { return s.State.Remove(state.SignerFile) }); err != nil {
				return "", err
			}
		}
		if s.State.Facts().PKI.Revision == 0 {
			if err := s.change("record the CA", func() error { return s.State.Update(func(f *state.Facts) { f.PKI.Revision = 1 }) }); err != nil {
				return "", err
			}
		}
		expiry := signer.Certificate().NotAfter
		if time.Until(expiry) < pki.RenewBefore {
			s.warn(s.replaceCAHint(), "the CA expires on %s, and every certificate with it", expiry.Format(time.DateOnly))
		}
		return "valid until " + expiry.Format(time.DateOnly), nil
	})
}

func (in *Install) replaceCAHint() string {
	if in.ownSigner() {
		return "name another signer in pki.ca and pki.key, and run again"
	}
	return "replace it with `snowiz certs rotate " + in.State.Name + " --ca`"
}

// settleSigner makes a CA if there is none, or if a rotation names the present one.
func (s *sweep) settleSigner() (*pki.Signer, error) {
	signer, err := s.signer()
	if err != nil || s.ownSigner() {
		return signer, err
	}
	what := "make a CA"
	if signer != nil {
		if pki.Fingerprint(signer.Certificate()) != s.State.Facts().PKI.Rotation.CA {
			return signer, nil
		}
		what = "make a new CA"
	}
	err = s.change(what, func() error {
		data, err := pki.NewCA(s.Answers.Cluster.Domain(), time.Now())
		if err != nil {
			return err
		}
		return s.State.WriteFile(state.SignerFile, data)
	})
	if err != nil {
		return nil, err
	}
	return s.signer()
}

func (s *sweep) trustSigner(signer *pki.Signer) error {
	trusted, err := s.trusted()
	if err != nil {
		return err
	}
	if len(signer.Chain.Without(trusted)) > 0 {
		// Find out now, and not halfway through a rotation, if it cannot sign.
		for _, c := range s.wantedCertificates() {
			if _, err := signer.Issue(s.certificateNames(c, nil), time.Now()); err != nil {
				return engine.Invalid("%w", err).WithHint("%s", s.replaceCAHint())
			}
		}
	}
	if len(trusted.Without(signer.Chain)) > 0 && !s.Rotating() {
		err := s.change("replace the CA with "+signer.Certificate().Subject.String(), func() error {
			return s.State.Update(func(f *state.Facts) {
				f.PKI.Rotate(state.Rotation{Began: time.Now(), CA: pki.Fingerprint(trusted[0])})
			})
		})
		if err != nil {
			return err
		}
	}
	if len(signer.Chain.Without(trusted)) == 0 {
		return nil
	}
	if len(trusted) == 0 && s.State.Facts().PKI.Revision > 0 {
		s.warn("copy it to the clients outside the cluster again", "%s was missing and is made anew; if the CA's key was lost with it, the CA is new too", s.State.Path(state.CAFile))
	}
	return s.change("add the CA to "+s.State.Path(state.CAFile), func() error {
		return s.State.WriteFile(state.CAFile, trusted.With(signer.Chain).PEM())
	})
}

// Rotating reports whether a rotation has begun and is not yet verified.
func (in *Install) Rotating() bool { return !in.State.Facts().PKI.Rotation.IsZero() }

// signer returns the user's own signer, else the generated CA, else nil.
func (in *Install) signer() (*pki.Signer, error) {
	if !in.ownSigner() {
		return readPEM(in, state.SignerFile, func(data []byte) (*pki.Signer, error) {
			return pki.ParseSigner(data, secret.New(string(data)))
		})
	}
	signer, err := pki.ParseSigner(in.Answers.PKI.CA, in.Answers.PKI.Key)
	if err != nil {
		return nil, engine.Invalid("pki.ca: %w", err)
	}
	return signer, nil
}

// trusted returns the CAs that clients are to trust now.
func (in *Install) trusted() (pki.Bundle, error) {
	return readPEM(in, state.CAFile, pki.ParseBundle)
}

// readPEM parses a file of the cluster's folder. A missing one gives the zero T.
func readPEM[T any](in *Install, name string, parse func([]byte) (T, error)) (parsed T, err error) {
	data, err := in.State.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return parsed, nil
	}
	if err != nil {
		return parsed, err
	}
	if parsed, err = parse(data); err != nil {
		return parsed, engine.Failed("%s is damaged (%w); it was left untouched", in.State.Path(name), err).
			WithHint("bring it back with `%s`, or delete it to have a new one made", in.restoreCommand())
	}
	return parsed, nil
}
