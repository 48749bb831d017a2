package machine

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"snowiz/internal/engine"
	"snowiz/internal/lab/world"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

func TestAnExistingVMIsGivenBackAsItWas(t *testing.T) {
	t.Parallel()
	const debian = "local:iso/debian-13.1.0-amd64-netinst.iso,media=cdrom,size=783M"
	for name, settings := range map[string]map[string]string{
		"no CD drive":              {"ide2": "", "boot": "order=net0;scsi0"},
		"a CD drive not in order":  {"boot": "order=net0;scsi0"},
		"the legacy order":         {"boot": "cdn", "bootdisk": "scsi0"},
		"no order, an ISO, a note": {"boot": "", "ide2": debian, "description": "Mine.\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newVMRig(t, "vm.existing", "101")
			g.edit(func(w *world.World) {
				for key, value := range settings {
					if w.VM(101).Config[key] = value; value == "" {
						delete(w.VM(101).Config, key)
					}
				}
			})
			before := g.vms()
			if boot := g.installed().now().VM(101).Config["boot"]; boot != "order=scsi0;ide2" {
				t.Errorf("the boot order is %s", boot)
			}
			g.must(g.rebuild())
			g.must(g.destroy())
			if after := g.vms(); after != before || len(g.warned) > 0 {
				t.Errorf("warned of %q, and the VMs are:\n%s\nwant:\n%s", g.warned, after, before)
			}
		})
	}
	t.Run("its ISO is gone", func(t *testing.T) {
		t.Parallel()
		g := newVMRig(t, "vm.existing", "101")
		g.edit(func(w *world.World) { w.VM(101).Config["ide2"] = debian })
		g.installed().edit(func(w *world.World) {
			w.ISOs = w.ISOs[1:]
			// The first release's destroy left this much pending.
			vm := w.VM(101)
			vm.Running, vm.Pending = false, map[string]string{"scsi0": "local-lvm:vm-101-disk-1,size=120G"}
			delete(vm.Config, "unused0")
		})
		g.must(g.destroy())
		g.says(strings.Join(g.warned, "\n"), `ide2 is "none,media=cdrom"`, "netinst.iso")
		if vm := g.now().VM(101); len(vm.Disks) != 2 || len(vm.Pending) > 0 || !strings.HasPrefix(vm.Config["scsi0"], "local-lvm:vm-101-disk-1,") {
			t.Errorf("the VM does not have just its own disks:\n%s", g.vms())
		}
	})
}

func TestARebuildWithoutRoomLeavesTheOldDisks(t *testing.T) {
	t.Parallel()
	g := newVMRig(t).installed()
	disk := g.now().VM(102).Config["scsi0"]
	g.edit(func(w *world.World) {
		s := w.Proxmox.Storage("local-lvm")
		s.Type, s.Free = "lvm", 200*world.GiB
	})
	g.fails(g.rebuild(), "insufficient free space")
	if vm := g.now().VM(102); len(vm.Disks) != 2 || vm.Config["scsi0"] != disk || vm.Pending["scsi0"]+vm.Pending[efiSlot] != "" {
		t.Fatalf("the old cluster is not whole:\n%s", g.vms())
	}
	g.edit(func(w *world.World) { w.Proxmox.Storage("local-lvm").Free = 900 * world.GiB })
	g.must(g.run(Step(g.VM)))
	if vm := g.now().VM(102); len(vm.Disks) != 2 || vm.Config["scsi0"] == disk || strings.Contains(vm.Config["description"], discardNote) {
		t.Errorf("the second try did not finish:\n%s", g.vms())
	}
}

// AFailedHotPlugIsNotDone is run by lists_test.go, which may import the registry's step.
func AFailedHotPlugIsNotDone(t *testing.T, registryDisk func(*cluster.Cluster) engine.Step) {
	t.Parallel()
	g := newVMRig(t, "registry.enabled", "true").installed()
	g.edit(func(w *world.World) { w.VM(102).HotplugFails = true })
	for range 2 {
		g.fails(g.run(registryDisk(g.Cluster)), "hotplug problem", "`snowiz stop sno`")
	}
	g.answer("registry.enabled", "true", "proxmox.vlan", "41")
	for range 2 {
		g.fails(g.run(Step(g.VM)), "hotplug problem")
	}
	g.edit(func(w *world.World) { w.VM(102).HotplugFails = false })
	g.must(g.run(Step(g.VM), registryDisk(g.Cluster)))
	if vm := g.now().VM(102); len(vm.Disks) != 3 || len(vm.Pending) > 0 || proxmox.Property(vm.Config["net0"], "tag") != "41" {
		t.Errorf("want one more disk and the new VLAN, both in force:\n%s", g.vms())
	}
}

func TestANewVLANKeepsTheRestOfTheCard(t *testing.T) {
	t.Parallel()
	g := newVMRig(t).installed()
	g.says(g.now().VM(102).Config["net0"], "mtu=1")
	g.edit(func(w *world.World) {
		w.VM(102).Config["net0"] = "e1000=52:54:00:AA:BB:CC,bridge=vmbr7,firewall=1,mtu=1400,rate=50,tag=40"
	})
	for vlan, tag := range map[string]string{"41": ",tag=41", "": ""} {
		g.answer("proxmox.vlan", vlan)
		g.must(g.run(Step(g.VM)))
		if card, want := g.now().VM(102).Config["net0"], "e1000=52:54:00:AA:BB:CC,bridge=vmbr7,firewall=1,mtu=1400,rate=50"+tag; card != want {
			t.Errorf("got %s, want %s", card, want)
		}
	}
}

func TestAFailedStartShowsTheTasksLog(t *testing.T) {
	t.Parallel()
	g := newVMRig(t).sealed()
	g.edit(func(w *world.World) { w.Proxmox.Nodes[0].Memory = world.GiB })
	g.fails(g.run(BootStep(g.VM)), "QEMU exited with code 1", "Cannot allocate memory")
}

func TestAKubernetesVMNamesALeftOverVolumeAndInheritsNoSearchDomain(t *testing.T) {
	t.Parallel()
	g := newVMRig(t, kubernetesAnswers()...)
	g.save(func(f *state.Facts) { f.Build.ID = cluster.NewBuildID() })
	g.must(g.State.WriteFile(state.BuildFile(g.State.Facts().Build.ID, state.SSHPublicKey), []byte("ssh-ed25519 AAAA snowiz\n")))
	g.edit(func(w *world.World) {
		w.ISOs = append(w.ISOs, &world.ISO{Volume: g.Uploads.Volume().ID, Node: "pve1", Cloud: true})
		w.Proxmox.Orphans = []string{"local-lvm:vm-102-disk-0", "local-lvm:vm-102-cloudinit"}
	})
	g.fails(g.run(Step(g.VM)), "pvesm free local-lvm:vm-102-cloudinit")
	if creates := g.count(func(method, _ string, _ int) bool { return method == "POST" }); creates != 1 {
		t.Errorf("%d creates, want 1", creates)
	}
	g.edit(func(w *world.World) { w.Proxmox.Orphans = w.Proxmox.Orphans[:1] })
	g.must(g.run(Step(g.VM)))
	if domain := g.now().VM(102).Config["searchdomain"]; !strings.HasSuffix(domain, ".invalid") {
		t.Errorf("the search domain is %q", domain)
	}
}

func TestACutUploadNamesItsCause(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "agent.iso")
	if err := os.WriteFile(file, make([]byte, world.MiB), 0o600); err != nil {
		t.Fatal(err)
	}
	for cause, stage := range map[string]func(*world.Proxmox){
		"no longer accepts the token":                  func(p *world.Proxmox) { p.Token.SecretHash = "" },
		"Datastore.AllocateTemplate on /storage/local": func(p *world.Proxmox) { p.Token.Revoke("Datastore.AllocateTemplate") },
		"the root file system of pve1":                 func(p *world.Proxmox) { p.Nodes[0].FreeRoot = world.KiB },
	} {
		g := newVMRig(t, "proxmox.node", "pve2")
		g.edit(func(w *world.World) { stage(&w.Proxmox) })
		err := g.Proxmox().Upload(t.Context(), g.Uploads.Volume(), file, strings.Repeat("0", 64), func(_, _ int64) {})
		if g.fails(err, cause); engine.IsTransient(err) {
			t.Errorf("%v would be tried again", err)
		}
	}
}

func TestAnUploadsTaskIsSoughtOnTheNodeThatTookIt(t *testing.T) {
	t.Parallel()
	g := newVMRig(t, "proxmox.node", "pve2")
	g.putISO()
	g.must(g.Uploads.DeleteAll(t.Context(), nil))
	if g.count(func(_, path string, _ int) bool { return strings.HasSuffix(path, "/nodes/pve1/tasks") }) == 0 {
		t.Error("pve1 was not asked for its tasks")
	}
}

func TestAVMUnderHAIsWaitedFor(t *testing.T) {
	t.Parallel()
	g := newVMRig(t).installed()
	g.edit(func(w *world.World) { w.VM(102).HA = &world.HA{Running: true} })
	g.must(g.stop())
	g.must(g.PowerOn(t.Context()))
	if !g.now().VM(102).Running {
		t.Error("start returned before the VM ran")
	}
	g.must(g.destroy())
	if g.now().VM(102) != nil {
		t.Error("the VM is still there")
	}
}

func TestAVMIsFoundAfterItsNodeWentOffline(t *testing.T) {
	t.Parallel()
	for storage, left := range map[string]int{"local": 1, "tank": 0} {
		g := newVMRig(t, "proxmox.node", "pve2", "proxmox.isoStorage", storage).installed()
		g.edit(func(w *world.World) { w.Proxmox.Nodes[1].Offline = true })
		g.refuses(g.stop, "nothing is known of VM 102 on pve2")
		g.edit(func(w *world.World) { w.VM(102).Node = "pve1" })
		g.must(g.stop())
		g.must(g.destroy())
		kept := g.State.Facts().Volumes
		if g.now().VM(102) != nil || len(g.now().ISOs) != 1+left || len(kept) != left || left > 0 && !strings.Contains(strings.Join(g.warned, ""), kept[0].ID) {
			t.Errorf("with the ISO on %s: %v is recorded, after the warnings %q", storage, kept, g.warned)
		}
	}
}

func TestAnUploadOfTheFirstReleaseKeepsItsName(t *testing.T) {
	t.Parallel()
	g := newVMRig(t)
	old := state.Volume{ID: "local:iso/snowiz-sno-20260101-000000-abcdef.iso", Node: "pve1"}
	g.save(func(f *state.Facts) { f.Build.ID, f.Volumes = "20260101-000000-abcdef", []state.Volume{old} })
	if id := g.Uploads.Volume().ID; id != old.ID || !g.Uploads.isOurs(id) {
		t.Errorf("the ISO is now %s", id)
	}
}
