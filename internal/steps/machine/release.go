package machine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/steps/cluster"
)

// planRelease lists what destroy would do to the user's own VM, with every reason why it must not begin.
func (rm remover) planRelease(ctx context.Context, vm proxmox.VM) (owned []string, reasons []error) {
	volumes := rm.disks.ownVolumes(vm)
	if len(volumes) == 0 {
		return nil, nil
	}
	needs := []proxmox.Need{vmNeed(vm, "VM.Config.Disk", "VM.Config.CDROM")}
	for _, volume := range volumes {
		path := "/storage/" + proxmox.Drive{Volume: volume}.Storage()
		if !slices.ContainsFunc(needs, func(n proxmox.Need) bool { return n.Path == path }) {
			needs = append(needs, proxmox.Need{Path: path, Privileges: []string{"Datastore.AllocateSpace"}})
		}
	}
	if rm.disks.isOurs(rm.disks.bootDisk(vm.Config)) {
		owned = []string{fmt.Sprintf("stop %s, delete the disks that snowiz gave it, and give it back its own", vm)}
		if vm.Running {
			needs[0].Privileges = append(needs[0].Privileges, "VM.PowerMgmt")
		}
	} else {
		owned = []string{fmt.Sprintf("delete the disks that snowiz gave %s: %s", vm, strings.Join(volumes, ", "))}
		reasons = append(reasons, rm.refuseStop(vm))
	}
	snapshots, err := rm.cluster.Proxmox().SnapshotNames(ctx, vm)
	if len(snapshots) > 0 {
		owned = append(owned, fmt.Sprintf("leave its snapshots (%s), and any disk that they hold", cluster.ShortList(snapshots)))
	}
	return owned, append(append(reasons, err, refuseProtected(vm)), rm.blockers(ctx, vm, needs...)...)
}

// refuseStop returns a refusal if detaching our disk would mean stopping a VM that runs its owner's
// system.
func (rm remover) refuseStop(vm proxmox.VM) error {
	if !vm.Running || rm.disks.isOurs(rm.disks.bootDisk(vm.Config)) || len(rm.disks.detachments(vm, "")) == 0 {
		return nil
	}
	return engine.Refused("%s runs from another disk than the cluster's, which is still attached to it", vm).WithHint("shut it down in Proxmox, and run again")
}

// release deletes our disks and puts back what claimExisting saved. A VM
// that its owner has taken back is neither stopped nor given its old settings.
func (rm remover) release(ctx context.Context, r *engine.Reporter, vm proxmox.VM) (err error) {
	if err := rm.refuseStop(vm); err != nil {
		return err
	}
	inUse, volumes := rm.disks.isOurs(rm.disks.bootDisk(vm.Config)), rm.disks.ownVolumes(vm)
	if inUse {
		if vm, err = rm.powerOff(ctx, vm); err != nil {
			return err
		}
	} else if unknown := volumesOf(vm.Config.Detached(), volumes); len(unknown) > 0 && !rm.node.Facts().VM.Claimed {
		r.Warn(engine.Warning{
			Text: fmt.Sprintf("%s no longer boots from the cluster's disk, so it stays as it is, with its unused disks %s", vm, strings.Join(unknown, ", ")),
			Hint: "one of them may be the cluster's: remove it on the VM's Hardware page in Proxmox",
		})
	}
	if err := rm.disks.saveDiscards(volumes); err != nil {
		return err
	}
	if inUse {
		vm, err = rm.restoreSettings(ctx, r, vm)
	} else if changes := rm.addEjections(vm, rm.disks.detachments(vm, "")); len(changes) > 0 {
		vm, err = rm.configure(ctx, vm, changes)
	}
	if err != nil {
		return err
	}
	return rm.deleteDiscarded(ctx, r, vm)
}

func volumesOf(disks []proxmox.Drive, except []string) []string {
	var volumes []string
	for _, disk := range disks {
		if !slices.Contains(except, disk.Volume) {
			volumes = append(volumes, disk.Volume)
		}
	}
	return volumes
}

// addEjections adds changes that eject our ISOs. A VM does not start while its drive names a deleted
// file.
func (rm remover) addEjections(vm proxmox.VM, changes proxmox.Config) proxmox.Config {
	for _, cd := range vm.Config.CDs() {
		if rm.Uploads.isOurs(cd.Volume) {
			changes[cd.Key] = emptyDrive
		}
	}
	return changes
}

// restoreSettings restores the saved settings one by one: a CD drive rewrites the boot
// order, and that deletes bootdisk. The disk comes last, so that until all is
// done, the next destroy finds the VM still ours and carries on.
func (rm remover) restoreSettings(ctx context.Context, r *engine.Reporter, vm proxmox.VM) (_ proxmox.VM, err error) {
	original := proxmox.Config(rm.node.Facts().VM.Original)
	set := func(key, value string) {
		if err == nil && (vm.Config[key] != value || vm.Next()[key] != value) {
			vm, err = rm.configure(ctx, vm, proxmox.Config{key: value})
		}
	}
	disks := slices.DeleteFunc(original.Disks(), func(d proxmox.Drive) bool { return d.Volume == "" })
	if len(disks) == 0 {
		return vm, fmt.Errorf("the state does not say which disk %s had", vm)
	}
	own, system := disks[0], rm.disks.bootDisk(vm.Config).Key
	// The user may since have deleted the disk that was kept for them, or attached it.
	kept := slices.Contains(volumesOf(append(vm.Config.Detached(), vm.Pending.Drive(own.Key)), rm.node.Facts().VM.Discard), own.Volume) &&
		(vm.Config[own.Key] == "" || rm.disks.isOurs(vm.Config.Drive(own.Key)))
	for _, key := range slices.Sorted(maps.Keys(original)) {
		if key == own.Key || key == "boot" || key == "bootdisk" {
			continue
		}
		set(key, original[key])
		// The ISO that was in the drive may be gone, or on a storage that the token may not read.
		if _, failed := errors.AsType[*proxmox.TaskError](err); original[key] != "" && !engine.IsTransient(err) &&
			(failed || proxmox.HasStatus(err, http.StatusForbidden) || proxmox.HasStatus(err, http.StatusInternalServerError)) {
			vm, err = rm.Find(ctx)
			set(key, emptyDrive)
		}
	}
	for key := range rm.disks.detachments(vm, system) {
		set(key, "")
	}
	boot := original["boot"]
	if order := original.BootOrder(); len(order) > 0 {
		order = slices.DeleteFunc(order, func(key string) bool { return vm.Config[key] == "" })
		boot = proxmox.WithProperty(boot, "order", strings.Join(order, ";"))
	}
	set("boot", boot)
	if disk, saved := original["bootdisk"]; saved {
		set("bootdisk", disk)
	} else if boot != "" && len(original.BootOrder()) == 0 {
		set("bootdisk", own.Key) // a state of format 1 did not save it, and the VM had this one disk
	}
	if kept {
		set(own.Key, original[own.Key])
	}
	for key := range rm.disks.detachments(vm, "") {
		set(key, "")
	}
	if err == nil {
		r.Warn(differences(vm, original)...)
	}
	return vm, err
}

// differences warns of each saved setting that the VM did not get back.
func differences(vm proxmox.VM, original proxmox.Config) []engine.Warning {
	var warnings []engine.Warning
	for _, key := range slices.Sorted(maps.Keys(original)) {
		was, now := original[key], vm.Config[key]
		if was != now && (key == "boot" || original.Drive(key).Volume != vm.Config.Drive(key).Volume) {
			warnings = append(warnings, engine.Warning{
				Text: fmt.Sprintf("%s could not be given back as it was: %s is %q, and was %q", vm, key, now, was),
				Hint: "what it named is gone or out of the token's reach; set it in Proxmox",
			})
		}
	}
	return warnings
}
