package addon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// fakeAPI stores objects by name alone. test/integration has these rules on a real API server.
type fakeAPI struct {
	sync.Mutex
	objects    map[string]string
	deleted    []string
	failWrites bool
}

func (f *fakeAPI) serve(w http.ResponseWriter, r *http.Request) {
	f.Lock()
	defer f.Unlock()
	w.Header().Set("Content-Type", "application/json")
	switch name := path.Base(r.URL.Path); {
	case name == "v1" || name == "v2":
		fmt.Fprint(w, `{"resources": [{"name": "toys", "kind": "Toy", "namespaced": true}, {"name": "claims", "kind": "PersistentVolumeClaim", "namespaced": true}]}`)
	case r.Method != http.MethodGet && f.failWrites:
		w.WriteHeader(http.StatusForbidden)
	case r.Method == http.MethodPatch:
		body, _ := io.ReadAll(r.Body)
		f.objects[name] = string(body)
		fmt.Fprint(w, f.objects[name])
	case f.objects[name] == "":
		w.WriteHeader(http.StatusNotFound)
	case r.Method == http.MethodDelete:
		delete(f.objects, name)
		f.deleted = append(f.deleted, name)
	default:
		fmt.Fprint(w, f.objects[name])
	}
}

type toy struct {
	Version, Kind, Name, Colour string
}

func red(name string) toy { return toy{"toys.test/v1", "Toy", name, "red"} }

func (o toy) manifest() Manifest {
	return Template("apiVersion: $Version\nkind: $Kind\nmetadata: {namespace: default, name: $Name}\ncolour: $Colour").With(o)
}

type rig struct {
	*testing.T
	api     *fakeAPI
	cluster *cluster.Cluster
	client  *kube.Client
	owner   Owner
}

func newRig(t *testing.T) *rig {
	g := &rig{T: t, api: &fakeAPI{objects: map[string]string{}}, owner: Owner{ID: "toys", ConflictHint: "delete it"}}
	folder, err := state.Store{Root: t.TempDir()}.OpenReadOnly("sno") // which keeps its updates in memory
	g.must(err)
	g.cluster = &cluster.Cluster{State: folder}
	g.cluster.Net, g.client = connect(t, g.api.serve)
	return g
}

func (g *rig) must(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

func (g *rig) pass(applying bool) *Reconciler {
	return &Reconciler{Cluster: g.cluster, Client: g.client, applying: applying}
}

func (g *rig) apply(owner Owner, o toy) {
	g.Helper()
	g.must(g.pass(true).Apply(g.Context(), owner, o.manifest()))
}

// createAsUser puts the toy "a" without snowiz's annotation in the cluster.
func (g *rig) createAsUser() {
	const name = "a"
	data, _ := json.Marshal(kube.NewObject("toys.test/v1", "Toy", "default", name))
	g.api.objects[name] = string(data)
}

// applyUnrecorded applies an object as the first release did, without an inventory.
func (g *rig) applyUnrecorded(o toy) {
	g.Helper()
	object, err := o.manifest().Object()
	g.must(err)
	g.must(g.client.Apply(g.Context(), object))
}

func (g *rig) inventory() (names []string) {
	for _, entry := range g.cluster.State.Facts().Objects[g.owner.ID] {
		names = append(names, entry.Name)
	}
	return names
}

func TestPruneDeletesOnlyWhatTheAddonMadeAndNoLongerWants(t *testing.T) {
	blue := toy{"toys.test/v1", "Toy", "a", "blue"}
	overwriting := Owner{ID: "toys", Overwrites: true}
	for name, c := range map[string]struct {
		before     func(*rig)
		wanted     []toy
		unrecorded bool   // the first release made an object "a" for this add-on
		deleted    string // in order
		listed     string // in the inventory afterwards
		warns      bool
	}{
		"the newest goes first": {
			before:  func(g *rig) { g.apply(g.owner, red("a")); g.apply(g.owner, red("b")); g.apply(g.owner, red("c")) },
			wanted:  []toy{red("b")},
			deleted: "c a", listed: "b",
		},
		"it was changed since": {before: func(g *rig) { g.apply(g.owner, red("a")); g.apply(g.owner, blue) }, deleted: "a"},
		"its last changes were lost": {before: func(g *rig) {
			g.apply(g.owner, red("a"))
			g.api.failWrites = true
			for _, colour := range []string{"blue", "green"} {
				_ = g.pass(true).Apply(g.Context(), g.owner, toy{"toys.test/v1", "Toy", "a", colour}.manifest())
			}
			g.api.failWrites = false
		}, deleted: "a"},
		"it is wanted in another version": {before: func(g *rig) { g.apply(g.owner, red("a")) }, wanted: []toy{{"toys.test/v2", "Toy", "a", "red"}}, listed: "a"},
		"it is already gone":              {before: func(g *rig) { g.apply(g.owner, red("a")); clear(g.api.objects) }},
		"it holds data":                   {before: func(g *rig) { g.apply(g.owner, toy{"v1", "PersistentVolumeClaim", "a", ""}) }, listed: "a"},
		"it is retained": {
			before: func(g *rig) { g.must(g.pass(true).ApplyRetained(g.Context(), g.owner, red("a").manifest())) },
			listed: "a",
		},
		"the user replaced it":           {before: func(g *rig) { g.apply(g.owner, red("a")); g.createAsUser() }},
		"another manifest took its name": {before: func(g *rig) { g.apply(g.owner, red("a")); g.applyUnrecorded(blue) }, warns: true},
		"another add-on applies it too":  {before: func(g *rig) { g.apply(g.owner, red("a")); g.apply(Owner{ID: "other"}, red("a")) }},
		"only some fields were set": {before: func(g *rig) {
			_, err := g.pass(true).ApplyFields(g.Context(), "paint it", red("a").manifest())
			g.must(err)
		}},
		"a manifest made it": {before: func(g *rig) { g.apply(overwriting, red("a")); g.apply(overwriting, blue) }, deleted: "a"},
		"a manifest overwrote the user's": {
			before: func(g *rig) { g.createAsUser(); g.apply(overwriting, red("a")); g.apply(overwriting, blue) },
			listed: "a",
		},
		"a manifest of the first release may have": {before: func(g *rig) { g.applyUnrecorded(red("a")); g.apply(overwriting, blue) }, listed: "a"},
		"the first release made it":                {before: func(g *rig) { g.applyUnrecorded(red("a")) }, unrecorded: true, deleted: "a"},
		"the user made one of that name":           {before: func(g *rig) { g.createAsUser() }, unrecorded: true},
		"the user's manifests have that name":      {before: func(g *rig) { g.apply(Owner{ID: "manifests", Overwrites: true}, red("a")) }, unrecorded: true},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t)
			c.before(g)
			var unrecorded []kube.Object
			if c.unrecorded {
				unrecorded = append(unrecorded, kube.NewObject("toys.test/v1", "Toy", "default", "a"))
			}
			reconcile := func(r *Reconciler) error {
				for _, o := range c.wanted {
					if err := r.Apply(t.Context(), g.owner, o.manifest()); err != nil {
						return err
					}
				}
				return r.Prune(t.Context(), g.owner, unrecorded...)
			}

			objects, listed := maps.Clone(g.api.objects), g.inventory()
			err := reconcile(g.pass(false))
			if c.deleted != "" && !errors.Is(err, Pending("remove Toy default/"+c.deleted[:1])) {
				t.Errorf("an observing pass ended with %v", err)
			}
			if !maps.Equal(objects, g.api.objects) || !slices.Equal(listed, g.inventory()) {
				t.Error("an observing pass changed something")
			}

			r := g.pass(true)
			g.must(reconcile(r))
			deleted, left := strings.Join(g.api.deleted, " "), strings.Join(g.inventory(), " ")
			if deleted != c.deleted || left != c.listed || len(r.warnings) > 0 != c.warns {
				t.Errorf("deleted %q, still lists %q and warns %v", deleted, left, r.warnings)
			}
			g.must(reconcile(g.pass(false)))
		})
	}
}

func TestTheInventoryOutlastsAFailedRequest(t *testing.T) {
	g := newRig(t)
	g.api.failWrites = true
	if err := g.pass(true).Apply(t.Context(), g.owner, red("a").manifest()); err == nil || len(g.inventory()) != 1 {
		t.Errorf("after a failed write (%v) the inventory is %q", err, g.inventory())
	}
	g.api.failWrites = false
	g.apply(g.owner, red("a"))
	g.api.failWrites = true
	if err := g.pass(true).Prune(t.Context(), g.owner); err == nil || len(g.inventory()) != 1 {
		t.Errorf("after a failed delete (%v) the inventory is %q", err, g.inventory())
	}
}

func TestWhatAnObservingPassFinds(t *testing.T) {
	for name, c := range map[string]struct {
		before func(*rig)
		want   engine.Finding
	}{
		"nothing there":       {func(*rig) {}, engine.Todo("apply Toy default/a")},
		"the first release's": {func(g *rig) { g.applyUnrecorded(red("a")) }, engine.Done("a toy")},
		"the user's":          {func(g *rig) { g.createAsUser() }, engine.Conflict("the cluster has a Toy default/a that snowiz did not make").WithHint("delete it")},
	} {
		g := newRig(t)
		c.before(g)
		got, err := Step(g.cluster, g.owner.ID, "Toys", func(ctx context.Context, r *Reconciler) (string, error) {
			r.Client = g.client
			return "a toy", r.Apply(ctx, g.owner, red("a").manifest())
		}).Observe(t.Context())
		if err != nil || got.Status != c.want.Status || got.Why != c.want.Why || got.Hint != c.want.Hint || g.inventory() != nil {
			t.Errorf("%s: found %+v, %v, and recorded %q", name, got, err, g.inventory())
		}
	}
}
