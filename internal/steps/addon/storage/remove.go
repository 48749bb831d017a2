package storage

import (
	"context"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/addon/operators"
	"snowiz/internal/steps/cluster"
)

// remove deletes the LVMCluster, which erases the volume group, and so only while that has no volume.
func remove(ctx context.Context, r *addon.Reconciler) (string, error) {
	const what, result = "remove the StorageClass " + Class, "removed; the empty data disk stays in the VM"
	if !Made(r.Cluster) {
		return result, nil
	}
	if err := r.Connect(what); err != nil {
		return "", err
	}
	lvm, err := findLVMCluster(ctx, r.Client)
	if err != nil {
		return "", err
	}
	if lvm != nil && lvm.isOurs() {
		if err := refuseVolumes(ctx, r.Client); err != nil {
			return "", err
		}
		if err := r.Change(what, func() error { return deleteJobs(ctx, r, lvm.Metadata.Namespace) }); err != nil {
			return "", err
		}
		if err := r.Delete(ctx, operators.LVMClusters(), lvm.Metadata); err != nil {
			return "", err
		}
	}
	if !r.Applying() {
		return "", addon.Pending(what)
	}
	return result, r.Cluster.State.Update(func(f *state.Facts) {
		f.Addons.Storage = state.Storage{}
		for i := range f.Nodes {
			f.Nodes[i].DataDisk = 0
		}
	})
}

// refuseVolumes names the claims and the retained volumes of the class.
func refuseVolumes(ctx context.Context, client *kube.Client) error {
	type storage struct {
		Metadata kube.Meta
		Spec     struct {
			StorageClassName string
			ClaimRef         struct{ Name string }
		}
	}
	for _, plural := range []string{"persistentvolumeclaims", "persistentvolumes"} {
		all, err := kube.List[storage](ctx, client, kube.Core(plural), "", "")
		if err != nil {
			return err
		}
		var names []string
		for _, s := range all {
			switch {
			case s.Spec.StorageClassName != Class, s.Metadata.Name == proofName, s.Spec.ClaimRef.Name == proofName:
			case s.Metadata.Namespace == "":
				names = append(names, "the volume "+s.Metadata.Name)
			default:
				names = append(names, "the claim "+s.Metadata.Namespace+"/"+s.Metadata.Name)
			}
		}
		if names != nil {
			return engine.Refused("storage is no longer in the answers, and still holds data: %s", cluster.ShortList(names)).
				WithHint("put storage back, or delete those yourself; --skip storage leaves it as it is")
		}
	}
	return nil
}
