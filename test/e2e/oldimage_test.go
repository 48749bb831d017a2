package e2e

import (
	"os"
	"slices"
	"testing"
	"time"

	"snowiz/internal/lab/world"
	"snowiz/internal/openshift"
	"snowiz/internal/state"
	"snowiz/test/rig"
)

func TestAnOldImageIsBuiltAnewOnlyIfItNeverBooted(t *testing.T) {
	t.Parallel()
	const age = 72 * time.Hour
	sealed := rig.New(t)
	sealed.Install("--skip=boot,install,tidy").Exits(0)
	folder, err := state.Store{Root: sealed.StateDir()}.Open("sno", "a test")
	sealed.Check(err)
	sealed.Check(folder.Update(func(f *state.Facts) { f.Build.Time, f.Seal.Time = f.Build.Time.Add(-age), f.Seal.Time.Add(-age) }))
	old := folder.Facts().Seal.Build
	folder.Close()
	sealed.Stage(func(w *world.World) {
		for _, task := range w.Proxmox.Tasks {
			task.Start = task.Start.Add(-age)
		}
	})
	vm := sealed.OwnVMs()[0]
	started := func(r *rig.Rig, result string) {
		r.Stage(func(w *world.World) {
			w.Proxmox.Tasks = append(w.Proxmox.Tasks, &world.Task{Node: vm.Node, Type: "qmstart", ID: "102", Start: time.Now().Add(-age / 2), Result: result})
		})
	}

	t.Run("its only start failed", func(t *testing.T) {
		r := sealed.Clone(t)
		started(r, "start failed: QEMU exited with code 1")
		r.Install("--skip=install,tidy").Exits(0).Says("no node has booted it")
		if c := r.Cluster("sno"); c.Facts().Seal.Build == old || !c.Has(state.BuildFile(old, state.Kubeconfig)) {
			t.Errorf("build %s is sealed, and the folder has %v; want a new one beside %s", c.Facts().Seal.Build, c.Builds(), old)
		}
		r.Install().Exits(0).Says("sno.lab.example runs")
	})
	for name, doubt := range map[string]func(*rig.Rig){
		"someone started it":  func(r *rig.Rig) { started(r, "OK") },
		"the history is gone": func(r *rig.Rig) { r.Stage(func(w *world.World) { w.Proxmox.Tasks = nil }) },
		"the state was restored": func(r *rig.Rig) {
			r.Check(os.Remove(r.Cluster("sno").Path(state.BuildFile(old, openshift.ISOFile))))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := sealed.Clone(t)
			doubt(r)
			r.Install("--only=image").Exits(0).Says("a node may have booted it", "snowiz rebuild sno")
			if c := r.Cluster("sno"); c.Facts().Seal.Build != old || !slices.Equal(c.Builds(), []string{old}) {
				t.Errorf("build %s is sealed, and the folder has %v; want only %s", c.Facts().Seal.Build, c.Builds(), old)
			}
		})
	}
}
