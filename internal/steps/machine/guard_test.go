package machine

import (
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"snowiz/internal/engine"
	"snowiz/internal/lab/world"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

const strangersUUID = "uuid=5d0c7a3e-41b8-4c55-9a0e-000000000150"

func TestEachCommandRefusesBeforeItChangesTheVM(t *testing.T) {
	t.Parallel()
	set := func(key, value string) func(*world.World) {
		return func(w *world.World) { w.VM(102).Config[key] = value }
	}
	moved := func(change func(*world.World, *world.VM)) func(*world.World) {
		return func(w *world.World) {
			change(w, copyVM(w, 102, 150))
			deleteVM(w, 102)
		}
	}
	g := newVMRig(t).installed()
	installed := g.now()
	commands := map[string]func() error{"stop": g.stop, "rebuild": g.rebuild, "destroy": g.destroy}
	for _, c := range []struct {
		stage          func(*world.World)
		commands, says string
	}{
		{set("protection", "1"), "rebuild destroy", "is protected"},
		{set("lock", "backup"), "stop rebuild destroy", "is locked (backup)"},
		{set("lock", "create"), "stop rebuild destroy", "being created or restored"},
		{func(w *world.World) { w.VM(102).HA = &world.HA{Failed: true} }, "stop rebuild destroy", "HA state error"},
		{func(w *world.World) { w.Proxmox.NoQuorum = true }, "stop rebuild destroy", "no quorum"},
		{func(w *world.World) { w.Proxmox.Token.Revoke("VM.PowerMgmt") }, "stop destroy", "lacks VM.PowerMgmt"},
		{func(w *world.World) { w.Proxmox.Token.Revoke("VM.Allocate") }, "destroy", "lacks VM.Allocate"},
		{func(w *world.World) { w.VM(102).Node, w.Proxmox.Nodes[1].Offline = "pve2", true }, "stop rebuild destroy", "offline"},
		{set("scsi5", "local-lvm:vm-102-disk-9,size=8G"), "rebuild destroy", "snowiz did not add"},
		{set("unused0", "local-lvm:vm-102-disk-9"), "destroy", "unused0 (local-lvm:vm-102-disk-9)"},
		{func(w *world.World) {
			w.VM(102).Pending = map[string]string{"sata0": "local-lvm:vm-102-disk-9,size=8G"}
		}, "rebuild destroy", "sata0"},
		{set("scsi0", "local-lvm:vm-102-disk-9,size=8G"), "stop rebuild", "no longer boots from the cluster's disk"},
		{func(w *world.World) { copyVM(w, 102, 150).Running = false }, "rebuild destroy", "VM 150 on pve1 is a restored copy"},
		{func(w *world.World) { copyVM(w, 102, 150).Config["smbios1"] = strangersUUID }, "rebuild destroy", "VM 150 on pve1 runs a copy"},
		{moved(func(_ *world.World, vm *world.VM) { vm.Config["smbios1"] = strangersUUID }), "stop rebuild destroy", "qm set 150 --smbios1"},
		{moved(func(w *world.World, _ *world.VM) { copyVM(w, 150, 151) }), "stop rebuild destroy", "both have the cluster's marker"},
		{moved(func(_ *world.World, vm *world.VM) { vm.Config = map[string]string{"lock": "create"} }), "stop rebuild destroy", "VM 150 on pve1 is being created"},
	} {
		g.edit(func(w *world.World) { w.VMs, w.Proxmox = installed.VMs, installed.Proxmox })
		g.edit(c.stage)
		g.answer()
		for command := range strings.FieldsSeq(c.commands) {
			t.Log(command, "should say:", c.says)
			g.refuses(commands[command], c.says)
		}
	}
}

func TestDestroyGivesEveryReasonAtOnce(t *testing.T) {
	t.Parallel()
	g := newVMRig(t).installed()
	g.edit(func(w *world.World) {
		w.VM(102).Config["protection"], w.VM(102).Config["lock"] = "1", "snapshot"
		w.Proxmox.Token.Revoke("VM.Allocate")
	})
	g.refuses(g.destroy, "protected", "locked", "VM.Allocate")
}

func TestSnapshotsAndStoppedClonesAreNamedAndHoldNothingUp(t *testing.T) {
	t.Parallel()
	g := newVMRig(t).installed()
	g.edit(func(w *world.World) {
		w.VM(102).TakeSnapshot("upgrade")
		clone := copyVM(w, 102, 150)
		clone.Running, clone.Config["smbios1"] = false, strangersUUID
	})
	g.must(g.rebuild())
	g.says(strings.Join(g.warned, ""), "a snapshot holds it")
	owned, err := remover{g.VM}.plan(t.Context())
	g.must(err)
	g.says(strings.Join(owned, "\n"), "snapshots of VM 102 with it: upgrade", "leave VM 150")
	for range 2 { // the second is as after a kill
		g.must(g.destroy())
	}
	if g.now().VM(102) != nil || g.now().VM(150) == nil {
		t.Errorf("want only the clone:\n%s", g.vms())
	}
}

func TestARestoredVMIsFoundByItsMarker(t *testing.T) {
	t.Parallel()
	for id, answers := range map[int][]string{102: nil, 101: {"vm.existing", "101"}} {
		g := newVMRig(t, answers...).installed()
		move := func(from, to int) {
			g.edit(func(w *world.World) {
				copyVM(w, from, to)
				deleteVM(w, from)
			})
		}
		count := len(g.now().VMs)
		move(id, 150)
		g.must(g.stop())
		g.must(g.rebuild())
		if len(g.now().VMs) != count || g.State.Facts().VM.ID != 150 {
			t.Fatalf("the rebuild did not use VM 150:\n%s", g.vms())
		}
		move(150, 160)
		g.must(g.destroy())
		if strings.Contains(g.vms(), serialTag) {
			t.Errorf("the cluster is still there:\n%s", g.vms())
		}
	}
}

func TestAVMThatItsOwnerRolledBackIsLeftAlone(t *testing.T) {
	t.Parallel()
	g := newVMRig(t, "vm.existing", "101")
	g.edit(func(w *world.World) { w.VM(101).TakeSnapshot("mine") })
	g.installed().edit(func(w *world.World) {
		w.VM(101).RollBack("mine")
		w.VM(101).Running = true
	})
	before := g.vms()
	for _, command := range []func() error{g.stop, g.rebuild, func() error { return g.run(Step(g.VM)) }, func() error { return g.ShutDown(t.Context()) }} {
		g.refuses(command, "no longer boots from the cluster's disk")
	}
	if status, _ := g.Status(t.Context()); status.Word != "other disk" {
		t.Errorf("the status is %+v", status)
	}
	g.must(g.destroy())
	g.says(strings.Join(g.warned, ""), "local-lvm:vm-101-disk-2")
	if g.vms() != before {
		t.Errorf("the VM was changed:\n%s", g.vms())
	}
}

func TestTheInstallerNeverMeetsADiskAddedAfterTheSeal(t *testing.T) {
	t.Parallel()
	g := newVMRig(t).sealed()
	g.edit(func(w *world.World) { w.VM(102).Config["scsi1"] = "tank:102/vm-102-disk-0.raw,size=2T" })
	for _, command := range []func() error{func() error { return g.run(Step(g.VM)) }, func() error { return g.run(BootStep(g.VM)) }, func() error { return g.PowerOn(t.Context()) }} {
		g.refuses(command, "scsi1", "wipes every disk")
	}
}

// AbsenceFromAnotherProxmoxProvesNothing is run by lists_test.go, which may import the comparison of frozen answers.
func AbsenceFromAnotherProxmoxProvesNothing(t *testing.T, compareFrozen func(*cluster.Cluster) error) {
	t.Parallel()
	const other = "https://" + world.ProxmoxAddr + ":8006"
	for _, format1 := range []bool{false, true} {
		g := newVMRig(t).installed()
		if format1 {
			text, err := os.ReadFile(g.lab.AnswersPath())
			g.must(errors.Join(err, g.State.WriteFile(state.AnswersFile, text)))
			g.save(func(f *state.Facts) { f.VM.Server = state.Server{} })
			if err := g.RefuseOtherServer(); err != nil {
				t.Fatalf("the saved answers name the same server: %v", err)
			}
		}
		g.answer("proxmox.url", other)
		if _, err := g.FindWithBuild(t.Context()); err != nil {
			t.Errorf("under another name of the same server: %v", err)
		}
		g.edit(func(w *world.World) { deleteVM(w, 102) })
		g.answer("proxmox.url", other, "node.address", "192.0.2.51/24")
		g.refuses(g.rebuild, "may still run", "--state-dir")
		g.refuses(g.destroy, "may still run")
		drift := compareFrozen(g.Cluster)
		if hints := g.check(checkSameProxmox).Hint + engine.HintOf(drift); drift == nil || strings.Contains(hints, "rebuild") {
			t.Errorf("the hints lead to a rebuild: %s", hints)
		}
		g.SkipChecks = []string{checkSameProxmox}
		g.must(g.rebuild())
	}
}

func TestTwoStateFoldersMakeOneVM(t *testing.T) {
	t.Parallel()
	for name, second := range map[string][]string{"one cluster": nil, "one address": {"cluster.name", "two"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			first := newVMRig(t)
			rigs := []*vmRig{first, first.in(t.TempDir(), second...)}
			// Each has made its VM before it saw the other's.
			for i, g := range rigs {
				g.save(func(f *state.Facts) { f.VM.ID = 102 + i })
				g.must(g.Proxmox().Create(t.Context(), proxmox.VM{ID: 102 + i, Node: "pve1", Config: g.spec.newVM()}))
			}
			var errs [2]error
			var wg sync.WaitGroup
			for i, g := range rigs {
				wg.Go(func() { errs[i] = g.run(Step(g.VM)) })
			}
			wg.Wait()
			if errs[0] != nil || !cluster.IsRefusal(errs[1]) || len(first.now().VMs) != 3 || rigs[1].State.Facts().Started() {
				t.Fatalf("%v, and the VMs:\n%s", errs, first.vms())
			}
			rigs[1].refuses(func() error { return rigs[1].run(Step(rigs[1].VM)) }, "VM 102")
		})
	}
}

func TestAnAddressIsReservedBeforeTheSeal(t *testing.T) {
	t.Parallel()
	g := newVMRig(t)
	g.must(g.run(Step(g.VM)))
	two := g.in(g.lab.StateDir(), "cluster.name", "two").VM
	beside := checkAddress(t.Context(), two, "node.address", two.node.Address)
	elsewhere := g.in(t.TempDir(), "cluster.name", "two").check(checkVMAddress)
	otherVLAN := g.in(t.TempDir(), "cluster.name", "two", "proxmox.vlan", "41").check(checkVMAddress)
	if beside.Verdict != engine.VerdictStop || elsewhere.Verdict != engine.VerdictStop || otherVLAN.Verdict != engine.VerdictPass {
		t.Errorf("in the same folder: %+v\nin another: %+v\non another VLAN: %+v", beside, elsewhere, otherVLAN)
	}
}

func TestAStateLostInARebuildLeaksNothing(t *testing.T) {
	t.Parallel()
	for id, answers := range map[int][]string{102: nil, 101: {"vm.existing", "101"}} {
		g := newVMRig(t, answers...).installed()
		g.must(g.Uploads.DeleteAll(t.Context(), nil))
		backedUp, disks := g.State.Facts(), len(g.now().VM(id).Disks)
		const stranger = "local:iso/snowiz-sno-20260101-000000-abcdef-00000000.iso"
		g.edit(func(w *world.World) { w.ISOs = append(w.ISOs, &world.ISO{Volume: stranger, Node: "pve1"}) })

		g.save(func(f *state.Facts) { f.Unseal(7) })
		g.putISO()
		vm, err := g.Find(t.Context())
		g.must(err)
		_, err = provisioner{g.VM}.replaceDisks(t.Context(), nil, vm)
		g.must(err)
		g.save(func(f *state.Facts) { *f = backedUp })

		owned, err := remover{g.VM}.plan(t.Context())
		g.must(err)
		g.says(strings.Join(owned, "\n"), "a cluster that this state does not know")
		g.must(g.rebuild())
		g.must(g.Uploads.DeleteAll(t.Context(), nil))
		isos := g.now().ISOs
		if len(g.now().VM(id).Disks) != disks || len(isos) != 2 || !slices.ContainsFunc(isos, func(iso *world.ISO) bool { return iso.Volume == stranger }) {
			t.Errorf("%d ISOs, want the two of others; and the VMs:\n%s", len(isos), g.vms())
		}
	}
}
