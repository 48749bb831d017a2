package pve

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"snowiz/internal/atomicfile"
	"snowiz/internal/lab/world"
)

// snapshotAPI takes, lists, rolls back to and deletes snapshots. It simulates none with memory.
type snapshotAPI struct{ *call }

func (c snapshotAPI) list() (any, error) {
	vm, err := c.vm("VM.Audit")
	if err != nil {
		return nil, err
	}
	list := []object{{"name": "current", "description": "You are here!"}}
	for _, s := range slices.Backward(vm.Snapshots) { // the list has no order
		row := object{"name": s.Name, "description": s.Description, "vmstate": 0, "snaptime": max(s.Time.Unix(), 0)}
		if s.Unfinished {
			row["snapstate"] = "prepare"
		}
		list = append(list, row)
	}
	return list, nil
}

// storages returns the storage of each disk that is attached, by its volume.
func (c snapshotAPI) storages(vm *world.VM) map[string]*world.Storage {
	storages := map[string]*world.Storage{}
	for key, value := range vm.Config {
		drive := world.ParseProperties(value)
		if name, _, _ := strings.Cut(drive[""], ":"); vm.Disk(drive[""]) != nil && drive["media"] != "cdrom" && !strings.HasPrefix(key, "unused") {
			storages[drive[""]] = c.w.Proxmox.Storage(name)
		}
	}
	return storages
}

func (c snapshotAPI) canSnapshot(vm *world.VM) bool {
	for volume, storage := range c.storages(vm) {
		if !slices.Contains([]string{"lvmthin", "zfspool", "rbd", "btrfs"}, storage.Type) && !strings.HasSuffix(volume, ".qcow2") {
			return false
		}
	}
	return true
}

func (c snapshotAPI) feature() (any, error) {
	vm, err := c.vm("VM.Audit")
	if err != nil {
		return nil, err
	}
	return object{"hasFeature": boolToInt(c.params["feature"] != "snapshot" || c.canSnapshot(vm)), "nodes": []string{vm.Node}}, nil
}

// task runs a change to the snapshot that the request names. Its failure shows in the task.
func (c snapshotAPI) task(kind string, change func(*world.VM, string) error, privileges ...string) (any, error) {
	name := c.params["snapname"]
	if !matches(`[A-Za-z][A-Za-z0-9_-]{1,39}`, name) {
		return nil, invalid("snapname", "invalid format - invalid configuration ID '%s'", name)
	}
	vm, err := c.vm(append(privileges, "VM.Snapshot")...)
	switch {
	case err != nil:
		return nil, err
	case name == "current" || strings.EqualFold(name, "pending"):
		return nil, serverError("unable to use snapshot name '%s' (reserved name)", name)
	case kind != "qmsnapshot" && vm.Snapshot(name) == nil:
		err = serverError("snapshot '%s' does not exist", name)
	default:
		if err = c.checkUnlocked(vm); err == nil {
			err = change(vm, name)
		}
	}
	return c.startVMTask(kind, vm, err), nil
}

func (c snapshotAPI) create() (any, error) {
	return c.task("qmsnapshot", func(vm *world.VM, name string) error {
		switch {
		case vm.Snapshot(name) != nil:
			return serverError("snapshot name '%s' already used", name)
		case !c.canSnapshot(vm):
			return serverError("snapshot feature is not available")
		}
		s := vm.TakeSnapshot(name)
		s.Description = c.params["description"]
		return c.copyContent(vm, s, false)
	})
}

func (c snapshotAPI) rollBack() (any, error) {
	return c.task("qmrollback", func(vm *world.VM, name string) error {
		s := vm.Snapshot(name)
		for volume, storage := range c.storages(vm) {
			if storage.Type == "zfspool" && s != vm.Snapshots[len(vm.Snapshots)-1] {
				return serverError("can't rollback, '%s' is not most recent snapshot on '%s'", name, volume)
			}
		}
		if s.Unfinished {
			return serverError("unable to rollback to incomplete snapshot (snapstate = prepare)")
		}
		vm.RollBack(name)
		if err := c.copyContent(vm, s, true); err != nil || c.params["start"] != "1" {
			return err
		}
		return powerAPI(c).powerOn(vm)
	}, "VM.Snapshot.Rollback")
}

func (c snapshotAPI) delete() (any, error) {
	return c.task("qmdelsnapshot", func(vm *world.VM, name string) error {
		vm.Snapshots = slices.DeleteFunc(vm.Snapshots, func(s *world.Snapshot) bool { return s.Name == name })
		return os.RemoveAll(c.contentDir(vm, name))
	})
}

func (c snapshotAPI) contentDir(vm *world.VM, name string) string {
	return filepath.Join(c.settings.Dir, "snapshots", fmt.Sprint(vm.ID, "-", name))
}

// copyContent copies what the lab keeps outside the world into a snapshot, or back: a
// Debian's files and, from a control plane, the cluster's objects.
func (c snapshotAPI) copyContent(vm *world.VM, s *world.Snapshot, back bool) error {
	var names []string
	for _, disk := range s.Disks {
		image := disk.Debian
		if image != nil {
			names = append(names, "debian-"+image.ID+".json")
		} else if disk.System != nil {
			image = disk.System.Image
		}
		if image != nil && !image.Worker {
			names = append(names, "cluster-"+image.ClusterID()+".json")
		}
	}
	from, to := c.settings.Dir, c.contentDir(vm, s.Name)
	if back {
		from, to = to, from
	}
	files := map[string][]byte{}
	for _, name := range names {
		if data, err := os.ReadFile(filepath.Join(from, name)); err == nil { // a test's own snapshot has no content
			files[name] = data
		}
	}
	return atomicfile.WriteTree(to, files)
}
