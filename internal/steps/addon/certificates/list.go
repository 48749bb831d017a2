package certificates

import (
	"slices"
	"time"

	"snowiz/internal/pki"
	"snowiz/internal/steps/addon/ca"
	"snowiz/internal/steps/cluster"
)

// Cert is a CA or a serving certificate that snowiz keeps.
type Cert struct {
	Kind    string    `json:"kind"`             // "ca" or "server"
	Secret  string    `json:"secret,omitempty"` // NAMESPACE/NAME
	Names   []string  `json:"names"`
	Expires time.Time `json:"expires,omitzero"`
	Status  string    `json:"status"` // ok, expiring, expired, retiring, outdated or missing
	SHA256  string    `json:"sha256,omitempty"`
}

// List returns the trusted CAs and the wanted certificates. It reads only the cluster's folder.
func (s Set) List() ([]Cert, error) {
	current, err := signerChain(s.Cluster)
	if err != nil {
		return nil, err
	}
	trusted, err := ca.Trusted(s.Cluster)
	if err != nil {
		return nil, err
	}
	if current == nil {
		current = trusted
	}
	certs := []Cert{}
	for i, authority := range trusted {
		cert := Cert{
			Kind: "ca", Names: []string{authority.Subject.CommonName},
			Expires: authority.NotAfter, Status: expiryStatus(authority.NotAfter), SHA256: pki.SHA256(authority),
		}
		if len(trusted[i:i+1].Without(current)) > 0 {
			cert.Status = "retiring"
		}
		certs = append(certs, cert)
	}
	for _, wanted := range s.All() {
		leaf, err := ca.Leaf(s.Cluster, wanted)
		if err != nil {
			return nil, err
		}
		cert := Cert{Kind: "server", Secret: wanted.Namespace + "/" + wanted.Secret, Names: []string{}, Status: "missing"}
		if leaf != nil {
			cert.Names, cert.Expires, cert.Status, cert.SHA256 = leaf.Names(), leaf.NotAfter, expiryStatus(leaf.NotAfter), pki.SHA256(leaf.Certificate)
			if !current.Signed(leaf.Certificate) {
				cert.Status = "outdated"
			}
		}
		certs = append(certs, cert)
	}
	return certs, nil
}

// AnyDue reports whether a list has a certificate that ends soon. One that ends with its CA does not count, since a new one would too.
func AnyDue(certs []Cert) bool {
	return slices.ContainsFunc(certs, func(cert Cert) bool {
		return cert.Kind == "server" && (cert.Status == "expiring" || cert.Status == "expired") &&
			!slices.ContainsFunc(certs, func(authority Cert) bool { return authority.Kind == "ca" && authority.Expires.Equal(cert.Expires) })
	})
}

// signerChain returns the certificates of the signer, if there is one. It does not need the user's key.
func signerChain(c *cluster.Cluster) (pki.Bundle, error) {
	if ca.UserProvided(c) {
		return pki.ParseBundle(c.Answers.PKI.CA)
	}
	signer, err := ca.Signer(c)
	if signer == nil {
		return nil, err
	}
	return signer.Chain, err
}

func expiryStatus(expires time.Time) string {
	switch left := time.Until(expires); {
	case left <= 0:
		return "expired"
	case left < pki.RenewBefore:
		return "expiring"
	}
	return "ok"
}
