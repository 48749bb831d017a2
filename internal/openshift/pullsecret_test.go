package openshift

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/secret"
	"snowiz/internal/wire"
)

const (
	bearerChallenge = `Bearer realm="https://auth.example.com/token",service="example.com"`
	basicChallenge  = `Basic realm="registry"`
	goodLogin       = "me:right"
)

// testRegistry serves a public release image, and a component that needs goodLogin.
type testRegistry struct {
	challenge string
	status    int // if set, the answer to a request for the component
}

func (reg testRegistry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	user, password, _ := r.BasicAuth()
	loggedIn := user+":"+password == goodLogin || r.Header.Get("Authorization") == "Bearer member"
	layer := releaseLayer()
	switch path := r.URL.Path; {
	case path == "/token" && loggedIn:
		fmt.Fprint(w, `{"token":"member"}`)
	case path == "/token" && user == "":
		fmt.Fprint(w, `{"token":"anonymous"}`)
	case path == "/token":
		w.WriteHeader(http.StatusUnauthorized)
	case strings.HasPrefix(path, "/v2/empty/"):
		w.WriteHeader(http.StatusNotFound)
	case strings.HasSuffix(path, "/release/manifests/4.20"):
		fmt.Fprintf(w, `{"layers":[{"digest":"sha256:%x","size":%d}]}`, sha256.Sum256(layer), len(layer))
	case strings.Contains(path, "/release/blobs/"):
		_, _ = w.Write(layer)
	case reg.status != 0:
		w.WriteHeader(reg.status)
	case loggedIn:
		fmt.Fprint(w, "{}")
	default:
		w.Header().Set("WWW-Authenticate", cmp.Or(reg.challenge, bearerChallenge))
		w.WriteHeader(http.StatusUnauthorized)
	}
}

func releaseLayer() []byte {
	list := fmt.Sprintf(`{"spec":{"tags":[{"from":{"name":"example.com/ocp/content@sha256:%x"}}]}}`, sha256.Sum256([]byte("{}")))
	var layer bytes.Buffer
	zipped := gzip.NewWriter(&layer)
	archive := tar.NewWriter(zipped)
	_ = archive.WriteHeader(&tar.Header{Name: "release-manifests/image-references", Size: int64(len(list))})
	_, _ = io.WriteString(archive, list)
	_, _ = archive.Close(), zipped.Close()
	return layer.Bytes()
}

func TestPullSecretVerdicts(t *testing.T) {
	const content, refused = "example.com/ocp/content", "denied: the pull secret may not read example.com/ocp/content"
	mirrors := []Mirror{{Source: "example.com/ocp", Mirrors: []string{"mirror.example.com/empty", "mirror.example.com:5000/copy"}}}
	for name, c := range map[string]struct {
		registry     testRegistry
		scope, login string
		mirrors      []Mirror
		want         string
	}{
		"token":                {scope: "example.com", login: goodLogin, want: content},
		"login of a namespace": {scope: "example.com/ocp", login: goodLogin, want: content},
		"wrong password":       {scope: "example.com", login: "me:wrong", want: refused},
		"no login":             {scope: "other.example.com", login: goodLogin, want: "denied: the pull secret has no login for " + content},
		"basic":                {registry: testRegistry{challenge: basicChallenge}, scope: "example.com", login: goodLogin, want: content},
		"basic, wrong":         {registry: testRegistry{challenge: basicChallenge}, scope: "example.com", login: "me:wrong", want: refused},
		"basic, no password":   {registry: testRegistry{challenge: basicChallenge}, scope: "example.com", login: "me:", want: refused},
		"basic, no login":      {registry: testRegistry{challenge: basicChallenge}, want: "denied: the pull secret has no login for " + content},
		"forbidden":            {registry: testRegistry{status: http.StatusForbidden}, scope: "example.com", login: goodLogin, want: refused},
		"missing":              {registry: testRegistry{status: http.StatusNotFound}, want: "failed: read " + content + ": the registry answered 404 Not Found"},
		"rate limit":           {registry: testRegistry{status: http.StatusTooManyRequests}, want: "failed: read " + content + ": the registry answered 429 Too Many Requests"},
		"outage":               {registry: testRegistry{status: http.StatusBadGateway}, want: "transient: read " + content + ": the registry answered 502 Bad Gateway"},
		"second mirror":        {mirrors: mirrors, scope: "mirror.example.com:5000", login: goodLogin, want: "mirror.example.com:5000/copy/content"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewTLSServer(c.registry)
			defer server.Close()
			network := wire.Network{Timeout: time.Minute, Pause: time.Microsecond, Dial: func(ctx context.Context, kind, _ string) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, kind, server.Listener.Addr().String())
			}}
			config := Config{
				PullSecret:  secret.New(fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, c.scope, base64.StdEncoding.EncodeToString([]byte(c.login)))),
				TrustBundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
				Mirrors:     c.mirrors,
			}
			got, err := TryPullSecret(t.Context(), network, config, "example.com/ocp/release:4.20")
			switch _, denied := errors.AsType[*DeniedError](err); {
			case denied:
				got = "denied: " + err.Error()
			case engine.IsTransient(err):
				got = "transient: " + err.Error()
			case err != nil:
				got = "failed: " + err.Error()
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
