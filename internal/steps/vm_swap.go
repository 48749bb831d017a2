package steps

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
)

// obstacle returns why this build must not be given to the VM, or first boot in it, or nil.
func (in *Install) obstacle(vm proxmox.VM) error {
	facts, existing := in.State.Facts(), in.Answers.VM.Existing
	switch {
	case facts.Sealed() && vm.Running:
		return nil
	case facts.Sealed():
		return in.wipeRisk(vm, "")
	}
	named := slices.Contains([]string{strconv.Itoa(vm.ID), strconv.Itoa(facts.VM.ID), vm.Config["name"], facts.Replacing.Answers["vm.existing"]}, existing)
	if facts.VM.Existing != (existing != "") || facts.VM.Existing && !named {
		return engine.Refused("vm.existing has changed, and this cluster already has %s", vm).WithHint("put it back, or run `snowiz destroy %s` first", in.State.Name)
	}
	if vm.Node != in.Answers.Proxmox.Node {
		return engine.Refused("VM %d is on %s, not on %s", vm.ID, vm.Node, in.Answers.Proxmox.Node).WithHint("set proxmox.node: %s, or migrate it", vm.Node)
	}
	slot := in.diskSlot(vm.Config)
	// The user agreed to the detaching of one disk, once. A state of format 1 does not say whether that is still to come.
	agreed := (facts.VM.Claimed || facts.VM.Server.URL == "" && facts.Replacing.Build == "") && facts.VM.Existing &&
		vm.Next().Drive(slot).Volume == proxmox.Config(facts.VM.Original).Drive(slot).Volume
	for _, disk := range []proxmox.Drive{in.bootDisk(vm.Config), vm.Next().Drive(slot)} {
		if disk.Volume != "" && !in.isOurs(disk) && !agreed {
			return in.lostDisk(vm)
		}
	}
	if vm.Running && !in.hasFreshDisk(vm.Config) && (agreed || facts.Replacing.Build == "") {
		return engine.Refused("%s is running, and snowiz did not start it", vm).WithHint("stop it in Proxmox, and run again")
	}
	return in.wipeRisk(vm, slot)
}

// replaceDisks gives the VM the empty disks of this build, as far as it lacks them.
// An update is not atomic, so the system disk goes first and with no other drive:
// if there is no room for it, the old cluster is still whole.
func (in *Install) replaceDisks(ctx context.Context, r *engine.Reporter, vm proxmox.VM) (_ proxmox.VM, err error) {
	if !in.hasFreshDisk(vm.Config) {
		r.Status("Giving %s new disks", vm)
		if vm, err = in.replaceSystemDisk(ctx, vm); err != nil {
			return vm, err
		}
	}
	slot := in.diskSlot(vm.Config)
	changes := in.detachments(vm, slot)
	if slices.Contains(in.State.Facts().VM.Discard, vm.Config.Drive(efiSlot).Volume) {
		changes[efiSlot] = in.freshDisks(slot)[efiSlot]
	}
	if len(changes) == 0 {
		return vm, nil
	}
	return in.configure(ctx, vm, changes)
}

func (in *Install) replaceSystemDisk(ctx context.Context, vm proxmox.VM) (_ proxmox.VM, err error) {
	if err := in.obstacle(vm); err != nil {
		return vm, err
	}
	if vm, err = in.powerOff(ctx, vm); err != nil {
		return vm, err
	}
	// Proxmox takes the update only if the VM is still as it is judged here.
	if err := in.obstacle(vm); err != nil {
		return vm, err
	}
	slot, discard := in.diskSlot(vm.Config), in.ownVolumes(vm)
	fresh := in.freshDisks(slot)
	for _, c := range []proxmox.Config{vm.Config, vm.Pending} {
		if old := c.Drive(efiSlot).Volume; old != "" && fresh[efiSlot] != "" {
			discard = append(discard, old)
		}
	}
	if err := in.noteDiscards(discard); err != nil {
		return vm, err
	}
	changes := proxmox.Config{slot: fresh[slot]}
	if len(discard) > 0 {
		// A detached disk loses its serial number, so the VM itself keeps the list, in case the state is lost.
		lacks, err := in.Proxmox().Lacks(ctx, vmNeed(vm, "VM.Config.Options"))
		if err != nil {
			return vm, err
		}
		if len(lacks) == 0 {
			changes["description"] = withNote(vm.Config["description"], discardNote, strings.Join(discard, " "))
		}
	}
	return in.configure(ctx, vm, changes)
}

// detachments returns the changes that detach every disk of ours but the one in a slot.
func (in *Install) detachments(vm proxmox.VM, except string) proxmox.Config {
	changes := proxmox.Config{}
	for _, disk := range append(vm.Config.Disks(), vm.Pending.Disks()...) {
		if disk.Key != except && in.isOurs(disk) {
			changes[disk.Key] = ""
		}
	}
	return changes
}

// noteDiscards saves which volumes are to be deleted, before they are detached.
func (in *Install) noteDiscards(volumes []string) error {
	return in.State.Update(func(f *state.Facts) { f.VM.Discard = slices.Compact(slices.Sorted(slices.Values(volumes))) })
}

// deleteDiscarded deletes the detached disks that were noted, and no others.
func (in *Install) deleteDiscarded(ctx context.Context, r *engine.Reporter, vm proxmox.VM) error {
	discard := in.State.Facts().VM.Discard
	disks := slices.DeleteFunc(vm.Config.Detached(), func(disk proxmox.Drive) bool { return !slices.Contains(discard, disk.Volume) })
	// Each goes alone, since one that a snapshot holds would end the request.
	for _, disk := range disks {
		if vm.Config.Drive(disk.Key).Volume != disk.Volume {
			continue
		}
		now, err := in.configure(ctx, vm, proxmox.Config{disk.Key: ""})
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
		if err := in.Proxmox().Configure(ctx, vm, proxmox.Config{"description": withNote(vm.Config["description"], discardNote, "")}); err != nil {
			return err
		}
	}
	return in.State.Update(func(f *state.Facts) { f.VM.Discard = nil })
}
