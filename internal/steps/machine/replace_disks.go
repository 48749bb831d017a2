package machine

import (
	"context"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
)

// replaceDisks gives the VM the empty disks of this build, as far as it lacks them.
// An update is not atomic, so the system disk goes first and with no other drive:
// if there is no room for it, the old cluster is still whole.
func (p provisioner) replaceDisks(ctx context.Context, r *engine.Reporter, vm proxmox.VM) (_ proxmox.VM, err error) {
	if !p.disks.hasFreshDisk(vm.Config) {
		r.Status("Giving %s new disks", vm)
		if vm, err = p.replaceSystemDisk(ctx, vm); err != nil {
			return vm, err
		}
	}
	slot := p.disks.systemSlot(vm.Config)
	changes := p.disks.detachments(vm, slot)
	if slices.Contains(p.node.Facts().VM.Discard, vm.Config.Drive(efiSlot).Volume) {
		changes[efiSlot] = p.disks.freshDisks(slot)[efiSlot]
	}
	if len(changes) == 0 {
		return vm, nil
	}
	return p.configure(ctx, vm, changes)
}

func (p provisioner) replaceSystemDisk(ctx context.Context, vm proxmox.VM) (_ proxmox.VM, err error) {
	if err := p.refuseBuild(vm); err != nil {
		return vm, err
	}
	if vm, err = p.powerOff(ctx, vm); err != nil {
		return vm, err
	}
	// Proxmox takes the update only if the VM is still as it is judged here.
	if err := p.refuseBuild(vm); err != nil {
		return vm, err
	}
	slot, discard := p.disks.systemSlot(vm.Config), p.disks.ownVolumes(vm)
	fresh := p.disks.freshDisks(slot)
	for _, c := range []proxmox.Config{vm.Config, vm.Pending} {
		if old := c.Drive(efiSlot).Volume; old != "" && fresh[efiSlot] != "" {
			discard = append(discard, old)
		}
	}
	if err := p.disks.saveDiscards(discard); err != nil {
		return vm, err
	}
	changes := proxmox.Config{slot: fresh[slot]}
	if len(discard) > 0 {
		// A detached disk loses its serial number, so the VM itself keeps the list, in case the state is lost.
		lacks, err := p.cluster.Proxmox().Lacks(ctx, vmNeed(vm, "VM.Config.Options"))
		if err != nil {
			return vm, err
		}
		if len(lacks) == 0 {
			changes["description"] = withNote(vm.Config["description"], discardNote, strings.Join(discard, " "))
		}
	}
	return p.configure(ctx, vm, changes)
}

// deleteDiscarded deletes the detached disks that were noted, and no others.
func (m *VM) deleteDiscarded(ctx context.Context, r *engine.Reporter, vm proxmox.VM) error {
	discard := m.node.Facts().VM.Discard
	disks := slices.DeleteFunc(vm.Config.Detached(), func(disk proxmox.Drive) bool { return !slices.Contains(discard, disk.Volume) })
	// Each goes alone, since one that a snapshot holds would end the request.
	for _, disk := range disks {
		if vm.Config.Drive(disk.Key).Volume != disk.Volume {
			continue
		}
		now, err := m.configure(ctx, vm, proxmox.Config{disk.Key: ""})
		if proxmox.IsInSnapshot(err) {
			r.Warn(engine.Warning{
				Text: "the old disk " + disk.Volume + " of " + vm.String() + " stays, since a snapshot holds it",
				Hint: "to free its room, delete the snapshot and then that unused disk",
			})
		} else if vm = now; err != nil {
			return err
		}
	}
	if noteOf(vm.Config, discardNote) != "" && len(discard) > 0 {
		if err := m.cluster.Proxmox().Configure(ctx, vm, proxmox.Config{"description": withNote(vm.Config["description"], discardNote, "")}); err != nil {
			return err
		}
	}
	return m.node.Update(func(f *state.Node) { f.VM.Discard = nil })
}
