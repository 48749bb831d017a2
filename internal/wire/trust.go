package wire

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Trust is how a server's certificate is verified: by CA first, else by the
// fingerprint that the user confirmed. The zero value trusts the system's CAs.
type Trust struct {
	CA          []byte // PEM, beside the system's CAs
	Fingerprint string // SHA-256 of the certificate, as AB:CD:...
	// Key is the public key that was last seen under Fingerprint. Proxmox renews
	// its certificate and keeps the key.
	Key string
	// Remember is told the public key when Fingerprint matches and Key does not.
	Remember func(key string)
}

// UntrustedError is a certificate that neither a CA nor the fingerprint vouches for.
type UntrustedError struct {
	Host, Subject string
	Fingerprint   string // what the server showed
	Confirmed     string // what the user had confirmed, if anything
	Reason        error  // why no CA vouches for it
}

func (e *UntrustedError) Error() string {
	if e.Confirmed != "" {
		return fmt.Sprintf("the certificate of %s has the fingerprint %s, not the confirmed %s", e.Host, e.Fingerprint, e.Confirmed)
	}
	return fmt.Sprintf("the certificate of %s is not trusted (%v); its fingerprint is %s", e.Host, e.Reason, e.Fingerprint)
}

// Fingerprint returns the SHA-256 of data as Proxmox and browsers show it.
func Fingerprint(data []byte) string {
	sum := sha256.Sum256(data)
	return strings.ReplaceAll(fmt.Sprintf("% X", sum), " ", ":")
}

func (t Trust) verify(host string, system *x509.CertPool, chain []*x509.Certificate) error {
	leaf := chain[0]
	options := x509.VerifyOptions{DNSName: host, Roots: system, Intermediates: x509.NewCertPool()}
	for _, c := range chain[1:] {
		options.Intermediates.AddCert(c)
	}
	// The fingerprint is tried first only because loading the system's CAs is slow; either suffices.
	seen, key := Fingerprint(leaf.Raw), Fingerprint(leaf.RawSubjectPublicKeyInfo)
	if t.Fingerprint != "" && (strings.EqualFold(seen, t.Fingerprint) || key == t.Key) {
		if key != t.Key && t.Remember != nil {
			t.Remember(key)
		}
		return nil
	}
	if len(t.CA) > 0 {
		own := options
		own.Roots = x509.NewCertPool()
		own.Roots.AppendCertsFromPEM(t.CA)
		if _, err := leaf.Verify(own); err == nil {
			return nil
		}
	}
	_, err := leaf.Verify(options)
	if err == nil {
		return nil
	}
	return &UntrustedError{Host: host, Subject: leaf.Subject.String(), Fingerprint: seen, Confirmed: t.Fingerprint, Reason: err}
}

func (n Network) handshake(ctx context.Context, conn net.Conn, host string, t Trust) (net.Conn, error) {
	secured := tls.Client(conn, &tls.Config{
		ServerName:         host,
		InsecureSkipVerify: true, // VerifyConnection verifies instead, and knows fingerprints too
		VerifyConnection:   func(s tls.ConnectionState) error { return t.verify(host, n.Roots, s.PeerCertificates) },
	})
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return secured, nil
}

// ServedCertificate makes a verified handshake, and returns the server's certificate. Nothing is sent.
func (n Network) ServedCertificate(ctx context.Context, address string, t Trust) (*x509.Certificate, error) {
	conn, err := n.dialTLS(ctx, address, t)
	if err != nil {
		return nil, Explain(err)
	}
	defer conn.Close()
	return conn.(*tls.Conn).ConnectionState().PeerCertificates[0], nil
}

func (n Network) dialTLS(ctx context.Context, address string, t Trust) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, n.Timeout)
	defer cancel()
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	conn, err := n.Dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return n.handshake(ctx, conn, host, t)
}

// Client returns an HTTP/1.1 client for a machine on the LAN: no proxy, no
// redirects, and the given trust. It has no overall time limit; see Read and Once.
func (n Network) Client(t Trust) *http.Client {
	transport := n.transport()
	transport.DialTLSContext = func(ctx context.Context, _, address string) (net.Conn, error) { return n.dialTLS(ctx, address, t) }
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// PublicClient returns a client for services on the internet. It uses the
// workstation's proxy, follows redirects, and trusts the system's CAs and extraCA.
func (n Network) PublicClient(extraCA []byte) *http.Client {
	roots := n.Roots
	if len(extraCA) > 0 {
		if roots != nil {
			roots = roots.Clone()
		} else if roots, _ = x509.SystemCertPool(); roots == nil {
			roots = x509.NewCertPool()
		}
		roots.AppendCertsFromPEM(extraCA)
	}
	transport := n.transport()
	transport.Proxy, transport.TLSClientConfig = n.Proxy, &tls.Config{RootCAs: roots}
	return &http.Client{Transport: transport}
}

func (n Network) transport() *http.Transport {
	return &http.Transport{
		DialContext:         n.Dial,
		TLSHandshakeTimeout: n.Timeout,
		MaxIdleConnsPerHost: 16,
		IdleConnTimeout:     3 * time.Second, // Proxmox closes at 5 s, and a write must not race that
		DisableCompression:  true,
	}
}

// Inspect connects to an https URL. It returns nil if t trusts the server, and
// otherwise the certificate for the user to confirm. Nothing is sent.
func (n Network) Inspect(ctx context.Context, endpoint string, t Trust) (*UntrustedError, error) {
	u, err := url.Parse(endpoint)
	if err != nil || u.Scheme != "https" {
		return nil, err
	}
	port := u.Port()
	if port == "" {
		port = "443"
	}
	conn, err := n.dialTLS(ctx, net.JoinHostPort(u.Hostname(), port), t)
	if untrusted, ok := errors.AsType[*UntrustedError](err); ok {
		return untrusted, nil
	}
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", u.Host, Explain(err))
	}
	_ = conn.Close()
	return nil, nil
}
