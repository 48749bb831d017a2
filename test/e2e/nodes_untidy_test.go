package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"snowiz/internal/lab/world"
	"snowiz/internal/state"
	"snowiz/test/rig"
)

func TestAWorkerThatWasChangedByHand(t *testing.T) {
	t.Parallel()
	r := installed(t, rig.Nodes(rig.Worker1)...)
	snapshot(r, "create", "clean").Exits(0)

	r.Stage(func(w *world.World) { rig.VMOf(w, "w1").Running = false })
	r.Run("status", "--check").Exits(3).Says("The VM of w1 is switched off")
	upgradeTo(r, "4.21").Exits(3).Says("the VM of w1 is stopped")
	r.Run("start").Exits(0)

	r.Stage(func(w *world.World) {
		mine := rig.VMOf(w, "w1").Snapshots[0]
		mine.Name, mine.Description = "mine", ""
		rig.VMOf(w, "w1").Snapshots[0] = mine
	})
	wantSnapshots(r, "clean=partial, mine=not made by snowiz")
	r.WritesNothing(func() { snapshot(r, "revert", "clean").Exits(3).Says("snapshots of your own: mine") })
	r.Answer(rig.Nodes()...)
	refuses(r, "--yes", "snapshots of your own: mine")

	r.Stage(func(w *world.World) { rig.VMOf(w, "w1").Snapshots = nil })
	r.Answer(rig.Nodes(strings.Replace(rig.Worker1, "w1", "w2", 1))...)
	refuses(r, "", "its part of these snapshots goes with it: clean")
	r.Install("--yes").Exits(0)
	wantNodes(r, "sno w2")

	r.Stage(func(w *world.World) {
		gone := rig.VMOf(w, "w2")
		w.VMs = slices.DeleteFunc(w.VMs, func(vm *world.VM) bool { return vm == gone })
	})
	r.Run("stop").Exits(0).Says("is gone")
	r.Run("start").Exits(0).Says("is up, without w2").Omits("and healthy")

	r.Answer(rig.Kubernetes()...)
	r.Install().Exits(3).Says("cluster.distribution").Omits("network.pods")
}

func TestAClusterWhoseFactsAreLostIsNamedWithAllItsVMs(t *testing.T) {
	t.Parallel()
	r := installed(t, rig.Nodes(rig.Worker1)...)
	r.Check(os.Remove(r.Cluster("sno").Path(state.FactsFile)))
	restore := "`snowiz restore " + backupDir(r) + " sno.lab.example"
	r.Run("status").Exits(0).Says("state.json is missing", restore)
	r.Run("credentials").Exits(3).Says(restore)
	refuses(r, "", restore, fmt.Sprint("VM ", r.OwnVMs()[0].ID), fmt.Sprint("VM ", r.OwnVMs()[1].ID))
}

func TestAClusterIsNotHalfSwitchedAndThenRefused(t *testing.T) {
	t.Parallel()
	r := installed(t, rig.Nodes(rig.Worker1)...)
	var first, worker int
	r.Stage(func(w *world.World) { first, worker = rig.VMOf(w, "sno").ID, rig.VMOf(w, "w1").ID })
	lockOnly := func(id int) {
		r.Stage(func(w *world.World) {
			for _, vm := range w.VMs {
				if delete(vm.Config, "lock"); vm.ID == id {
					vm.Config["lock"] = "backup"
				}
			}
		})
	}
	for _, id := range []int{first, worker} {
		lockOnly(id)
		r.WritesNothing(func() { r.Run("stop", "--yes").Exits(3).Says(fmt.Sprint("qm unlock ", id)) })
	}
	lockOnly(0)
	r.Run("stop", "--yes").Exits(0)

	lockOnly(first)
	r.WritesNothing(func() { r.Run("start").Exits(3).Says(fmt.Sprint("qm unlock ", first)) })
	lockOnly(worker)
	r.Run("start").Exits(0).Says("is up, without w1", fmt.Sprint("qm unlock ", worker))
	lockOnly(0)
	r.Run("start").Exits(0).Says("is up and healthy")

	r.Run("stop", "--yes").Exits(0)
	r.Stage(func(w *world.World) { w.Proxmox.Node("pve2").Offline = true })
	r.Run("start").Exits(0).Says("is up, without w1", "pve2")
	r.WritesNothing(func() { r.Run("stop", "--yes").Exits(3).Says("pve2") })
}
