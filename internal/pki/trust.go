package pki

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"regexp"
	"slices"
)

// SHA256s returns the SHA256 of each certificate.
func (b Bundle) SHA256s() (digests []string) {
	for _, cert := range b {
		digests = append(digests, SHA256(cert))
	}
	return digests
}

// Only returns the certificates of b that have one of these digests.
func (b Bundle) Only(digests []string) Bundle {
	return slices.DeleteFunc(slices.Clone(b), func(cert *x509.Certificate) bool { return !slices.Contains(digests, SHA256(cert)) })
}

// AppendTo returns a PEM file with the bundle at its end.
func (b Bundle) AppendTo(text []byte) []byte {
	if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
		return slices.Concat(text, []byte("\n"), b.PEM())
	}
	return slices.Concat(text, b.PEM())
}

var certificateBlock = regexp.MustCompile(`-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----\r?\n?`)

// Remove returns a PEM file without the certificates that have these digests. All other bytes stay.
func Remove(text []byte, digests []string) []byte {
	return certificateBlock.ReplaceAllFunc(text, func(block []byte) []byte {
		if found, _ := ParseBundle(block); len(found.Only(digests)) > 0 {
			return nil
		}
		return block
	})
}

// Roots verifies the certificate as a client would, and returns the CAs that it leads to. Those may be
// among the system's (nil is this workstation's), in the PEM of extra, or self-signed ones in its chain.
func (l *Leaf) Roots(system *x509.CertPool, extra []byte) (Bundle, error) {
	given, _ := ParseBundle(extra) // it may be empty
	for _, cert := range l.Chain {
		if cert.CheckSignature(cert.SignatureAlgorithm, cert.RawTBSCertificate, cert.Signature) == nil {
			given = append(given, cert)
		}
	}
	options := x509.VerifyOptions{Roots: given.pool(), Intermediates: l.Chain[1:].pool()}
	chains, err := l.Verify(options)
	if options.Roots = system; IsUnknownAuthority(err) {
		chains, err = l.Verify(options)
	}
	var roots Bundle
	for _, chain := range chains {
		roots = roots.With(chain[len(chain)-1:])
	}
	return roots, err
}

// IsUnknownAuthority reports whether a chain leads to no trusted CA.
func IsUnknownAuthority(err error) bool { return errors.As(err, new(x509.UnknownAuthorityError)) }

// ParseKey reads what NewKey wrote.
func ParseKey(data []byte) (crypto.Signer, error) {
	block, _ := pem.Decode(data)
	if block == nil {
		return nil, errors.New("there is no key in PEM")
	}
	key, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	signer, _ := key.(crypto.Signer)
	return signer, err
}
