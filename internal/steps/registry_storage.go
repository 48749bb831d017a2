package steps

import (
	"context"
	"maps"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
)

// registryClaim names the claim, and the local volume that is bound to it.
const registryClaim = "snowiz-registry"

// claimStorage gives the registry its claim: on the named storage class, else
// bound in advance to a volume with the given source on the node.
func (s *sweep) claimStorage(ctx context.Context, namespace string, source kube.Object) error {
	type claim struct {
		Spec struct {
			StorageClassName string
			Resources        struct{ Requests struct{ Storage string } }
		}
	}
	class, size := s.Answers.Registry.StorageClass, kube.Quantity(int64(s.Answers.Registry.Size))
	existing, err := kube.Find[claim](ctx, s.client, coreResource("persistentvolumeclaims"), namespace, registryClaim)
	if err != nil {
		return err
	}
	if existing != nil && existing.Spec.StorageClassName != class {
		return engine.Refused("registry.storageClass is %q, but the images are on a claim of the class %q", class, existing.Spec.StorageClassName).
			WithHint("set it back; or, to start empty, turn the registry off, run `kubectl -n %s delete pvc %s`, and turn it on", namespace, registryClaim)
	}
	// An empty class, unlike none, keeps a default class from provisioning a volume.
	spec := kube.Object{"accessModes": []string{"ReadWriteOnce"}, "volumeMode": "Filesystem", "storageClassName": class}
	if class != "" {
		err = s.requireClass(ctx, class)
	} else {
		if existing != nil {
			size = existing.Spec.Resources.Requests.Storage // the API refuses to resize such a claim
		}
		spec["volumeName"] = registryClaim
		err = s.localVolume(ctx, namespace, size, source, existing == nil)
	}
	if err != nil {
		return err
	}
	spec["resources"] = kube.Object{"requests": kube.Object{"storage": size}}
	return s.own(ctx, kube.NewObject("v1", "PersistentVolumeClaim", namespace, registryClaim, kube.Object{"spec": spec}))
}

func (s *sweep) requireClass(ctx context.Context, name string) error {
	classes, err := kube.List[struct{ Metadata kube.Meta }](ctx, s.client, kube.Resource{Group: "storage.k8s.io", Version: "v1", Plural: "storageclasses"}, "", "")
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
	return engine.Refused("registry.storageClass: the cluster has no class %q; its classes are %q", name, names).
		WithHint("create it, or leave the key out to use a local volume")
}

func (s *sweep) localVolume(ctx context.Context, namespace, size string, source kube.Object, unclaimed bool) error {
	const hostnameLabel = "kubernetes.io/hostname"
	nodes, err := s.client.Nodes(ctx)
	if err != nil {
		return err
	}
	// The machine that snowiz installed is older than any that joined it.
	var first *kube.Meta
	for _, node := range nodes {
		if first == nil || node.Metadata.CreationTimestamp.Before(first.CreationTimestamp) {
			first = &node.Metadata
		}
	}
	if first == nil {
		return engine.Failed("the cluster has no node to hold the registry's volume")
	}
	onNode := kube.Object{"key": hostnameLabel, "operator": "In", "values": []string{first.Labels[hostnameLabel]}}
	spec := kube.Object{
		"capacity": kube.Object{"storage": size}, "accessModes": []string{"ReadWriteOnce"}, "volumeMode": "Filesystem",
		"storageClassName": "", "persistentVolumeReclaimPolicy": "Retain",
		"claimRef":     kube.Object{"namespace": namespace, "name": registryClaim},
		"nodeAffinity": kube.Object{"required": kube.Object{"nodeSelectorTerms": []kube.Object{{"matchExpressions": []kube.Object{onNode}}}}},
	}
	maps.Copy(spec, source)
	if err := s.own(ctx, kube.NewObject("v1", "PersistentVolume", "", registryClaim, kube.Object{"spec": spec})); err != nil || !unclaimed {
		return err
	}
	// A volume whose claim was deleted remembers that claim, and would refuse its successor.
	type volume struct {
		Metadata kube.Meta
		Spec     struct{ ClaimRef struct{ UID string } }
	}
	volumes := coreResource("persistentvolumes")
	v, err := kube.Get[volume](ctx, s.client, volumes, "", registryClaim)
	if err != nil || v.Spec.ClaimRef.UID == "" {
		return err
	}
	return s.change("free the volume "+registryClaim+" from its deleted claim", func() error {
		return s.client.PatchSeen(ctx, volumes, v.Metadata, kube.Object{"spec": kube.Object{"claimRef": kube.Object{"uid": nil, "resourceVersion": nil}}})
	})
}
