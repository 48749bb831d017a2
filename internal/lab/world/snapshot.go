package world

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// TakeSnapshot saves the VM's configuration under a name.
func (vm *VM) TakeSnapshot(name string) {
	vm.Snapshots = append(vm.Snapshots, &Snapshot{Name: name, Config: maps.Clone(vm.Config)})
}

// InSnapshot reports whether a snapshot holds a volume.
func (vm *VM) InSnapshot(volume string) bool {
	return slices.ContainsFunc(vm.Snapshots, func(s *Snapshot) bool { return attached(s.Config, volume) })
}

// RollBack powers the VM off and restores a snapshot's configuration. The
// description stays, and each disk that the snapshot does not name becomes unused.
func (vm *VM) RollBack(name string) {
	config := maps.Clone(find(vm.Snapshots, func(s *Snapshot) bool { return s.Name == name }).Config)
	maps.DeleteFunc(config, func(key, _ string) bool { return key == "description" || strings.HasPrefix(key, "unused") })
	if text := vm.Config["description"]; text != "" {
		config["description"] = text
	}
	vm.Config, vm.Pending, vm.Running, vm.Guest = config, nil, false, nil
	for _, disk := range vm.Disks {
		if !attached(config, disk.Volume) {
			vm.KeepUnused(disk.Volume)
		}
	}
}

// KeepUnused lists a volume under the first free unusedN key.
func (vm *VM) KeepUnused(volume string) {
	for n := 0; ; n++ {
		if key := "unused" + strconv.Itoa(n); vm.Config[key] == "" {
			vm.Config[key] = volume
			return
		}
	}
}

func attached(config map[string]string, volume string) bool {
	for key, value := range config {
		if !strings.HasPrefix(key, "unused") && ParseProperties(value)[""] == volume {
			return true
		}
	}
	return false
}
