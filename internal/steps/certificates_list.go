package steps

import (
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/pki"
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

// wantedCertificates returns the registry's certificate, if it is on, and the user's.
func (in *Install) wantedCertificates() []answers.Certificate {
	if !in.Answers.Registry.Enabled {
		return in.Answers.Certificates
	}
	return append([]answers.Certificate{in.registryCertificate()}, in.Answers.Certificates...)
}

// Certs lists the trusted CAs and the certificates that the answers ask for,
// from the cluster's folder alone.
func (in *Install) Certs() ([]Cert, error) {
	current, err := signerChain(in)
	if err != nil {
		return nil, err
	}
	trusted, err := in.trusted()
	if err != nil {
		return nil, err
	}
	if current == nil {
		current = trusted
	}
	certs := []Cert{}
	for i, ca := range trusted {
		cert := Cert{Kind: "ca", Names: []string{ca.Subject.CommonName}, Expires: ca.NotAfter, Status: lifeLeft(ca.NotAfter), SHA256: pki.Fingerprint(ca)}
		if len(trusted[i:i+1].Without(current)) > 0 {
			cert.Status = "retiring"
		}
		certs = append(certs, cert)
	}
	for _, c := range in.wantedCertificates() {
		leaf, err := in.leaf(c)
		if err != nil {
			return nil, err
		}
		cert := Cert{Kind: "server", Secret: c.Namespace + "/" + c.Secret, Names: []string{}, Status: "missing"}
		if leaf != nil {
			cert.Names, cert.Expires, cert.Status, cert.SHA256 = leaf.Names(), leaf.NotAfter, lifeLeft(leaf.NotAfter), pki.Fingerprint(leaf.Certificate)
			if !current.Signed(leaf.Certificate) {
				cert.Status = "outdated"
			}
		}
		certs = append(certs, cert)
	}
	return certs, nil
}

// signerChain returns the certificates of the signer, if there is one. It does not need the user's key.
func signerChain(in *Install) (pki.Bundle, error) {
	if in.ownSigner() {
		return pki.ParseBundle(in.Answers.PKI.CA)
	}
	signer, err := in.signer()
	if signer == nil {
		return nil, err
	}
	return signer.Chain, err
}

func lifeLeft(expires time.Time) string {
	switch left := time.Until(expires); {
	case left <= 0:
		return "expired"
	case left < pki.RenewBefore:
		return "expiring"
	}
	return "ok"
}
