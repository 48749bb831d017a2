package steps

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/wire"
)

func TestOnlyAnAnswerOfTheAPIIsSomethingToWaitFor(t *testing.T) {
	for status, todo := range map[int]bool{
		http.StatusNotFound: true, http.StatusUnauthorized: false, http.StatusForbidden: false, http.StatusServiceUnavailable: false,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		t.Cleanup(server.Close)
		in := offline(t)
		in.Net = wire.System()
		in.Net.Pause = 0
		client, err := kube.Connect(in.Net, fmt.Appendf(nil,
			"current-context: c\ncontexts: [{name: c, context: {cluster: c}}]\nclusters: [{name: c, cluster: {server: %q}}]", server.URL))
		if err != nil {
			t.Fatal(err)
		}
		step := in.sweepStep(Registry, "Registry", func(s *sweep, ctx context.Context) (string, error) {
			s.client = client
			return "", s.awaitRollout(ctx, registryWorkload())
		})
		if found, err := step.Observe(t.Context()); (found.Status == engine.StatusTodo) != todo || (err == nil) != todo {
			t.Errorf("with %d it found %+v, %v", status, found, err)
		}
	}
}
