package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/dns"
	"snowiz/internal/dns/dnsmadeeasy"
	"snowiz/internal/engine"
	"snowiz/internal/state"
)

// publicDNS points the API's and the apps' names on the internet at the user's proxy.
func (in *Install) publicDNS() engine.Step {
	var report *engine.Reporter // once the step has started, its observations can show a wait too
	return engine.Step{
		ID: PublicDNS, Title: "Public DNS", Groups: []string{groupDNS}, Needs: []string{Preflight},
		Observe: func(ctx context.Context) (engine.Finding, error) { return in.observePublicDNS(ctx, report) },
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			report = r
			return in.applyPublicDNS(ctx, r)
		},
		Owns: func(ctx context.Context) ([]string, error) { return in.publicAccount().owns(ctx, in.publicBook().URL) },
		Undo: func(ctx context.Context, r *engine.Reporter) error {
			return in.publicAccount().undo(ctx, r, in.publicBook().URL)
		},
	}
}

func (in *Install) publicAccount() dnsAccount {
	public := in.Answers.DNS.Public
	return dnsAccount{
		in: in, provider: answers.ProviderDNSMadeEasy, keys: "dns.public",
		hasKey:    !public.Key.IsZero() && !public.Secret.IsZero(),
		planClear: in.planClearZone, clear: in.clearZone,
	}
}

// publicBook returns an empty book for the service that the answers name. Its zone is yet to be found.
func (in *Install) publicBook() state.DNSBook {
	if !in.usesPublicDNS() {
		return state.DNSBook{}
	}
	return state.DNSBook{Provider: answers.ProviderDNSMadeEasy, URL: in.Answers.DNS.Public.URL}
}

func (in *Install) dnsMadeEasy(url string, r *engine.Reporter) *dnsmadeeasy.Client {
	public := in.Answers.DNS.Public
	return dnsmadeeasy.New(in.Net, dnsmadeeasy.Config{URL: url, Key: public.Key, Secret: public.Secret, Report: r})
}

// publicZone is the zone that holds the cluster's names, as it was just read.
type publicZone struct {
	provider dns.Provider
	book     state.DNSBook
	rows     []dns.Row
	plan     dns.Plan
	warnings []engine.Warning
}

// zoneServers is how many of a zone's name servers are asked. They are copies of one another.
const zoneServers = 2

func (in *Install) readPublicZone(ctx context.Context, r *engine.Reporter) (*publicZone, error) {
	book := in.publicBook()
	client := in.dnsMadeEasy(book.URL, r)
	domain, err := client.Find(ctx, in.Answers.Cluster.Domain())
	if err != nil {
		return nil, err
	}
	servers := domain.Servers()
	book.Zone, book.ZoneID, book.Servers = domain.Name, domain.ID, servers[:min(len(servers), zoneServers)]
	books := in.State.Facts().DNS.Books
	if i := slices.IndexFunc(books, book.SamePlace); i >= 0 {
		book.Claims = books[i].Claims
	}
	z := &publicZone{provider: client.Zone(domain.ID, domain.Name), book: book}
	rows, err := z.provider.List(ctx)
	if err != nil {
		return nil, err
	}
	wanted := in.publicRecords(stillOurs(book, rows))
	z.rows = rows
	z.plan = dns.Compare(wanted, rows, claimsOf(book.Claims))
	z.plan.Obstacles = append(z.plan.Obstacles, dns.Delegations(domain.Name, wanted, rows)...)
	if strangers := domain.Strangers(); len(strangers) > 0 {
		z.warnings = append(z.warnings, engine.Warning{
			Text: fmt.Sprintf("%s is delegated to %s, so the internet may not see this account's records", domain.Name, strings.Join(strangers, ", ")),
			Hint: "at the registrar, name the servers that DNS Made Easy lists for the zone",
		})
	}
	for _, row := range rows {
		if row.Type == dns.AAAA && slices.ContainsFunc(wanted, func(w dns.Record) bool { return w.Name == row.Name && w.Type == dns.A }) {
			z.warnings = append(z.warnings, engine.Warning{
				Text: fmt.Sprintf("%s also has the AAAA record %s, which clients with IPv6 will try first", row.Name, row.Value),
				Hint: "remove it, unless that is the same proxy",
			})
		}
	}
	return z, nil
}

// askZone asks the zone's own servers, since the LAN's resolver answers with the
// local records. Many firewalls redirect port 53 to that resolver all the same.
func (in *Install) askZone(ctx context.Context, book state.DNSBook) dns.Replies {
	return authoritative(in.querier().Ask(ctx, book.Servers, in.publicRecords(nil)))
}

// authoritative discounts wrong replies that a resolver gave in the name of a zone's server.
func authoritative(replies dns.Replies) dns.Replies {
	for i, reply := range replies {
		if reply.Recursive && !reply.Right() {
			replies[i].Err = fmt.Errorf("a resolver on the way answers in place of %s", reply.Server)
		}
	}
	return replies
}

func (in *Install) observePublicDNS(ctx context.Context, r *engine.Reporter) (engine.Finding, error) {
	account := in.publicAccount()
	switch {
	case !in.usesPublicDNS():
		return account.withStale(engine.Unwanted("not asked for"), state.DNSBook{}), nil
	case !account.hasKey:
		return account.observeWithoutKey(ctx, in.publicBook(), in.publicRecords)
	}
	z, err := in.readPublicZone(ctx, r)
	if r == nil && errors.Is(err, dnsmadeeasy.ErrRateLimit) {
		return engine.Todo("wait for DNS Made Easy's rate limit to pass, then compare the records"), nil
	}
	if err != nil {
		return engine.Finding{}, err
	}
	finding, refused := in.refusal(objection(z.plan, z.book.Zone))
	switch {
	case refused:
	case len(z.plan.Changes) > 0:
		finding = engine.Todo("at %s, %s", z.book.Zone, z.plan)
	default:
		replies := in.askZone(ctx, z.book)
		finding = engine.Done("%s at %s", countRecords(in.publicRecords(stillOurs(z.book, z.rows))), z.book.Zone).Warn(unqueried(replies)...)
		if wrong := replies.Wrong(); len(wrong) > 0 {
			finding = engine.Todo("wait for the zone's name servers: %s", wrong)
		}
	}
	return account.withStale(finding.Warn(z.warnings...), z.book), nil
}

func (in *Install) applyPublicDNS(ctx context.Context, r *engine.Reporter) error {
	if !in.usesPublicDNS() {
		return in.publicAccount().retire(ctx, r, state.DNSBook{})
	}
	z, err := in.readPublicZone(ctx, r)
	if err == nil && len(in.publicAccount().stale(z.book)) > 0 {
		// An earlier URL may lead to this same zone, so it is read again afterwards.
		if err = in.publicAccount().retire(ctx, r, z.book); err == nil {
			z, err = in.readPublicZone(ctx, r)
		}
	}
	if err != nil {
		return err
	}
	// The rows were read anew, so the consent is judged anew.
	if conflict, refused := in.refusal(objection(z.plan, z.book.Zone)); refused {
		return conflict.Refusal()
	}
	if _, err := in.applyPlan(ctx, r, z.plan, z.provider, &z.book); err != nil {
		return err
	}
	if z.plan.Adds() {
		if doubled, err := in.removeDoubles(ctx, r, z.provider, &z.book); err != nil || doubled {
			return cmp.Or(err, errOtherRun)
		}
	}
	return engine.Wait(ctx, r, engine.Poll{Every: 4 * in.Pace.Poll, Tries: 34}, func(ctx context.Context) error {
		if wrong := in.askZone(ctx, z.book).Wrong(); len(wrong) > 0 {
			return engine.Failed("the records are saved, but %s", wrong).
				WithHint("a new zone or a change can take some minutes to reach the name servers; run snowiz again later")
		}
		return nil
	})
}

// planClearZone returns what clearZone would do, or why it would fail.
func (in *Install) planClearZone(ctx context.Context, book state.DNSBook) (dns.Plan, error) {
	rows, err := in.dnsMadeEasy(book.URL, nil).Zone(book.ZoneID, book.Zone).List(ctx)
	if err != nil {
		return dns.Plan{}, err
	}
	return dns.Compare(nil, rows, claimsOf(book.Claims)), nil
}

// clearZone takes a book's records out of its zone.
func (in *Install) clearZone(ctx context.Context, r *engine.Reporter, book state.DNSBook) error {
	zone := in.dnsMadeEasy(book.URL, r).Zone(book.ZoneID, book.Zone)
	rows, err := zone.List(ctx)
	if err == nil {
		_, err = in.applyPlan(ctx, r, dns.Compare(nil, rows, claimsOf(book.Claims)), zone, &book)
	}
	return err
}

// zoneIsGone reports whether the zone was deleted, or is another account's. No later try would do better.
func zoneIsGone(err error) bool { return errors.Is(err, dnsmadeeasy.ErrNoZone) }
