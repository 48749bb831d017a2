package kube

import "context"

// UnbindVolume makes a PersistentVolume whose claim was deleted available to a new
// claim of the same name. It fails if the volume has changed since it was read.
func (c *Client) UnbindVolume(ctx context.Context, volume Meta) error {
	return c.PatchIfUnchanged(ctx, Core("persistentvolumes"), volume, Object{"spec": Object{"claimRef": Object{"uid": nil, "resourceVersion": nil}}})
}
