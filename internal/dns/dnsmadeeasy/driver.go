package dnsmadeeasy

import (
	"context"
	"fmt"
	"strings"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
)

// Driver returns the driver for DNS Made Easy.
func Driver() dns.Driver {
	return dns.Driver{Title: "DNS Made Easy", Types: []string{dns.A, dns.AAAA, dns.TXT}, UsesKey: true, Open: open}
}

func open(ctx context.Context, config dns.Config, ledger *dns.Ledger) (dns.Connection, error) {
	client := New(config.Net, Config{URL: ledger.URL, Key: config.Key, Secret: config.Secret, Report: config.Report})
	var warnings []engine.Warning
	if ledger.Zone == "" {
		domain, err := client.Find(ctx, config.Domain)
		if err != nil {
			return dns.Connection{}, err
		}
		ledger.Zone, ledger.ZoneID, ledger.Servers = domain.Name, domain.ID, domain.Servers()
		if foreign := domain.ForeignServers(); len(foreign) > 0 {
			warnings = append(warnings, engine.Warning{
				Text: fmt.Sprintf("%s is delegated to %s, so the internet may not see this account's records", domain.Name, strings.Join(foreign, ", ")),
				Hint: "at the registrar, name the servers that DNS Made Easy lists for the zone",
			})
		}
	}
	zone := client.Zone(ledger.ZoneID, ledger.Zone)
	rows, err := zone.List(ctx)
	if err != nil {
		return dns.Connection{}, err
	}
	return dns.Connection{
		Provider: zone, Rows: rows,
		Warnings:      func([]dns.Record) []engine.Warning { return warnings },
		Propagation:   engine.Poll{Every: 4 * config.Poll, Tries: 34},
		NotServedHint: "a new zone or a change can take some minutes to reach the name servers; run the same command again later",
	}, nil
}
