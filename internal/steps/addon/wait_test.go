package addon

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/wire"
)

// connect returns a client for an API server that the handler plays on loopback.
func connect(t *testing.T, handler http.HandlerFunc) (wire.Network, *kube.Client) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	network := wire.System()
	network.Pause = 0
	client, err := kube.Connect(network, fmt.Appendf(nil,
		"current-context: c\ncontexts: [{name: c, context: {cluster: c}}]\nclusters: [{name: c, cluster: {server: %q}}]", server.URL))
	if err != nil {
		t.Fatal(err)
	}
	return network, client
}

func TestOnlyAnAnswerOfTheAPIIsSomethingToWaitFor(t *testing.T) {
	for status, todo := range map[int]bool{
		http.StatusNotFound: true, http.StatusUnauthorized: false, http.StatusForbidden: false, http.StatusServiceUnavailable: false,
	} {
		network, client := connect(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		step := Step(&cluster.Cluster{World: cluster.World{Net: network}}, "web", "Web", func(ctx context.Context, r *Reconciler) (string, error) {
			r.Client = client
			return "", r.WaitForRollout(ctx, kube.Workload{Kind: "Deployment", Namespace: "web", Name: "web"})
		})
		if found, err := step.Observe(t.Context()); (found.Status == engine.StatusTodo) != todo || found.Waiting != todo || (err == nil) != todo {
			t.Errorf("with %d it found %+v, %v", status, found, err)
		}
	}
}
