// Package rfc2136 owns dynamic updates under a TSIG key, which BIND, Knot, PowerDNS and Technitium take.
// A server's URL is dns://HOST:PORT/ZONE.
package rfc2136

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	miekg "github.com/miekg/dns"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
)

// defaultTTL is that of records on the LAN.
const defaultTTL = 300

// Driver returns the driver for any server that takes dynamic updates.
func Driver() dns.Driver {
	return dns.Driver{
		Title: "the DNS server", Types: []string{dns.A, dns.AAAA, dns.TXT}, UsesKey: true, Open: open,
		Guarded: &dns.Guarded{Program: "the DNS server", Recover: dns.RecoverBy(open)},
	}
}

// zone is a dns.Provider for one zone.
type zone struct {
	client
	ledger *dns.Ledger
	rows   []dns.Row
}

func open(ctx context.Context, config dns.Config, ledger *dns.Ledger) (dns.Connection, error) {
	u, err := url.Parse(ledger.URL)
	if err != nil {
		return dns.Connection{}, err
	}
	if _, err := ledger.Pin(ctx, config); err != nil {
		return dns.Connection{}, err
	}
	port, _ := strconv.ParseUint(u.Port(), 10, 16) // the answers have checked it
	z := &zone{ledger: ledger, client: client{config: config, server: netip.AddrPortFrom(ledger.Address, uint16(port)), section: "dns.local"}}
	if config.Public {
		z.section = "dns.public"
	}
	if err := z.choose(ctx, strings.TrimPrefix(u.Path, "/")); err != nil {
		return dns.Connection{}, err
	}
	_, err = z.List(ctx)
	connection := dns.Connection{
		Provider: z, Rows: z.rows, CanWrite: z.canWrite, Propagation: engine.Poll{Every: 4 * config.Poll, Tries: 34},
		NotServedHint: "see that the zone's other servers get its transfers, and that no view hides it from this workstation",
	}
	if ledger.Servers = []netip.AddrPort{z.server}; config.Public {
		others := config.Querier.NameServers(ctx, ledger.Servers, ledger.Zone)
		ledger.Servers = append(ledger.Servers, slices.DeleteFunc(others, func(other netip.AddrPort) bool { return other == z.server })...)
		return connection, err
	}
	connection.Resolver = dns.PlainResolver{
		Guard: dns.Guard{Driver: Driver(), Config: config, Ledger: ledger, Provider: z, Rows: z.rows, LogHint: "its log names the cause"},
		Ready: engine.VerdictPass.Say("the key works for %s at %s", ledger.Zone, z.server),
	}
	return connection, err
}

// choose sets the ledger's zone: the named one, unless a CNAME has led the records into another.
func (z *zone) choose(ctx context.Context, named string) (err error) {
	if domain := z.config.Domain; z.ledger.Zone == "" && domain != named && !dns.Below(domain, named) {
		if z.ledger.Zone, err = z.zoneOf(ctx, domain); err != nil || z.ledger.Zone == "" {
			return cmp.Or[error](err, engine.Failed("%s has %w that holds %s", z.server, dns.ErrNoZone, domain).WithHint("point that CNAME into a zone of this server"))
		}
		z.ledger.ZoneID = dns.ZoneID(z.ledger.Zone)
	}
	z.ledger.Zone = cmp.Or(z.ledger.Zone, named)
	// An empty update tries the key, the clock and the zone's name.
	reply, err := z.ask(ctx, z.update())
	switch {
	case err != nil:
		return err
	case reply.Rcode == miekg.RcodeNotAuth:
		hint := "check " + z.section + ".server and " + z.section + ".zone"
		if actual, _ := z.zoneOf(ctx, z.config.Domain); actual != "" && actual != z.ledger.Zone {
			hint = "set " + z.section + ".zone: " + actual
		}
		return engine.Failed("%s has %w named %s", z.server, dns.ErrNoZone, z.ledger.Zone).WithHint("%s", hint)
	}
	return z.refusal(reply, z.ledger.Zone)
}

func (z *zone) update() *miekg.Msg { return new(miekg.Msg).SetUpdate(miekg.Fqdn(z.ledger.Zone)) }

func (z *zone) refusal(reply *miekg.Msg, name string) error {
	switch reply.Rcode {
	case miekg.RcodeSuccess:
		return nil
	case miekg.RcodeYXRrset, miekg.RcodeNXRrset:
		return engine.Transient(errors.New(name + " has changed since it was read"))
	case miekg.RcodeRefused:
		return engine.Failed("%s does not let the key %q change %s", z.server, z.config.Key.Reveal(), name).
			WithHint("with BIND, add `grant %s subdomain %s A AAAA TXT;` to the zone's update-policy", z.config.Key.Reveal(), z.config.Domain)
	case miekg.RcodeNotZone:
		return engine.Failed("%s is outside the zone %s", name, z.ledger.Zone).WithHint("check %s.zone, and node.hostname", z.section)
	}
	return engine.Failed("%s answers an update of %s with %s", z.server, name, miekg.RcodeToString[reply.Rcode]).WithHint("it must be the zone's primary server")
}

// canWrite removes from each name a value that it does not have, which the server refuses outside the key's grant.
func (z *zone) canWrite(ctx context.Context, records []dns.Record) error {
	absent := map[string]string{dns.A: "0.0.0.0", dns.AAAA: "::", dns.TXT: `"snowiz"`}
	for _, r := range records {
		r.Value = absent[r.Type]
		m := z.update()
		m.Remove(rrsOf(r))
		reply, err := z.ask(ctx, m)
		if err == nil {
			err = z.refusal(reply, r.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// rrsOf returns a new copy each time, since the library changes the records that it puts in an update.
func rrsOf(records ...dns.Record) (rrs []miekg.RR) {
	for _, r := range records {
		if rr, err := miekg.NewRR(r.String()); err == nil { // a Record is well formed
			rr.Header().Ttl = uint32(cmp.Or(r.TTL, defaultTTL))
			rrs = append(rrs, rr)
		}
	}
	return rrs
}

func (z *zone) Create(ctx context.Context, r dns.Record, _ string) (string, error) {
	m := z.update()
	m.RRsetNotUsed([]miekg.RR{&miekg.ANY{Hdr: miekg.RR_Header{Name: miekg.Fqdn(r.Name), Rrtype: miekg.TypeCNAME}}}) // at a CNAME, it would be dropped with no error
	if r.IsAddress() && z.values(r) == nil {
		m.RRsetNotUsed(rrsOf(r))
	}
	m.Insert(rrsOf(r))
	return dns.RowID(r), z.change(ctx, m, r.Name)
}

func (z *zone) Update(ctx context.Context, row dns.Row) error {
	m := z.update()
	m.Used(rrsOf(z.values(row.Record)...)) // only if the set is as it was read
	m.Remove(rrsOf(dns.Listed(z.rows, row.ID).Record))
	m.Insert(rrsOf(row.Record))
	return z.change(ctx, m, row.Name)
}

func (z *zone) Delete(ctx context.Context, row dns.Row) error {
	m := z.update()
	m.Remove(rrsOf(row.Record))
	return z.change(ctx, m, row.Name)
}

func (z *zone) values(set dns.Record) (records []dns.Record) {
	for _, row := range z.rows {
		if row.SameSet(set) {
			records = append(records, row.Record)
		}
	}
	return records
}

func (z *zone) change(ctx context.Context, m *miekg.Msg, name string) error {
	reply, err := z.send(ctx, m)
	if err != nil {
		return err
	}
	return z.refusal(reply, name)
}
