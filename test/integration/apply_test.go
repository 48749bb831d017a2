//go:build integration

package integration

import (
	"errors"
	"strings"
	"testing"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
)

func TestApplyAndCompareOnRealAPIServer(t *testing.T) {
	const manifest = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, creationTimestamp: null, labels: {tier: front}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      hostNetwork: false
      containers: [{name: web, image: test.invalid/web, ports: [{containerPort: 80}], resources: {limits: {cpu: 0.5, memory: 1024Mi}}}]
status: {replicas: 7}
---
---
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Secret, metadata: {name: web}, stringData: {password: hunter22}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "web:reader", namespace: stray}, rules: []}
`
	cp := startControlPlane(t)
	parse := func(manifest string) []kube.Object {
		objects, err := kube.ParseObjects([]byte(manifest))
		if err != nil {
			t.Fatal(err)
		}
		return objects
	}
	expect := func(o kube.Object, want kube.Difference) {
		t.Helper()
		before := cp.Writes(t)
		if got, err := cp.Client.Compare(t.Context(), o); got.Difference != want || err != nil || cp.Writes(t) != before {
			t.Fatalf("Compare(%s) = %d, %v with %d writes; want %d with none", o, got.Difference, err, cp.Writes(t)-before, want)
		}
	}
	applyAndCompare := func(o kube.Object, from kube.Difference) {
		t.Helper()
		expect(o, from)
		if err := cp.Client.Apply(t.Context(), o); err != nil {
			t.Fatal(err)
		}
		expect(o, kube.Same)
	}
	objects := parse(manifest)
	for _, o := range objects {
		applyAndCompare(o, kube.Missing)
	}
	if got := cp.Writes(t); got != 3 {
		t.Fatalf("three objects took %d writes", got)
	}

	cp.Kubectl(t, "", "set", "image", "deployment/web", "web=test.invalid/other")
	applyAndCompare(objects[0], kube.Edited)
	applyAndCompare(parse(strings.Replace(manifest, ", labels: {tier: front}", "", 1))[0], kube.Outdated)
	if labels := cp.Kubectl(t, "", "get", "deployment/web", "-o", "jsonpath={.metadata.labels}"); labels != "" {
		t.Errorf("a label that left the manifest is still there: %s", labels)
	}
	cp.Kubectl(t, "", "create", "configmap", "theirs")
	applyAndCompare(parse("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: theirs}")[0], kube.Foreign)

	unknown := parse("apiVersion: toys.test/v1\nkind: Top\nmetadata: {name: red}")[0]
	expect(unknown, kube.Missing)
	if err := cp.Client.Apply(t.Context(), unknown); !errors.Is(err, kube.ErrUnknownKind) {
		t.Errorf("applying an unknown kind: %v", err)
	}

	// What was read is changed or deleted only while it is still the same object.
	secrets := kube.Resource{Version: "v1", Plural: "secrets"}
	read := func() kube.Meta {
		found, err := kube.Get[struct{ Metadata kube.Meta }](t.Context(), cp.Client, secrets, "default", "web")
		if err != nil {
			t.Fatal(err)
		}
		return found.Metadata
	}
	original := read()
	cp.Kubectl(t, "", "delete", "secret", "web")
	cp.Kubectl(t, "", "create", "secret", "generic", "web")
	theirs := read()
	patched := cp.Client.PatchIfUnchanged(t.Context(), secrets, original, kube.Object{"stringData": kube.Object{"a": "b"}})
	deleted := cp.Client.Delete(t.Context(), secrets, original)
	if !engine.IsTransient(patched) || !engine.IsTransient(deleted) || read().ResourceVersion != theirs.ResourceVersion {
		t.Errorf("on someone else's Secret, a patch gave %v and a delete gave %v", patched, deleted)
	}
	for range 2 {
		if err := cp.Client.Delete(t.Context(), secrets, theirs); err != nil {
			t.Fatal(err)
		}
	}
	expect(objects[1], kube.Missing)
}
