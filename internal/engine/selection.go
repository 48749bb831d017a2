package engine

import (
	"slices"
	"strings"
)

// Selection is the set of step IDs that a run may apply.
type Selection map[string]bool

// Select works out --only and --skip, which take step IDs and groups.
func Select(steps []Step, only, skip []string) (Selection, error) {
	known := Names(steps)
	for _, name := range slices.Concat(only, skip) {
		if !slices.Contains(known, name) {
			return nil, Invalid("there is no step or group %q", name).WithHint("choose from %s", strings.Join(known, ", "))
		}
	}
	selection := Selection{}
	for _, s := range steps {
		named := func(name string) bool { return name == s.ID || slices.Contains(s.Groups, name) }
		if (len(only) == 0 || slices.ContainsFunc(only, named)) && !slices.ContainsFunc(skip, named) {
			selection[s.ID] = true
		}
	}
	if len(selection) == 0 {
		return nil, Invalid("--only and --skip together leave no step")
	}
	return selection, nil
}

// Names returns the IDs of the steps, then their groups.
func Names(steps []Step) []string {
	var ids, groups []string
	for _, s := range steps {
		ids = append(ids, s.ID)
		for _, g := range s.Groups {
			if !slices.Contains(groups, g) {
				groups = append(groups, g)
			}
		}
	}
	return append(ids, groups...)
}

// HasAny reports whether one of the steps is selected.
func (s Selection) HasAny(ids ...string) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return s[id] })
}
