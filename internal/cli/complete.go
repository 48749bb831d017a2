package cli

import (
	"cmp"
	"path/filepath"
	"slices"

	"snowiz/internal/state"
)

// completeClusters returns the clusters' names for the shell. It finds the state by
// itself, since the flags are read only after setUp has run, and no lab is started for it.
func (a *app) completeClusters() []string {
	a.store.Root = cmp.Or(a.stateDir, usualStateRoot())
	switch {
	case a.demo == defaultDemo:
		a.store.Root = filepath.Join(a.store.Root, "demo", "state")
	case a.demo != "" && a.stateDir == "":
		a.store.Root = filepath.Join(a.demo, "state")
	}
	names, _ := a.store.Names()
	return names
}

// completeFromFacts returns the names that the given cluster, or else any cluster, has of something.
func (a *app) completeFromFacts(args []string, of func(state.Facts) []string) (found []string) {
	for _, name := range a.completeClusters() {
		if folder, err := a.store.OpenReadOnly(name); err == nil && (len(args) == 0 || args[0] == name) {
			found = append(found, of(folder.Facts())...)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
