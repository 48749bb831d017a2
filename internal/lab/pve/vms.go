package pve

import (
	"crypto/sha1"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
	"strings"

	"snowiz/internal/lab/world"
)

// vm returns the VM in the path, if the token holds one of the privileges on it.
func (c *call) vm(anyOf ...string) (*world.VM, error) {
	id := c.integer("vmid")
	if err := c.need(vmPath(id), anyOf...); err != nil {
		return nil, err
	}
	if c.params["skiplock"] == "1" {
		return nil, invalid("skiplock", "Only root may use this option.")
	}
	vm := c.w.VM(id)
	if vm == nil || vm.Node != c.node.Name {
		return nil, failure("Configuration file 'nodes/%s/qemu-server/%d.conf' does not exist", c.node.Name, id)
	}
	return vm, nil
}

// visible returns the VM's configuration, which is only a lock while it is being created.
func (c *call) visible(vm *world.VM) map[string]string {
	if c.now.Before(vm.Created) {
		return map[string]string{"lock": "create"}
	}
	return vm.Config
}

func (c *call) unlocked(vm *world.VM) error {
	if lock := c.visible(vm)["lock"]; lock != "" {
		return failure("VM is locked (%s)", lock)
	}
	return nil
}

// digest covers the whole configuration file, with its pending section.
func (c *call) digest(vm *world.VM) string {
	sum := sha1.Sum([]byte(reprint("", c.visible(vm)) + reprint("[PENDING]", vm.Pending)))
	return hex.EncodeToString(sum[:])
}

func (c *call) describeVM(vm *world.VM) object {
	config := c.visible(vm)
	entry := object{"vmid": vm.ID, "name": "VM " + strconv.Itoa(vm.ID), "status": "stopped", "cpus": vm.CPUs(), "maxmem": vm.Memory(), "uptime": 0}
	for _, key := range []string{"name", "lock", "tags", "template"} {
		if value, found := config[key]; found {
			entry[key] = typed(key, value)
		}
	}
	if vm.Running {
		entry["status"], entry["uptime"] = "running", 86400
		if g := vm.Guest; g != nil && g.Resumed.IsZero() {
			entry["uptime"] = int(c.now.Sub(g.Born).Seconds())
		} else if g != nil {
			entry["uptime"] = int(c.now.Sub(g.Resumed).Seconds())
		}
	}
	return entry
}

// typed returns a setting as JSON has it: plain integers and booleans are numbers, memory is not.
func typed(key, value string) any {
	if key == "cipassword" {
		return "**********"
	}
	n, err := strconv.Atoi(value)
	if err == nil && (strings.Contains(configParams, key+":integer") || strings.Contains(configParams, key+":boolean")) {
		return n
	}
	return value
}

func (c *call) listVMs() (any, error) {
	list := []object{}
	for _, vm := range slices.Backward(c.w.VMs) {
		if vm.Node == c.node.Name && c.may(vmPath(vm.ID), "VM.Audit") {
			list = append(list, c.describeVM(vm))
		}
	}
	return list, nil
}

func (c *call) status() (any, error) {
	vm, err := c.vm("VM.Audit")
	if err != nil {
		return nil, err
	}
	entry := c.describeVM(vm)
	entry["qmpstatus"], entry["ha"] = entry["status"], describeHA(vm.HA)
	return entry, nil
}

func (c *call) config() (any, error) {
	vm, err := c.vm("VM.Audit")
	if err != nil {
		return nil, err
	}
	config := maps.Clone(c.visible(vm))
	if c.params["current"] != "1" {
		maps.Copy(config, vm.Pending)
	}
	if name := c.params["snapshot"]; name != "" {
		i := slices.IndexFunc(vm.Snapshots, func(s *world.Snapshot) bool { return s.Name == name })
		if i < 0 {
			return nil, failure("snapshot '%s' does not exist", name)
		}
		config = vm.Snapshots[i].Config
	}
	out := object{"digest": c.digest(vm)}
	for key, value := range config {
		if value != "" {
			out[key] = typed(key, value)
		}
	}
	return out, nil
}

func (c *call) pending() (any, error) {
	vm, err := c.vm("VM.Audit")
	if err != nil {
		return nil, err
	}
	keys := maps.Clone(c.visible(vm))
	maps.Copy(keys, vm.Pending)
	list := []object{{"key": "digest", "value": c.digest(vm)}}
	for key := range keys {
		entry := object{"key": key}
		if value, found := c.visible(vm)[key]; found {
			entry["value"] = typed(key, value)
		}
		if value, found := vm.Pending[key]; value != "" {
			entry["pending"] = typed(key, value)
		} else if found {
			entry["delete"] = 1
		}
		list = append(list, entry)
	}
	return list, nil
}

func (c *call) snapshots() (any, error) {
	vm, err := c.vm("VM.Audit")
	if err != nil {
		return nil, err
	}
	list := []object{{"name": "current", "description": "You are here!"}}
	for _, snapshot := range vm.Snapshots {
		list = append(list, object{"name": snapshot.Name, "description": "", "vmstate": 0})
	}
	return list, nil
}

// agent never finds one: neither guest is known to run it.
func (c *call) agent() (any, error) {
	privileges := []string{"VM.GuestAgent.Audit", "VM.GuestAgent.Unrestricted"}
	if c.w.Proxmox.Major() < 9 {
		privileges = []string{"VM.Monitor"}
	}
	switch vm, err := c.vm(privileges...); {
	case err != nil:
		return nil, err
	case vm.Config["agent"] == "":
		return nil, failure("No QEMU guest agent configured")
	case !vm.Running:
		return nil, failure("VM %d is not running", vm.ID)
	}
	return nil, failure("QEMU guest agent is not running")
}
