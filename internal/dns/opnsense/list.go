package opnsense

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"snowiz/internal/dns"
)

// searchRow is a row of the overrides, their aliases or the forwards.
type searchRow struct {
	UUID, Enabled    string
	Hostname, Domain string
	RR, Server       string
	Description      string
	Host             string // an alias's parent: its UUID, or in older versions its name
	IsAlias          bool   // from 26.1.6, aliases may be listed among the overrides too
}

func (c *Client) search(ctx context.Context, table string, rows *[]searchRow) error {
	var reply struct{ Rows []searchRow }
	all := struct {
		Current      int    `json:"current"`
		RowCount     int    `json:"rowCount"`
		SearchPhrase string `json:"searchPhrase"`
	}{Current: 1, RowCount: -1}
	err := c.read(ctx, "settings/search"+table, all, &reply)
	*rows = reply.Rows
	return err
}

// List returns the saved overrides, aliases and forwards, applied or not.
func (c *Client) List(ctx context.Context) ([]dns.Row, error) {
	var hosts, aliases, forwards []searchRow
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { return c.search(ctx, "HostOverride", &hosts) })
	g.Go(func() error { return c.search(ctx, "HostAlias", &aliases) })
	g.Go(func() error { return c.search(ctx, "Forward", &forwards) })
	if err := g.Wait(); err != nil {
		return nil, err
	}
	hosts = slices.DeleteFunc(hosts, func(h searchRow) bool { return h.IsAlias })
	var rows []dns.Row
	for _, h := range hosts {
		kind, _, _ := strings.Cut(h.RR, " ") // up to 25.1 it is display text: "A (IPv4 address)"
		rows = append(rows, h.row(dns.Join(h.Hostname, h.Domain), kind))
	}
	for _, a := range aliases {
		i := slices.IndexFunc(rows[:len(hosts)], func(r dns.Row) bool { return r.ID == a.Host || r.Name == dns.Canonical(a.Host) })
		if i < 0 {
			continue // the running resolver's data still shows it
		}
		parent := &rows[i]
		parent.Caution, parent.Aliased = "its aliases go with it", true
		// An alias takes whichever part of its name it leaves empty from its parent.
		alias := a.row(dns.Join(cmp.Or(a.Hostname, hosts[i].Hostname), cmp.Or(a.Domain, hosts[i].Domain)), parent.Type)
		alias.Value, alias.Fixed, alias.Disabled = parent.Value, "an alias of "+parent.Name, alias.Disabled || parent.Disabled
		rows = append(rows, alias)
	}
	for _, f := range forwards {
		rows = append(rows, f.row(dns.Canonical(f.Domain), dns.Forward))
	}
	return rows, nil
}

func (r searchRow) row(name, kind string) dns.Row {
	record := dns.Record{Name: name, Type: kind, Value: dns.Canonical(r.Server)}
	return dns.Row{Record: record, ID: r.UUID, Disabled: r.Enabled == "0", Description: r.Description}
}
