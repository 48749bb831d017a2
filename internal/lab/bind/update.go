// Package bind simulates how BIND takes dynamic updates (RFC 2136).
package bind

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"

	"snowiz/internal/lab/resolver"
	"snowiz/internal/lab/world"
)

// Refusal returns the reply to a message whose signature the server does not take, or nil.
// Such a reply has a TSIG record with the reason, and is not signed.
func Refusal(query *dns.Msg, status error) *dns.Msg {
	signature := query.IsTsig()
	if signature == nil || status == nil && signature.Algorithm == dns.HmacSHA256 {
		return nil
	}
	reply := new(dns.Msg).SetRcode(query, dns.RcodeNotAuth).SetTsig(signature.Hdr.Name, signature.Algorithm, signature.Fudge, time.Now().Unix())
	switch reason := &reply.IsTsig().Error; {
	case errors.Is(status, dns.ErrSig):
		*reason = dns.RcodeBadSig
	case errors.Is(status, dns.ErrTime):
		*reason = dns.RcodeBadTime
	default:
		*reason = dns.RcodeBadKey
	}
	return reply
}

func recordOf(zone string, rr dns.RR) *world.Record {
	h := rr.Header()
	record := &world.Record{Kind: world.BIND, Domain: zone, Type: dns.TypeToString[h.Rrtype], TTL: int(h.Ttl), Value: strings.TrimPrefix(rr.String(), h.String())}
	record.Host = strings.TrimSuffix(strings.TrimSuffix(resolver.Canonical(h.Name), zone), ".")
	return record
}

// Update applies a message, all or nothing, and reports whether that changed the zone.
func Update(w *world.World, query *dns.Msg) (code int, changed bool) {
	zone := resolver.Canonical(query.Question[0].Name)
	switch {
	case !slices.Contains(world.Zones(world.BIND), zone):
		return dns.RcodeNotAuth, false
	case query.IsTsig() == nil:
		return dns.RcodeRefused, false
	}
	if code := checkPrerequisites(w, zone, query.Answer); code != dns.RcodeSuccess {
		return code, false
	}
	for _, rr := range query.Ns {
		switch name := "." + resolver.Canonical(rr.Header().Name); {
		case !strings.HasSuffix(name, "."+zone):
			return dns.RcodeNotZone, false
		case w.BIND.Grant != "" && !strings.HasSuffix(name, "."+w.BIND.Grant):
			return dns.RcodeRefused, false
		}
	}
	for _, rr := range query.Ns {
		record, before := recordOf(zone, rr), len(w.Records)
		same := func(other *world.Record) bool { return sameSet(record, other) && other.Value == record.Value }
		switch {
		case rr.Header().Class == dns.ClassNONE:
			if i := slices.IndexFunc(w.Records, same); i >= 0 {
				w.Records = slices.Delete(w.Records, i, i+1)
			}
		case rr.Header().Class != dns.ClassINET:
			return dns.RcodeNotImplemented, changed
		case !slices.ContainsFunc(w.Records, same) && values(w, &world.Record{Host: record.Host, Domain: zone, Type: "CNAME"}) == nil: // at a CNAME it is dropped
			w.Records = append(w.Records, record)
		}
		changed = changed || len(w.Records) != before
	}
	return dns.RcodeSuccess, changed
}

func sameSet(a, b *world.Record) bool {
	return b.Kind == world.BIND && a.Name() == b.Name() && (a.Type == b.Type || a.Type == "ANY")
}

func values(w *world.World, set *world.Record) (values []string) {
	for _, r := range w.Records {
		if sameSet(set, r) {
			values = append(values, r.Value)
		}
	}
	return slices.Sorted(slices.Values(values))
}

func checkPrerequisites(w *world.World, zone string, rrs []dns.RR) int {
	for _, rr := range rrs {
		set := recordOf(zone, rr)
		have, wholeName := values(w, set), set.Type == "ANY"
		var want []string
		for _, other := range rrs {
			if record := recordOf(zone, other); other.Header().Class == dns.ClassINET && sameSet(set, record) {
				want = append(want, record.Value)
			}
		}
		switch class := rr.Header().Class; {
		case class == dns.ClassANY && have == nil && wholeName:
			return dns.RcodeNameError
		case class == dns.ClassNONE && have != nil && wholeName:
			return dns.RcodeYXDomain
		case class == dns.ClassNONE && have != nil:
			return dns.RcodeYXRrset
		case class == dns.ClassANY && have == nil, class == dns.ClassINET && !slices.Equal(have, slices.Sorted(slices.Values(want))):
			return dns.RcodeNXRrset
		}
	}
	return dns.RcodeSuccess
}
