package pve

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"snowiz/internal/lab/node"
	"snowiz/internal/lab/world"
)

func (c *call) create() (any, error) {
	vm := &world.VM{ID: c.integer("vmid"), Node: c.node.Name, Pool: c.params["pool"], Config: map[string]string{}}
	if vm.Pool != "" && c.w.Proxmox.Pool(vm.Pool) == nil {
		return nil, failure("pool '%s' does not exist", vm.Pool)
	}
	if !c.may(vmPath(vm.ID), "VM.Allocate") && (vm.Pool == "" || !c.may("/pool/"+vm.Pool, "VM.Allocate")) {
		return nil, forbidden("")
	}
	settings, err := c.checkedSettings(vm)
	if err != nil {
		return nil, err
	}
	if other := c.w.VM(vm.ID); other != nil {
		return nil, failure("unable to create VM %d - VM %[1]d already exists on node '%s'", vm.ID, other.Node)
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if vm.Config[key], err = c.normalise(vm, key, settings[key]); err != nil {
			break
		}
	}
	if settings["tags"] != "" && world.Version(c.w.Proxmox.Version).AtLeast(9, 2) {
		// Checked before the VM joins its pool.
		err = first(c.need(vmPath(vm.ID), "VM.Config.Options"), err)
	}
	if err != nil {
		return c.vmTask("qmcreate", vm, fmt.Errorf("unable to create VM %d - %w", vm.ID, err)), nil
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
		_ = c.powerOn(vm) // a failure is only logged
	}
	return c.vmTask("qmcreate", vm, nil), nil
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

func (c *call) destroy() (any, error) {
	vm, err := c.vm("VM.Allocate")
	switch {
	case err != nil:
		return nil, err
	case vm.Config["protection"] == "1":
		return nil, failure("can't remove VM %d - protection mode enabled", vm.ID)
	case vm.HA != nil && c.params["purge"] != "1":
		return nil, failure("unable to remove VM %d - used in HA resources and purge parameter not set.", vm.ID)
	case vm.Running:
		return nil, failure("VM %d is running - destroy failed", vm.ID)
	}
	if err = c.unlocked(vm); err == nil {
		c.w.VMs = slices.DeleteFunc(c.w.VMs, func(other *world.VM) bool { return other == vm })
		delete(c.w.Proxmox.Token.UserACL, vmPath(vm.ID))
		delete(c.w.Proxmox.Token.TokenACL, vmPath(vm.ID))
	}
	return c.vmTask("qmdestroy", vm, err), nil
}

// power runs a change of power as a task, in which its failure shows.
func (c *call) power(kind string, change func(*world.VM) error) (any, error) {
	vm, err := c.vm("VM.PowerMgmt")
	if err != nil {
		return nil, err
	}
	if vm.HA != nil && kind != "qmreboot" {
		return c.askHA(vm, kind == "qmstart"), nil
	}
	if err = c.unlocked(vm); err == nil {
		err = change(vm)
	}
	return c.vmTask(kind, vm, err), nil
}

func (c *call) start() (any, error) { return c.power("qmstart", c.powerOn) }

func (c *call) stop() (any, error) {
	return c.power("qmstop", func(vm *world.VM) error { node.Stop(vm, c.now); return nil })
}

func (c *call) shutdown() (any, error) {
	if c.settings.RealGuests {
		return c.pressPowerButton()
	}
	return c.power("qmshutdown", c.powerOff)
}

func (c *call) reboot() (any, error) {
	return c.power("qmreboot", func(vm *world.VM) error {
		if !vm.Running {
			return failure("VM %d not running", vm.ID)
		}
		if err := c.powerOff(vm); err != nil {
			return err
		}
		return c.powerOn(vm)
	})
}

func (c *call) powerOn(vm *world.VM) error {
	if vm.Running {
		return failure("VM %d already running", vm.ID)
	}
	if err := applyPending(vm, nil); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(vm.Config)) {
		p := world.ParseProperties(vm.Config[key])
		switch bridge := c.w.Proxmox.Bridge(p["bridge"]); {
		case world.IsDrive(key) && strings.Contains(p[""], ":iso/") && c.w.ISO(vm.Node, p[""]) == nil:
			return failure("volume '%s' does not exist", p[""])
		case p["bridge"] == "" || !strings.HasPrefix(key, "net"):
		case bridge == nil:
			return failure("bridge '%s' does not exist", p["bridge"])
		case p["tag"] == "" || bridge.VLANAware:
		case bridge.Zone != "":
			return failure("vm vlans are not allowed on vnet %s", bridge.Name)
		case bridge.Ports == "":
			return failure("no physical interface on bridge '%s'", bridge.Name)
		}
	}
	switch {
	case vm.CPUs() > c.node.CPUs:
		return failure("MAX %d vcpus allowed per VM on this node", c.node.CPUs)
	case vm.Memory() > c.node.Memory:
		c.log = append(c.log, "kvm: cannot set up guest memory 'pc.ram': Cannot allocate memory")
		return failure("start failed: QEMU exited with code 1")
	}
	node.Start(c.w, vm, c.settings, c.now)
	return nil
}

// powerOff asks the guest. Firmware with nothing to boot does not listen.
func (c *call) powerOff(vm *world.VM) error {
	if vm.Running && vm.Guest == nil && !vm.Foreign && c.params["forceStop"] != "1" {
		return failure("VM quit/powerdown failed - got timeout")
	}
	node.Stop(vm, c.now)
	return nil
}

func (c *call) vmTask(kind string, vm *world.VM, outcome error) string {
	return c.task(vm.Node, kind, strconv.Itoa(vm.ID), outcome)
}
