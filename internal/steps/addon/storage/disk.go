package storage

import (
	"context"
	"fmt"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/stepid"
)

// Disk returns the disk of a VM that holds the cluster's volumes.
func Disk(c *cluster.Cluster, vm *machine.VM) machine.DataDisk {
	return machine.DataDisk{VM: vm, Role: "d", Storage: c.Answers.Storage.ProxmoxStorage, Size: c.Answers.Storage.Size}
}

// NeedsRoom reports whether a VM's disk is still to be added or grown.
func NeedsRoom(c *cluster.Cluster, vm *machine.VM) bool {
	return vm.Node().RunsWorkloads() && int64(c.Answers.Storage.Size) > vm.DataDiskSize()
}

// DiskStep adds the disk, or grows it.
func DiskStep(c *cluster.Cluster, d machine.DataDisk) engine.Step {
	return addon.Step(c, stepid.StorageDisk, "Data disk", func(ctx context.Context, r *addon.Reconciler) (string, error) {
		size, known, node := d.GiB()<<30, facts(c), d.VM.Node()
		what := fmt.Sprintf("add a data disk of %d GiB on %s to the VM", d.GiB(), d.Storage)
		switch {
		case !r.Applying() && !node.Phase().Installed():
			return "", addon.Pending(what)
		case size < known.Pool:
			return "", refuseShrinking(known.Pool, size)
		case !NeedsRoom(c, d.VM) && c.Answers.Proxmox.TokenSecret.IsZero():
			return "not checked", nil
		}
		vm, disk, err := d.Find(ctx, r.Applying())
		change := func() error { return d.Add(ctx, vm) }
		switch {
		case err != nil:
			return "", err
		case disk.Key == "" && known.Pool > 0 && d.VM.DataDiskSize() > 0:
			return "", engine.Refused("%s no longer has the data disk, which holds the cluster's volumes", vm).
				WithHint("%s; if the disk is gone for good, delete the claims on it, run once without storage, and then with it", d.ReattachHint(vm))
		case disk.Size > size:
			return "", refuseShrinking(disk.Size, size)
		case disk.Key != "":
			what = fmt.Sprintf("grow the data disk from %s to %d GiB", engine.Size(disk.Size), d.GiB())
			change = func() error { return c.Proxmox().Grow(ctx, vm, disk.Key, d.GiB()) }
			if disk.Storage() != d.Storage {
				r.Warn("move it in Proxmox, or set storage.proxmoxStorage: "+disk.Storage(), "the data disk stays on %s", disk.Storage())
				d.Storage = disk.Storage()
			}
		}
		if disk.Size < size {
			if err := d.Refusal(ctx, vm); err != nil {
				return "", err
			}
			if err := r.Change(what, change); err != nil {
				return "", err
			}
		}
		if d.VM.DataDiskSize() != size {
			err = r.Change("note the data disk's size", func() error { return node.Update(func(f *state.Node) { f.DataDisk = size }) })
		}
		return fmt.Sprintf("%s as %s", engine.Size(size), disk.Key), err
	})
}

func refuseShrinking(has, wanted int64) error {
	return engine.Refused("storage.size is %s, and the data disk of %s cannot shrink", answers.Size(wanted), engine.Size(has)).
		WithHint("set it to %s or more", (answers.Size(has)+answers.GiB-1)/answers.GiB*answers.GiB)
}

// AtStake names the data that goes with the cluster's disks, or returns "".
func AtStake(f state.Facts) string {
	size := f.Addons.Storage.Disk
	if f.PreviousBuild != nil {
		size = max(size, f.PreviousBuild.Addons.Storage.Disk)
	}
	for _, node := range f.Nodes {
		size += node.DataDisk
	}
	if len(f.Nodes) > 0 && size > 0 {
		return fmt.Sprintf("the data disks, of %s together, will be lost, with every volume on them; the backup holds none of that", engine.Size(size))
	}
	if size == 0 {
		return ""
	}
	return fmt.Sprintf("the data disk of %s will be lost, with every volume on it; the backup holds none of that", engine.Size(size))
}
