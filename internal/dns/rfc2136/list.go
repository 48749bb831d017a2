package rfc2136

import (
	"context"
	"slices"
	"strings"

	miekg "github.com/miekg/dns"
	"golang.org/x/sync/errgroup"

	"snowiz/internal/dns"
)

// List asks for each name of interest, since a key need not be allowed a zone transfer.
func (z *zone) List(ctx context.Context) ([]dns.Row, error) {
	names := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(z.config.Names))), func(name string) bool {
		return name != z.ledger.Zone && !dns.Below(name, z.ledger.Zone)
	})
	found := make([][]dns.Row, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i, name := range names {
		group.Go(func() (err error) {
			found[i], err = z.rowsAt(ctx, name)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	z.rows = dns.Identify(slices.Concat(found...), z.ledger.Claims)
	return z.rows, nil
}

func (z *zone) rowsAt(ctx context.Context, name string) (rows []dns.Row, err error) {
	for _, kind := range []uint16{miekg.TypeA, miekg.TypeAAAA, miekg.TypeTXT} {
		reply, err := z.ask(ctx, question(name, kind))
		if err != nil {
			return nil, err
		}
		if reply.Rcode != miekg.RcodeSuccess && reply.Rcode != miekg.RcodeNameError {
			return nil, z.refusal(reply, name)
		}
		if len(reply.Answer) == 0 && !reply.Authoritative { // a referral to the servers of a zone below
			return rowsOf(reply.Ns, ""), nil
		}
		if reply.Rcode == miekg.RcodeNameError && len(reply.Answer) == 0 {
			return nil, nil
		}
		rows = append(rows, rowsOf(reply.Answer, name)...)
	}
	if rows == nil {
		return nil, nil
	}
	// A wildcard higher up answers for a name that is absent. An update's prerequisite is not fooled.
	m := z.update()
	m.NameUsed(rrsOf(rows[0].Record))
	reply, err := z.ask(ctx, m)
	if err != nil || reply.Rcode == miekg.RcodeNameError {
		return nil, err
	}
	return rows, nil
}

// rowsOf returns the records of one name or, without a name, the NS records.
func rowsOf(rrs []miekg.RR, name string) (rows []dns.Row) {
	for _, rr := range rrs {
		header := rr.Header()
		r := dns.Record{Name: dns.Canonical(header.Name), Type: miekg.TypeToString[header.Rrtype], TTL: int(header.Ttl)}
		if r.Value = dns.CanonicalValue(r.Type, strings.TrimPrefix(rr.String(), header.String())); r.Name == name || name == "" && r.Type == dns.NS {
			rows = append(rows, dns.Row{Record: r})
		}
	}
	return rows
}
