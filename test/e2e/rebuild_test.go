package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"snowiz/internal/lab/world"
	"snowiz/internal/state"
	"snowiz/test/rig"
)

func TestOnlyRebuildErasesACluster(t *testing.T) {
	t.Parallel()
	for name, answers := range map[string][]string{"OpenShift": nil, "Kubernetes": rig.Kubernetes()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Answer(answers...)
			r.Install().Exits(0)
			disk, kubeconfig := r.OwnVMs()[0].Config["scsi0"], r.Run("kubeconfig").Exits(0).Stdout
			r.WriteAnswers(r.Home+"/moved.yaml", "node.address", "192.0.2.51/24")
			r.Run("rebuild", "--yes", "--answers=moved.yaml", "--demo-fault=upload-413").Exits(1)

			r.WritesNothing(func() {
				r.Run("stop").Exits(3).Says("a rebuild of sno is unfinished", "calls it off")
				r.Run("rebuild").Exits(3).Says("Erase sno.lab.example")
				r.Run("--non-interactive", "moved.yaml", "--yes").Exits(3).Says("has not erased", `"192.0.2.50/24"`, "`snowiz rebuild sno")
				r.Run("plan", r.AnswersPath()).Exits(0).Says("calls it off").Omits("erase the old")
			})
			r.Install().Exits(0).Says("calls it off")
			r.WritesNothing(func() { r.Install().Exits(0).Omits("calls it off") })
			builds, _ := os.ReadDir(r.Cluster("sno").Path(state.BuildsDir))
			if r.Run("kubeconfig").Stdout != kubeconfig || statusOf(r).Node != "Ready" || len(builds) != 1 || r.OwnVMs()[0].Config["scsi0"] != disk {
				t.Errorf("the old cluster is not as it was, with %d builds:\n%s", len(builds), r.Inventory())
			}
			if slices.ContainsFunc(r.Now().Records, func(rec *world.Record) bool { return rec.Value == "192.0.2.51" }) {
				t.Error("a record still points at the address of the rebuild")
			}
			r.Run("stop").Exits(0)
		})
	}
}

func TestAnInstallCarriesOnWithARebuildThatHasErasedTheCluster(t *testing.T) {
	t.Parallel()
	const swap = "proxmox:POST:/api2/json/nodes/pve1/qemu/102/config#1"
	r := installed(t)
	password := passwordOf(r)
	killRebuild := func(point string) {
		r.Env = []string{"SNOWIZ_LAB_KILL=" + point}
		r.Run("rebuild", "--yes").Exits(-1)
		r.Env = nil
	}
	killRebuild("before:" + swap)
	r.Install().Exits(3).Says("calls it off", "is switched off")
	r.Run("start").Exits(0)
	if passwordOf(r) != password || slices.ContainsFunc(r.Now().ISOs, func(iso *world.ISO) bool { return !iso.Foreign }) {
		t.Error("the old cluster is gone, or the new one's ISO is left")
	}

	killRebuild("after:" + swap)
	r.Install().Exits(0).Omits("calls it off")
	if passwordOf(r) == password || statusOf(r).Node != "Ready" || len(r.OwnVMs()[0].Disks) != 2 {
		t.Errorf("the rebuild was not finished:\n%s", r.Inventory())
	}
}

func TestDestroyRefusesToDeleteADiskThatTheUserAdded(t *testing.T) {
	t.Parallel()
	r := installed(t)
	r.Run("destroy").Exits(3).Omits("did not add")
	r.Stage(func(w *world.World) {
		w.VM(102).Config["scsi5"], w.VM(102).Config["scsi6"] = "local-lvm:vm-102-disk-9,size=500G", "/dev/disk/by-id/ata-photos,size=4T"
	})
	r.Run("destroy", "--yes").Exits(3).Says("scsi5 (local-lvm:vm-102-disk-9), which snowiz did not add").Omits("photos")
}

func TestRebuildAndDestroy(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	before := r.Inventory()
	r.Install().Exits(0)
	first, password := r.Cluster("sno").Facts(), passwordOf(r)

	r.WritesNothing(func() {
		r.Run("rebuild").Exits(3).Says("--yes")
		r.Run("destroy").Exits(3).Says("delete VM 102", "api.sno.lab.example", "--yes")
		r.Stage(func(w *world.World) { w.Proxmox.ClockOffset = time.Hour })
		r.Run("rebuild", "--yes").Exits(3).Says("clock")
		r.Stage(func(w *world.World) { w.Proxmox.ClockOffset = 0 })
		r.Install().Exits(0) // a refused rebuild leaves nothing pending
	})

	r.Run("rebuild", "--yes").Exits(0)
	second := r.Cluster("sno").Facts()
	if second.InstallID != first.InstallID || second.VM.ID != first.VM.ID || second.MAC != first.MAC || passwordOf(r) == password {
		t.Errorf("a rebuild keeps the identity and makes new credentials:\n%+v\n%+v", first, second)
	}
	if disks := r.OwnVMs()[0].Disks; len(disks) != 2 || statusOf(r).Node != "Ready" {
		t.Errorf("%d disks after a rebuild, want the system's and the firmware's", len(disks))
	}

	r.Run("destroy", "--yes").Exits(0)
	backups, _ := os.ReadDir(filepath.Join(r.Dir(), "backup"))
	if after := r.Inventory(); after != before || len(backups) != 2 || r.Cluster("sno").Has(state.BuildsDir) || statusOf(r).State != "destroyed" {
		t.Errorf("after destroy there are %d backups, and:\n%s", len(backups), after)
	}
	r.WritesNothing(func() { r.Run("destroy").Exits(0) })
	r.Run("rebuild").Exits(0).Says("sno.lab.example runs")
}

func TestRebuildRefusesToWipeADiskThatTheUserAdded(t *testing.T) {
	t.Parallel()
	r := installed(t)
	r.Stage(func(w *world.World) { w.VM(102).Config["scsi5"] = "/dev/disk/by-id/ata-photos,size=4T" })
	r.WritesNothing(func() {
		r.Run("rebuild", "--yes").Exits(3).Says("scsi5", "wipes every disk")
		r.Install().Exits(0)
	})
}

func TestRebuildOfALentVMThatIsGoneChangesNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Answer("vm.existing", "spare")
	r.Install("--yes").Exits(0)
	r.Stage(func(w *world.World) { w.VMs = w.VMs[:1] })
	r.WritesNothing(func() { r.Run("rebuild", "--yes").Exits(3).Says(`0 VMs named "spare"`) })
}

func TestDestroyWithoutFactsDoesNotPassOverALentVMsDisk(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Answer("vm.existing", "spare")
	r.Install("--yes", "--only=vm").Exits(0)
	r.Check(os.Remove(r.Cluster("sno").Path(state.FactsFile)))
	r.WritesNothing(func() { r.Run("destroy", "--yes").Exits(3).Says("vm-101-disk-2") })
}
