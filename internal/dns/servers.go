package dns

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

	miekg "github.com/miekg/dns"

	"snowiz/internal/engine"
	"snowiz/internal/wire"
)

// Parents returns a name and the domains above it, down to those of two labels: the zones that could hold it.
func Parents(name string) (domains []string) {
	for ; strings.Contains(name, "."); _, name, _ = strings.Cut(name, ".") {
		domains = append(domains, name)
	}
	return domains
}

// Resolve returns one address for each name server that has one, IPv4 if it can.
func (q Querier) Resolve(ctx context.Context, hosts []string) []netip.AddrPort {
	servers := make([]netip.AddrPort, len(hosts))
	var wg sync.WaitGroup
	for i, host := range hosts {
		wg.Go(func() {
			if addrs, _ := q.Net.LookupHost(ctx, host); len(addrs) > 0 {
				servers[i] = netip.AddrPortFrom(addrs[max(0, slices.IndexFunc(addrs, netip.Addr.Is4))], Port)
			}
		})
	}
	wg.Wait()
	return slices.DeleteFunc(servers, func(server netip.AddrPort) bool { return !server.IsValid() })
}

// NameServers asks for the servers of the closest zone at or above a name, and returns their addresses.
func (q Querier) NameServers(ctx context.Context, resolvers []netip.AddrPort, name string) []netip.AddrPort {
	for _, resolver := range resolvers {
		for _, zone := range Parents(name) {
			reply, err := q.exchange(ctx, "udp", resolver, new(miekg.Msg).SetQuestion(miekg.Fqdn(zone), miekg.TypeNS))
			if err != nil {
				break
			}
			var hosts []string
			for _, rr := range reply.Answer {
				if ns, ok := rr.(*miekg.NS); ok && Canonical(ns.Hdr.Name) == zone {
					hosts = append(hosts, Canonical(ns.Ns))
				}
			}
			if hosts != nil {
				return q.Resolve(ctx, slices.Sorted(slices.Values(hosts)))
			}
		}
	}
	return nil
}

// Pin sets the ledger's address, before any change can keep the server's name from resolving.
// It returns a network that leads there.
func (l *Ledger) Pin(ctx context.Context, config Config) (wire.Network, error) {
	address, err := findAddress(ctx, config, l.URL, l.Address)
	if err == nil {
		l.Address = address
	}
	return config.Net.At(address), err
}

// findAddress prefers the saved address, which needs no resolver.
func findAddress(ctx context.Context, config Config, serverURL string, saved netip.Addr) (netip.Addr, error) {
	u, err := url.Parse(serverURL)
	if err != nil {
		return netip.Addr{}, err
	}
	if addr, err := netip.ParseAddr(u.Hostname()); err == nil {
		return addr, nil
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]), 10, 16)
	if err != nil {
		return netip.Addr{}, err
	}
	listens := func(addr netip.Addr) bool {
		return config.Net.Probe(ctx, netip.AddrPortFrom(addr, uint16(port)), config.Probe) == wire.Listens
	}
	if saved.IsValid() && listens(saved) {
		return saved, nil
	}
	var addrs []netip.Addr
	err = config.Net.Read(ctx, func(ctx context.Context) (err error) {
		addrs, err = config.Net.LookupHost(ctx, u.Hostname())
		return wire.Explain(err)
	})
	switch {
	case len(addrs) == 0 && saved.IsValid():
		return saved, nil
	case len(addrs) == 0:
		return netip.Addr{}, fmt.Errorf("find the server %s: %w", serverURL, cmp.Or[error](err, engine.Failed("it has no address")))
	case len(addrs) == 1:
		return addrs[0], nil
	}
	// A firewall publishes its name with the address of every interface, and few are open to us.
	reachable := make([]bool, len(addrs))
	var wg sync.WaitGroup
	for i, addr := range addrs {
		wg.Go(func() { reachable[i] = listens(addr) })
	}
	wg.Wait()
	return addrs[max(slices.Index(reachable, true), 0)], nil
}
