package kube

import (
	"encoding/json"
	"strings"
	"testing"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestParseObjectsNamesTheBadDocument(t *testing.T) {
	const good = "apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n---\n"
	for _, bad := range []string{"kind: Secret\nmetadata: {name: b}", "a: [", "- a list", "apiVersion: v1\nkind: List\nitems: [7]"} {
		if _, err := ParseObjects([]byte(good + bad)); err == nil || !strings.HasPrefix(err.Error(), "document 2: ") {
			t.Errorf("%q: %v", bad, err)
		}
	}
}

func TestContains(t *testing.T) {
	for _, c := range []struct {
		live, want string
		contains   bool
	}{
		{`{"a": 1, "default": 2}`, `{"a": 1}`, true},
		{`{"a": 2}`, `{"a": 1}`, false},
		{`{}`, `{"a": "", "b": false, "c": 0, "d": [], "e": {}, "f": null}`, true},
		{`{"a": true}`, `{"a": false}`, false},
		{`{"a": "1Gi", "b": "500m"}`, `{"a": "1024Mi", "b": 0.5}`, true},
		{`[{"name": "injected"}, {"name": "a", "port": 1}]`, `[{"name": "a"}]`, true},
		{`[{"name": "a"}]`, `[{"name": "a"}, {"name": "b"}]`, false},
		{`{"a": {"b": 1}}`, `{"a": "text"}`, false},
	} {
		if got := contains(decode[any](t, c.live), decode[any](t, c.want)); got != c.contains {
			t.Errorf("contains(%s, %s) = %t", c.live, c.want, got)
		}
	}
}

func TestRolloutUnfinished(t *testing.T) {
	for object, want := range map[string]string{
		`{"spec": {"replicas": 0}}`: "",
		`{"spec": {"replicas": 1}, "status": {"replicas": 1, "updatedReplicas": 1, "availableReplicas": 1}}`:                  "",
		`{"metadata": {"generation": 2}, "spec": {"replicas": 1}, "status": {"observedGeneration": 1, "updatedReplicas": 1}}`: "yet to see",
		`{"spec": {"replicas": 1}, "status": {"replicas": 2, "updatedReplicas": 1, "availableReplicas": 2}}`:                  "old pod",
		`{"spec": {"replicas": 1}, "status": {"replicas": 1, "updatedReplicas": 1}}`:                                          "0 of 1 pods are ready",
		`{"spec": {"replicas": 1, "paused": true}, "status": {"replicas": 1, "availableReplicas": 1}}`:                        "paused",
		`{"kind": "DaemonSet", "status": {"desiredNumberScheduled": 1, "numberAvailable": 1}}`:                                "0 of 1 pods are new",
		`{"kind": "DaemonSet", "spec": {"updateStrategy": {"type": "OnDelete"}}, "status": {"desiredNumberScheduled": 1}}`:    "OnDelete",
	} {
		err := decode[*Rollout](t, object).Unfinished()
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", object, err, want)
		}
	}
}
