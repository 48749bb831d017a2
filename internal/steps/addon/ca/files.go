package ca

import (
	"errors"
	"io/fs"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/pki"
	"snowiz/internal/secret"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// UserProvided reports whether the answers name a CA of the user's own.
func UserProvided(c *cluster.Cluster) bool { return len(c.Answers.PKI.CA) > 0 }

// Rotating reports whether a rotation has begun and is not yet verified.
func Rotating(c *cluster.Cluster) bool { return !c.State.View().PKI.Rotation.IsZero() }

// Signer returns the user's own CA, else the generated one, else nil.
func Signer(c *cluster.Cluster) (*pki.Signer, error) {
	if !UserProvided(c) {
		return readPEM(c, state.SignerFile, func(data []byte) (*pki.Signer, error) {
			return pki.ParseSigner(data, secret.New(string(data)))
		})
	}
	signer, err := pki.ParseSigner(c.Answers.PKI.CA, c.Answers.PKI.Key)
	if err != nil {
		return nil, engine.Invalid("pki.ca: %w", err)
	}
	return signer, nil
}

// Trusted returns the CAs that clients are to trust now.
func Trusted(c *cluster.Cluster) (pki.Bundle, error) {
	return readPEM(c, state.CAFile, pki.ParseBundle)
}

// Leaf returns a certificate as it was last issued, or nil.
func Leaf(c *cluster.Cluster, cert answers.Certificate) (*pki.Leaf, error) {
	return readPEM(c, state.LeafFile(cert.Namespace, cert.Secret), pki.ParseLeaf)
}

// readPEM parses a file of the cluster's folder. A missing one gives the zero T.
func readPEM[T any](c *cluster.Cluster, name string, parse func([]byte) (T, error)) (parsed T, err error) {
	data, err := c.State.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return parsed, nil
	}
	if err != nil {
		return parsed, err
	}
	if parsed, err = parse(data); err != nil {
		return parsed, engine.Failed("%s is damaged (%w); it was left untouched", c.State.Path(name), err).
			WithHint("bring it back with `%s`, or delete it to have a new one made", c.RestoreCommand())
	}
	return parsed, nil
}
