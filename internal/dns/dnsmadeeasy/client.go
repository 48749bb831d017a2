// Package dnsmadeeasy owns the API of DNS Made Easy: signing, its rate limit,
// finding a zone, and that zone's records.
package dnsmadeeasy

import (
	"context"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/secret"
	"snowiz/internal/wire"
)

// Config says how to reach an account.
type Config struct {
	URL         string // the API's base
	Key, Secret secret.Value
	// Report is told of waits for the rate limit. They take minutes, so
	// without a Report the client does not wait, and returns ErrRateLimit.
	Report *engine.Reporter
}

// Client is one account.
type Client struct {
	config Config
	net    wire.Network
	http   *http.Client
	skew   atomic.Int64 // how far the server's clock is ahead of ours
}

// New returns a client.
func New(network wire.Network, config Config) *Client {
	client := network.PublicClient(nil)
	// The signature covers only the date, so it must not follow a redirect to another host.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{config: config, net: network, http: client}
}

const maxReply = 16 << 20

var (
	// ErrRateLimit means that a request was turned away, and may be sent again later.
	ErrRateLimit = dns.RateLimited(engine.Failed("the account has used up its 150 requests in 5 minutes at DNS Made Easy").
			WithHint("wait five minutes, and pause other programs that use this account"))
	errSkew = engine.Failed("DNS Made Easy refuses the date of the request").
		WithHint("set this workstation's clock: it must be right to within 30 seconds")
	errNotFound = errors.New("not found")
)

// call sends one request. One that is turned away for the rate limit or for its
// date had no effect, so a write too may then be sent again.
func (c *Client) call(ctx context.Context, method, path string, body, reply any) error {
	attempt := c.net.Once
	if method == http.MethodGet {
		attempt = c.net.Read
	}
	// At the real pace the pauses grow from 10 to 160 seconds, and outlast the limit's window.
	backoff := engine.Poll{Every: 640 * c.net.Pause, Tries: 6}
	err := engine.Wait(ctx, c.config.Report, backoff, func(ctx context.Context) error {
		err := attempt(ctx, func(ctx context.Context) error {
			err := c.roundTrip(ctx, method, path, body, reply)
			if errors.Is(err, errSkew) {
				err = c.roundTrip(ctx, method, path, body, reply)
			}
			return err
		})
		if errors.Is(err, ErrRateLimit) && c.config.Report != nil {
			return err
		}
		return engine.Stop(err)
	})
	if err != nil {
		return fmt.Errorf("%s %s%s: %w", method, c.config.URL, path, err)
	}
	return nil
}

func (c *Client) roundTrip(ctx context.Context, method, path string, body, reply any) error {
	req, err := dns.NewRequest(ctx, method, c.config.URL+path, body)
	if err != nil {
		return err
	}
	date := time.Now().Add(time.Duration(c.skew.Load())).UTC().Format(http.TimeFormat)
	req.Header.Set("x-dnsme-apiKey", strings.TrimSpace(c.config.Key.Reveal()))
	req.Header.Set("x-dnsme-requestDate", date)
	req.Header.Set("x-dnsme-hmac", sign(c.config.Secret, date))
	req.Header.Set("Accept", "application/json")
	req.Header.Set("Content-Type", "application/json")
	resp, err := c.http.Do(req)
	if err != nil {
		return wire.Explain(err)
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxReply))
	switch {
	case err != nil:
		return wire.Explain(err)
	case resp.StatusCode/100 != 2:
		return c.refusal(resp, data)
	case reply != nil && json.Unmarshal(data, reply) != nil:
		// Transient, because a write may have taken effect all the same.
		return engine.Transient(engine.Failed("the reply is not the API's").WithHint("check dns.public.url"))
	}
	return nil
}

func sign(key secret.Value, date string) string {
	mac := hmac.New(sha1.New, []byte(strings.TrimSpace(key.Reveal())))
	mac.Write([]byte(date))
	return hex.EncodeToString(mac.Sum(nil))
}

func (c *Client) refusal(resp *http.Response, body []byte) error {
	status, text := resp.StatusCode, message(body)
	switch {
	case strings.Contains(text, "Rate limit exceeded"), status == http.StatusTooManyRequests,
		status == http.StatusNotFound && resp.Header.Get("x-dnsme-requestsRemaining") == "0":
		return ErrRateLimit
	case strings.Contains(text, "too far out of sync"):
		if theirs, err := http.ParseTime(resp.Header.Get("Date")); err == nil {
			c.skew.Store(int64(time.Until(theirs)))
		}
		return errSkew
	case status == http.StatusNotFound:
		return errNotFound
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return engine.Failed("DNS Made Easy refuses the key or its secret: %s", text).
			WithHint("check dns.public.key and dns.public.secret; the API needs the Business plan or higher")
	case strings.Contains(text, "already exists"):
		// It is an earlier try that arrived late, or somebody else's. The next listing shows it.
		return engine.Transient(fmt.Errorf("%w: HTTP %d: %s", dns.ErrExists, status, text))
	case status >= http.StatusInternalServerError:
		return engine.Transient(fmt.Errorf("HTTP %d: %s", status, text))
	}
	return fmt.Errorf("HTTP %d: %s", status, text)
}

// message returns the text of an error reply. Older ones are not JSON, and some are a web page.
func message(body []byte) string {
	var reply struct{ Error []string }
	if json.Unmarshal(body, &reply) == nil && len(reply.Error) > 0 {
		return strings.Join(reply.Error, "; ")
	}
	text := strings.TrimSpace(string(body))
	if text == "" || text[0] == '<' {
		return "no reason given"
	}
	return fmt.Sprintf("%.300s", text)
}
