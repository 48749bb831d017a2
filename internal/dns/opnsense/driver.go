package opnsense

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"sync"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/wire"
)

// Driver returns the driver for OPNsense's Unbound.
func Driver() dns.Driver {
	return dns.Driver{
		Title: "OPNsense", Types: []string{dns.A, dns.AAAA, dns.Forward}, UniqueIDs: true, Open: open,
		Restart: &dns.Restart{Program: "Unbound", Recover: recoverRestart},
	}
}

func open(ctx context.Context, config dns.Config, ledger *dns.Ledger) (dns.Connection, error) {
	u, err := connect(ctx, config, ledger)
	if err != nil {
		return dns.Connection{}, err
	}
	if u.seen, err = u.client.Inspect(ctx); err != nil {
		return dns.Connection{}, err
	}
	ledger.Servers = []netip.AddrPort{netip.AddrPortFrom(ledger.Address, u.seen.Port)}
	return dns.Connection{
		Provider: u.client, Rows: u.seen.Rows, Warnings: u.forwardWarnings, Resolver: u,
		Propagation:   engine.Poll{Every: 2 * config.Poll, Tries: 8},
		NotServedHint: "check that dns.local.url names the firewall itself and not a proxy, and look for a custom Unbound file that answers for these names",
	}, nil
}

func recoverRestart(ctx context.Context, r *engine.Reporter, config dns.Config, ledger *dns.Ledger) error {
	u, err := connect(ctx, config, ledger)
	if err != nil {
		return err
	}
	return u.restartOrRollBack(ctx, r)
}

// connect pins a client to the firewall's address, before any change can keep its name from resolving.
func connect(ctx context.Context, config dns.Config, ledger *dns.Ledger) (*unbound, error) {
	address, err := findAddress(ctx, config, ledger.URL, ledger.Address)
	if err != nil {
		return nil, err
	}
	ledger.Address = address
	client := New(config.Net.At(address), Config{
		URL: ledger.URL, Trust: config.Trust, Key: config.Key, Secret: config.Secret,
		Description: config.Comment, ReverseNames: config.NodeNames,
	})
	return &unbound{config: config, client: client, ledger: ledger}, nil
}

// findAddress prefers the saved address, which needs no resolver.
func findAddress(ctx context.Context, config dns.Config, firewallURL string, saved netip.Addr) (netip.Addr, error) {
	u, err := url.Parse(firewallURL)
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
		return netip.Addr{}, fmt.Errorf("find OPNsense at %s: %w", firewallURL, cmp.Or[error](err, engine.Failed("it has no address")))
	case len(addrs) == 1:
		return addrs[0], nil
	}
	// OPNsense publishes its name with the address of every interface, and few are open to us.
	reachable := make([]bool, len(addrs))
	var wg sync.WaitGroup
	for i, addr := range addrs {
		wg.Go(func() { reachable[i] = listens(addr) })
	}
	wg.Wait()
	return addrs[max(slices.Index(reachable, true), 0)], nil
}
