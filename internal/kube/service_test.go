package kube

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"snowiz/internal/wire"
)

func TestAggregatedGivesTheProxysReason(t *testing.T) {
	const reason = "error trying to reach service: x509: certificate signed by unknown authority"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, reason, http.StatusServiceUnavailable)
	}))
	defer server.Close()
	client, err := Connect(wire.System(), []byte(`current-context: c
contexts: [{name: c, context: {cluster: c}}]
clusters: [{name: c, cluster: {server: "`+server.URL+`"}}]`))
	if err != nil {
		t.Fatal(err)
	}
	if err := client.ProbeAggregatedAPI(t.Context(), "toys.test", "v1"); err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("got %v", err)
	}
}
