package state

import (
	"slices"
	"strings"
)

// Merge is a context that snowiz added to one of the user's kubeconfig files.
type Merge struct {
	File    string `json:"file" state:"key"`
	Context string `json:"context"`
	// Digests identify the context as snowiz last wrote it, and as it was before. A context
	// that matches neither has been changed by the user.
	Digests []string `json:"digests,omitempty"`
}

// WithMergesOf returns the facts with the merged contexts of other facts added,
// including their unknown fields. Where both name a file, the other's entry wins.
func (f Facts) WithMergesOf(other Facts) Facts {
	f.Merged = slices.Clone(f.Merged)
	for _, m := range other.Merged {
		if i := slices.IndexFunc(f.Merged, func(own Merge) bool { return own.File == m.File }); i >= 0 {
			f.Merged[i] = m
		} else {
			f.Merged = append(f.Merged, m)
		}
	}
	ofMerges := slices.DeleteFunc(slices.Clone(other.unknown), func(o savedObject) bool {
		return !strings.HasPrefix(o.address, ".merged[") || len(o.unknown) == 0
	})
	f.unknown = slices.Concat(ofMerges, f.unknown)
	return f
}
