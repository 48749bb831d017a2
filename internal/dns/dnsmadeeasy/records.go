package dnsmadeeasy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
)

// Zone is a dns.Provider for one zone. It is not safe for concurrent use.
type Zone struct {
	client *Client
	name   string
	path   string
	// listed keeps each record whole, as an update must send it. One may hold a password.
	listed map[string]json.RawMessage
}

// Zone returns the records of the zone with this ID and name.
func (c *Client) Zone(id int64, name string) *Zone {
	return &Zone{client: c, name: name, path: fmt.Sprintf("/dns/managed/%d/records", id)}
}

type record struct {
	ID          int64  `json:"id,omitempty"`
	Name        string `json:"name"` // relative to the zone
	Type        string `json:"type"`
	Value       string `json:"value"`
	TTL         int    `json:"ttl"`
	GTDLocation string `json:"gtdLocation"`
	Failover    bool   `json:"failover,omitempty"`
	Monitor     bool   `json:"monitor,omitempty"`
	DynamicDNS  bool   `json:"dynamicDns,omitempty"`
}

type page struct {
	Data                     []json.RawMessage
	TotalPages, TotalRecords int
}

// maxPages is as many as the rate limit allows in one go.
const maxPages = 150

// List returns all of the zone's records. It filters nothing at the server: how
// a name filter treats "*" is unknown, and a CNAME under our name matters too.
func (z *Zone) List(ctx context.Context) ([]dns.Row, error) {
	pages, err := z.pages(ctx)
	if errors.Is(err, errNotFound) {
		return nil, fmt.Errorf("%w named %s", ErrNoZone, z.name)
	}
	if err != nil {
		return nil, err
	}
	z.listed = map[string]json.RawMessage{}
	var rows []dns.Row
	for _, p := range pages {
		for _, whole := range p.Data {
			var r record
			if err := json.Unmarshal(whole, &r); err != nil {
				return nil, fmt.Errorf("read a record of %s: %w", z.name, err)
			}
			if row := z.row(r); z.listed[row.ID] == nil {
				z.listed[row.ID] = whole
				rows = append(rows, row)
			}
		}
	}
	if total := pages[0].TotalRecords; len(rows) < total {
		// A record that was missed would be made a second time.
		return nil, engine.Transient(fmt.Errorf("DNS Made Easy listed only %d of the %d records of %s", len(rows), total, z.name))
	}
	return rows, nil
}

func (z *Zone) pages(ctx context.Context) ([]page, error) {
	var first page
	if err := z.client.call(ctx, http.MethodGet, z.path, nil, &first); err != nil {
		return nil, err
	}
	pages := make([]page, min(max(first.TotalPages, 1), maxPages))
	pages[0] = first
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(8)
	for i := 1; i < len(pages); i++ {
		g.Go(func() error {
			return z.client.call(ctx, http.MethodGet, z.path+"?page="+strconv.Itoa(i), nil, &pages[i])
		})
	}
	return pages, g.Wait()
}

func (z *Zone) row(r record) dns.Row {
	row := dns.Row{
		Record: dns.Record{Name: dns.Join(r.Name, z.name), Type: r.Type, Value: dns.CanonicalValue(r.Type, r.Value), TTL: r.TTL},
		ID:     strconv.FormatInt(r.ID, 10),
	}
	switch {
	case r.Failover:
		row.Caution = "it has DNS failover, which may set it back"
	case r.Monitor:
		row.Caution = "it is monitored"
	case r.DynamicDNS:
		row.Caution = "it has dynamic DNS, which may set it back"
	}
	row.Guarded = row.Caution != ""
	return row
}

// Create adds a record. The service chooses its ID.
func (z *Zone) Create(ctx context.Context, r dns.Record, _ string) (string, error) {
	name := strings.TrimSuffix(strings.TrimSuffix(r.Name, z.name), ".")
	var made record
	err := z.client.call(ctx, http.MethodPost, z.path, record{Name: name, Type: r.Type, Value: r.Value, TTL: r.TTL, GTDLocation: "DEFAULT"}, &made)
	return strconv.FormatInt(made.ID, 10), err
}

// Update sends a listed record back whole, with the new value and TTL.
func (z *Zone) Update(ctx context.Context, row dns.Row) error {
	var whole map[string]json.RawMessage
	if err := json.Unmarshal(z.listed[row.ID], &whole); err != nil {
		return fmt.Errorf("change %s, which was not listed: %w", row.Name, err)
	}
	whole["value"], _ = json.Marshal(row.Value) // strings and numbers always encode
	whole["ttl"], _ = json.Marshal(row.TTL)
	err := z.client.call(ctx, http.MethodPut, z.path+"/"+row.ID, whole, nil)
	if errors.Is(err, errNotFound) {
		return engine.Transient(err) // deleted since it was listed
	}
	return err
}

// Delete removes a record.
func (z *Zone) Delete(ctx context.Context, row dns.Row) error {
	if err := z.client.call(ctx, http.MethodDelete, z.path+"/"+row.ID, nil, nil); !errors.Is(err, errNotFound) {
		return err
	}
	return nil
}
