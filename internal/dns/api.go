package dns

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/wire"
)

// API is a provider's JSON API.
type API struct {
	Title, URL string
	Net        wire.Network
	HTTP       *http.Client
	Authorize  func(*http.Request)
	// Refusal explains a status that is no success. If it returns nil, the status alone does.
	Refusal func(status int, body []byte) error
}

// Read sends a GET, again after a Transient error.
func (a API) Read(ctx context.Context, path string, reply any) error {
	return a.Net.Read(ctx, func(ctx context.Context) error { return a.call(ctx, http.MethodGet, path, nil, reply) })
}

// Write sends a request once. The body and the reply may be nil.
func (a API) Write(ctx context.Context, method, path string, body, reply any) error {
	return a.Net.Once(ctx, func(ctx context.Context) error { return a.call(ctx, method, path, body, reply) })
}

func (a API) call(ctx context.Context, method, path string, body, reply any) error {
	if err := a.roundTrip(ctx, method, path, body, reply); err != nil {
		return fmt.Errorf("%s at %s: %w", a.Title, a.URL, err)
	}
	return nil
}

func (a API) roundTrip(ctx context.Context, method, path string, body, reply any) error {
	const maxReply = 32 << 20
	request, err := NewRequest(ctx, method, a.URL+path, body)
	if err != nil {
		return err
	}
	a.Authorize(request)
	response, err := a.HTTP.Do(request)
	if untrusted, ok := errors.AsType[*wire.UntrustedError](err); ok {
		return engine.Failed("%w", untrusted).WithHint("compare it with the one that your browser shows, then set "+
			"dns.local.fingerprint: %s, or name its CA's file in dns.local.ca", untrusted.Fingerprint)
	}
	if err != nil {
		return a.explainUnreached(wire.Explain(err))
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	switch {
	case err != nil:
		return wire.Explain(err)
	case response.StatusCode/100 != 2:
		return a.explainStatus(response, data)
	case reply != nil && json.Unmarshal(data, reply) != nil:
		// Transient, because a write may have taken effect all the same.
		return engine.Transient(engine.Failed("the reply is not the API's").WithHint("%s", a.urlHint()))
	}
	return nil
}

func (a API) urlHint() string {
	return "check that the url in the answers is " + a.Title + "'s, with its scheme and port"
}

func (a API) explainUnreached(err error) error {
	if engine.HintOf(err) != "" {
		return err
	}
	return engine.Failed("%w", err).WithHint("%s", a.urlHint())
}

func (a API) explainStatus(response *http.Response, body []byte) error {
	if err := a.Refusal(response.StatusCode, body); err != nil {
		return err
	}
	if response.StatusCode >= http.StatusInternalServerError {
		return engine.Transient(errors.New("HTTP " + response.Status))
	}
	return engine.Failed("HTTP %s", response.Status).WithHint("%s", a.urlHint())
}

// LoggedIn is the readiness of a resolver on the LAN whose password works.
func (a API) LoggedIn() engine.Outcome {
	if strings.HasPrefix(a.URL, "http://") {
		return engine.VerdictWarn.Say("the password works, and goes to %s unencrypted", a.URL).WithHint("use https if %s has it, or a network that you trust", a.Title)
	}
	return engine.VerdictPass.Say("the password works at %s", a.URL)
}
