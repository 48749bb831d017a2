package resolver

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"snowiz/internal/lab/world"
)

// Starts reports whether Unbound would load this configuration: nothing may lie
// below the top of a redirect zone, and each record must parse.
func Starts(u world.Unbound) bool {
	return !slices.ContainsFunc(u.Data, func(rr world.RR) bool {
		zone, redirected := redirect(u, rr.Name)
		_, err := dns.NewRR(line(rr))
		return err != nil || redirected && zone != rr.Name
	})
}

// Config returns the lines that OPNsense gives to Unbound, as a file to include.
func Config(o world.OPNsense) string {
	var b strings.Builder
	b.WriteString("server:\n")
	if o.RebindProtection {
		for _, private := range []string{"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", world.LAN, "fd00::/8"} {
			fmt.Fprintf(&b, "private-address: %s\n", private)
		}
	}
	fmt.Fprintf(&b, "local-zone: %q transparent\n", world.Domain)
	for _, zone := range o.Unbound.Redirects {
		fmt.Fprintf(&b, "local-zone: %q redirect\n", zone)
	}
	for _, rr := range o.Unbound.Data {
		fmt.Fprintf(&b, "local-data: '%s'\n", line(rr))
	}
	for _, f := range o.Unbound.Forwards {
		if f.Name != "" {
			fmt.Fprintf(&b, "domain-insecure: %q\nprivate-domain: %[1]q\n", f.Name)
		}
	}
	for _, f := range o.Unbound.Forwards {
		fmt.Fprintf(&b, "forward-zone:\n  name: %q\n  forward-addr: %s\n", cmp.Or(f.Name, "."), f.Value)
	}
	return b.String()
}

// line returns a record in zone file form.
func line(rr world.RR) string {
	return fmt.Sprintf("%s. %d IN %s %s", rr.Name, cmp.Or(rr.TTL, 3600), rr.Type, rr.Value)
}

// redirect returns the closest wildcard domain at or above name.
func redirect(u world.Unbound, name string) (zone string, found bool) {
	for _, z := range u.Redirects {
		if within(name, z) && len(z) > len(zone) {
			zone, found = z, true
		}
	}
	return zone, found
}

func unbound(w *world.World, nodes Nodes) Server {
	u := w.OPNsense.Unbound
	return func(name, kind string) Answer {
		if zone, found := redirect(u, name); found {
			return Answer{Authoritative: true, Records: withName(matching(u.Data, zone, kind), name)}
		}
		if slices.ContainsFunc(u.Data, func(rr world.RR) bool { return rr.Name == name }) {
			return Answer{Authoritative: true, Records: matching(u.Data, name, kind)}
		}
		if server, forwarded := forwarder(w, nodes, name); forwarded {
			if server == nil {
				return Answer{Code: dns.RcodeServerFailure}
			}
			answer := server(name, kind)
			answer.Authoritative = false
			return answer
		}
		answer := Public(w)(name, kind)
		if w.OPNsense.RebindProtection {
			answer.Records = slices.DeleteFunc(answer.Records, func(rr world.RR) bool {
				addr, err := netip.ParseAddr(rr.Value)
				return err == nil && (addr.IsPrivate() || netip.MustParsePrefix(world.LAN).Contains(addr))
			})
		}
		return answer
	}
}

// forwarder returns the server of the closest forward, which is nil if it does not answer.
func forwarder(w *world.World, nodes Nodes, name string) (server Server, forwarded bool) {
	var closest world.RR
	for _, f := range w.OPNsense.Unbound.Forwards {
		if within(name, f.Name) && len(f.Name) >= len(closest.Name) {
			closest, forwarded = f, true
		}
	}
	addr, err := netip.ParseAddr(strings.TrimSuffix(closest.Value, "@53"))
	if err != nil || addr.String() == world.FirewallAddr {
		return nil, forwarded
	}
	return At(w, nodes, addr), forwarded
}
