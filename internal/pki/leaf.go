package pki

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/netip"
	"slices"
	"strings"
	"time"

	"snowiz/internal/secret"
)

// Leaf is a serving certificate with its key.
type Leaf struct {
	*x509.Certificate
	Chain Bundle       // what a server sends: the certificate, then any intermediate CAs
	Key   secret.Value // PEM
}

// ParseLeaf reads what PEM wrote.
func ParseLeaf(data []byte) (*Leaf, error) {
	if _, err := tls.X509KeyPair(data, data); err != nil {
		return nil, err
	}
	chain, err := ParseBundle(data)
	if err != nil {
		return nil, err
	}
	leaf := &Leaf{Certificate: chain[0], Chain: chain}
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, "PRIVATE KEY") {
			leaf.Key = secret.New(string(pem.EncodeToMemory(block)))
		}
	}
	return leaf, nil
}

// PEM encodes the chain and the key together.
func (l *Leaf) PEM() []byte { return append(l.Chain.PEM(), l.Key.Reveal()...) }

// Names returns the host names and addresses in the certificate.
func (l *Leaf) Names() []string {
	names := slices.Clone(l.DNSNames)
	for _, ip := range l.IPAddresses {
		names = append(names, ip.String())
	}
	return names
}

// Stale says why the certificate should be issued again, or returns "".
func (l *Leaf) Stale(s *Signer, names []string, now time.Time) string {
	switch {
	case !s.Chain[:1].Signed(l.Certificate), !slices.EqualFunc(l.Chain[1:], s.intermediates(), (*x509.Certificate).Equal):
		return "the CA changed"
	case !slices.Equal(canonicalNames(l.Names()), canonicalNames(names)):
		return "its names changed"
	case l.NotAfter.Sub(now) < RenewBefore && l.NotAfter.Before(s.Certificate().NotAfter):
		// A certificate that expires with its CA is not renewed: the new one would expire then too.
		return "it expires on " + l.NotAfter.Format(time.DateOnly)
	}
	return ""
}

// canonicalNames returns the names in lower case, sorted and without duplicates.
func canonicalNames(names []string) []string {
	out := make([]string, len(names))
	for i, name := range names {
		out[i] = strings.ToLower(name)
		if addr, err := netip.ParseAddr(name); err == nil {
			out[i] = addr.Unmap().String()
		}
	}
	slices.Sort(out)
	return slices.Compact(out)
}
