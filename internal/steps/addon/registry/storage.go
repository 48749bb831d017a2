package registry

import (
	"cmp"
	"context"
	_ "embed"
	"slices"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/addon/storage"
)

// claimName names the claim, and the local volume that is bound to it.
const claimName = "snowiz-registry"

var (
	//go:embed claim.yaml
	claimYAML addon.Template
	//go:embed volume-disk.yaml
	diskVolumeYAML addon.Template
	//go:embed volume-folder.yaml
	folderVolumeYAML addon.Template
)

// localVolume is where the images are on the node, if the answers name no storage class.
type localVolume struct {
	template addon.Template
	path     string
}

func (v localVolume) manifest(namespace, size, node string) addon.Manifest {
	return v.template.With(struct{ Namespace, Name, Size, Node, Path string }{namespace, claimName, size, node, v.path})
}

// claimManifest returns the claim, which without a class is bound in advance to the local volume.
func claimManifest(namespace, class, size string) addon.Manifest {
	var volume *string
	if class == "" {
		volume = new(claimName)
	}
	return claimYAML.With(struct {
		Namespace, Name, Class, Size string
		Volume                       *string
	}{namespace, claimName, class, size, volume})
}

// ensureClaim gives the registry its claim: on the storage class of the answers, else on the local volume.
func ensureClaim(ctx context.Context, r *addon.Reconciler, namespace string, local localVolume) error {
	type claim struct {
		Spec struct {
			StorageClassName string
			Resources        struct{ Requests struct{ Storage string } }
		}
	}
	settings := r.Cluster.Answers.Registry
	class, size := settings.StorageClass, kube.Quantity(int64(settings.Size))
	existing, err := kube.Find[claim](ctx, r.Client, kube.Core("persistentvolumeclaims"), namespace, claimName)
	if err != nil {
		return err
	}
	// Images stay where they are. Only a new claim goes to the cluster's storage.
	if class == "" && existing != nil && existing.Spec.StorageClassName == storage.Class {
		class = storage.Class
	} else if class == "" && existing == nil && r.Cluster.Answers.Storage.Wanted() {
		volume, err := kube.Find[struct{}](ctx, r.Client, kube.Core("persistentvolumes"), "", claimName)
		if err != nil {
			return err
		}
		if volume == nil {
			class = storage.Class
		}
	}
	if existing != nil && existing.Spec.StorageClassName != class {
		return engine.Refused("registry.storageClass is %q, but the images are on a claim of the class %q", class, existing.Spec.StorageClassName).
			WithHint("set it back; or, to start empty, turn the registry off, run `kubectl -n %s delete pvc %s`, and turn it on", namespace, claimName)
	}
	switch {
	case class != "":
		err = requireClass(ctx, r, class)
	case existing != nil:
		size = existing.Spec.Resources.Requests.Storage // the API refuses to resize a claim without a class
		err = ensureVolume(ctx, r, local, namespace, size)
	default:
		if err = ensureVolume(ctx, r, local, namespace, size); err == nil {
			err = releaseVolume(ctx, r)
		}
	}
	if err != nil {
		return err
	}
	return r.Apply(ctx, owner(), claimManifest(namespace, class, size))
}

func requireClass(ctx context.Context, r *addon.Reconciler, name string) error {
	classes, err := r.Client.StorageClasses(ctx)
	if err != nil {
		return err
	}
	names := []string{}
	for _, class := range classes {
		if class.Metadata.Name == name {
			return nil
		}
		names = append(names, class.Metadata.Name)
	}
	// A refusal would keep the storage step from running.
	if name == storage.Class && r.Cluster.Answers.Storage.Wanted() {
		return engine.Failed("the storage is not ready for the registry's volume").WithHint("fix what the storage step reports, and run again")
	}
	return engine.Refused("registry.storageClass: the cluster has no class %q; its classes are %q", name, names).
		WithHint("create it, or leave the key out to use a local volume")
}

// ensureVolume puts the local volume on the registry's Home, or leaves it on the node that it is on.
func ensureVolume(ctx context.Context, r *addon.Reconciler, local localVolume, namespace, size string) error {
	existing, err := kube.Find[kube.Volume](ctx, r.Client, kube.Core("persistentvolumes"), "", claimName)
	if err != nil {
		return err
	}
	if existing != nil && existing.Pin() != "" {
		return r.Apply(ctx, owner(), local.manifest(namespace, size, existing.Pin()))
	}
	nodes, err := r.Client.Nodes(ctx)
	if len(nodes) == 0 {
		return cmp.Or[error](err, engine.Failed("the cluster has no node to hold the registry's volume"))
	}
	// A single node may have been given another name, as by DHCP.
	oldest := slices.MinFunc(nodes, func(a, b kube.Node) int { return a.Metadata.CreationTimestamp.Compare(b.Metadata.CreationTimestamp) })
	node := cmp.Or(kube.NodeNamed(nodes, Home(r.Cluster).KubeName()), &oldest)
	return r.Apply(ctx, owner(), local.manifest(namespace, size, node.Metadata.Labels["kubernetes.io/hostname"]))
}

// releaseVolume clears the UID of a deleted claim from the volume, which would otherwise not bind to a new one.
func releaseVolume(ctx context.Context, r *addon.Reconciler) error {
	type volume struct {
		Metadata kube.Meta
		Spec     struct{ ClaimRef struct{ UID string } }
	}
	v, err := kube.Get[volume](ctx, r.Client, kube.Core("persistentvolumes"), "", claimName)
	if err != nil || v.Spec.ClaimRef.UID == "" {
		return err
	}
	return r.Change("free the volume "+claimName+" from its deleted claim", func() error { return r.Client.UnbindVolume(ctx, v.Metadata) })
}
