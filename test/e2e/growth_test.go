package e2e

import (
	"strings"
	"testing"

	"snowiz/internal/lab/world"
	"snowiz/test/rig"
)

func systemDiskOf(r *rig.Rig, node string) *world.Disk {
	vm := rig.VMOf(r.Now(), node)
	return vm.Disk(vm.Guest.Disk)
}

func TestALargerDiskGrowsInPlace(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answers []string
		says    string
		scripts int
	}{
		"openshift":  {nil, "its file system has not grown", 0},
		"kubernetes": {rig.Kubernetes(), "200 GiB", 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := installed(t, append(c.answers, rig.Nodes(rig.Worker1)...)...)
			before := systemDiskOf(r, "sno")
			r.Answer("vm.disk", "90TiB")
			refuses(r, "", "cannot be undone")
			r.Answer("vm.disk", "200GiB")
			r.WritesNothing(func() { r.Run("plan", r.AnswersPath()).Exits(0).Says("200 GiB") })
			if restarts := writesDuring(r, "/status/", func() { r.Install().Exits(0).Says(c.says) }); len(restarts) > 0 {
				t.Errorf("a VM was restarted: %q", restarts)
			}
			if first, worker := systemDiskOf(r, "sno"), systemDiskOf(r, "w1"); first.Volume != before.Volume || first.Size != 200*world.GiB || worker.Size != first.Size {
				t.Errorf("the disks are %+v and %+v", first, worker)
			}
			if scripts := requestsTo(r, "ssh", "/grow"); scripts != c.scripts {
				t.Errorf("%d file systems were grown, want %d", scripts, c.scripts)
			}
			isSettled(r)

			r.Answer("vm.disk", "150GiB")
			r.WritesNothing(func() { r.Install("--yes").Says("shrink") })
		})
	}
}

func TestMoreMemoryAndCoresWaitForARestart(t *testing.T) {
	t.Parallel()
	r := installed(t)
	r.Answer("vm.memory", "48GiB", "vm.cores", "12")
	r.Install().Exits(0)
	if pending := strings.Join(statusOf(r).Nodes[0].Pending, ", "); pending != "cores from 8 to 12, memory from 32 GiB to 48 GiB" {
		t.Errorf("what waits for a restart is %q", pending)
	}
	r.Run("stop", "--yes").Exits(0)
	r.Run("start").Exits(0)
	if pending := statusOf(r).Nodes[0].Pending; r.OwnVMs()[0].Memory() != 48*world.GiB || pending != nil {
		t.Errorf("after a restart the VM has %v, and %q waits", r.OwnVMs()[0].Config, pending)
	}
}
