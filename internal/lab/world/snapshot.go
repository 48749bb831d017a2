package world

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Snapshot is a VM at some earlier time. It holds the disks that its configuration names.
type Snapshot struct {
	Name        string            `json:"name"`
	Config      map[string]string `json:"config"`
	Description string            `json:"description,omitempty"`
	Time        time.Time         `json:"time,omitzero"`
	Disks       []*Disk           `json:"disks,omitempty"`
	Unfinished  bool              `json:"unfinished,omitempty"`
}

// Snapshot returns the VM's snapshot of that name, or nil.
func (vm *VM) Snapshot(name string) *Snapshot {
	return find(vm.Snapshots, func(s *Snapshot) bool { return s.Name == name })
}

// TakeSnapshot saves the VM under a name. A system that runs is saved as after a power cut.
func (vm *VM) TakeSnapshot(name string) *Snapshot {
	s := &Snapshot{Name: name, Config: maps.Clone(vm.Config), Time: time.Now()}
	for _, disk := range vm.Disks {
		if saved := disk.clone(); attached(vm.Config, disk.Volume) {
			if g := vm.Guest; g != nil && g.Image != nil && g.Disk == disk.Volume {
				saved.System = new(*g)
				saved.System.Stopped = s.Time
			}
			s.Disks = append(s.Disks, saved)
		}
	}
	vm.Snapshots = append(vm.Snapshots, s)
	return s
}

func (d *Disk) clone() *Disk {
	copied := *d
	if d.System != nil {
		copied.System = new(*d.System)
	}
	return &copied
}

// InSnapshot reports whether a snapshot holds a volume.
func (vm *VM) InSnapshot(volume string) bool {
	return slices.ContainsFunc(vm.Snapshots, func(s *Snapshot) bool { return attached(s.Config, volume) })
}

// RollBack powers the VM off and restores a snapshot's configuration. The
// description stays, and each disk that the snapshot does not name becomes unused.
func (vm *VM) RollBack(name string) {
	config := maps.Clone(vm.Snapshot(name).Config)
	for _, saved := range vm.Snapshot(name).Disks {
		if disk := vm.Disk(saved.Volume); disk != nil {
			*disk = *saved.clone()
		}
	}
	if !vm.RolledBack {
		vm.Rollbacks, vm.RolledBack = vm.Rollbacks+1, true
	}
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
