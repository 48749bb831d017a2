package steps

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"snowiz/internal/answers"
	"snowiz/internal/dns"
	"snowiz/internal/dns/opnsense"
	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/wire"
)

// firewall is one OPNsense, pinned to its address, and our book of it.
type firewall struct {
	in     *Install
	client *opnsense.Client
	book   state.DNSBook
	seen   opnsense.Resolver
	// alias is the saved book of this same firewall under an earlier URL, if any.
	alias *state.DNSBook
}

func (in *Install) firewallAccount() dnsAccount {
	local := in.Answers.DNS.Local
	return dnsAccount{
		in: in, provider: answers.ProviderOPNsense, keys: "dns.local",
		hasKey:    !local.Key.IsZero() && !local.Secret.IsZero(),
		planClear: in.planClearFirewall, clear: in.clearFirewall,
	}
}

// firewallBook returns the book, saved or new, of the firewall that the answers name.
func (in *Install) firewallBook() state.DNSBook {
	if !in.usesFirewall() {
		return state.DNSBook{}
	}
	book := state.DNSBook{Provider: answers.ProviderOPNsense, URL: in.Answers.DNS.Local.URL}
	books := in.State.Facts().DNS.Books
	if i := slices.IndexFunc(books, book.SamePlace); i >= 0 {
		book = books[i]
	}
	book.Abandoned = false
	return book
}

// connectFirewall finds the firewall's address, before any change can take its name away.
func (in *Install) connectFirewall(ctx context.Context, book state.DNSBook) (*firewall, error) {
	local := in.Answers.DNS.Local
	if book.SamePlace(in.firewallBook()) {
		book.Fingerprint, book.CA = local.Fingerprint, local.CA
	}
	var err error
	if book.Address, err = in.locateFirewall(ctx, book); err != nil {
		return nil, err
	}
	client := opnsense.New(in.Net.At(book.Address), opnsense.Config{
		URL: book.URL, Trust: in.trust(answers.Endpoint{Fingerprint: book.Fingerprint, CA: book.CA}),
		Key: local.Key, Secret: local.Secret, Reverse: in.nodeFQDN(),
		Description: "snowiz install " + in.State.Facts().InstallID,
	})
	return &firewall{in: in, client: client, book: book}, nil
}

// locateFirewall prefers the saved address, which needs no resolver.
func (in *Install) locateFirewall(ctx context.Context, book state.DNSBook) (netip.Addr, error) {
	u, err := url.Parse(book.URL)
	if err != nil {
		return netip.Addr{}, err
	}
	if addr, err := netip.ParseAddr(u.Hostname()); err == nil {
		return addr, nil
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), "443"), 10, 16)
	if err != nil {
		return netip.Addr{}, err
	}
	listens := func(addr netip.Addr) bool {
		return in.Net.Probe(ctx, netip.AddrPortFrom(addr, uint16(port)), in.Pace.Probe) == wire.Listens
	}
	if book.Address.IsValid() && listens(book.Address) {
		return book.Address, nil
	}
	var addrs []netip.Addr
	err = in.Net.Read(ctx, func(ctx context.Context) (err error) {
		addrs, err = in.Net.LookupHost(ctx, u.Hostname())
		return wire.Explain(err)
	})
	switch {
	case len(addrs) == 0 && book.Address.IsValid():
		return book.Address, nil
	case len(addrs) == 0:
		return netip.Addr{}, fmt.Errorf("find OPNsense at %s: %w", book.URL, cmp.Or[error](err, engine.Failed("it has no address")))
	case len(addrs) == 1:
		return addrs[0], nil
	}
	// OPNsense publishes its name with the address of every interface, and few are open to us.
	open := make([]bool, len(addrs))
	var wg sync.WaitGroup
	for i, addr := range addrs {
		wg.Go(func() { open[i] = listens(addr) })
	}
	wg.Wait()
	return addrs[max(slices.Index(open, true), 0)], nil
}

// inspectFirewall connects to a book's firewall and reads its resolver.
func (in *Install) inspectFirewall(ctx context.Context, book state.DNSBook) (*firewall, error) {
	f, err := in.connectFirewall(ctx, book)
	if err != nil {
		return nil, err
	}
	if f.seen, err = f.client.Inspect(ctx); err != nil {
		return nil, err
	}
	f.book.Servers = []netip.AddrPort{netip.AddrPortFrom(f.book.Address, f.seen.Port)}
	return f, nil
}

// currentFirewall inspects the firewall that the answers name. If it holds rows
// that are booked under another URL, only its name has changed, and they stay ours.
func (in *Install) currentFirewall(ctx context.Context) (*firewall, error) {
	f, err := in.inspectFirewall(ctx, in.firewallBook())
	if err != nil || len(f.book.Claims) > 0 {
		return f, err
	}
	here := func(c state.DNSClaim) bool {
		return slices.ContainsFunc(f.seen.Rows, func(row dns.Row) bool { return row.ID == c.ID })
	}
	for _, old := range in.firewallAccount().stale(f.book) {
		if slices.ContainsFunc(old.Claims, here) {
			f.alias, f.book.Claims, f.book.Unverified = &old, old.Claims, old.Unverified
		}
	}
	return f, nil
}

// wanted returns the records that this firewall should hold.
func (f *firewall) wanted() []dns.Record {
	return f.in.firewallRecords(stillOurs(f.book, f.seen.Rows))
}

func (f *firewall) plan(wanted []dns.Record) dns.Plan {
	return dns.Compare(wanted, f.seen.Rows, claimsOf(f.book.Claims))
}

// readiness judges whether Unbound is there to take records.
func (f *firewall) readiness() engine.Outcome {
	switch {
	case f.seen.Status == opnsense.Disabled:
		return engine.VerdictStop.Say("Unbound is switched off on %s, so it would serve no record", f.book.URL).
			WithHint("enable it under Services > Unbound DNS > General; if Dnsmasq or another program is the resolver, set dns.local.provider: manual")
	case f.seen.Status == opnsense.Stopped && f.book.Unverified == nil:
		hint := "start it first; Services > Unbound DNS > Log File says why it stopped"
		if names := f.seen.CommentedWildcards(); names != nil {
			hint += fmt.Sprintf(". Up to OPNsense 25.1.10, TXT Comment Support and a wildcard with a description stop it: empty the description of %s, and press Apply",
				strings.Join(names, ", "))
		}
		return engine.VerdictStop.Say("Unbound is stopped on %s", f.book.URL).WithHint("%s", hint)
	case f.seen.Port != dns.Port:
		return engine.VerdictWarn.Say("Unbound on %s listens on port %d, so clients ask another program", f.book.URL, f.seen.Port).
			WithHint("make sure that the program on port 53 passes %s on to Unbound", f.in.Answers.Cluster.Domain())
	}
	return engine.VerdictPass.Say("the key works, and Unbound on %s is %s", f.book.URL, f.seen.Status)
}

// clashes judges whether Unbound would survive a restart with the wanted records.
func (f *firewall) clashes(wanted []dns.Record) engine.Outcome {
	known := slices.DeleteFunc(claimsOf(f.book.Claims), f.plan(wanted).GivesUp)
	if f.book.Unverified != nil { // rows that are already removed may still be served
		known = append(known, claimsOf(f.book.Unverified.Before)...)
	}
	clashes := f.seen.Clashes(wanted, known)
	if len(clashes) == 0 {
		return engine.VerdictPass.Say("nothing at %s is in the way", f.book.URL)
	}
	return engine.VerdictStop.Say("at %s, %s", f.book.URL, strings.Join(clashes, "; ")).
		WithHint("remove or disable that under Services > Unbound DNS > Overrides and press Apply, or choose another cluster.name or cluster.baseDomain")
}

// unserved returns why Unbound does not answer with the records, or "". With its
// port out of the workstation's reach, its own list of what it serves stands in.
func (f *firewall) unserved(ctx context.Context, records []dns.Record) (string, []engine.Warning) {
	records = answerable(records)
	replies := f.in.querier().Ask(ctx, f.book.Servers, records)
	if replies.Unreached() == nil {
		return replies.Wrong().String(), nil
	}
	for _, record := range records {
		if !slices.Contains(f.seen.Served, record) {
			return "Unbound has not loaded " + record.Name, nil
		}
	}
	return "", unqueried(replies)
}
