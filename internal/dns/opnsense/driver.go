package opnsense

import (
	"context"
	"net/netip"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
)

// Driver returns the driver for OPNsense's Unbound.
func Driver() dns.Driver {
	return dns.Driver{
		Title: "OPNsense", Types: []string{dns.A, dns.AAAA, dns.Forward}, UniqueIDs: true, Open: open,
		UsesKey: true, Guarded: &dns.Guarded{Program: "Unbound", Restarts: true, Recover: recoverRestart},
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
	return u.guard().Verify(ctx, r)
}

// connect pins a client to the firewall's address, before any change can keep its name from resolving.
func connect(ctx context.Context, config dns.Config, ledger *dns.Ledger) (*unbound, error) {
	network, err := ledger.Pin(ctx, config)
	if err != nil {
		return nil, err
	}
	client := New(network, Config{
		URL: ledger.URL, Trust: config.Trust, Key: config.Key, Secret: config.Secret,
		Description: config.Comment, ReverseNames: config.NodeNames,
	})
	return &unbound{config: config, client: client, ledger: ledger}, nil
}
