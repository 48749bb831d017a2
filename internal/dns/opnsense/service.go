package opnsense

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
)

// Status is the state of the Unbound service.
type Status string

// The states that snowiz acts on. The firewall may also say "unknown".
const (
	Running  Status = "running"
	Stopped  Status = "stopped"
	Disabled Status = "disabled"
)

// Status asks whether Unbound runs.
func (c *Client) Status(ctx context.Context) (Status, error) {
	var reply struct{ Status Status }
	err := c.read(ctx, "service/status", nil, &reply)
	return reply.Status, err
}

// Reconfigure restarts Unbound with everything that is saved, other people's
// edits included. It succeeds even if Unbound then fails to start.
func (c *Client) Reconfigure(ctx context.Context) error {
	var reply struct{ Status string }
	if err := c.write(ctx, "service/reconfigure", fields{}, &reply); err != nil {
		return err
	}
	if reply.Status != "ok" {
		return engine.Failed("OPNsense at %s did not reconfigure Unbound: it answered %q", c.config.URL, reply.Status)
	}
	return nil
}

// Snapshot is Unbound as it is saved and as it runs.
type Snapshot struct {
	Status Status
	Port   uint16
	Rows   []dns.Row // saved
	// Served is the running resolver's local data. It includes what no row shows,
	// such as the names of DHCP clients.
	Served      []dns.Record
	zones       []zone
	txtComments bool // "TXT Comment Support" is on
}

// CommentedWildcards names the wildcards whose description keeps Unbound from
// starting on versions up to 25.1.10. The API does not tell the version.
func (r Snapshot) CommentedWildcards() []string {
	var names []string
	for _, row := range r.Rows {
		if _, wild := row.Wildcard(); wild && r.txtComments && row.IsAddress() && !row.Disabled && row.Description != "" {
			names = append(names, row.Name)
		}
	}
	return names
}

type zone struct{ Zone, Type string }

// Inspect reads all of the resolver, in one round of requests.
func (c *Client) Inspect(ctx context.Context) (Snapshot, error) {
	var r Snapshot
	var settings struct {
		Unbound struct {
			General struct{ Port, TXTSupport string }
		}
	}
	var data []struct{ Name, RRType, Value string }
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) { r.Status, err = c.Status(ctx); return err })
	g.Go(func() (err error) { r.Rows, err = c.List(ctx); return err })
	g.Go(func() error { return c.read(ctx, "settings/get", nil, &settings) })
	g.Go(func() error { return c.diagnostics(ctx, "listlocalzones", &r.zones) })
	g.Go(func() error { return c.diagnostics(ctx, "listlocaldata", &data) })
	if err := g.Wait(); err != nil {
		return Snapshot{}, err
	}
	r.Port, r.txtComments = dns.Port, settings.Unbound.General.TXTSupport == "1"
	if port, err := strconv.ParseUint(settings.Unbound.General.Port, 10, 16); err == nil {
		r.Port = uint16(port)
	}
	for i := range r.zones {
		r.zones[i].Zone = dns.Canonical(r.zones[i].Zone)
	}
	for _, d := range data {
		record := dns.Record{Name: dns.Canonical(d.Name), Type: d.RRType, Value: dns.CanonicalValue(d.RRType, d.Value)}
		if record.IsAddress() && slices.Contains(r.zones, zone{record.Name, redirect}) {
			record.Name = "*." + record.Name
		}
		r.Served = append(r.Served, record)
	}
	return r, nil
}

// diagnostics reads a list from the running resolver. A stopped one has none.
func (c *Client) diagnostics(ctx context.Context, list string, data any) error {
	var reply struct {
		Status string
		Data   json.RawMessage
	}
	if err := c.read(ctx, "diagnostics/"+list, nil, &reply); err != nil || reply.Status != "ok" || reply.Data == nil {
		return err
	}
	return json.Unmarshal(reply.Data, data)
}
