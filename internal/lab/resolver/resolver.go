// Package resolver owns the lab's DNS: the firewall's Unbound, the public
// resolvers, and the other providers' servers.
package resolver

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"snowiz/internal/lab/world"
)

// Answer is a server's reply to one question.
type Answer struct {
	Code          int // a dns.Rcode
	Records       []world.RR
	Authority     []world.RR
	Authoritative bool
	NoRecursion   bool // it comes from a server that only holds zones
}

// Server answers for a lower-case name with no final dot, and a type such as "A".
type Server func(name, kind string) Answer

// Addrs returns the name's addresses of both families, and the response code.
func (s Server) Addrs(name string) (addrs []netip.Addr, code int) {
	for _, kind := range []string{"AAAA", "A"} {
		answer := s(Canonical(name), kind)
		code = answer.Code
		for _, rr := range answer.Records {
			if addr, err := netip.ParseAddr(rr.Value); err == nil && rr.Type == kind {
				addrs = append(addrs, addr)
			}
		}
	}
	slices.SortStableFunc(addrs, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return addrs, code
}

// Canonical returns a name in lower case, with no final dot.
func Canonical(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

// Nodes returns the cluster domain that the installed node at an address
// serves with its own dnsmasq, or "" if none is up there.
type Nodes func(netip.Addr) string

// At returns the DNS server that listens at an address, or nil.
func At(w *world.World, nodes Nodes, addr netip.Addr) Server {
	switch {
	case addr.String() == world.FirewallAddr:
		if w.OPNsense.Unbound.Up() {
			return unbound(w, nodes)
		}
	case slices.Contains(w.Network.PublicResolvers, addr):
		return Public(w)
	case slices.ContainsFunc(world.NameServers(), func(ns world.NameServer) bool { return ns.Addr == addr.String() }):
		return authoritative(w)
	case nodes(addr) != "":
		return dnsmasq(w, nodes(addr), addr)
	}
	return further(w, addr.String())
}

// Workstation returns the resolver of the machine that snowiz runs on.
func Workstation(w *world.World, nodes Nodes, fault world.Fault) Server {
	return func(name, kind string) Answer {
		firewall := At(w, nodes, netip.MustParseAddr(world.FirewallAddr))
		ofCluster := name != world.DMEName && name != world.CloudflareName && !slices.Contains(world.WebNames(), name) &&
			(strings.HasPrefix(name, "api.") || strings.HasPrefix(name, "api-int.") || strings.Contains(name, ".apps."))
		switch {
		case firewall == nil:
			return Answer{Code: dns.RcodeServerFailure}
		case fault == world.WorkstationDNS && ofCluster:
			return Answer{Code: dns.RcodeNameError}
		}
		return firewall(name, kind)
	}
}

// dnsmasq is what an installed node runs for its own use.
func dnsmasq(w *world.World, cluster string, addr netip.Addr) Server {
	return func(name, kind string) Answer {
		if name == "api."+cluster || name == "api-int."+cluster || within(name, "apps."+cluster) {
			return Answer{Authoritative: true, Records: matching([]world.RR{{Name: name, Type: "A", Value: addr.String()}}, name, kind)}
		}
		return Public(w)(name, kind)
	}
}

// within reports whether name is domain or below it. The empty domain is the root.
func within(name, domain string) bool {
	return domain == "" || name == domain || strings.HasSuffix(name, "."+domain)
}

// matching returns the records that answer for a name and type.
func matching(records []world.RR, name, kind string) []world.RR {
	var found []world.RR
	for _, rr := range records {
		if rr.Name == name && (rr.Type == kind || rr.Type == "CNAME") {
			found = append(found, rr)
		}
	}
	return found
}

// withName returns the records of a wildcard, as the answer for name.
func withName(records []world.RR, name string) []world.RR {
	for i := range records {
		records[i].Name = name
	}
	return records
}
