package kube

import (
	"context"
	"slices"
)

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

// Volume is a PersistentVolume.
type Volume struct {
	Metadata Meta
	Spec     struct {
		ClaimRef     struct{ Namespace, Name string }
		NodeAffinity struct {
			Required struct {
				NodeSelectorTerms []struct {
					MatchExpressions []struct {
						Operator string
						Values   []string
					}
				}
			}
		}
	}
}

// String names the volume by its claim, if it has one.
func (v Volume) String() string {
	if claim := v.Spec.ClaimRef; claim.Name != "" {
		return claim.Namespace + "/" + claim.Name
	}
	return v.Metadata.Name
}

// Pin returns the one label value that the volume is tied to, or "". For a local volume that is its node's name.
func (v Volume) Pin() string {
	if terms := v.Spec.NodeAffinity.Required.NodeSelectorTerms; len(terms) == 1 {
		for _, e := range terms[0].MatchExpressions {
			if e.Operator == "In" && len(e.Values) == 1 {
				return e.Values[0]
			}
		}
	}
	return ""
}

// VolumesOn lists the volumes that only one node can use.
func (c *Client) VolumesOn(ctx context.Context, node string) ([]Volume, error) {
	volumes, err := List[Volume](ctx, c, Core("persistentvolumes"), "", "")
	return slices.DeleteFunc(volumes, func(v Volume) bool { return v.Pin() != node }), err
}
