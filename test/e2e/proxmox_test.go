package e2e

import (
	"fmt"
	"testing"

	"snowiz/internal/lab/world"
	"snowiz/test/rig"
)

func TestAClusterAmongManyVMsIsFollowedAndNeverOrphaned(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Answer("node.mac", "52:54:00:00:00:50") // which makes a second check look at every VM
	r.Stage(func(w *world.World) {
		for i := range 500 {
			w.VMs = append(w.VMs, &world.VM{ID: 1000 + i, Node: "pve2", Foreign: true, Config: map[string]string{"name": fmt.Sprint("vm", i)}})
		}
	})
	r.Install().Exits(0)
	requests := requestsTo(r, "proxmox", "")
	t.Logf("an install beside 500 VMs sent %d requests to Proxmox", requests)
	if requests >= 800 {
		t.Errorf("%d requests, want under 800", requests)
	}

	// It is restored under another VMID, which the token may not see at first.
	r.Stage(func(w *world.World) {
		w.VMs = append(w.VMs[:2:2], w.VM(102))
		w.VM(102).ID = 150
		w.Proxmox.Token.TokenACL["/vms/150"] = []string{"Sys.Audit"}
	})
	r.WritesNothing(func() {
		r.Run("destroy", "--yes").Exits(3).Says("still answers at 192.0.2.50")
		r.Run("rebuild", "--yes").Exits(3).Says("still answers at 192.0.2.50")
	})
	r.Stage(func(w *world.World) { delete(w.Proxmox.Token.TokenACL, "/vms/150") })
	if s := statusOf(r); s.VM != "running" || s.VMID != 150 {
		t.Errorf("status: %+v", s)
	}
	r.Run("destroy", "--yes").Exits(0).Says("delete VM 150")
	if len(r.OwnVMs()) > 0 {
		t.Error("the VM is still there")
	}
}
