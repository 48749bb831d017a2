package opnsense

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
)

// fields are a row's settings. Every value is a string, and a version ignores those it lacks.
type fields map[string]string

// outcome is the reply to a write. A refusal comes with status 200 too.
type outcome struct {
	Result, UUID string
	Validations  map[string]json.RawMessage // each a message, or an array of them
}

func flag(on bool) string {
	if on {
		return "1"
	}
	return "0"
}

// send posts to the table that holds a record's type.
func (c *Client) send(ctx context.Context, verb string, row dns.Row, set fields) (outcome, error) {
	table, wrapper := "HostOverride", "host"
	if row.Type == dns.Forward {
		table, wrapper = "Forward", "dot"
	}
	body := map[string]fields{}
	if set != nil {
		body[wrapper] = set
	}
	var reply outcome
	err := c.write(ctx, strings.TrimSuffix("settings/"+verb+table+"/"+row.ID, "/"), body, &reply)
	return reply, err
}

// Create adds an override or a forward. Like every write, it is not served until Reconfigure.
func (c *Client) Create(ctx context.Context, record dns.Record, id string) (string, error) {
	set := fields{"enabled": "1", "domain": record.Name, "server": record.Value, "description": c.config.Description}
	if record.Type != dns.Forward {
		set["hostname"], set["domain"], _ = strings.Cut(record.Name, ".")
		set["rr"], set["addptr"] = record.Type, flag(slices.Contains(c.config.ReverseNames, record.Name))
	}
	if _, wild := record.Wildcard(); wild {
		// With "TXT Comment Support", versions up to 25.1.10 serve a description as a
		// record below the wildcard, and Unbound does not start with one.
		set["description"] = ""
	}
	// Unlike add, which never checks for a duplicate, set under our own UUID is safe to repeat.
	reply, err := c.send(ctx, "set", dns.Row{Record: record, ID: id}, set)
	if err == nil && reply.Result == "failed" && len(reply.Validations) == 0 { // before 24.1, set cannot create
		reply, err = c.send(ctx, "add", dns.Row{Record: record}, set)
		id = reply.UUID
	}
	if err != nil {
		return "", err
	}
	return id, reply.expect(record, "saved")
}

// Update changes a row's address.
func (c *Client) Update(ctx context.Context, row dns.Row) error {
	reply, err := c.send(ctx, "set", row, fields{"enabled": flag(!row.Disabled), "server": row.Value})
	if err != nil {
		return err
	}
	return reply.expect(row.Record, "saved")
}

// TryWrite finds out whether the key's user may change a listed row. No read tells
// that, so it sets none of the row's fields: OPNsense checks the right, and then
// has nothing to save.
func (c *Client) TryWrite(ctx context.Context, row dns.Row) error {
	return c.net.Read(ctx, func(ctx context.Context) error {
		_, err := c.send(ctx, "set", row, fields{})
		return err
	})
}

// Delete removes a row, and with it any aliases.
func (c *Client) Delete(ctx context.Context, row dns.Row) error {
	reply, err := c.send(ctx, "del", row, nil)
	if err != nil {
		return err
	}
	return reply.expect(row.Record, "deleted", "not found")
}

func (o outcome) expect(record dns.Record, results ...string) error {
	if slices.Contains(results, o.Result) {
		return nil
	}
	var reasons []string
	for _, field := range slices.Sorted(maps.Keys(o.Validations)) {
		messages := []string{""}
		if json.Unmarshal(o.Validations[field], &messages[0]) != nil {
			_ = json.Unmarshal(o.Validations[field], &messages) // at worst, the field's name says enough
		}
		reasons = append(reasons, field+": "+strings.Join(messages, " "))
	}
	if reasons == nil {
		reasons = []string{"it gave no reason"}
	}
	return engine.Failed("OPNsense refused the change of %s: %s", record.Label(), strings.Join(reasons, "; ")).
		WithHint("look under Services > Unbound DNS > Overrides, and at System > Log Files > General")
}
