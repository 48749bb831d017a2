package machine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/wire"
)

// remover deletes a VM that snowiz made, or gives the user's own back.
type remover struct{ *VM }

// Owned lists what Remove would do, with every reason why it must not begin.
func (m *VM) Owned(ctx context.Context) ([]string, error) {
	owned, err := remover{m}.plan(ctx)
	if m.node.First || err != nil {
		return owned, err
	}
	uploads, err := m.Uploads.Owned(ctx)
	return append(owned, uploads...), err
}

// Remove deletes the VM, or gives the user's own back. A further node's own uploads go with it.
func (m *VM) Remove(ctx context.Context, r *engine.Reporter) error {
	if err := (remover{m}).remove(ctx, r); err != nil || m.node.First {
		return err
	}
	return m.Uploads.DeleteAll(ctx, r)
}

// target is FindAfterTasks for destroy. Once a destroy has begun, a missing VM is taken to be deleted
// by it, even if a clone still has the disk.
func (rm remover) target(ctx context.Context) (proxmox.VM, error) {
	vm, err := rm.FindAfterTasks(ctx)
	if errors.Is(err, errOnlyCopy) && (rm.cluster.State.View().Destroying || rm.node.Facts().Removing) {
		return proxmox.VM{}, proxmox.ErrNoVM
	}
	return vm, err
}

// plan lists what destroy would do to the VM, with every reason why it must not begin.
func (rm remover) plan(ctx context.Context) ([]string, error) {
	saved := rm.node.Facts().VM
	vm, err := rm.target(ctx)
	switch gone := errors.Is(err, proxmox.ErrNoVM); {
	case gone && !saved.Seen():
		return nil, rm.refuseUnknownDisk(ctx)
	case gone:
		_, reasons := rm.copies(ctx, vm)
		if len(reasons) == 0 {
			if err := rm.refuseOtherInstall(ctx); err != nil {
				return nil, err
			}
		}
		if len(reasons) == 0 && rm.stillAnswers(ctx) {
			reasons = append(reasons, rm.errHiddenVM())
		}
		return nil, errors.Join(reasons...)
	case err != nil:
		return nil, err
	}
	plan := rm.planDeletion
	if saved.Existing {
		plan = rm.planRelease
	}
	owned, reasons := plan(ctx, vm)
	if _, err := rm.RequireBuild(vm, nil); err != nil && rm.disks.isOurs(rm.disks.bootDisk(vm.Config)) {
		owned = append(owned, fmt.Sprintf("erase with it a cluster that this state does not know: %s has been rebuilt since it was saved", vm))
	}
	kept, more := rm.copies(ctx, vm)
	if rm.node.First {
		_, unknown := rm.others.findConflict(ctx, rm.others.unknownNode())
		more = append(more, unknown)
	}
	return append(owned, kept...), errors.Join(append(reasons, more...)...)
}

// refuseOtherInstall keeps an outdated state folder from calling a cluster destroyed
// while a later install runs under its name, perhaps on the same DNS records.
func (rm remover) refuseOtherInstall(ctx context.Context) error {
	other, err := rm.others.findConflict(ctx, rm.others.sameCluster())
	if other.ID == 0 {
		return err
	}
	return engine.Refused("this state folder's VM is gone, and another install of %s exists in %s", rm.cluster.Answers.Cluster.Domain(), other).
		WithHint("to manage or destroy that one, bring its state here with `%s`; to forget the old one, delete %s", rm.cluster.RestoreCommand(), rm.cluster.State.Dir)
}

// refuseUnknownDisk keeps a folder that has lost its facts from calling a cluster destroyed while vm.existing has its disk.
func (rm remover) refuseUnknownDisk(ctx context.Context) error {
	if rm.node.VM.Existing == "" || rm.cluster.State.View().InstallID != "" {
		return nil
	}
	vm, _ := rm.FindExisting(ctx) // with nothing on record, a VM that cannot be read is no reason to refuse
	for _, disk := range vm.Config.Disks() {
		if strings.HasPrefix(disk.Serial, serialTag) {
			return engine.Refused("%s has %s, the disk of a snowiz cluster that this state does not know", vm, disk.Volume).
				WithHint("bring its state back with `%s`; or in Proxmox, delete that disk and attach the VM's own again", rm.cluster.RestoreCommand())
		}
	}
	return nil
}

// stillAnswers reports whether the cluster accepts its credentials, wherever it may run.
func (rm remover) stillAnswers(ctx context.Context) bool {
	if rm.cluster.Probe(ctx, rm.node.Address, cluster.APIPort) != wire.Listens {
		return false
	}
	client, err := rm.cluster.Kube()
	if err == nil {
		_, err = client.Nodes(ctx)
	}
	return err == nil
}

// copies looks at the other VMs that hold this cluster, whose credentials destroy or rebuild would delete.
func (m *VM) copies(ctx context.Context, ours proxmox.VM) (kept []string, reasons []error) {
	search, err := m.findRelated(ctx)
	if err != nil {
		return nil, []error{err}
	}
	serial := m.disks.sealedSerial()
	for _, vm := range search.Found {
		// A clone from before the last rebuild has other credentials.
		older := vm.Config.UUID() != m.marker() && !slices.ContainsFunc(vm.Config.Disks(), func(d proxmox.Drive) bool { return d.Serial == serial })
		if older || vm.Config.Creating() || vm.ID == ours.ID && ours.Config.UUID() == vm.Config.UUID() {
			continue
		}
		switch vm, err := m.cluster.Proxmox().Status(ctx, vm); {
		case err != nil:
			reasons = append(reasons, err)
		case vm.Config.UUID() == m.marker():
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
func (rm remover) planDeletion(ctx context.Context, vm proxmox.VM) (owned []string, reasons []error) {
	owned = []string{fmt.Sprintf("delete %s (%s) with all its disks", vm, vm.Config["name"])}
	if vm.HA != "" {
		owned = append(owned, fmt.Sprintf("take VM %d out of high availability", vm.ID))
	}
	need := vmNeed(vm, "VM.Allocate")
	if vm.Running {
		need.Privileges = append(need.Privileges, "VM.PowerMgmt")
	}
	reasons = append(rm.blockers(ctx, vm, need), refuseProtected(vm))
	snapshots, err := rm.cluster.Proxmox().SnapshotNames(ctx, vm)
	if len(snapshots) > 0 {
		owned = append(owned, fmt.Sprintf("delete the snapshots of VM %d with it: ", vm.ID)+strings.Join(snapshots, ", "))
	}
	added := rm.disks.addedDisks(vm)
	for _, name := range snapshots {
		if err != nil || len(added) == 0 {
			break
		}
		// A detached disk has no serial number, but the snapshot that kept it from being deleted still knows it.
		var then proxmox.Config
		then, err = rm.cluster.Proxmox().SnapshotConfig(ctx, vm, name)
		ours := append(rm.disks.ownVolumes(proxmox.VM{Config: then}), then.Drive(efiSlot).Volume)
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

func (rm remover) remove(ctx context.Context, r *engine.Reporter) error {
	vm, err := rm.target(ctx)
	switch {
	case errors.Is(err, proxmox.ErrNoVM):
		return nil
	case err != nil:
		return err
	case rm.node.Facts().VM.Existing:
		// Once our disks are detached, nothing else would lead to a VM that has moved.
		if err := rm.node.Update(func(f *state.Node) { f.VM.ID = vm.ID }); err != nil {
			return err
		}
		return rm.release(ctx, r, vm)
	}
	if vm, err = rm.powerOff(ctx, vm); err != nil {
		return err
	}
	return rm.cluster.Proxmox().Destroy(ctx, vm)
}
