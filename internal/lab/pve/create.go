package pve

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"snowiz/internal/lab/world"
)

// configAPI creates, changes and destroys VMs.
type configAPI struct{ *call }

func (c configAPI) create() (any, error) {
	vm := &world.VM{ID: c.integer("vmid"), Node: c.node.Name, Pool: c.params["pool"], Config: map[string]string{}}
	if vm.Pool != "" && c.w.Proxmox.Pool(vm.Pool) == nil {
		return nil, serverError("pool '%s' does not exist", vm.Pool)
	}
	if !c.token().has(vmPath(vm.ID), "VM.Allocate") && (vm.Pool == "" || !c.token().has("/pool/"+vm.Pool, "VM.Allocate")) {
		return nil, forbidden("")
	}
	settings, err := c.checkedSettings(vm)
	if err != nil {
		return nil, err
	}
	if other := c.w.VM(vm.ID); other != nil {
		return nil, serverError("unable to create VM %d - VM %[1]d already exists on node '%s'", vm.ID, other.Node)
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if vm.Config[key], err = c.normalize(vm, key, settings[key]); err != nil {
			break
		}
	}
	if settings["tags"] != "" && world.Version(c.w.Proxmox.Version).AtLeast(9, 2) {
		// Checked before the VM joins its pool.
		err = firstError(c.token().require(vmPath(vm.ID), "VM.Config.Options"), err)
	}
	if err != nil {
		return c.startVMTask("qmcreate", vm, fmt.Errorf("unable to create VM %d - %w", vm.ID, err)), nil
	}
	if smbios := vm.Config["smbios1"]; !strings.Contains(smbios, "uuid=") {
		vm.Config["smbios1"] = strings.TrimSuffix("uuid="+uuid.NewString()+","+smbios, ",")
	}
	vm.Config["vmgenid"] = uuid.NewString()
	vm.Config["meta"] = fmt.Sprintf("creation-qemu=10.1.2,ctime=%d", c.now.Unix())
	vm.Config["boot"] = cmp.Or(vm.Config["boot"], defaultBoot(vm))
	vm.Created = c.now.Add(c.settings.TaskTime)
	c.w.VMs = append(c.w.VMs, vm)
	if c.params["start"] == "1" {
		_ = powerAPI(c).powerOn(vm) // a failure is only logged
	}
	return c.startVMTask("qmcreate", vm, nil), nil
}

// defaultBoot returns the first disk, the first CD drive and the first network card.
func defaultBoot(vm *world.VM) string {
	var disk, cd, card string
	for _, key := range slices.Sorted(maps.Keys(vm.Config)) {
		switch value := vm.Config[key]; {
		case strings.HasPrefix(key, "net"):
			card = cmp.Or(card, key)
		case !world.IsDrive(key) || strings.Contains(value, "cloudinit"):
		case strings.Contains(value, "media=cdrom"):
			cd = cmp.Or(cd, key)
		default:
			disk = cmp.Or(disk, key)
		}
	}
	return "order=" + strings.Join(strings.Fields(disk+" "+cd+" "+card), ";")
}

func (c configAPI) destroy() (any, error) {
	vm, err := c.vm("VM.Allocate")
	switch {
	case err != nil:
		return nil, err
	case vm.Config["protection"] == "1":
		return nil, serverError("can't remove VM %d - protection mode enabled", vm.ID)
	case vm.HA != nil && c.params["purge"] != "1":
		return nil, serverError("unable to remove VM %d - used in HA resources and purge parameter not set.", vm.ID)
	case vm.Running:
		return nil, serverError("VM %d is running - destroy failed", vm.ID)
	}
	if err = c.checkUnlocked(vm); err == nil {
		c.w.VMs = slices.DeleteFunc(c.w.VMs, func(other *world.VM) bool { return other == vm })
		delete(c.w.Proxmox.Token.UserACL, vmPath(vm.ID))
		delete(c.w.Proxmox.Token.TokenACL, vmPath(vm.ID))
	}
	return c.startVMTask("qmdestroy", vm, err), nil
}
