package machine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
)

// Snapshots are those of one VM.
type Snapshots struct{ *VM }

// mark is the description by which a snapshot is known to be this install's.
func (s Snapshots) mark() string {
	return "Made by snowiz for install " + s.cluster.State.View().InstallID + ". Revert to it only with snowiz."
}

// IsOurs reports whether snowiz took a snapshot, for this install.
func (s Snapshots) IsOurs(snapshot proxmox.Snapshot) bool {
	return strings.Contains(snapshot.Description, s.mark())
}

// List reads the VM, and its snapshots with the oldest first. Before a change it first waits for Proxmox's tasks.
func (s Snapshots) List(ctx context.Context, beforeChange bool) (proxmox.VM, []proxmox.Snapshot, error) {
	read := s.Find
	if beforeChange {
		read = s.FindAfterTasks
	}
	vm, err := read(ctx)
	if err != nil {
		_, err = s.RequireBuild(vm, err)
		return vm, nil, err
	}
	snapshots, err := s.cluster.Proxmox().Snapshots(ctx, vm)
	return vm, snapshots, err
}

// Own returns snowiz's snapshot of that name in a list, or nil.
func (s Snapshots) Own(list []proxmox.Snapshot, name string) *proxmox.Snapshot {
	if i := slices.IndexFunc(list, func(each proxmox.Snapshot) bool { return each.Name == name && s.IsOurs(each) }); i >= 0 {
		return &list[i]
	}
	return nil
}

// RefuseChange returns why the token cannot change the VM's snapshots now, or nil.
func (s Snapshots) RefuseChange(ctx context.Context, vm proxmox.VM) error {
	lacks, err := s.cluster.Proxmox().Lacks(ctx, vmNeed(vm, proxmox.SnapshotPrivilege))
	if err != nil {
		return err
	}
	reasons := s.blockers(ctx, vm, vmNeed(vm, "VM.PowerMgmt"))
	if len(lacks) > 0 {
		// A role only gains by this, while a new entry on the VM's path would replace what is inherited there.
		reasons = append(reasons, engine.Refused("the token %s lacks %s", s.node.Proxmox.TokenID, proxmox.SnapshotPrivilege).WithHint(
			"add it to the role that the token and its user have on the VM, which `pveum acl list` names. As root on Proxmox:\npveum role modify ROLE --append 1 --privs %s", proxmox.SnapshotPrivilege))
	}
	return joinRefusals(reasons)
}

// RefuseStorage returns a refusal if one of the VM's disks takes no snapshot.
func (s Snapshots) RefuseStorage(ctx context.Context, vm proxmox.VM) error {
	if can, err := s.cluster.Proxmox().CanSnapshot(ctx, vm); can || err != nil {
		return err
	}
	var volumes []string
	for _, disk := range append(vm.Config.Disks(), vm.Config.Drive(efiSlot)) {
		if disk.Volume != "" {
			volumes = append(volumes, disk.Volume)
		}
	}
	return engine.Refused("%s takes no snapshot, because of the storage or format of one of its disks: %s", vm, strings.Join(volumes, ", ")).
		WithHint("on its Hardware page in Proxmox, use Disk Action > Move Storage: to LVM-thin, ZFS or Ceph, or to the format qcow2 on a directory or NFS storage")
}

// OnlyNewest returns a storage of the VM's disks that goes back only to the newest snapshot, or "".
func (s Snapshots) OnlyNewest(ctx context.Context, vm proxmox.VM) (string, error) {
	storages, err := s.cluster.Proxmox().Storages(ctx, vm.Node)
	for _, storage := range storages {
		if storage.RollsBackOnlyToNewest() && slices.ContainsFunc(vm.Config.Disks(), func(d proxmox.Drive) bool { return d.Storage() == storage.Name }) {
			return storage.Name, nil
		}
	}
	return "", err
}

// Take takes the snapshot of a VM that is off. One of ours with that name is from an
// attempt that was cut short, and the VM may have run since, so it is taken anew.
func (s Snapshots) Take(ctx context.Context, name string) error {
	vm, list, err := s.List(ctx, true)
	if vm, err = s.RequireBuild(vm, err); err != nil {
		return err
	}
	if vm.Running {
		return engine.Failed("%s was started while the snapshot was being taken", vm).WithHint("run the same command again")
	}
	if s.Own(list, name) != nil {
		if err := s.cluster.Proxmox().DeleteSnapshot(ctx, vm, name); err != nil {
			return err
		}
	}
	return s.cluster.Proxmox().TakeSnapshot(ctx, vm, name, s.mark())
}

// AddedSince returns the disks that a rollback would detach: ours, and the user's.
func (s Snapshots) AddedSince(ctx context.Context, vm proxmox.VM, name string) (ours, others []string, err error) {
	then, err := s.cluster.Proxmox().SnapshotConfig(ctx, vm, name)
	for _, disk := range vm.Config.Disks() {
		switch {
		case slices.Contains(volumesOf(then.Disks(), nil), disk.Volume):
		case s.disks.isOurs(disk):
			ours = append(ours, disk.Volume)
		default:
			others = append(others, disk.Volume)
		}
	}
	return ours, others, err
}

// RollBack leaves the VM off, as it was at the snapshot. Disks of ours that came later are deleted.
func (s Snapshots) RollBack(ctx context.Context, r *engine.Reporter, name string) error {
	vm, err := s.FindAfterTasks(ctx)
	if err != nil {
		return err
	}
	added, _, err := s.AddedSince(ctx, vm, name)
	if err == nil {
		err = s.disks.saveDiscards(append(added, s.node.Facts().VM.Discard...))
	}
	if err == nil {
		err = s.cluster.Proxmox().RollBack(ctx, vm, name)
	}
	if err == nil {
		vm, err = s.Find(ctx)
	}
	if err != nil {
		return err
	}
	return s.deleteDiscarded(ctx, r, vm)
}

// Delete deletes our snapshot of that name, if the VM has one, and the detached disks of ours that it alone held.
func (s Snapshots) Delete(ctx context.Context, r *engine.Reporter, name string) error {
	vm, list, err := s.List(ctx, true)
	if errors.Is(err, proxmox.ErrNoVM) {
		return nil
	}
	if err == nil && s.Own(list, name) != nil {
		err = s.deleteSnapshot(ctx, vm, name)
	}
	if err != nil || len(s.node.Facts().VM.Discard) == 0 {
		return err
	}
	if vm, err = s.Find(ctx); err != nil {
		return err
	}
	return s.deleteDiscarded(ctx, r, vm)
}

func (s Snapshots) deleteSnapshot(ctx context.Context, vm proxmox.VM, name string) error {
	then, err := s.cluster.Proxmox().SnapshotConfig(ctx, vm, name)
	if err != nil {
		return err
	}
	held := slices.DeleteFunc(volumesOf(vm.Config.Detached(), nil), func(volume string) bool {
		return !slices.ContainsFunc(then.Disks(), func(d proxmox.Drive) bool { return d.Volume == volume && s.disks.isOurs(d) })
	})
	if err := s.disks.saveDiscards(append(held, s.node.Facts().VM.Discard...)); err != nil {
		return err
	}
	return s.cluster.Proxmox().DeleteSnapshot(ctx, vm, name)
}

// RefuseLoss returns a refusal if the VM, which is about to be deleted, has snapshots that the user took.
func (s Snapshots) RefuseLoss(ctx context.Context) error {
	vm, list, err := s.List(ctx, false)
	if errors.Is(err, proxmox.ErrNoVM) {
		return nil
	}
	var theirs []string
	for _, snapshot := range list {
		if !s.IsOurs(snapshot) {
			theirs = append(theirs, snapshot.Name)
		}
	}
	if theirs == nil {
		return err
	}
	return engine.Refused("%s of the node %s would be deleted, and has snapshots of your own: %s", vm, s.node.Name, strings.Join(theirs, ", ")).
		WithHint("snowiz never deletes those: delete them in Proxmox, or clone the VM to keep them, and run again")
}
