// Package acme orders a certificate from an ACME server, by DNS-01 challenges.
package acme

import (
	"cmp"
	"context"
	"crypto"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/mholt/acmez/v3"
	"github.com/mholt/acmez/v3/acme"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/pki"
	"snowiz/internal/wire"
)

// Client talks to one directory.
type Client struct{ acme *acme.Client }

// New returns a client that trusts the system's CAs and ca.
func New(net wire.Network, directory string, ca []byte, poll time.Duration) Client {
	client := net.PublicClient(ca)
	client.Timeout = net.Timeout
	return Client{&acme.Client{Directory: directory, HTTPClient: client, UserAgent: "snowiz", PollInterval: poll}}
}

// Reach reads the directory.
func (c Client) Reach(ctx context.Context) error {
	_, err := c.acme.GetDirectory(ctx)
	return c.explain(err)
}

// Order is what to ask for, and on whose account.
type Order struct {
	Names      []string
	Email      string
	AccountKey crypto.Signer
	// Replaces is an earlier certificate of this account for these names, or nil. Such an order is exempt from the rate limits.
	Replaces *x509.Certificate
	// Publish returns once the challenges are served. The caller removes them again.
	Publish func(context.Context, []dns.Record) error
}

// Obtain makes or finds the account, and returns a certificate with a new key.
func (c Client) Obtain(ctx context.Context, o Order) (*pki.Leaf, error) {
	account := acme.Account{TermsOfServiceAgreed: true, PrivateKey: o.AccountKey}
	if o.Email != "" {
		account.Contact = []string{"mailto:" + o.Email}
	}
	account, err := c.acme.NewAccount(ctx, account)
	if err != nil {
		return nil, c.explain(err)
	}
	key, keyPEM, err := pki.NewKey()
	if err != nil {
		return nil, err
	}
	request, err := acmez.NewCSR(key, o.Names)
	if err != nil {
		return nil, err
	}
	params, err := acmez.OrderParametersFromCSR(account, request)
	if err != nil {
		return nil, err
	}
	if directory, _ := c.acme.GetDirectory(ctx); directory.RenewalInfo != "" {
		params.Replaces = o.Replaces
	}
	s := &solver{publish: o.Publish}
	client := acmez.Client{Client: c.acme, ChallengeSolvers: map[string]acmez.Solver{acme.ChallengeTypeDNS01: s}}
	chains, err := client.ObtainCertificate(ctx, params)
	if err != nil || len(chains) == 0 {
		return nil, cmp.Or(s.failure, c.explain(err), errors.New("the ACME server gave no certificate"))
	}
	return pki.ParseLeaf(append(append(chains[0].ChainPEM, '\n'), keyPEM...))
}

// WantsRenewal reports whether the server asks for a certificate to be renewed now, as it does before it revokes one.
// A server that does not say, or cannot be reached, does not.
func (c Client) WantsRenewal(ctx context.Context, certificate *x509.Certificate) bool {
	info, err := c.acme.GetRenewalInfo(ctx, certificate)
	return err == nil && info.HasWindow() && time.Now().After(info.SuggestedWindow.Start)
}

// solver gathers the challenges, which acmez presents before it waits for any, and publishes them together.
type solver struct {
	publish func(context.Context, []dns.Record) error
	waiting []dns.Record
	failure error
}

func (s *solver) Present(_ context.Context, challenge acme.Challenge) error {
	s.waiting = append(s.waiting, dns.Text(challenge.DNS01TXTRecordName(), challenge.DNS01KeyAuthorization()))
	return nil
}

func (s *solver) Wait(ctx context.Context, _ acme.Challenge) error {
	if s.waiting != nil {
		s.failure, s.waiting = s.publish(ctx, s.waiting), nil
	}
	return s.failure
}

// CleanUp does nothing: acmez would only log a failure, and gives it a context that Ctrl+C has cancelled.
func (*solver) CleanUp(context.Context, acme.Challenge) error { return nil }

// explain marks no error as Transient, since each order counts towards the server's limits.
func (c Client) explain(err error) error {
	if err == nil {
		return nil
	}
	server := c.acme.Directory
	if u, invalid := url.Parse(server); invalid == nil {
		server = u.Host
	}
	problem, answered := errors.AsType[acme.Problem](err)
	hint := "run again; if it stays so, check tls.acme.directory, and for a private one tls.acme.ca"
	switch {
	case !answered:
		return engine.Failed("ask %s: %v", server, err).WithHint("%s", hint)
	case problem.Type == acme.ProblemTypeRateLimited:
		hint = "wait until then, or use tls.acme.directory: staging meanwhile"
	case problem.Type == acme.ProblemTypeCAA:
		hint = "allow this CA in the zone's CAA records, for wildcards too"
	case problem.Type == acme.ProblemTypeRejectedIdentifier:
		hint = "cluster.baseDomain must be a public domain of yours; for a private one, use tls.issuer: ca"
	case problem.Type == acme.ProblemTypeInvalidContact:
		hint = "correct tls.acme.email, or leave it out"
	case problem.Type == acme.ProblemTypeDNS, problem.Type == acme.ProblemTypeUnauthorized, problem.Type == acme.ProblemTypeIncorrectResponse:
		hint = "check that the registrar delegates the domain to the provider in dns.public"
	case problem.Status < http.StatusInternalServerError:
		hint = "fix that, and run again"
	}
	return engine.Failed("%s says: %s", server, cmp.Or(problem.Detail, fmt.Sprint(problem))).WithHint("%s", hint)
}
