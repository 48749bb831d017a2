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
		named := func(name string) bool { return name == s.ID || name == BaseID(s.ID) || slices.Contains(s.Groups, name) }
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
		for _, g := range s.groupsAmong(steps) {
			if !slices.Contains(groups, g) {
				groups = append(groups, g)
			}
		}
	}
	return append(ids, groups...)
}

// groupsAmong returns the step's groups. The ID that further nodes' steps share is one too, unless a step has it.
func (s Step) groupsAmong(steps []Step) []string {
	base := BaseID(s.ID)
	if slices.ContainsFunc(steps, func(other Step) bool { return other.ID == base }) {
		return s.Groups
	}
	return append(slices.Clone(s.Groups), base)
}

// HasAny reports whether one of the steps is selected. An ID that names no node stands for that step of any node.
func (s Selection) HasAny(ids ...string) bool {
	for id, selected := range s {
		if selected && (slices.Contains(ids, id) || slices.Contains(ids, BaseID(id))) {
			return true
		}
	}
	return false
}
