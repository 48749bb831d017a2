package kube

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"snowiz/internal/secret"
	"snowiz/internal/wire"
)

func TestALoginThatCouldNotLogOutLeavesNoToken(t *testing.T) {
	var tokens, logouts atomic.Int32
	oauth := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, fmt.Sprintf("/implicit#access_token=sha256~%d", tokens.Add(1)), http.StatusFound)
	}))
	defer oauth.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: oauth.Certificate().Raw})
	_, config := apiServer(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case strings.HasPrefix(r.URL.Path, "/.well-known/"):
			fmt.Fprintf(w, `{"authorization_endpoint": %q}`, oauth.URL)
		case r.Method == http.MethodGet:
			fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "ConfigMap", "data": {"ca-bundle.crt": %q}}`, ca)
		case logouts.Add(1) == 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			tokens.Add(-1)
		}
	})
	client, err := Connect(wire.System(), encode(t, config))
	if err != nil {
		t.Fatal(err)
	}
	login := Login{Client: client, Ingress: wire.System(), User: "anna", Password: secret.New("password")}
	for try, want := range []int32{1, 0, 0} {
		// This API takes no token, so each try fails; what counts is what it leaves.
		if _, err := login.Try(t.Context()); tokens.Load() != want || int(logouts.Load()) != try+1 {
			t.Fatalf("try %d: %v, with %d tokens left after %d logouts", try+1, err, tokens.Load(), logouts.Load())
		}
	}
}
