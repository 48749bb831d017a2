package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
	"snowiz/internal/wire"
)

// vmToRemove is settledVM for destroy. Once that has begun, the VM's absence is
// its own work, and a clone that it promised to leave does not stand in the way.
func (in *Install) vmToRemove(ctx context.Context) (proxmox.VM, error) {
	vm, err := in.settledVM(ctx)
	if errors.Is(err, errOnlyCopy) && in.State.Facts().Destroying {
		return proxmox.VM{}, proxmox.ErrNoVM
	}
	return vm, err
}

// ownedVM lists what destroy would do to the VM, with every reason why it must not begin.
func (in *Install) ownedVM(ctx context.Context) ([]string, error) {
	saved := in.State.Facts().VM
	vm, err := in.vmToRemove(ctx)
	switch gone := errors.Is(err, proxmox.ErrNoVM); {
	case gone && !saved.Seen():
		return nil, nil
	case gone:
		_, reasons := in.copies(ctx, vm)
		if len(reasons) == 0 && in.stillAnswers(ctx) {
			reasons = append(reasons, in.runsUnseen())
		}
		return nil, errors.Join(reasons...)
	case err != nil:
		return nil, err
	}
	plan := in.planDeletion
	if saved.Existing {
		plan = in.planRelease
	}
	owned, reasons := plan(ctx, vm)
	if _, err := in.holdingBuild(vm, nil); err != nil && in.isOurs(in.bootDisk(vm.Config)) {
		owned = append(owned, fmt.Sprintf("erase with it a cluster that this state does not know: %s has been rebuilt since it was saved", vm))
	}
	kept, more := in.copies(ctx, vm)
	return append(owned, kept...), errors.Join(append(reasons, more...)...)
}

// stillAnswers reports whether the cluster accepts its credentials, wherever it may run.
func (in *Install) stillAnswers(ctx context.Context) bool {
	if in.probe(ctx, apiPort) != wire.Listens {
		return false
	}
	client, err := in.kube()
	if err == nil {
		_, err = client.Nodes(ctx)
	}
	return err == nil
}

// copies looks at the other VMs that hold this cluster, whose credentials destroy or rebuild would delete.
func (in *Install) copies(ctx context.Context, ours proxmox.VM) (kept []string, reasons []error) {
	search, err := in.lookalikes(ctx)
	if err != nil {
		return nil, []error{err}
	}
	serial := in.bootedSerial()
	for _, vm := range search.Found {
		// A clone from before the last rebuild has other credentials.
		older := vm.Config.UUID() != in.marker() && !slices.ContainsFunc(vm.Config.Disks(), func(d proxmox.Drive) bool { return d.Serial == serial })
		if older || vm.Config.Creating() || vm.ID == ours.ID && ours.Config.UUID() == vm.Config.UUID() {
			continue
		}
		switch vm, err := in.Proxmox().Status(ctx, vm); {
		case err != nil:
			reasons = append(reasons, err)
		case vm.Config.UUID() == in.marker():
			reasons = append(reasons, engine.Refused("%s is a restored copy of the cluster, with the same marker", vm).
				WithHint("in Proxmox, delete it; or to keep it, stop it and give it another UUID under Options > SMBIOS settings"))
		case vm.Running:
			reasons = append(reasons, engine.Refused("%s runs a copy of the cluster, which needs the same credentials", vm).WithHint("stop or delete it in Proxmox"))
		default:
			kept = append(kept, fmt.Sprintf("leave %s, a stopped copy of the cluster; only a backup will have its credentials", vm))
		}
	}
	return kept, reasons
}

// planDeletion is for a VM that snowiz made.
func (in *Install) planDeletion(ctx context.Context, vm proxmox.VM) (owned []string, reasons []error) {
	owned = []string{fmt.Sprintf("delete %s (%s) with all its disks", vm, vm.Config["name"])}
	if vm.HA != "" {
		owned = append(owned, fmt.Sprintf("take VM %d out of high availability", vm.ID))
	}
	need := vmNeed(vm, "VM.Allocate")
	if vm.Running {
		need.Privileges = append(need.Privileges, "VM.PowerMgmt")
	}
	reasons = append(in.blockers(ctx, vm, need), protection(vm))
	snapshots, err := in.Proxmox().Snapshots(ctx, vm)
	if len(snapshots) > 0 {
		owned = append(owned, "delete its snapshots: "+strings.Join(snapshots, ", "))
	}
	added := in.addedDisks(vm)
	for _, name := range snapshots {
		if err != nil || len(added) == 0 {
			break
		}
		// A detached disk has no serial number, but the snapshot that kept it from being deleted still knows it.
		var then proxmox.Config
		then, err = in.Proxmox().Snapshot(ctx, vm, name)
		ours := append(in.ownVolumes(proxmox.VM{Config: then}), then.Drive(efiSlot).Volume)
		added = slices.DeleteFunc(added, func(disk proxmox.Drive) bool { return slices.Contains(ours, disk.Volume) })
	}
	if err != nil {
		return owned, append(reasons, err)
	}
	for _, disk := range added {
		reasons = append(reasons, engine.Refused("%s has the disk %s (%s), which snowiz did not add, and which Proxmox would delete with it", vm, disk.Key, disk.Volume).
			WithHint("on its Hardware page in Proxmox, give that disk to another VM with Disk Action > Reassign Owner, or detach and remove it"))
	}
	return owned, reasons
}

func (in *Install) removeVM(ctx context.Context, r *engine.Reporter) error {
	vm, err := in.vmToRemove(ctx)
	switch {
	case errors.Is(err, proxmox.ErrNoVM):
		return nil
	case err != nil:
		return err
	case in.State.Facts().VM.Existing:
		// Once our disks are detached, nothing else would lead to a VM that has moved.
		if err := in.State.Update(func(f *state.Facts) { f.VM.ID = vm.ID }); err != nil {
			return err
		}
		return in.releaseExisting(ctx, r, vm)
	}
	if vm, err = in.powerOff(ctx, vm); err != nil {
		return err
	}
	return in.Proxmox().Destroy(ctx, vm)
}
