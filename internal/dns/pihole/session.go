package pihole

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/wire"
)

// session is one of the few that a Pi-hole allows at once, so it must be closed.
type session struct {
	api    dns.API
	config dns.Config
	id     string // empty if Pi-hole has no password
}

var (
	errUnauthorized = errors.New("the session has ended")
	errTooFast      = errors.New("it turns away logins that follow each other so fast")
)

func newSession(network wire.Network, config dns.Config, url string) *session {
	s := &session{config: config}
	s.api = dns.API{Title: title, URL: url, Net: network, HTTP: network.Client(config.Trust), Refusal: refusal, Authorize: func(request *http.Request) {
		if s.id != "" {
			request.Header.Set("X-FTL-SID", s.id)
		}
	}}
	return s
}

func refusal(status int, body []byte) error {
	var reply struct {
		Error struct{ Key, Message, Hint string }
	}
	_ = json.Unmarshal(body, &reply) // a proxy's error page has no message to give
	text := strings.TrimSuffix(reply.Error.Message+": "+reply.Error.Hint, ": ")
	switch {
	case status == http.StatusUnauthorized:
		return errUnauthorized
	case reply.Error.Key == "rate_limiting":
		return errTooFast
	case reply.Error.Key == "api_seats_exceeded":
		return engine.Failed("all of its sessions are taken").WithHint("end some under Settings > Web interface / API, or wait 30 minutes")
	case status == http.StatusForbidden && text != "":
		return engine.Failed("%s", text).WithHint("an application password needs webserver.api.app_sudo on, and misc.readOnly must be off; both are under Settings > All settings")
	case status == http.StatusBadRequest && text != "":
		return engine.Failed("%s", text).WithHint("Pi-hole checks all of a list when one entry changes, so the fault may be in one of yours: see dns.hosts and misc.dnsmasq_lines under Settings > All settings")
	case status == http.StatusNotFound:
		return engine.Failed("there is no such API").WithHint("snowiz needs Pi-hole 6; with an older one, set dns.local.provider: manual")
	}
	return nil
}

func (s *session) logIn(ctx context.Context) error {
	var reply struct{ Session struct{ SID string } }
	s.id = ""
	err := engine.Retry(ctx, engine.Poll{Every: 8 * s.config.Poll, Tries: 4}, func(ctx context.Context) error {
		err := s.api.Write(ctx, http.MethodPost, "/api/auth", map[string]string{"password": s.config.Secret.Reveal()}, &reply)
		if errors.Is(err, errTooFast) {
			return engine.Transient(err)
		}
		return err
	})
	if s.id = reply.Session.SID; errors.Is(err, errUnauthorized) || err != nil && strings.Contains(err.Error(), "2FA") {
		return dns.LoginRefused(engine.Failed("%s at %s does not take the password", title, s.api.URL).
			WithHint("check dns.local.secret; with two-factor login, it must be an application password"))
	}
	return err
}

func (s *session) logOut(ctx context.Context) {
	if s.id != "" {
		_ = s.api.Write(ctx, http.MethodDelete, "/api/auth", nil, nil) // otherwise it ends after 30 minutes
	}
}

// loggedIn sends a request again if the session was lost, as it may be in a restart.
func (s *session) loggedIn(ctx context.Context, request func() error) error {
	if err := request(); !errors.Is(err, errUnauthorized) {
		return err
	}
	if err := s.logIn(ctx); err != nil {
		return err
	}
	return request()
}

// read returns the few settings that matter. The reply also holds password hashes.
func (s *session) read(ctx context.Context) (settings, error) {
	var reply struct{ Config settings }
	err := s.loggedIn(ctx, func() error { return s.api.Read(ctx, "/api/config", &reply) })
	return reply.Config, err
}

// patch replaces the lists that it is given, by section and name, and returns the settings as they are then.
func (s *session) patch(ctx context.Context, lists map[string]map[string][]string) (settings, error) {
	var reply struct{ Config settings }
	body := map[string]map[string]map[string][]string{"config": lists}
	err := s.loggedIn(ctx, func() error { return s.api.Write(ctx, http.MethodPatch, "/api/config", body, &reply) })
	return reply.Config, err
}
