// Package pki owns certificates: a cluster's CA, the bundle that clients trust,
// and the serving certificates. It reads and writes PEM, and touches no file.
package pki

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
)

// Bundle is a list of CA certificates.
type Bundle []*x509.Certificate

// ParseBundle reads the certificates of a PEM file, and skips its other blocks.
func ParseBundle(data []byte) (Bundle, error) {
	var bundle Bundle
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		cert, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("certificate %d: %w", len(bundle)+1, err)
		}
		bundle = append(bundle, cert)
	}
	if len(bundle) == 0 {
		return nil, errors.New("it holds no PEM certificate")
	}
	return bundle, nil
}

// PEM encodes the bundle.
func (b Bundle) PEM() []byte {
	var out bytes.Buffer
	for _, cert := range b {
		_ = pem.Encode(&out, &pem.Block{Type: "CERTIFICATE", Bytes: cert.Raw}) // a Buffer does not fail
	}
	return out.Bytes()
}

// Without returns the certificates of b that are not in other.
func (b Bundle) Without(other Bundle) Bundle {
	return slices.DeleteFunc(slices.Clone(b), func(cert *x509.Certificate) bool { return slices.ContainsFunc(other, cert.Equal) })
}

// With returns b, followed by the certificates of other that it lacks.
func (b Bundle) With(other Bundle) Bundle { return slices.Concat(b, other.Without(b)) }

// Signed reports whether one of the bundle's CAs signed cert itself.
func (b Bundle) Signed(cert *x509.Certificate) bool {
	return slices.ContainsFunc(b, func(ca *x509.Certificate) bool {
		return bytes.Equal(cert.RawIssuer, ca.RawSubject) && cert.CheckSignatureFrom(ca) == nil
	})
}

// Verify checks a serving certificate as a client that trusts only b would.
func (b Bundle) Verify(cert *x509.Certificate, name string) error {
	_, err := cert.Verify(x509.VerifyOptions{DNSName: name, Roots: b.pool()})
	return err
}

func (b Bundle) pool() *x509.CertPool {
	pool := x509.NewCertPool()
	for _, cert := range b {
		pool.AddCert(cert)
	}
	return pool
}

// SHA256 returns a certificate's SHA-256 in lower-case hex, as the state saves it.
func SHA256(cert *x509.Certificate) string { return fmt.Sprintf("%x", sha256.Sum256(cert.Raw)) }
