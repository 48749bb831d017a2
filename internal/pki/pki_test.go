package pki

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"slices"
	"strings"
	"testing"
	"time"

	"snowiz/internal/secret"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func generated(at time.Time) *Signer {
	data := must(NewCA("sno.lab.example", at))
	return must(ParseSigner(data, secret.New(string(data))))
}

// usersCA makes an RSA CA as openssl would, below parent if there is one.
func usersCA(name string, parent *Signer, change func(*x509.Certificate)) *Signer {
	key := must(rsa.GenerateKey(rand.Reader, 1024))
	template := &x509.Certificate{NotAfter: time.Now().Add(1000 * day), IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	template.Subject.CommonName = name
	change(template)
	issuer := tls.Certificate{Leaf: template, PrivateKey: key}
	var above []byte
	if parent != nil {
		above = parent.Chain.PEM()
		issuer = must(tls.X509KeyPair(above, []byte(parent.key.Reveal())))
	}
	der := must(x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey))
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	return must(ParseSigner(append(Bundle{{Raw: der}}.PEM(), above...), secret.New(string(keyPEM))))
}

func TestIssuedCertificateServesItsNamesUnderItsCAOnly(t *testing.T) {
	signer, other := generated(time.Now()), generated(time.Now())
	long := strings.Repeat("a", 63) + ".registry.svc"
	leaf := must(ParseLeaf(must(signer.Issue([]string{long, "*.apps.example", "10.96.0.5", "fd00::5"}, time.Now())).PEM()))
	for _, name := range []string{long, "x.apps.example", "10.96.0.5", "fd00::5"} {
		if err := other.Chain.With(signer.Chain).Verify(leaf.Certificate, name); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if signer.Chain.Verify(leaf.Certificate, "other.example") == nil || other.Chain.Verify(leaf.Certificate, long) == nil {
		t.Error("verified under another name or another CA")
	}
	if strings.Contains(string(leaf.Chain.PEM())+string(signer.Chain.PEM()), "PRIVATE") {
		t.Error("a chain holds a key")
	}
}

func TestStale(t *testing.T) {
	now := time.Now()
	signer, ending := generated(now), generated(now.Add(30*day-caLifetime))
	names := []string{"web.shop.svc", "fd00::5"}
	for name, c := range map[string]struct {
		issuer, signer *Signer
		names          []string
		later          time.Duration
		want           string
	}{
		"unchanged":           {signer, signer, names, 0, ""},
		"names respelt":       {signer, signer, []string{"FD00:0::5", "Web.shop.svc", "web.shop.svc"}, 0, ""},
		"a name more":         {signer, signer, append(slices.Clone(names), "web.example"), 0, "names"},
		"a name less":         {signer, signer, names[:1], 0, "names"},
		"another CA":          {signer, generated(now), names, 0, "CA"},
		"just before renewal": {signer, signer, names, leafLifetime - RenewBefore - day, ""},
		"near expiry":         {signer, signer, names, leafLifetime - RenewBefore + day, "expires"},
		"ends with its CA":    {ending, ending, names, 0, ""},
	} {
		got := must(c.issuer.Issue(names, now)).Stale(c.signer, c.names, now.Add(c.later))
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAnIntermediateIsServedAndItsSiblingIsAnotherCA(t *testing.T) {
	plain := func(*x509.Certificate) {}
	root := usersCA("root", nil, plain)
	first, second := usersCA("first", root, plain), usersCA("second", root, plain)
	names := []string{"web.shop.svc"}
	leaf := must(first.Issue(names, time.Now()))
	if len(leaf.Chain) != 2 {
		t.Fatalf("the chain has %d certificates, want the leaf and the intermediate", len(leaf.Chain))
	}
	if _, err := leaf.Verify(x509.VerifyOptions{Roots: root.Chain.pool(), Intermediates: leaf.Chain.pool()}); err != nil {
		t.Errorf("a client with only the root: %v", err)
	}
	if leaf.Stale(first, names, time.Now()) != "" || leaf.Stale(second, names, time.Now()) == "" {
		t.Error("the certificate must be stale under the second intermediate only")
	}
	if old := first.Chain.With(second.Chain).Without(second.Chain); len(old) != 1 || !old[0].Equal(first.Certificate()) {
		t.Errorf("%d CAs would be dropped, want the first intermediate", len(old))
	}
}

func TestASignerThatClientsWouldRefuseIssuesNothing(t *testing.T) {
	good := generated(time.Now())
	for want, signer := range map[string]*Signer{
		"expired":        usersCA("old", nil, func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) }),
		"not permitted":  usersCA("narrow", nil, func(c *x509.Certificate) { c.PermittedDNSDomains = []string{"lab.example"} }),
		"does not match": {Chain: good.Chain, key: generated(time.Now()).key},
		"not available":  {Chain: good.Chain},
	} {
		if _, err := signer.Issue([]string{"web.shop.svc"}, time.Now()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := ParseSigner(must(good.Issue([]string{"a"}, time.Now())).PEM(), secret.Value{}); err == nil {
		t.Error("a serving certificate was taken for a CA")
	}
}
