// Package pihole owns the API of Pi-hole 6. Names go into its dns.hosts, and wildcards into its misc.dnsmasq_lines.
package pihole

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
)

const title = "Pi-hole"

// Driver returns the driver for Pi-hole.
func Driver() dns.Driver {
	return dns.Driver{
		Title: title, Types: []string{dns.A, dns.AAAA}, Open: open,
		Guarded: &dns.Guarded{Program: title, Recover: dns.RecoverBy(open)},
	}
}

// records is a dns.Provider for one Pi-hole.
type records struct {
	*session
	ledger *dns.Ledger
	rows   []dns.Row
}

func open(ctx context.Context, config dns.Config, ledger *dns.Ledger) (dns.Connection, error) {
	network, err := ledger.Pin(ctx, config)
	if err != nil {
		return dns.Connection{}, err
	}
	r := &records{session: newSession(network, config, ledger.URL), ledger: ledger}
	if err := r.logIn(ctx); err != nil {
		return dns.Connection{}, err
	}
	if _, err := r.List(ctx); err != nil {
		r.logOut(context.WithoutCancel(ctx))
		return dns.Connection{}, err
	}
	guard := dns.Guard{Driver: Driver(), Config: config, Ledger: ledger, Provider: r, Rows: r.rows, LogHint: "Tools > Tail log files > FTL.log names the cause"}
	return dns.Connection{
		Provider: r, Rows: r.rows, Resolver: dns.PlainResolver{Guard: guard, Ready: r.api.LoggedIn()}, LogOut: r.logOut,
		CanWrite: func(ctx context.Context, _ []dns.Record) error {
			_, err := r.patch(ctx, map[string]map[string][]string{}) // the rights are checked before the content
			return err
		},
		Propagation:   engine.Poll{Every: 2 * config.Poll, Tries: 8},
		NotServedHint: "dns.local.url must name the machine that answers DNS; also look for a file in /etc/dnsmasq.d that answers for these names",
	}, nil
}

func (r *records) List(ctx context.Context) ([]dns.Row, error) {
	s, err := r.read(ctx)
	if err != nil {
		return nil, err
	}
	r.ledger.Servers = []netip.AddrPort{netip.AddrPortFrom(r.ledger.Address, cmp.Or(s.DNS.Port, dns.Port))}
	r.rows = dns.Identify(s.rows(), r.ledger.Claims)
	return r.rows, nil
}

func (r *records) Create(ctx context.Context, record dns.Record, _ string) (string, error) {
	return dns.RowID(record), r.replace(ctx, dns.Record{}, record)
}

func (r *records) Update(ctx context.Context, row dns.Row) error {
	return r.replace(ctx, dns.Listed(r.rows, row.ID).Record, row.Record)
}

func (r *records) Delete(ctx context.Context, row dns.Row) error {
	return r.replace(ctx, row.Record, dns.Record{})
}

// replace sends the whole list back, as the API requires. That has no version
// check, so the list is read just before, and compared afterwards.
func (r *records) replace(ctx context.Context, old, now dns.Record) error {
	section, name, listOf := "dns", "hosts", func(s settings) []string { return s.DNS.Hosts }
	_, wild := cmp.Or(old, now).Wildcard()
	if wild {
		section, name, listOf = "misc", "dnsmasq_lines", func(s settings) []string { return s.Misc.Lines }
	}
	before, err := r.read(ctx)
	if err != nil {
		return err
	}
	list := replace(listOf(before), old, now)
	after, err := r.patch(ctx, map[string]map[string][]string{section: {name: list}})
	switch {
	case err != nil:
		return err
	case !slices.Equal(listOf(after), list):
		return engine.Transient(engine.Failed("%s did not keep the change of %s.%s", title, section, name).WithHint("someone else may be editing it; run again"))
	case wild:
		r.awaitRestart(ctx, old, now)
	}
	return nil
}

// awaitRestart waits until the changed wildcard shows. Pi-hole restarts a moment after its reply, and
// until then the old process would pass for a new one that works. If it never shows, the Guard finds out why.
func (r *records) awaitRestart(ctx context.Context, old, now dns.Record) {
	_ = engine.Wait(context.WithoutCancel(ctx), r.config.Report, engine.Poll{Every: 2 * r.config.Poll, Tries: 10}, func(ctx context.Context) error {
		reply := r.config.Querier.Ask(ctx, r.ledger.Servers, []dns.Record{cmp.Or(now, old)})[0]
		if reply.Err != nil || reply.Right() != (now.Name != "") {
			return errors.New("waiting for Pi-hole to restart")
		}
		return nil
	})
}
