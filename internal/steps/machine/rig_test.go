package machine

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/lab"
	"snowiz/internal/lab/world"
	"snowiz/internal/secret"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
	"snowiz/internal/wire"
)

// vmRig runs the Proxmox steps alone against a lab. No image is built: a cluster
// counts as installed once its VM is made and the facts say so.
type vmRig struct {
	*cluster.Cluster
	*VM
	t      *testing.T
	lab    *lab.Lab
	warned []string
}

// newVMRig takes the lab's answers with some changed: key, text, key, text.
func newVMRig(t *testing.T, pairs ...string) *vmRig {
	t.Helper()
	l, err := lab.Open(lab.Options{Dir: t.TempDir(), Getenv: referenceOnly})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return (&vmRig{t: t, lab: l}).in(l.StateDir(), pairs...)
}

// in returns a rig on the same lab with a cluster in the given state folder.
func (g *vmRig) in(folder string, pairs ...string) *vmRig {
	g.t.Helper()
	other := &vmRig{t: g.t, lab: g.lab, Cluster: &cluster.Cluster{}}
	other.Answers = other.resolve(pairs)
	opened, err := state.Store{Root: folder}.Open(other.Answers.Cluster.Name, "test")
	g.must(err)
	g.t.Cleanup(opened.Close)
	other.State = opened
	other.answer(pairs...)
	g.must(other.EnsureIdentity())
	return other
}

func (g *vmRig) resolve(pairs []string) *answers.Answers {
	g.t.Helper()
	draft, _ := answers.ReadFile(g.lab.AnswersPath())
	for pair := range slices.Chunk(pairs, 2) {
		draft.Set(pair[0], pair[1])
	}
	resolved, problems := draft.Resolve(answers.SystemSources())
	g.must(problems.Err())
	return resolved
}

// answer begins a new run, on the lab's answers with some changed.
func (g *vmRig) answer(pairs ...string) {
	g.t.Helper()
	g.Cluster = &cluster.Cluster{Answers: g.resolve(pairs), State: g.State, Yes: true, World: cluster.World{
		Net:      wire.Network{Dial: g.lab.Dial, LookupHost: g.lab.LookupHost, LocalAddrs: func() []netip.Addr { return nil }, Timeout: time.Minute, Pause: time.Millisecond},
		Pace:     cluster.Pace{Poll: 100 * time.Millisecond, Probe: 10 * time.Second, Check: time.Minute},
		Redactor: &secret.Redactor{},
	}}
	boot := Boot{Format: FormatISO, Size: 1400 << 20, WipesAllDisks: true, CPULevel: 2}
	if g.Answers.Cluster.Distribution == answers.Kubernetes {
		boot = Boot{Format: FormatQCOW2, Size: 500 << 20, CloudInit: &CloudInit{User: "debian"}}
	}
	g.VM = NewGroup(g.Cluster, boot).First()
}

func (g *vmRig) must(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

func (g *vmRig) edit(change func(*world.World)) { g.must(g.lab.Update(change)) }

func (g *vmRig) save(change func(*state.Facts)) { g.must(g.State.Update(change)) }

func (g *vmRig) now() *world.World {
	w, err := g.lab.World()
	g.must(err)
	return w
}

func (g *vmRig) vms() string {
	data, _ := json.MarshalIndent(g.now().VMs, "", " ")
	return string(data)
}

func (g *vmRig) stream() *engine.Stream {
	return engine.NewStream(func(text string) string { return text }, func(e engine.Event) {
		if e.Kind == engine.KindWarn {
			g.warned = append(g.warned, e.Text)
		}
	})
}

// run converges steps in their order, without those that they need.
func (g *vmRig) run(list ...engine.Step) error {
	for _, step := range list {
		step.Needs, step.After = nil, nil
		if err := engine.Run(g.t.Context(), []engine.Step{step}, g.stream(), engine.Options{}); err != nil {
			return err
		}
	}
	return nil
}

// putISO stands in for the image and upload steps.
func (g *vmRig) putISO() {
	g.save(func(f *state.Facts) {
		f.Build = state.Build{ID: cluster.NewBuildID(), Answers: map[string]string{"node.address": "192.0.2.50/24", "vm.existing": g.Answers.VM.Existing}}
	})
	v := g.Uploads.Volume()
	g.edit(func(w *world.World) { w.ISOs = append(w.ISOs, &world.ISO{Volume: v.ID, Node: v.Node, Size: 1}) })
	g.save(func(f *state.Facts) { f.Volumes = append(f.Volumes, state.Volume{ID: v.ID, Node: v.Node}) })
}

func (g *vmRig) sealed() *vmRig {
	g.t.Helper()
	g.must(g.run(Step(g.VM)))
	g.putISO()
	g.must(g.run(AttachStep(g.VM)))
	g.save(func(f *state.Facts) {
		f.Seal, f.Replacing = state.Seal{Build: f.Build.ID, Answers: f.Build.Answers}, state.Seal{}
	})
	return g
}

func (g *vmRig) installed() *vmRig {
	g.t.Helper()
	g.must(g.sealed().PowerOn(g.t.Context()))
	g.save(func(f *state.Facts) { f.Completed = time.Now() })
	// The lab takes it for a system that it does not know, which heeds a shutdown.
	g.edit(func(w *world.World) { w.VM(g.State.Facts().VM.ID).Foreign = true })
	return g
}

func (g *vmRig) stop() error {
	shutDown := func(ctx context.Context, _ *engine.Reporter) error { return g.ShutDown(ctx) }
	return errors.Join(g.RequireInstalled(), g.run(engine.Step{ID: stepid.Shutdown, Observe: ObservePower(g.VM, false), Apply: shutDown}))
}

// rebuild leaves the facts as they were if it is refused, as the command does.
func (g *vmRig) rebuild() error {
	before := g.State.Facts()
	g.save(func(f *state.Facts) { f.Unseal(f.Generation + 1) })
	err := g.run(Step(g.VM))
	if cluster.IsRefusal(err) {
		g.save(func(f *state.Facts) { *f = before })
	}
	return err
}

func (g *vmRig) destroy() error {
	list := []engine.Step{Step(g.VM), UploadISOStep(g.VM, nil)}
	for i := range list {
		list[i].Needs = nil
	}
	removals, err := engine.PlanUndo(g.t.Context(), list, 0)
	if err != nil {
		return err
	}
	for _, removal := range removals {
		if removal.Err != nil {
			return removal.Err
		}
	}
	g.save(func(f *state.Facts) { f.Destroying = true })
	return engine.Undo(g.t.Context(), list, g.stream(), 0)
}

// refuses fails the test unless work is refused with these words, and writes nothing.
func (g *vmRig) refuses(work func() error, texts ...string) {
	g.t.Helper()
	before := g.count(func(method, _ string, _ int) bool { return method != "GET" })
	err := work()
	if writes := g.count(func(method, _ string, _ int) bool { return method != "GET" }) - before; !cluster.IsRefusal(err) || writes > 0 {
		g.t.Fatalf("got %v after %d writes, want a refusal and none", err, writes)
	}
	g.says(err.Error()+" "+engine.HintOf(err), texts...)
}

func (g *vmRig) fails(err error, texts ...string) {
	g.t.Helper()
	if err == nil {
		g.t.Fatalf("no error, want %q", texts)
	}
	g.says(err.Error()+" "+engine.HintOf(err), texts...)
}

func (g *vmRig) says(got string, texts ...string) {
	g.t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			g.t.Errorf("%q is missing from: %s", text, got)
		}
	}
}

func (g *vmRig) count(match func(method, path string, status int) bool) (n int) {
	requests, err := g.lab.Requests()
	g.must(err)
	for _, q := range requests {
		if q.Service == "proxmox" && match(q.Method, q.Path, q.Status) {
			n++
		}
	}
	return n
}

// check runs one of the Proxmox checks.
func (g *vmRig) check(name string) engine.Outcome {
	g.t.Helper()
	for _, check := range Checks(g.group, func(*VM) Extras { return Extras{} }) {
		if check.Name == name && !check.NotNeeded {
			return check.Run(g.t.Context())
		}
	}
	g.t.Fatalf("the check %s is not due", name)
	return engine.Outcome{}
}

// copyVM adds a copy of a VM under another ID, as a restore does.
func copyVM(w *world.World, from, to int) *world.VM {
	copied := *w.VM(from)
	copied.ID, copied.Config, copied.Disks = to, maps.Clone(copied.Config), slices.Clone(copied.Disks)
	w.VMs = append(w.VMs, &copied)
	return &copied
}

func deleteVM(w *world.World, id int) {
	w.VMs = slices.DeleteFunc(w.VMs, func(vm *world.VM) bool { return vm.ID == id })
}

func kubernetesAnswers() []string {
	return []string{"cluster.distribution", "kubernetes", "cluster.version", "1.34", "cluster.pullSecret", "", "vm.cores", "", "vm.memory", "", "vm.disk", ""}
}

// referenceOnly keeps the lab's settings out, but lets it hold requests against Proxmox's published schema.
func referenceOnly(name string) string {
	if name != "SNOWIZ_REFERENCE_DIR" {
		return ""
	}
	return os.Getenv(name)
}
