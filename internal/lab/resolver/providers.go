package resolver

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"

	"snowiz/internal/lab/world"
)

// Zone returns the records of a zone at Cloudflare or BIND, as they are served.
func Zone(w *world.World, provider world.RecordKind, zone string) []world.RR {
	servers := world.Servers(provider)
	records := []world.RR{{Name: zone, Type: "SOA", Value: servers[0].Name + ". hostmaster." + zone + ". 1 3600 600 86400 60"}}
	for _, ns := range servers {
		records = append(records, world.RR{Name: zone, Type: "NS", Value: ns.Name})
	}
	for _, r := range w.Records {
		if r.Kind == provider && r.Domain == zone {
			if records = append(records, world.RR{Name: r.Name(), Type: r.Type, Value: r.Value, TTL: r.TTL}); r.Proxied {
				records[len(records)-1].Value = world.CloudflareAddr
			}
		}
	}
	return records
}

// ZoneOf returns the zone of Cloudflare or BIND that holds a name, or "".
func ZoneOf(provider world.RecordKind, name string) string {
	zones := world.Zones(provider)
	if i := slices.IndexFunc(zones, func(zone string) bool { return within(name, zone) }); i >= 0 {
		return zones[i]
	}
	return ""
}

// hosting is a server that holds a provider's zones. BIND, as at home, also recurses for other names.
func hosting(w *world.World, provider world.RecordKind) Server {
	return func(name, kind string) Answer {
		zone := ZoneOf(provider, name)
		switch {
		case zone == "" && provider == world.BIND:
			return Public(w)(name, kind)
		case zone == "":
			return Answer{Code: dns.RcodeRefused}
		}
		records := Zone(w, provider, zone)
		answer := search(records, name, kind)
		if answer.Authoritative, answer.NoRecursion = true, provider != world.BIND; len(answer.Records) == 0 {
			answer.Authority = records[:1]
		}
		return answer
	}
}

func addressRecord(name, text string) (world.RR, bool) {
	addr, err := netip.ParseAddr(text)
	if addr.Is6() {
		return world.RR{Name: name, Type: "AAAA", Value: text}, true
	}
	return world.RR{Name: name, Type: "A", Value: text}, err == nil
}

// piHole is FTL's dnsmasq. A host wins over an address line, which leaves other types to upstream unless its domain is local.
func piHole(w *world.World) Server {
	lines := w.PiHole.Lines
	if time.Now().Before(w.PiHole.Stops) {
		lines = w.PiHole.Earlier
	}
	return func(name, kind string) Answer {
		var hosts, wild []world.RR
		for _, line := range w.PiHole.Hosts {
			if words := strings.Fields(strings.ToLower(line)); len(words) > 1 && slices.Contains(words[1:], name) {
				rr, _ := addressRecord(name, words[0])
				hosts = append(hosts, rr)
			}
		}
		local, longest := name == "localhost", 0
		for _, line := range lines {
			line, _, _ = strings.Cut(line, " #")
			if addr, named := strings.CutPrefix(line, "host-record="+name+","); named {
				rr, _ := addressRecord(name, addr)
				hosts = append(hosts, rr)
			}
			parts := strings.Split(line, "/")
			if len(parts) != 3 || !within(name, parts[1]) {
				continue
			}
			if rr, valid := addressRecord(name, parts[2]); parts[0] == "address=" && valid && len(parts[1]) >= longest {
				if len(parts[1]) > longest {
					wild, longest = nil, len(parts[1])
				}
				wild = append(wild, rr)
			}
			local = local || parts[0] == "local="
		}
		for _, records := range [][]world.RR{hosts, wild} {
			if found := matching(records, name, kind); found != nil {
				return Answer{Authoritative: true, Records: found}
			}
		}
		if local {
			return Answer{}
		}
		return Public(w)(name, kind)
	}
}

// adGuard rewrites only while filtering is on. An exact rule wins, and a name with a rule has no records of other types.
func adGuard(w *world.World) Server {
	return func(name, kind string) Answer {
		var exact, wild []world.RR
		for _, r := range w.Records {
			rr, valid := addressRecord(name, r.Value)
			switch domain, isWild := strings.CutPrefix(r.Host, "*"); {
			case r.Kind != world.Rewrite || r.Disabled || !valid || w.AdGuard.FilteringOff:
			case r.Host == name:
				exact = append(exact, rr)
			case isWild && strings.HasSuffix(name, domain):
				wild = append(wild, rr)
			}
		}
		for _, records := range [][]world.RR{exact, wild} {
			if records != nil {
				return Answer{Records: matching(records, name, kind)}
			}
		}
		return Public(w)(name, kind)
	}
}

// further returns the server of Pi-hole, AdGuard Home, BIND or Cloudflare at an address, or nil.
func further(w *world.World, addr string) Server {
	switch {
	case addr == world.PiHoleAddr && !w.PiHole.Restarting():
		return piHole(w)
	case addr == world.AdGuardAddr:
		return adGuard(w)
	case addr == world.BINDAddr:
		return hosting(w, world.BIND)
	case slices.ContainsFunc(world.Servers(world.Cloudflare), func(ns world.NameServer) bool { return ns.Addr == addr }):
		return hosting(w, world.Cloudflare)
	}
	return nil
}

// HoldsWildcard reports whether the resolver at an address, other than the firewall's, has a wildcard for some cluster's applications.
func HoldsWildcard(w *world.World, addr string) bool {
	kind := map[string]world.RecordKind{world.AdGuardAddr: world.Rewrite, world.BINDAddr: world.BIND}[addr]
	return addr == world.PiHoleAddr && !time.Now().Before(w.PiHole.Stops) && strings.Contains(strings.Join(w.PiHole.Lines, " "), "address=/apps.") ||
		slices.ContainsFunc(w.Records, func(r *world.Record) bool { return r.Kind == kind && strings.HasPrefix(r.Host, "*.apps.") })
}
