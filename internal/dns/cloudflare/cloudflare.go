// Package cloudflare owns Cloudflare's API for the records of a zone.
package cloudflare

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
)

const (
	title     = "Cloudflare"
	tokenHint = "under My Profile > API Tokens, give the token in dns.public.secret Zone:Read and DNS:Edit on the zone"
	duplicate = 81058
)

// Driver returns the driver for Cloudflare.
func Driver() dns.Driver {
	return dns.Driver{Title: title, Types: []string{dns.A, dns.AAAA, dns.TXT}, Open: open}
}

var (
	errNotFound  = errors.New("there is no such record")
	errForbidden = errors.New("the token is wrong, or lacks a permission")
)

func refusal(status int, body []byte) error {
	var reply struct {
		Errors [1]struct {
			Code    int
			Message string
		}
	}
	_ = json.Unmarshal(body, &reply) // a proxy's error page has no message to give
	switch first := reply.Errors[0]; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return engine.Failed("%w", errForbidden).WithHint(tokenHint)
	case status == http.StatusTooManyRequests:
		return dns.RateLimited(engine.Failed("the account has used up its requests").WithHint("run again in five minutes"))
	case first.Code == duplicate:
		return dns.ErrExists
	case first.Message == "" || status >= http.StatusInternalServerError:
		return nil
	case status == http.StatusNotFound:
		return errNotFound
	default:
		return engine.Failed("%s (code %d)", first.Message, first.Code).WithHint("if that is about the token: %s", tokenHint)
	}
}

// zone is a dns.Provider for one zone.
type zone struct {
	api    dns.API
	config dns.Config

	ID, Name, Status string
	NameServers      []string `json:"name_servers"`
}

func open(ctx context.Context, config dns.Config, ledger *dns.Ledger) (dns.Connection, error) {
	client := config.Net.PublicClient(nil)
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	z := &zone{config: config, api: dns.API{
		Title: title, URL: ledger.URL, Net: config.Net, HTTP: client, Refusal: refusal,
		Authorize: func(request *http.Request) { request.Header.Set("Authorization", "Bearer "+config.Secret.Reveal()) },
	}}
	candidates := dns.Parents(config.Domain)
	if ledger.Zone != "" {
		candidates = []string{ledger.Zone}
	}
	if err := z.find(ctx, candidates); err != nil {
		return dns.Connection{}, err
	}
	ledger.Zone, ledger.ZoneID, ledger.Servers = z.Name, dns.ZoneID(z.Name), config.Querier.Resolve(ctx, z.NameServers)
	rows, err := z.List(ctx)
	return dns.Connection{
		Provider: z, Rows: rows, Warnings: func(wanted []dns.Record) []engine.Warning { return z.warnings(wanted, rows) }, CanWrite: z.canWrite,
		Propagation:   engine.Poll{Every: 4 * config.Poll, Tries: 34},
		NotServedHint: "a change can take two minutes to reach the name servers; run the same command again later",
	}, err
}

// find fills in the first of the zones that the token sees.
func (z *zone) find(ctx context.Context, names []string) error {
	for _, name := range names {
		reply := struct{ Result [1]*zone }{[1]*zone{z}}
		if err := z.patiently(ctx, func() error { return z.api.Read(ctx, "/zones?name="+url.QueryEscape(name), &reply) }); err != nil || z.ID != "" {
			return err
		}
	}
	return engine.Failed("the token sees %w named %s at %s", dns.ErrNoZone, strings.Join(names, " or "), title).WithHint("check cluster.baseDomain; %s", tokenHint)
}

// patiently waits for the rate limit to pass, if there is someone to tell. A request that was turned away has changed nothing.
func (z *zone) patiently(ctx context.Context, request func() error) error {
	return engine.Wait(ctx, z.config.Report, engine.Poll{Every: 60 * z.config.Poll, Tries: 10}, func(context.Context) error {
		err := request()
		if z.config.Report != nil && dns.IsRateLimited(err) {
			return err
		}
		return engine.Stop(err)
	})
}

func (z *zone) warnings(wanted []dns.Record, rows []dns.Row) (warnings []engine.Warning) {
	if z.Status != "active" {
		warnings = append(warnings, engine.Warning{
			Text: fmt.Sprintf("%s is %s at %s, so the internet may not see its records", z.Name, z.Status, title),
			Hint: "at the registrar, name the servers " + strings.Join(z.NameServers, " and "),
		})
	}
	for _, row := range rows {
		if row.Guarded && slices.ContainsFunc(wanted, row.SameSet) {
			warnings = append(warnings, engine.Warning{Text: row.Name + " is proxied by Cloudflare, which does not carry the API's port", Hint: "set it to DNS only"})
		}
	}
	return warnings
}

func (z *zone) path(id string) string {
	return strings.TrimSuffix("/zones/"+z.ID+"/dns_records/"+id, "/")
}

// canWrite deletes a record that cannot exist. Only a token that may not write is forbidden that.
func (z *zone) canWrite(ctx context.Context, _ []dns.Record) error {
	if err := z.api.Write(ctx, http.MethodDelete, z.path(strings.Repeat("0", 32)), nil, nil); errors.Is(err, errForbidden) {
		return engine.Failed("the token may read the zone %s, and not change it", z.Name).WithHint(tokenHint)
	}
	return nil
}

type record struct {
	ID      string `json:"id,omitempty"`
	Type    string `json:"type,omitempty"`
	Name    string `json:"name,omitempty"`
	Content string `json:"content"`
	TTL     int    `json:"ttl"`
	Proxied bool   `json:"proxied"`
	Comment string `json:"comment,omitempty"`
}

func (z *zone) List(ctx context.Context) (rows []dns.Row, err error) {
	for page, pages := 1, 1; page <= pages; page++ {
		var reply struct {
			Result []record
			Info   struct {
				TotalPages int `json:"total_pages"`
			} `json:"result_info"`
		}
		if err := z.patiently(ctx, func() error { return z.api.Read(ctx, fmt.Sprintf("%s?per_page=100&page=%d", z.path(""), page), &reply) }); err != nil {
			return nil, err
		}
		for _, r := range reply.Result {
			row := dns.Row{Record: dns.Record{Name: dns.Canonical(r.Name), Type: r.Type, Value: dns.CanonicalValue(r.Type, r.Content), TTL: r.TTL}, ID: r.ID, Description: r.Comment}
			if r.Proxied {
				row.Guarded, row.Masked, row.Caution = true, true, "it is proxied, and stays so"
			}
			rows = append(rows, row)
		}
		pages = reply.Info.TotalPages
	}
	return rows, nil
}

func (z *zone) write(ctx context.Context, method, id string, body, reply any) error {
	return z.patiently(ctx, func() error { return z.api.Write(ctx, method, z.path(id), body, reply) })
}

func (z *zone) Create(ctx context.Context, r dns.Record, _ string) (string, error) {
	var reply struct{ Result record }
	err := z.write(ctx, http.MethodPost, "", record{Type: r.Type, Name: r.Name, Content: r.Value, TTL: r.TTL, Comment: z.config.Comment}, &reply)
	return reply.Result.ID, err
}

// Update patches, since a PUT would drop the record's other settings.
func (z *zone) Update(ctx context.Context, row dns.Row) error {
	err := z.write(ctx, http.MethodPatch, row.ID, struct {
		Content string `json:"content"`
		TTL     int    `json:"ttl"`
	}{row.Value, row.TTL}, nil)
	if errors.Is(err, errNotFound) {
		return engine.Transient(err) // deleted since it was listed
	}
	return err
}

func (z *zone) Delete(ctx context.Context, row dns.Row) error {
	if err := z.write(ctx, http.MethodDelete, row.ID, nil, nil); !errors.Is(err, errNotFound) {
		return err
	}
	return nil
}
