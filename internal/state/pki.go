package state

import (
	"path/filepath"
	"time"
)

// The files of the cluster's CA and of its registry.
const (
	// CAFile is what clients trust: during a rotation, the old CA and the new.
	// Its folder holds no *.key, so that skopeo and podman accept it as --cert-dir.
	CAFile = "pki/ca.crt"
	// SignerFile is the generated CA with its key. The user's own is never copied.
	SignerFile       = "pki/signer.pem"
	RegistryPassword = "registry/password"
)

// LeafFile returns the name of the certificate and key that go into a Secret.
func LeafFile(namespace, secret string) string {
	return filepath.Join("pki", "issued", namespace, secret+".pem")
}

// PKI holds the facts of the cluster's CA and of its registry.
type PKI struct {
	// Revision is 1 with the first CA, and rises as each rotation begins and ends.
	// It tells which of a folder and its backup has the newer keys.
	Revision int      `json:"revision,omitempty"`
	Rotation Rotation `json:"rotation,omitzero"`
	// Registry is saved before the registry is set up, and cleared once it is taken down.
	Registry bool `json:"registry,omitempty"`
	// OperatorRollout is set before the registry is turned on or off, and until the operators have rolled out.
	OperatorRollout *OperatorRollout `json:"settling,omitempty"`
}

// Rotation is saved before a rotation begins, and cleared when it is verified.
// It names what is to be replaced, so that a resumed rotation replaces nothing twice.
type Rotation struct {
	Began        time.Time `json:"began"`
	CA           string    `json:"ca,omitempty"`           // the fingerprint of the CA to replace
	Certificates []string  `json:"certificates,omitempty"` // those of the certificates to replace
}

// IsZero reports whether no rotation is under way.
func (r Rotation) IsZero() bool { return r.Began.IsZero() }

// Rotate records that a rotation begins or, with the zero Rotation, that it has ended.
func (p *PKI) Rotate(r Rotation) { p.Rotation, p.Revision = r, p.Revision+1 }
