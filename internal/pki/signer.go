package pki

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"snowiz/internal/secret"
)

const (
	day          = 24 * time.Hour
	caLifetime   = 3650 * day
	leafLifetime = 730 * day // macOS refuses more than 825 days, from a private CA too
	// backdate allows for a node whose clock is behind the workstation's.
	backdate = time.Hour

	// RenewBefore is how long before its expiry a certificate is renewed.
	RenewBefore = 90 * day
)

// Signer is a CA that issues certificates.
type Signer struct {
	Chain Bundle // its own certificate, then any above it
	key   secret.Value
}

// NewCA makes a self-signed CA for a cluster. The result holds its certificate
// and its key, so that one atomic write saves both.
func NewCA(domain string, now time.Time) ([]byte, error) {
	key, keyPEM, err := NewKey()
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		// OpenSSL picks an issuer by name, so two CAs in one bundle need different ones.
		Subject:   pkix.Name{CommonName: "snowiz CA " + rand.Text()[:8], Organization: []string{domain[:min(len(domain), 64)]}},
		NotBefore: now.Add(-backdate), NotAfter: now.Add(caLifetime),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true,
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, fmt.Errorf("make a CA: %w", err)
	}
	return append(Bundle{{Raw: der}}.PEM(), keyPEM...), nil
}

// NewKey makes a private key, and returns it with its PEM.
func NewKey() (*ecdsa.PrivateKey, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, fmt.Errorf("make a key: %w", err)
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
}

// ParseSigner reads a CA. Its key is not looked at until something is issued.
func ParseSigner(chain []byte, key secret.Value) (*Signer, error) {
	certs, err := ParseBundle(chain)
	if err != nil {
		return nil, err
	}
	if !certs[0].IsCA {
		return nil, fmt.Errorf("its first certificate, %s, is not a CA", certs[0].Subject)
	}
	return &Signer{Chain: certs, key: key}, nil
}

// Certificate returns the signer's own certificate.
func (s *Signer) Certificate() *x509.Certificate { return s.Chain[0] }

// intermediates returns what a server must send after its own certificate.
func (s *Signer) intermediates() Bundle {
	return slices.DeleteFunc(slices.Clone(s.Chain), func(c *x509.Certificate) bool { return bytes.Equal(c.RawIssuer, c.RawSubject) })
}

// Issue makes a serving certificate with a new key, for host names and addresses.
func (s *Signer) Issue(names []string, now time.Time) (*Leaf, error) {
	ca := s.Certificate()
	if s.key.IsZero() {
		return nil, fmt.Errorf("the key of the CA %s is not available: its file or variable could not be read", ca.Subject)
	}
	pair, err := tls.X509KeyPair(s.Chain.PEM(), []byte(s.key.Reveal()))
	if err != nil {
		return nil, fmt.Errorf("use the key of the CA %s: %w", ca.Subject, err)
	}
	key, keyPEM, err := NewKey()
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: names[0][:min(len(names[0]), 64)]},
		NotBefore: now.Add(-backdate), NotAfter: now.Add(leafLifetime), BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ca.NotAfter.Before(template.NotAfter) {
		template.NotAfter = ca.NotAfter
	}
	for _, name := range canonicalNames(names) {
		if addr, err := netip.ParseAddr(name); err == nil {
			template.IPAddresses = append(template.IPAddresses, addr.AsSlice())
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca, key.Public(), pair.PrivateKey)
	if err != nil {
		return nil, fmt.Errorf("sign with the CA %s: %w", ca.Subject, err)
	}
	leaf, err := ParseLeaf(append(Bundle{{Raw: der}}.With(s.intermediates()).PEM(), keyPEM...))
	if err != nil {
		return nil, err
	}
	// A CA signs whatever it is given. Only a client notices that it has expired, or has name constraints that exclude a name.
	if _, err := leaf.Verify(x509.VerifyOptions{Roots: s.Chain.pool(), CurrentTime: now}); err != nil {
		return nil, fmt.Errorf("clients would refuse a certificate from the CA %s: %w", ca.Subject, err)
	}
	return leaf, nil
}
