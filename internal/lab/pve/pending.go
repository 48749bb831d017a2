package pve

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"snowiz/internal/lab/world"
)

// applyUpdate is an update's worker. It saves each key as pending, deletions first and
// the rest in no order, and applies them at the end. A failure leaves the earlier ones pending.
func (c configAPI) applyUpdate(vm *world.VM, settings map[string]string, deletions []string) error {
	order := bootDevices(vm.Config["boot"])
	for _, key := range deletions {
		if vm.Config[key] == "" && vm.Pending[key] == "" {
			continue // it only warns
		}
		if err := c.stageDeletion(vm, key); err != nil {
			return err
		}
		if i := slices.Index(order, key); i >= 0 {
			order = slices.Delete(order, i, i+1)
			setPending(vm, "boot", printBoot(order))
		}
	}
	keys := slices.Collect(maps.Keys(settings))
	rand.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	for _, key := range keys {
		if value, found := vm.Pending[key]; found && value == settings[key] {
			continue
		}
		value, err := c.normalize(vm, key, settings[key])
		if err != nil {
			return err
		}
		if devices := bootDevices(value); key == "boot" && len(devices) > 0 {
			for _, device := range devices {
				if cmp.Or(vm.Config[device], vm.Pending[device], settings[device]) == "" || slices.Contains(deletions, device) {
					return serverError("invalid bootorder: device '%s' does not exist'", device)
				}
			}
			setPending(vm, "bootdisk", "")
		}
		// A CD drive appends itself to the order from before this request, over any that came with it.
		if len(order) > 0 && isCD(key, value) && !strings.Contains(value, "cloudinit") && !slices.Contains(order, key) {
			order = append(order, key)
			setPending(vm, "boot", printBoot(order))
		}
		detach(vm, vm.Pending[key], value)
		setPending(vm, key, value)
	}
	return applyPending(vm, slices.Concat(keys, deletions))
}

func bootDevices(boot string) []string {
	return strings.FieldsFunc(world.ParseProperties(boot)["order"], isSeparator)
}

func printBoot(devices []string) string {
	if len(devices) == 0 {
		return ""
	}
	return "order=" + strings.Join(devices, ";")
}

func setPending(vm *world.VM, key, value string) {
	if vm.Pending == nil {
		vm.Pending = map[string]string{}
	}
	vm.Pending[key] = value
}

// stageDeletion erases an unused disk at once. Any other key waits with the rest.
func (c configAPI) stageDeletion(vm *world.VM, key string) error {
	volume, unused := world.ParseProperties(vm.Config[key])[""], strings.HasPrefix(key, "unused")
	storage, _, _ := strings.Cut(volume, ":")
	switch {
	case vm.Config["protection"] == "1" && (unused || world.IsDrive(key)):
		return serverError("can't remove drive '%s' - protection mode enabled", key)
	case !unused:
		detach(vm, vm.Pending[key], vm.Config[key])
		setPending(vm, key, "")
		return nil
	case vm.InSnapshot(volume):
		return serverError("unable to delete '%s' - volume is still in use (snapshot?)", volume)
	}
	if err := c.token().require("/storage/"+storage, "Datastore.AllocateSpace"); err != nil {
		return err
	}
	vm.Disks = slices.DeleteFunc(vm.Disks, func(d *world.Disk) bool { return d.Volume == volume })
	delete(vm.Config, key)
	return nil
}

// applyPending puts pending values in force: all on a stopped VM, and on a
// running one those of the modified keys that can be plugged in.
func applyPending(vm *world.VM, modified []string) (err error) {
	for _, key := range slices.Sorted(maps.Keys(vm.Pending)) {
		old, value := vm.Config[key], vm.Pending[key]
		kind := strings.TrimRight(key, "0123456789")
		device := kind == "scsi" || kind == "virtio" || kind == "net"
		hot := device || isCD(key, old) && isCD(key, value) || slices.Contains([]string{
			"name", "description", "tags", "onboot", "protection", "startup",
			"ciuser", "cipassword", "ciupgrade", "sshkeys", "ipconfig", "nameserver", "searchdomain",
		}, kind)
		switch {
		case !vm.Running || old == value:
		case !hot || !slices.Contains(modified, key):
			continue
		case vm.Guest != nil && vm.Guest.Disk != "" && vm.Guest.Disk == world.ParseProperties(old)[""]:
			err = invalid(key, "hotplug problem - error on hot-unplugging device '%s' - still busy in guest?", key)
			continue
		case device && vm.HotplugFails:
			err = invalid(key, "hotplug problem - error on hotplug device '%s'", key)
			continue
		}
		detach(vm, old, value)
		delete(vm.Pending, key)
		if vm.Config[key] = value; value == "" {
			delete(vm.Config, key)
		}
	}
	return err
}

// detach keeps the disk of a replaced setting as unused. A cloud-init drive is erased.
func detach(vm *world.VM, old, replacement string) {
	switch disk := vm.Disk(world.ParseProperties(old)[""]); {
	case disk == nil || disk.Volume == world.ParseProperties(replacement)[""]:
	case strings.HasSuffix(disk.Volume, "cloudinit"):
		vm.Disks = slices.DeleteFunc(vm.Disks, func(other *world.Disk) bool { return other == disk })
	default:
		vm.KeepUnused(disk.Volume)
	}
}
