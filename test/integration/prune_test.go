//go:build integration

package integration

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"testing"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/secret"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/addon/manifests"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/wire"
)

const (
	configMapYAML addon.Template = `
apiVersion: v1
kind: ConfigMap
metadata: {namespace: toys, name: $Name}
data: {text: $Text}`
	claimYAML addon.Template = `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {namespace: toys, name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`
)

func TestPruneOnRealAPIServer(t *testing.T) {
	cp := startControlPlane(t)
	folder, err := state.Store{Root: t.TempDir()}.Open("sno", "test")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(folder.Close)
	err = errors.Join(folder.WriteFile(state.BuildFile("b", state.Kubeconfig), cp.Kubeconfig),
		folder.Update(func(f *state.Facts) { f.Seal.Build, f.Completed = "b", time.Now() }))
	if err != nil {
		t.Fatal(err)
	}
	c := &cluster.Cluster{
		World: cluster.World{Net: wire.System(), Redactor: &secret.Redactor{}}, State: folder,
		Answers: &answers.Answers{Node: answers.Node{Address: netip.MustParsePrefix("127.0.0.1/8")}},
	}
	run := func(step engine.Step) error {
		return engine.Run(t.Context(), []engine.Step{step}, engine.NewStream(c.Redactor.Redact), engine.Options{})
	}

	const text = "no\"}\n---\nkind: Secret # $Name"
	owner := addon.Owner{ID: "toys", ConflictHint: "delete it"}
	toys := func(names ...string) engine.Step {
		return addon.Step(c, owner.ID, "Toys", func(ctx context.Context, r *addon.Reconciler) (string, error) {
			if err := r.Connect("make the toys"); err != nil {
				return "", err
			}
			if err := r.EnsureNamespace(ctx, "toys"); err != nil {
				return "", err
			}
			for _, name := range names {
				apply, manifest := r.Apply, configMapYAML.With(struct{ Name, Text string }{name, text})
				switch name {
				case "data":
					manifest = claimYAML.With(nil)
				case "retained":
					apply = r.ApplyRetained
				}
				if err := apply(ctx, owner, manifest); err != nil {
					return "", err
				}
			}
			return "in place", r.Prune(ctx, owner)
		})
	}
	expect := func(step engine.Step, writes int, left string) {
		t.Helper()
		before := cp.Writes(t)
		if err := run(step); err != nil {
			t.Fatal(err)
		}
		got := cp.Kubectl(t, "", "get", "-n", "toys", "configmaps,pvc", "-o", "jsonpath={.items[*].metadata['name','deletionTimestamp']}")
		if got != left || cp.Writes(t)-before != writes {
			t.Fatalf("%d writes left %q; want %d and %q", cp.Writes(t)-before, got, writes, left)
		}
	}

	const all = "007 edited handed-over replaced retained data"
	expect(toys(strings.Fields(all)...), 7, all)
	expect(toys(strings.Fields(all)...), 0, all)
	if got := cp.Kubectl(t, "", "get", "-n", "toys", "configmap/007", "-o", "jsonpath={.data.text}"); got != text {
		t.Errorf("the text arrived as %q", got)
	}

	cp.Kubectl(t, "", "label", "-n", "toys", "configmap/edited", "by=hand")
	cp.Kubectl(t, "", "delete", "-n", "toys", "configmap/replaced")
	cp.Kubectl(t, "", "create", "-n", "toys", "configmap", "replaced")
	theirs := []answers.File{{Name: "theirs.yaml", Data: []byte("apiVersion: v1\nkind: ConfigMap\nmetadata: {namespace: toys, name: handed-over}")}}
	expect(manifests.Step(c, "manifests", "Manifests", theirs), 1, all)

	expect(toys("007"), 1, "007 handed-over replaced retained data")
	expect(toys(), 1, "handed-over replaced retained data")
	expect(toys(), 0, "handed-over replaced retained data")
	if entries := folder.Facts().Objects[owner.ID]; len(entries) != 2 || !entries[0].Retain || !entries[1].Retain {
		t.Errorf("the inventory is %+v", entries)
	}
	if err := run(toys("replaced")); engine.ClassOf(err) != engine.ClassRefused {
		t.Errorf("wanting the user's object gave %v", err)
	}

	// An object that leaves the user's manifests stays in the cluster.
	theirs[0].Data = []byte("apiVersion: v1\nkind: ConfigMap\nmetadata: {namespace: toys, name: another}")
	expect(manifests.Step(c, "manifests", "Manifests", theirs), 1, "another handed-over replaced retained data")
}
