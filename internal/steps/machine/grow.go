package machine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// growth returns the system disk if the answers ask for a larger one than an installed node has.
func (p provisioner) growth(vm proxmox.VM) (disk proxmox.Drive, wanted bool) {
	disk = vm.Config.Drive(p.disks.systemSlot(vm.Config))
	return disk, p.node.Phase().Installed() && p.disks.isOurs(disk) && disk.Size < p.disks.sizeGiB()<<30
}

func growthNeeds(vm proxmox.VM, disk proxmox.Drive) []proxmox.Need {
	return []proxmox.Need{vmNeed(vm, "VM.Config.Disk"), {Path: "/storage/" + disk.Storage(), Privileges: []string{"Datastore.AllocateSpace"}}}
}

// grow enlarges the system disk in place. The intent comes first, so that the file system is not forgotten after a kill.
func (p provisioner) grow(ctx context.Context, r *engine.Reporter, vm proxmox.VM) error {
	if disk, wanted := p.growth(vm); wanted {
		if err := p.node.Update(func(f *state.Node) { f.VM.Grown = true }); err != nil {
			return err
		}
		if err := p.cluster.Proxmox().Grow(ctx, vm, disk.Key, p.disks.sizeGiB()); err != nil {
			return err
		}
	}
	if !p.leavesGrowthToUser() {
		return nil
	}
	r.Warn(engine.Warning{Text: fmt.Sprintf("the disk of %s has %s now, but its file system has not grown", vm, engine.Size(p.node.VM.Disk)), Hint: p.boot.GrowByHand(p.node)})
	return p.node.Update(func(f *state.Node) { f.VM.Grown = false })
}

func (p provisioner) leavesGrowthToUser() bool {
	return p.node.Facts().VM.Grown && p.boot.GrowByHand != nil
}

// describeChanges gives the old and the new value of each setting.
func describeChanges(now, changes proxmox.Config) (lines []string) {
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		was, will := cmp.Or(now[key], "none"), cmp.Or(changes[key], "none")
		switch key {
		case "description":
			lines = append(lines, "its notes")
			continue
		case "memory":
			was, will = engine.Size(now.Memory()), engine.Size(changes.Memory())
		}
		lines = append(lines, fmt.Sprintf("%s from %s to %s", key, was, will))
	}
	return lines
}

// pendingChanges describes the processor and memory settings that wait for the VM's next start.
func pendingChanges(vm proxmox.VM) []string {
	pending := maps.Clone(vm.Pending)
	maps.DeleteFunc(pending, func(key, value string) bool { return !waitsForStart(key) || vm.Config[key] == value })
	return describeChanges(vm.Config, pending)
}

func waitsForStart(key string) bool { return key == "cpu" || key == "cores" || key == "memory" }

// checkGrowth looks for the room that a larger disk would take. A disk cannot shrink again, so overbooking a thin storage needs consent.
func (ch *checker) checkGrowth(ctx context.Context) engine.Outcome {
	vm, _ := ch.Find(ctx) // the check own-vm says what is wrong with it
	disk, wanted := provisioner{ch.VM}.growth(vm)
	if !wanted {
		return engine.VerdictPass.Say("the disk keeps its size")
	}
	storages, err := ch.cluster.Proxmox().Storages(ctx, vm.Node)
	i := slices.IndexFunc(storages, func(st proxmox.Storage) bool { return st.Name == disk.Storage() })
	if i < 0 {
		return cluster.OutcomeOf(cmp.Or(err, fmt.Errorf("the token sees no storage %q", disk.Storage())))
	}
	st, more := storages[i], ch.disks.sizeGiB()<<30-disk.Size
	if more <= st.Free.Int() {
		return engine.VerdictPass.Say("%s has room for %s more", st.Name, engine.Size(more))
	}
	verdict := ch.shortage(ctx, st)
	if verdict == engine.VerdictWarn {
		verdict = engine.VerdictAsk
	}
	return verdict.Say("the storage %q has %s free, and the disk would grow by %s, which cannot be undone", st.Name, engine.Size(st.Free.Int()), engine.Size(more)).
		WithHint("lower vm.disk, or free some space")
}
