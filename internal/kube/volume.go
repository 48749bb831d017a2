package kube

import "context"

// UnbindVolume makes a PersistentVolume whose claim was deleted available to a new
// claim of the same name. It fails if the volume has changed since it was read.
func (c *Client) UnbindVolume(ctx context.Context, volume Meta) error {
	return c.PatchIfUnchanged(ctx, Core("persistentvolumes"), volume, Object{"spec": Object{"claimRef": Object{"uid": nil, "resourceVersion": nil}}})
}

// StorageClass is a kind of volume that claims can ask for.
type StorageClass struct{ Metadata Meta }

// IsDefault reports whether a claim that names no class gets this one.
func (s StorageClass) IsDefault() bool {
	return s.Metadata.Annotations["storageclass.kubernetes.io/is-default-class"] == "true"
}

// StorageClasses lists the cluster's classes.
func (c *Client) StorageClasses(ctx context.Context) ([]StorageClass, error) {
	return List[StorageClass](ctx, c, Resource{"storage.k8s.io", "v1", "storageclasses"}, "", "")
}
