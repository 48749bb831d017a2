package kube

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestSystemPodsMustHaveStartedSinceTheBoot(t *testing.T) {
	const restarted = `{"metadata": {"name": "p", "labels": {"k8s-app": "kube-proxy"}}, "spec": {"nodeName": "n"}, "status": {"phase": "Running",
		"conditions": [{"type": "Ready", "status": "True"}], "containerStatuses": [{"state": {"running": {"startedAt": "2026-01-02T10:00:00Z"}}}]}}`
	stale := []string{"T10:00:00", "T09:59:59"}
	for name, c := range map[string]struct {
		edits []string
		want  string
	}{
		"restarted":                 {nil, "<nil>"},
		"Ready from before":         {stale, "waiting for p to start"},
		"a stale control plane":     {append(stale, `"k8s-app": "kube-proxy"`, `"tier": "control-plane"`), "waiting for p to start"},
		"not running":               {[]string{"running", "terminated"}, "waiting for p to start"},
		"DNS that is not ready yet": {[]string{"kube-proxy", "kube-dns", "True", "False"}, "waiting for p to be ready"},
		"on a node that stayed on":  {append(stale, `"n"`, `"worker"`), "<nil>"},
		"the user's own":            {append(stale, "kube-proxy", "metrics"), "<nil>"},
		"ended by the shutdown":     {append(stale, "Running", "Failed"), "<nil>"},
	} {
		var pod systemPod
		if err := json.Unmarshal([]byte(strings.NewReplacer(c.edits...).Replace(restarted)), &pod); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(readySince([]systemPod{pod}, "n", time.Date(2026, 1, 2, 10, 0, 0, 0, time.UTC))); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
