// Package opnsense owns the API of OPNsense's Unbound resolver: its host
// overrides and forwards, the combinations that stop it, and its restart, which
// is rolled back if Unbound does not survive it.
package opnsense

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/secret"
	"snowiz/internal/wire"
)

// Config says how to reach a firewall, and how to write new rows.
type Config struct {
	URL          string
	Trust        wire.Trust
	Key, Secret  secret.Value
	Description  string   // of the rows that snowiz makes
	ReverseNames []string // the names that get the PTR record of their address
}

// Client is a dns.Provider for one firewall.
type Client struct {
	config Config
	net    wire.Network
	http   *http.Client
}

// New returns a client. Give it a network that is pinned to the firewall's
// address: a bad row takes down the resolver that knows the firewall's name.
func New(network wire.Network, config Config) *Client {
	return &Client{config: config, net: network, http: network.Client(config.Trust)}
}

// maxReply leaves room for the local data of a resolver with many DHCP names.
const maxReply = 32 << 20

func (c *Client) read(ctx context.Context, path string, body, reply any) error {
	return c.net.Read(ctx, func(ctx context.Context) error { return c.call(ctx, path, body, reply) })
}

func (c *Client) write(ctx context.Context, path string, body, reply any) error {
	return c.net.Once(ctx, func(ctx context.Context) error { return c.call(ctx, path, body, reply) })
}

// call sends a GET, or with a body a POST. Paths are in camelCase, the one
// spelling that every version routes.
func (c *Client) call(ctx context.Context, path string, body, reply any) error {
	if err := c.roundTrip(ctx, path, body, reply); err != nil {
		action := strings.SplitN(path, "/", 3)[:2] // without the row's UUID
		return fmt.Errorf("OPNsense at %s, %s: %w", c.config.URL, strings.Join(action, "/"), err)
	}
	return nil
}

func (c *Client) roundTrip(ctx context.Context, path string, body, reply any) error {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	req, err := dns.NewRequest(ctx, method, c.config.URL+"/api/unbound/"+path, body)
	if err != nil {
		return err
	}
	req.SetBasicAuth(c.config.Key.Reveal(), c.config.Secret.Reveal())
	resp, err := c.http.Do(req)
	if untrusted, ok := errors.AsType[*wire.UntrustedError](err); ok {
		return engine.Failed("%w", untrusted).WithHint("compare it with the one under System > Trust > Certificates, then set "+
			"dns.local.fingerprint: %s, or name its CA's file in dns.local.ca", untrusted.Fingerprint)
	}
	if err != nil {
		return wire.Explain(err)
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxReply))
	switch {
	case err != nil:
		return wire.Explain(err)
	case resp.StatusCode != http.StatusOK:
		return refusal(resp.StatusCode, data)
	}
	if err := json.Unmarshal(data, reply); err != nil {
		// Transient, because a write may have taken effect all the same.
		return engine.Transient(engine.Failed("the reply is not the API's: %w", err).WithHint(urlHint))
	}
	return nil
}

const urlHint = "check that dns.local.url is the address and port of OPNsense's web interface"

func refusal(status int, body []byte) error {
	var reply struct{ Message, ErrorMessage string }
	_ = json.Unmarshal(body, &reply) // a proxy's error page has no message to give
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s%s", status, reply.Message, reply.ErrorMessage))
	switch {
	case status == http.StatusUnauthorized:
		return engine.Failed("the API key or its secret is wrong").
			WithHint("check dns.local.key and dns.local.secret; a new pair is made under System > Access > Users")
	case status == http.StatusForbidden:
		return engine.Failed("the key's user lacks the privilege page-services-unbound").
			WithHint(`under System > Access > Users, give the user "Services: Unbound" (through 25.7, "Services: Unbound (MVC)"); ` +
				`the one for overrides alone cannot apply them`)
	case strings.Contains(reply.ErrorMessage, "user-config-readonly"):
		return engine.Failed("the key's user may only read").
			WithHint(`under System > Access > Users, take "System: Deny config write" from the user and its groups`)
	case status >= http.StatusInternalServerError:
		return engine.Transient(errors.New(text))
	}
	return engine.Failed("%s", text).WithHint(urlHint)
}
