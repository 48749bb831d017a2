package pve

import (
	"maps"
	"slices"
	"strings"

	"snowiz/internal/lab/node"
	"snowiz/internal/lab/world"
)

// powerAPI starts and stops VMs.
type powerAPI struct{ *call }

// power runs a change of power as a task, in which its failure shows.
func (c powerAPI) power(kind string, change func(*world.VM) error) (any, error) {
	vm, err := c.vm("VM.PowerMgmt")
	if err != nil {
		return nil, err
	}
	if vm.HA != nil && kind != "qmreboot" {
		return c.requestHAState(vm, kind == "qmstart"), nil
	}
	if err = c.checkUnlocked(vm); err == nil {
		err = change(vm)
	}
	return c.startVMTask(kind, vm, err), nil
}

func (c powerAPI) start() (any, error) { return c.power("qmstart", c.powerOn) }

func (c powerAPI) stop() (any, error) {
	return c.power("qmstop", func(vm *world.VM) error { node.Stop(vm, c.now); return nil })
}

func (c powerAPI) shutdown() (any, error) {
	if c.settings.RealGuests {
		return c.pressPowerButton()
	}
	return c.power("qmshutdown", c.powerOff)
}

func (c powerAPI) reboot() (any, error) {
	return c.power("qmreboot", func(vm *world.VM) error {
		if !vm.Running {
			return serverError("VM %d not running", vm.ID)
		}
		if err := c.powerOff(vm); err != nil {
			return err
		}
		return c.powerOn(vm)
	})
}

func (c powerAPI) powerOn(vm *world.VM) error {
	if vm.Running {
		return serverError("VM %d already running", vm.ID)
	}
	if err := applyPending(vm, nil); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(vm.Config)) {
		p := world.ParseProperties(vm.Config[key])
		switch bridge := c.w.Proxmox.Bridge(p["bridge"]); {
		case world.IsDrive(key) && strings.Contains(p[""], ":iso/") && c.w.ISO(vm.Node, p[""]) == nil:
			return serverError("volume '%s' does not exist", p[""])
		case p["bridge"] == "" || !strings.HasPrefix(key, "net"):
		case bridge == nil:
			return serverError("bridge '%s' does not exist", p["bridge"])
		case p["tag"] == "" || bridge.VLANAware:
		case bridge.Zone != "":
			return serverError("vm vlans are not allowed on vnet %s", bridge.Name)
		case bridge.Ports == "":
			return serverError("no physical interface on bridge '%s'", bridge.Name)
		}
	}
	switch {
	case vm.CPUs() > c.node.CPUs:
		return serverError("MAX %d vcpus allowed per VM on this node", c.node.CPUs)
	case vm.Memory() > c.node.Memory:
		c.log = append(c.log, "kvm: cannot set up guest memory 'pc.ram': Cannot allocate memory")
		return serverError("start failed: QEMU exited with code 1")
	}
	node.Start(c.w, vm, c.settings, c.now)
	return nil
}

// powerOff asks the guest to shut down. A VM that found nothing to boot ignores that.
func (c powerAPI) powerOff(vm *world.VM) error {
	if vm.Running && vm.Guest == nil && !vm.Foreign && c.params["forceStop"] != "1" {
		return serverError("VM quit/powerdown failed - got timeout")
	}
	node.Stop(vm, c.now)
	return nil
}
