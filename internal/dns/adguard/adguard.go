// Package adguard owns the API of AdGuard Home's DNS rewrites.
package adguard

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"strings"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
)

const title = "AdGuard Home"

// Driver returns the driver for AdGuard Home.
func Driver() dns.Driver {
	return dns.Driver{
		Title: title, Types: []string{dns.A, dns.AAAA}, UsesKey: true, Open: open,
		Guarded: &dns.Guarded{Program: title, Recover: dns.RecoverBy(open)},
	}
}

var errNotFound = errors.New("HTTP 404")

func refusal(status int, body []byte) error {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests:
		return dns.LoginRefused(engine.Failed("the user or the password is wrong, or this workstation is blocked").
			WithHint("check dns.local.key and dns.local.secret; after five wrong tries, wait 15 minutes"))
	case http.StatusNotFound:
		return engine.Failed("%w", errNotFound).WithHint("check that dns.local.url is that of the web interface, of version 0.107.30 or later")
	case http.StatusBadRequest:
		if strings.Contains(string(body), "target rule not found") {
			return engine.Transient(errors.New("the rewrite has changed since it was read"))
		}
		return engine.Failed("%.200s", strings.TrimSpace(string(body)))
	}
	return nil
}

func open(ctx context.Context, config dns.Config, ledger *dns.Ledger) (dns.Connection, error) {
	network, err := ledger.Pin(ctx, config)
	if err != nil {
		return dns.Connection{}, err
	}
	r := &rewrites{ledger: ledger, api: dns.API{
		Title: title, URL: ledger.URL, Net: network, HTTP: network.Client(config.Trust), Refusal: refusal,
		Authorize: func(request *http.Request) { request.SetBasicAuth(config.Key.Reveal(), config.Secret.Reveal()) },
	}}
	// One request at a time: each wrong password counts towards a block.
	var status struct {
		DNSPort uint16 `json:"dns_port"`
	}
	if err := r.api.Read(ctx, "/control/status", &status); err != nil {
		return dns.Connection{}, err
	}
	ledger.Servers = []netip.AddrPort{netip.AddrPortFrom(ledger.Address, status.DNSPort)}
	ready, err := r.readiness(ctx)
	if err == nil {
		_, err = r.List(ctx)
	}
	guard := dns.Guard{Driver: Driver(), Config: config, Ledger: ledger, Provider: r, Rows: r.rows, LogHint: "its log names the cause"}
	return dns.Connection{
		Provider: r, Rows: r.rows, Resolver: dns.PlainResolver{Guard: guard, Ready: ready},
		Propagation:   engine.Poll{Every: 2 * config.Poll, Tries: 8},
		NotServedHint: "rewrites are skipped while filtering is off for this workstation, under Settings > Client settings; and dns.local.url must name the machine that answers DNS",
	}, err
}

// rewrites is a dns.Provider for one server.
type rewrites struct {
	api    dns.API
	ledger *dns.Ledger
	rows   []dns.Row
	rules  map[dns.Record]rule // as they are spelt there, which a change must repeat
}

type rule struct {
	Domain  string `json:"domain"`
	Answer  string `json:"answer"`
	Enabled *bool  `json:"enabled,omitempty"` // absent before 0.107.68
}

func (r *rewrites) readiness(ctx context.Context) (engine.Outcome, error) {
	for _, s := range []struct{ path, what, fix string }{
		{"/control/filtering/status", "filtering", "Settings > General settings > Block domains using filters and hosts files"},
		{"/control/rewrite/settings", "rewriting", "Filters > DNS rewrites"},
	} {
		var setting struct{ Enabled bool }
		switch err := r.api.Read(ctx, s.path, &setting); {
		case errors.Is(err, errNotFound): // older versions have no such switch
		case err != nil:
			return engine.Outcome{}, err
		case !setting.Enabled:
			return engine.VerdictStop.Say("%s is off at %s, so it would serve no record", s.what, r.api.URL).WithHint("turn it on under %s", s.fix), nil
		}
	}
	return r.api.LoggedIn(), nil
}

func (r *rewrites) List(ctx context.Context) ([]dns.Row, error) {
	var all []rule
	if err := r.api.Read(ctx, "/control/rewrite/list", &all); err != nil {
		return nil, err
	}
	var rows []dns.Row
	r.rules = map[dns.Record]rule{}
	for _, each := range all {
		row := dns.Row{Record: dns.Record{Name: dns.Canonical(each.Domain), Type: dns.CNAME, Value: dns.Canonical(each.Answer)}, Disabled: each.Enabled != nil && !*each.Enabled}
		if addr, err := netip.ParseAddr(each.Answer); err == nil {
			row.Record = dns.Address(row.Name, addr)
		} else if each.Answer == dns.A || each.Answer == dns.AAAA {
			row.Type, row.Value, row.Fixed = each.Answer, "the upstream servers", "an exception to the rewrites"
		}
		rows, r.rules[row.Record] = append(rows, row), each
	}
	r.rows = dns.Identify(rows, r.ledger.Claims)
	return r.rows, nil
}

// Create refuses a rule of the user's that is switched off, since deleting ours would delete that one too.
func (r *rewrites) Create(ctx context.Context, record dns.Record, _ string) (string, error) {
	if old, listed := r.rules[record]; listed && old.Enabled != nil && !*old.Enabled {
		return "", engine.Refused("%s has a rewrite of %s to %s that is switched off", title, record.Name, record.Value).WithHint("turn it on, or delete it, under Filters > DNS rewrites")
	}
	return dns.RowID(record), r.api.Write(ctx, http.MethodPost, "/control/rewrite/add", rule{Domain: record.Name, Answer: record.Value}, nil)
}

func (r *rewrites) Update(ctx context.Context, row dns.Row) error {
	old := r.rules[dns.Listed(r.rows, row.ID).Record]
	update := rule{Domain: row.Name, Answer: row.Value}
	if old.Enabled != nil {
		update.Enabled = new(!row.Disabled)
	}
	return r.api.Write(ctx, http.MethodPut, "/control/rewrite/update", map[string]rule{"target": {Domain: old.Domain, Answer: old.Answer}, "update": update}, nil)
}

func (r *rewrites) Delete(ctx context.Context, row dns.Row) error {
	old := r.rules[row.Record]
	return r.api.Write(ctx, http.MethodPost, "/control/rewrite/delete", rule{Domain: old.Domain, Answer: old.Answer}, nil)
}
