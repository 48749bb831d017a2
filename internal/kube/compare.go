package kube

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Difference is how the cluster's object differs from a manifest.
type Difference int

// What Compare can find.
const (
	Same     Difference = iota
	Missing             // there is no such object, or not even its kind
	Foreign             // it exists, and Apply never wrote it
	Outdated            // it was applied from another manifest
	Edited              // it was applied from this manifest, and something changed those fields since
)

// Comparison is a manifest, and how the cluster's object differs from it.
type Comparison struct {
	Object     Object
	Difference Difference
	Digest     string // of the manifest, as Apply annotates the object with it
	LiveDigest string // the annotation that the cluster's object has now, if any
}

// Compare tells whether Apply would change anything. It only reads: a dry run
// would do as well, but admission webhooks and the audit log take that for a write.
func (c *Client) Compare(ctx context.Context, o Object) (Comparison, error) {
	want, err := o.withDigest()
	if err != nil {
		return Comparison{}, err
	}
	digest := func(o Object) string { return o.child("metadata").child("annotations").text(appliedAnnotation) }
	result := Comparison{Object: o, Difference: Missing, Digest: digest(want)}
	live, _, err := Lookup[Object](ctx, c, want)
	if live == nil {
		return result, err
	}
	delete(want.child("metadata"), "namespace") // the server drops it from a kind that has none
	switch result.LiveDigest = digest(*live); {
	case result.LiveDigest == "":
		result.Difference = Foreign
	case result.LiveDigest != result.Digest:
		result.Difference = Outdated
	case !contains(map[string]any(*live), map[string]any(want)):
		result.Difference = Edited
	default:
		result.Difference = Same
	}
	return result, nil
}

// contains reports whether live has every field that want sets. The server adds defaults
// and list entries, leaves out zero values, and rewrites quantities in their canonical form.
func contains(live, want any) bool {
	switch want := want.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := live.(map[string]any)
		for key, value := range want {
			if !contains(fields[key], value) {
				return false
			}
		}
		return true
	case []any:
		entries, _ := live.([]any)
		return !slices.ContainsFunc(want, func(wanted any) bool {
			return !slices.ContainsFunc(entries, func(entry any) bool { return contains(entry, wanted) })
		})
	}
	if live == nil {
		return want == "" || want == false || want == 0.0
	}
	return live == want || sameQuantity(live, want)
}

func sameQuantity(a, b any) bool {
	x, errX := resource.ParseQuantity(fmt.Sprint(a))
	y, errY := resource.ParseQuantity(fmt.Sprint(b))
	return errX == nil && errY == nil && x.Cmp(y) == 0
}

// Quantity formats a number of bytes in the canonical form that the API server returns.
func Quantity(bytes int64) string { return resource.NewQuantity(bytes, resource.BinarySI).String() }
