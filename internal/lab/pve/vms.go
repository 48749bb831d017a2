package pve

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"snowiz/internal/lab/world"
)

// vmAPI reads VMs' status and configuration.
type vmAPI struct{ *call }

func (c vmAPI) describeVM(vm *world.VM) object {
	config := c.visibleConfig(vm)
	entry := object{"vmid": vm.ID, "name": "VM " + strconv.Itoa(vm.ID), "status": "stopped", "cpus": vm.CPUs(), "maxmem": vm.Memory(), "uptime": 0}
	for _, key := range []string{"name", "lock", "tags", "template"} {
		if value, found := config[key]; found {
			entry[key] = jsonValue(key, value)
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

// jsonValue returns a setting as JSON has it: plain integers and booleans are numbers, memory is not.
func jsonValue(key, value string) any {
	if key == "cipassword" {
		return "**********"
	}
	n, err := strconv.Atoi(value)
	if err == nil && (strings.Contains(configParams, key+":integer") || strings.Contains(configParams, key+":boolean")) {
		return n
	}
	return value
}

func (c vmAPI) listVMs() (any, error) {
	list := []object{}
	for _, vm := range slices.Backward(c.w.VMs) {
		if vm.Node == c.node.Name && c.token().has(vmPath(vm.ID), "VM.Audit") {
			list = append(list, c.describeVM(vm))
		}
	}
	return list, nil
}

func (c vmAPI) status() (any, error) {
	vm, err := c.vm("VM.Audit")
	if err != nil {
		return nil, err
	}
	entry := c.describeVM(vm)
	entry["qmpstatus"], entry["ha"] = entry["status"], describeHA(vm.HA)
	return entry, nil
}

func (c vmAPI) config() (any, error) {
	vm, err := c.vm("VM.Audit")
	if err != nil {
		return nil, err
	}
	config := maps.Clone(c.visibleConfig(vm))
	if c.params["current"] != "1" {
		maps.Copy(config, vm.Pending)
	}
	if name := c.params["snapshot"]; name != "" {
		i := slices.IndexFunc(vm.Snapshots, func(s *world.Snapshot) bool { return s.Name == name })
		if i < 0 {
			return nil, serverError("snapshot '%s' does not exist", name)
		}
		config = vm.Snapshots[i].Config
	}
	out := object{"digest": c.digest(vm)}
	for key, value := range config {
		if value != "" {
			out[key] = jsonValue(key, value)
		}
	}
	return out, nil
}

func (c vmAPI) pending() (any, error) {
	vm, err := c.vm("VM.Audit")
	if err != nil {
		return nil, err
	}
	keys := maps.Clone(c.visibleConfig(vm))
	maps.Copy(keys, vm.Pending)
	list := []object{{"key": "digest", "value": c.digest(vm)}}
	for key := range keys {
		entry := object{"key": key}
		if value, found := c.visibleConfig(vm)[key]; found {
			entry["value"] = jsonValue(key, value)
		}
		if value, found := vm.Pending[key]; value != "" {
			entry["pending"] = jsonValue(key, value)
		} else if found {
			entry["delete"] = 1
		}
		list = append(list, entry)
	}
	return list, nil
}

// agent always fails, since neither simulated system runs the QEMU guest agent.
func (c vmAPI) agent() (any, error) {
	privileges := []string{"VM.GuestAgent.Audit", "VM.GuestAgent.Unrestricted"}
	if c.w.Proxmox.Major() < 9 {
		privileges = []string{"VM.Monitor"}
	}
	switch vm, err := c.vm(privileges...); {
	case err != nil:
		return nil, err
	case vm.Config["agent"] == "":
		return nil, serverError("No QEMU guest agent configured")
	case !vm.Running:
		return nil, serverError("VM %d is not running", vm.ID)
	}
	return nil, serverError("QEMU guest agent is not running")
}
