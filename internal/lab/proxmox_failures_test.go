package lab_test

import (
	"strings"
	"testing"

	"snowiz/internal/lab"
	"snowiz/internal/lab/world"
)

func TestProxmoxUpdatesAreNotAtomic(t *testing.T) {
	b := open(t, lab.Options{})
	const vm = qemu + "/101"
	b.expect(b.pve("PUT", vm+"/config", "delete=cpu ide2=local:iso/gone.iso,media=cdrom"), "does not exist")
	b.expect(b.pve("GET", vm+"/pending", ""), `{"delete":1,"key":"cpu","value":"host"}`)
	b.succeed("POST", vm+"/config", "cores=4")
	if now := b.world().VM(101); now.Config["cpu"] != "" || len(now.Pending) > 0 {
		t.Errorf("the next change did not apply what was pending: %v", now.Pending)
	}

	orders := map[string]bool{}
	b.eventually("both orders of the keys", func() bool {
		b.update(func(w *world.World) {
			delete(w.VM(101).Config, "ide2")
			w.VM(101).Config["boot"] = "order=net0;scsi0"
		})
		b.succeed("POST", vm+"/config", "ide2=none,media=cdrom boot=order=scsi0;ide2")
		orders[b.world().VM(101).Config["boot"]] = true
		return orders["order=scsi0;ide2"] && orders["order=net0;scsi0;ide2"]
	})

	b.succeed("POST", vm+"/config", "boot=cdn bootdisk=scsi0")
	b.succeed("POST", vm+"/config", "boot=order=scsi0")
	if disk := b.world().VM(101).Config["bootdisk"]; disk != "" {
		t.Errorf("bootdisk is still %s", disk)
	}

	b.update(func(w *world.World) { w.VM(100).HotplugFails = true })
	failed := b.pve("POST", qemu+"/100/config", "scsi1=local-lvm:1")
	b.expect(b.pve("GET", "/nodes/pve1/tasks/"+failed.get("data")+"/log", ""), "scsi1: hotplug problem", "TASK ERROR")
	b.expect(b.pve("GET", qemu+"/100/config", ""), `"scsi1"`)
	if now := b.pve("GET", qemu+"/100/config?current=1", ""); strings.Contains(now.body, `"scsi1"`) {
		t.Errorf("the disk is in force: %v", now)
	}
}

func TestProxmoxNodesHAAndCutUploads(t *testing.T) {
	b := open(t, lab.Options{})
	b.update(func(w *world.World) {
		w.Proxmox.Nodes[0].NoStatistics = true
		w.Proxmox.Nodes[1].Offline, w.Proxmox.Nodes[1].Unresolvable = true, true
		w.VM(100).HA = &world.HA{Running: true}
	})
	b.expect(b.pve("GET", "/nodes", ""), `"status":"unknown"`, `"status":"offline"`)
	b.expect(b.pve("GET", "/nodes/pve2/status", ""), "500 hostname lookup 'pve2' failed")

	b.expect(b.pve("POST", qemu+"/100/status/stop", ""), ":hastop:")
	if !b.world().VM(100).Running {
		t.Error("the VM stopped with its task")
	}
	b.eventually("the HA manager", func() bool { return b.pve("GET", qemu+"/100/status/current", "").get("data", "status") == "stopped" })

	if a, err := b.try("POST", proxmoxURL+"/nodes/pve1/storage/local/upload", strings.Repeat("x", 1<<20)); err == nil {
		t.Errorf("a refused upload got the answer %v", a)
	}
}
