package registry

import (
	"context"
	"fmt"
	"slices"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/stepid"
)

// Disk returns the disk of a VM that holds the registry's images.
func Disk(c *cluster.Cluster, vm *machine.VM) machine.DataDisk {
	return machine.DataDisk{VM: vm, Role: "r", Storage: vm.Node().Proxmox.Storage, Size: c.Answers.Registry.Size}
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

// Home returns the node that holds the images, unless they are in a storage class: the first that runs workloads.
func Home(c *cluster.Cluster) cluster.Node {
	// Those of the first install come first, so that the choice does not change with the order of the answers.
	nodes := c.NodesWhere(cluster.Node.RunsWorkloads)
	for _, name := range c.State.View().Build.Nodes {
		if i := slices.IndexFunc(nodes, func(n cluster.Node) bool { return n.Name == name }); i >= 0 && !nodes[0].First {
			return nodes[i]
		}
	}
	return append(nodes, c.FirstNode())[0]
}

// RefuseLoss returns a refusal if a volume that would be lost holds the images of a registry that is wanted.
func RefuseLoss(c *cluster.Cluster, volume kube.Volume) error {
	claim := volume.Spec.ClaimRef
	if claim.Name != claimName || !c.Answers.Registry.Enabled {
		return nil
	}
	return engine.Refused("%s holds the registry's images", volume.Pin()).
		WithHint("to give them up, first run with registry.enabled set to false, then `kubectl -n %s delete pvc %s` and `kubectl delete pv %s`", claim.Namespace, claimName, volume.Metadata.Name)
}
