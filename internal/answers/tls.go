package answers

import (
	"crypto/tls"
	"fmt"
	"net/mail"
	"slices"
	"strings"

	"snowiz/internal/answers/field"
	"snowiz/internal/secret"
)

// The values of tls.issuer.
const (
	IssuerCluster = "cluster"
	IssuerCA      = "ca"
	IssuerFiles   = "files"
	IssuerACME    = "acme"
)

// The directories of Let's Encrypt.
const (
	LetsEncrypt        = "https://acme-v02.api.letsencrypt.org/directory"
	LetsEncryptStaging = "https://acme-staging-v02.api.letsencrypt.org/directory"
)

// TLS says where the certificate of the console, *.apps and the API comes from.
type TLS struct {
	Issuer      string // empty on Kubernetes
	Certificate []byte // the chain, in PEM
	Key         secret.Value
	ACME        ACME
}

// ACME is an account at a certificate authority.
type ACME struct {
	Email       string
	AcceptTerms bool
	Directory   string
	CA          []byte // PEM
}

// Wanted reports whether the cluster is to serve another certificate than its own.
func (t TLS) Wanted() bool { return t.Issuer != "" && t.Issuer != IssuerCluster }

// ServedNames returns the names that this certificate must have.
func (c Cluster) ServedNames() []string { return []string{"api." + c.Domain(), "*.apps." + c.Domain()} }

// TLSPage is the ID of the page about that certificate.
const TLSPage = "tls"

func tlsPages(a *Answers, c conditions) []Page {
	t := &a.TLS
	from := func(issuer string) field.Condition {
		return field.Condition{Text: "with tls.issuer: " + issuer, Holds: func() bool { return t.Issuer == issuer }, DecidedBy: "tls.issuer"}
	}
	return []Page{
		{ID: TLSPage, Title: "Certificate", Fields: []Field{
			{Key: "tls.issuer", Label: "Issuer", Help: "Who signs the certificate of the console, the applications and the API.",
				Value: field.Choice(&t.Issuer, IssuerCluster, IssuerCA, IssuerFiles, IssuerACME), When: c.agentOnly, Default: field.Default{Text: IssuerCluster}},
			{Key: "tls.certificate", Label: "Certificate", Help: "For api.NAME.DOMAIN and *.apps.NAME.DOMAIN, in PEM, followed by its chain.", Placeholder: "~/fullchain.pem",
				Value: certificates(&t.Certificate), When: from(IssuerFiles), Required: c.always},
			{Key: "tls.key", Label: "Its key", Help: "That certificate's private key, in PEM.", Placeholder: "file:~/privkey.pem",
				Value: field.Secret(&t.Key, field.ShapeText, field.Content{Parse: parsePrivateKey, IsPath: field.LooksLikePath}), When: from(IssuerFiles), Required: c.always},
			{Key: "tls.acme.email", Label: "E-mail", Help: "The contact of the account. It may be empty.", Placeholder: "admin@lab.example",
				Value: field.One(&t.ACME.Email, parseEmail), When: from(IssuerACME)},
			{Key: "tls.acme.acceptTerms", Label: "Accept the terms", Help: "Those of Let's Encrypt are at letsencrypt.org/repository. The cluster's names become public in certificate logs.",
				Value: field.Boolean(&t.ACME.AcceptTerms), When: from(IssuerACME), Default: field.Default{Text: "false"}},
		}},
		{ID: "acme", Title: "ACME server", Fields: []Field{
			{Key: "tls.acme.directory", Label: "Directory", Help: "The URL of an ACME directory, or staging for the test service of Let's Encrypt.",
				Value: field.One(&t.ACME.Directory, parseDirectory), When: from(IssuerACME), Default: field.Default{Text: LetsEncrypt}},
			{Key: "tls.acme.ca", Label: "Its CA", Help: "The roots that a private directory, and what it issues, are trusted by, in PEM.",
				Value: certificates(&t.ACME.CA), When: from(IssuerACME)},
		}},
	}
}

func parseEmail(text string) (string, error) {
	address, err := mail.ParseAddress(strings.TrimPrefix(text, "mailto:"))
	if err != nil {
		return "", fmt.Errorf("%s is not an e-mail address", field.Quote(text))
	}
	return address.Address, nil
}

func parseDirectory(text string) (string, error) {
	if strings.EqualFold(text, "staging") {
		return LetsEncryptStaging, nil
	}
	if !strings.Contains(text, "/") {
		return "", fmt.Errorf("%s is neither staging nor the URL of a directory; leave it out for Let's Encrypt", field.Quote(text))
	}
	_, err := parseServiceURL(text)
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	return text, err // as it is, since some directories end in a slash
}

func (r *checker) checkTLS() {
	a := r.answers
	if a.TLS.Issuer == IssuerACME && !a.TLS.ACME.AcceptTerms {
		r.Refuse("tls.acme.acceptTerms", "must be true, since an account needs your agreement to its server's terms")
	} else if a.TLS.Issuer == IssuerACME && a.DNS.Public.Provider == ProviderNone {
		r.Refuse("dns.public.provider", "is needed for tls.issuer: acme, which proves the names by records in their public zone")
	}
	chain, err := parseCertificates(string(a.TLS.Certificate))
	if err != nil || r.Failed("cluster.name", "cluster.baseDomain") {
		return
	}
	names := a.Cluster.ServedNames()
	_, mismatch := tls.X509KeyPair(a.TLS.Certificate, []byte(a.TLS.Key.Reveal()))
	switch leaf := chain[0]; {
	case leaf.IsCA && len(leaf.DNSNames) == 0:
		r.Refuse("tls.certificate", "begins with the CA %q; the server's certificate must come first", leaf.Subject.CommonName)
	case leaf.VerifyHostname(names[0]) != nil || !slices.ContainsFunc(leaf.DNSNames, func(name string) bool { return strings.EqualFold(name, names[1]) }):
		r.Refuse("tls.certificate", "must be for %s, and is for %q; a wildcard covers only one label", strings.Join(names, " and "), leaf.DNSNames)
	case mismatch != nil && !a.TLS.Key.IsZero():
		r.Refuse("tls.key", "is not the key of the first certificate in tls.certificate")
	}
}
