package registry

import (
	"context"
	"fmt"

	"snowiz/internal/engine"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/stepid"
)

// Disk returns the disk of a VM that holds the registry's images.
func Disk(c *cluster.Cluster, vm *machine.VM) machine.DataDisk {
	return machine.DataDisk{VM: vm, Role: "r", Storage: c.Answers.Proxmox.Storage, Size: c.Answers.Registry.Size}
}

// DiskStep adds that disk.
func DiskStep(c *cluster.Cluster, d machine.DataDisk) engine.Step {
	return addon.Step(c, stepid.RegistryDisk, "Registry disk", func(ctx context.Context, r *addon.Reconciler) (string, error) {
		what := fmt.Sprintf("add a disk of %d GiB on %s to the VM", d.GiB(), d.Storage)
		switch {
		case r.Applying():
		case !c.Phase().Installed():
			return "", addon.Pending(what)
		case Deployed(c) && c.Answers.Proxmox.TokenSecret.IsZero():
			return "not checked", nil
		}
		vm, disk, err := d.Find(ctx, r.Applying())
		switch {
		case err != nil:
			return "", err
		case disk.Key == "":
			return "", r.Change(what, func() error { return d.Add(ctx, vm) })
		case disk.Size != d.GiB()<<30:
			r.Warn("grow it in Proxmox and its file system on the node, or set registry.size back", "the registry's disk keeps its size of %s", engine.Size(disk.Size))
		}
		return fmt.Sprintf("%s as %s", engine.Size(disk.Size), disk.Key), nil
	})
}
