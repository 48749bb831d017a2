// Package proxmox owns all talk with Proxmox VE, through go-proxmox. It offers
// only the calls that snowiz needs: the library can also reboot the host.
package proxmox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	pve "github.com/luthermonson/go-proxmox"

	"snowiz/internal/engine"
	"snowiz/internal/secret"
	"snowiz/internal/wire"
)

// Login is a server and an API token for it.
type Login struct {
	URL     string // scheme, host and port
	TokenID string
	Secret  secret.Value
	Trust   wire.Trust
}

// Client talks to one Proxmox cluster. Reads are retried; writes never are.
type Client struct {
	login   Login
	net     wire.Network
	http    *http.Client
	api     *pve.Client
	poll    time.Duration
	vms     *inventory
	replies *wire.Replies
}

// New returns a client that checks a running task four times in each poll interval. It sends nothing yet.
func New(net wire.Network, login Login, poll time.Duration) *Client {
	c := &Client{login: login, net: net, http: net.Client(login.Trust), poll: poll, vms: &inventory{}, replies: new(wire.Replies)}
	c.api = c.withTransport(c.http.Transport.RoundTrip)
	return c
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// withTransport returns a library client whose requests pass through trip.
func (c *Client) withTransport(trip roundTripper) *pve.Client {
	client := *c.http
	client.Transport = trip
	return pve.NewClient(c.login.URL+"/api2/json",
		pve.WithHTTPClient(&client), pve.WithAPIToken(c.login.TokenID, c.login.Secret.Reveal()), pve.WithUserAgent("snowiz"),
		pve.WithLogger(&pve.LeveledLogger{})) // silent: its log would hold request bodies
}

// get reads path into T.
func get[T any](ctx context.Context, c *Client, action, path string) (T, error) {
	var result T
	err := c.net.Read(ctx, func(ctx context.Context) error { return c.explain(c.api.Get(ctx, path, &result)) })
	if err != nil {
		return result, fmt.Errorf("%s: %w", action, err)
	}
	return result, nil
}

// ShareReads makes the client read each VM's settings and status only once, until stop is called.
func (c *Client) ShareReads() (stop func()) { return c.replies.Keep() }

// getShared is get for what ShareReads covers.
func getShared[T any](ctx context.Context, c *Client, action, path string) (result T, err error) {
	data, err := c.replies.To(path, func() (json.RawMessage, error) { return get[json.RawMessage](ctx, c, action, path) })
	if err != nil {
		return result, err
	}
	if err := json.Unmarshal(data, &result); err != nil {
		return result, fmt.Errorf("%s: %w", action, err)
	}
	return result, nil
}

// write sends one change, and waits for its task if it starts one.
func (c *Client) write(ctx context.Context, action, method, path string, params map[string]string) error {
	var body []byte
	if method != http.MethodDelete {
		body, _ = json.Marshal(params)
	}
	var upid string
	err := c.net.Once(ctx, func(ctx context.Context) error { return c.explain(c.api.Req(ctx, method, path, body, &upid)) })
	if err == nil && upid != "" {
		err = c.waitForTask(ctx, upid)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", action, err)
	}
	return nil
}

// apiPath joins escaped segments into an API path.
func apiPath(segments ...string) string {
	var path strings.Builder
	for _, s := range segments {
		path.WriteString("/" + url.PathEscape(s))
	}
	return path.String()
}

// Error is a request that Proxmox answered with a refusal.
type Error struct {
	Status  int
	Message string
	Fields  map[string]string // the parameters at fault
}

func (e *Error) Error() string {
	text := "Proxmox answered " + strconv.Itoa(e.Status) + " " + e.Message
	for _, field := range slices.Sorted(maps.Keys(e.Fields)) {
		text += fmt.Sprintf(" (%s: %s)", field, strings.TrimSpace(e.Fields[field]))
	}
	return text
}

// HasStatus reports whether Proxmox answered with this status.
func HasStatus(err error, status int) bool {
	apiErr, ok := errors.AsType[*Error](err)
	return ok && apiErr.Status == status
}

// ErrNodeDown means that a node of the cluster is off, cut off or removed. Nothing
// can be known of what is on it. Each try costs seconds, so reads are not repeated.
var ErrNodeDown = errors.New("the node is offline")

// statusNoRoute is Proxmox's own status for a node that it cannot connect to.
const statusNoRoute = 595

// permanentError matches the errors under status 500 that a retry cannot fix.
// Proxmox has no 404, and uses 500 for temporary failures too.
var permanentError = regexp.MustCompile(`does not exist|already exists|is disabled|not available on node|does not support|protection mode|no such file|temporary file failed|still in use`)

func (c *Client) explain(err error) error {
	api, ok := pve.AsAPIError(err)
	if !ok {
		if _, bad := errors.AsType[*json.SyntaxError](err); bad {
			return engine.Failed("%s does not answer as the Proxmox API does", c.login.URL).WithHint("check proxmox.url; Proxmox listens on port 8006")
		}
		if untrusted, ok := errors.AsType[*wire.UntrustedError](err); ok {
			return engine.Refused("%w", untrusted).
				WithHint("compare it with the node's System > Certificates page, then set proxmox.fingerprint: %s (or give proxmox.ca)", untrusted.Fingerprint)
		}
		return wire.Explain(err)
	}
	// Older servers give the reason only in the status line, HTTP/2 proxies only in the body.
	_, message, _ := strings.Cut(api.Status, " ")
	if body := strings.TrimSpace(api.Message); body != "" && !strings.HasPrefix(body, "<") {
		message = body
	}
	apiErr := &Error{Status: api.StatusCode, Message: message, Fields: api.Errors}
	switch {
	case apiErr.Status == http.StatusUnauthorized:
		return engine.Failed("%w", apiErr).WithHint("the token %s is unknown or expired, or its secret is wrong: check proxmox.tokenID and proxmox.tokenSecret", c.login.TokenID)
	case apiErr.Status == http.StatusForbidden:
		return engine.Failed("%w", apiErr).WithHint("add that privilege to the role that the token %s and its user already have, under Datacenter > Permissions > Roles", c.login.TokenID)
	case apiErr.Status == statusNoRoute || strings.HasPrefix(message, "hostname lookup"):
		return fmt.Errorf("%w (%w)", ErrNodeDown, apiErr)
	case apiErr.Status >= http.StatusInternalServerError && apiErr.Status != http.StatusNotImplemented && !permanentError.MatchString(message):
		return engine.Transient(apiErr)
	}
	return apiErr
}

// Text is a scalar of any JSON type: Proxmox sends 8 and "8" for one field.
type Text string

// UnmarshalJSON implements json.Unmarshaler.
func (t *Text) UnmarshalJSON(data []byte) error {
	var s string
	if json.Unmarshal(data, &s) != nil {
		s = string(data)
	}
	*t = Text(s)
	return nil
}

// Int returns the number that the text spells, or 0.
func (t Text) Int() int64 {
	f, _ := strconv.ParseFloat(string(t), 64)
	return int64(f)
}

// Bool reads Proxmox's booleans.
func (t Text) Bool() bool { return t == "1" || t == "true" }
