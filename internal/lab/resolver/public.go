package resolver

import (
	"slices"
	"strings"

	"github.com/miekg/dns"

	"snowiz/internal/lab/world"
)

const maxCNAMEs = 8

// Public returns a recursive resolver on the internet. It has no cache.
func Public(w *world.World) Server {
	records := slices.Clone(w.Network.Upstream)
	for _, name := range world.WebNames() {
		records = append(records, world.RR{Name: name, Type: "A", Value: world.WebAddr})
	}
	records = append(records, world.RR{Name: world.DMEName, Type: "A", Value: world.DMEAddr},
		world.RR{Name: "registry.k8s.io", Type: "A", Value: world.WebAddr}, world.RR{Type: "NS", Value: "a.root-servers.net"})
	for _, ns := range world.NameServers() {
		records = append(records, world.RR{Name: ns.Name, Type: "A", Value: ns.Addr})
	}
	for _, zone := range w.DME.Zones {
		if !zone.Elsewhere && w.DelegatedTo(zone.Name) == world.Public {
			records = append(records, zoneRecords(w, zone)...)
		}
	}
	for name, addr := range map[string]string{world.CloudflareName: world.CloudflareAddr, world.ACMEName: world.ACMEAddr, world.ACMEStagingName: world.ACMEAddr} {
		records = append(records, world.RR{Name: name, Type: "A", Value: addr})
	}
	for _, provider := range []world.RecordKind{world.Cloudflare, world.BIND} {
		for _, ns := range world.Servers(provider) {
			records = append(records, world.RR{Name: ns.Name, Type: "A", Value: ns.Addr})
		}
		for _, zone := range world.Zones(provider) {
			if w.DelegatedTo(zone) == provider {
				records = append(records, Zone(w, provider, zone)...)
			}
		}
	}
	return func(name, kind string) Answer {
		var chain []world.RR
		for range maxCNAMEs {
			answer := search(records, name, kind)
			chain = append(chain, answer.Records...)
			if len(answer.Records) == 0 || answer.Records[0].Type == kind {
				return Answer{Code: answer.Code, Records: chain}
			}
			name = Canonical(answer.Records[0].Value)
		}
		return Answer{Code: dns.RcodeServerFailure}
	}
}

// authoritative is a name server of DNS Made Easy. It refuses other zones.
func authoritative(w *world.World) Server {
	return func(name, kind string) Answer {
		var closest world.Zone
		for _, zone := range w.DME.Zones {
			if within(name, zone.Name) && len(zone.Name) > len(closest.Name) {
				closest = zone
			}
		}
		if closest.Name == "" {
			return Answer{Code: dns.RcodeRefused}
		}
		if delegated(w, closest, name) {
			return Answer{NoRecursion: true} // a referral
		}
		answer := search(zoneRecords(w, closest), name, kind)
		answer.Authoritative, answer.NoRecursion = true, true
		return answer
	}
}

func zoneRecords(w *world.World, zone world.Zone) []world.RR {
	records := []world.RR{{Name: zone.Name, Type: "SOA", Value: "ns0.dnsmadeeasy.com. dns.dnsmadeeasy.com. 1 43200 3600 1209600 180"}}
	for _, ns := range world.NameServers() {
		records = append(records, world.RR{Name: zone.Name, Type: "NS", Value: ns.Name})
	}
	for _, r := range w.Records {
		if r.Kind != world.Public || r.Domain != zone.Name || r.Type != "NS" && delegated(w, zone, r.Name()) {
			continue
		}
		rr := world.RR{Name: r.Name(), Type: r.Type, Value: r.Value, TTL: r.TTL}
		if r.Type == "ANAME" || r.Type == "HTTPRED" {
			// The service answers with an address: the target's, or its own redirector's.
			rr.Type, rr.Value = "A", world.WebAddr
		}
		records = append(records, rr)
	}
	return records
}

// delegated reports whether an NS record of the zone hands the name to other servers.
func delegated(w *world.World, zone world.Zone, name string) bool {
	return slices.ContainsFunc(w.Records, func(r *world.Record) bool {
		return r.Kind == world.Public && r.Domain == zone.Name && r.Type == "NS" && r.Host != "" && within(name, r.Name())
	})
}

// search applies the standard rules: a name exists if anything is at or below
// it, and only the wildcard under its closest existing ancestor can match.
func search(records []world.RR, name, kind string) Answer {
	exists := func(name string) bool {
		return name == "" || slices.ContainsFunc(records, func(rr world.RR) bool { return within(rr.Name, name) })
	}
	if exists(name) {
		return Answer{Records: matching(records, name, kind)}
	}
	ancestor := name
	for !exists(ancestor) {
		_, ancestor, _ = strings.Cut(ancestor, ".")
	}
	if !exists("*." + ancestor) {
		return Answer{Code: dns.RcodeNameError}
	}
	return Answer{Records: withName(matching(records, "*."+ancestor, kind), name)}
}
