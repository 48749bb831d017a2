package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// waitsFor returns the IDs of all steps that must finish before this one starts.
func (s Step) waitsFor() []string { return slices.Concat(s.Needs, s.After) }

// Validate returns every reason why the steps cannot be run as one list: an ID
// that is empty or used twice, a dependency on a step that is not in the list,
// or a cycle. Each is a mistake in snowiz, and not in the user's answers.
func Validate(steps []Step) error {
	var problems []error
	count := map[string]int{}
	for i, s := range steps {
		if count[s.ID]++; s.ID == "" {
			problems = append(problems, fmt.Errorf("step number %d has no ID", i+1))
		} else if count[s.ID] == 2 {
			problems = append(problems, fmt.Errorf("more than one step has the ID %s", s.ID))
		}
	}
	for _, s := range steps {
		for _, id := range s.waitsFor() {
			if count[id] == 0 {
				problems = append(problems, fmt.Errorf("the step %s depends on %s, which is not in the list", s.ID, id))
			}
		}
	}
	if _, stuck := sortSteps(steps); len(stuck) > 0 {
		problems = append(problems, fmt.Errorf("these steps wait for each other: %s", strings.Join(findCycle(stuck), " -> ")))
	}
	if problems == nil {
		return nil
	}
	return fmt.Errorf("the list of steps is invalid, which is a bug in snowiz: %w", errors.Join(problems...))
}

// Sort returns the steps with each one after those in its Needs and After. The
// next step is always the first in the list that has nothing left to wait for,
// so a list that is already in order does not change.
//
// Sort also takes a part of a list: it ignores dependencies on other steps. Steps
// that a cycle holds up come last, for Validate to report.
func Sort(steps []Step) []Step {
	sorted, stuck := sortSteps(steps)
	return append(sorted, stuck...)
}

func sortSteps(steps []Step) (sorted, stuck []Step) {
	stuck = slices.Clone(steps)
	unsorted := map[string]int{}
	for _, s := range steps {
		unsorted[s.ID]++
	}
	isReady := func(s Step) bool {
		return !slices.ContainsFunc(s.waitsFor(), func(id string) bool { return unsorted[id] > 0 })
	}
	for {
		next := slices.IndexFunc(stuck, isReady)
		if next < 0 {
			return sorted, stuck
		}
		unsorted[stuck[next].ID]--
		sorted = append(sorted, stuck[next])
		stuck = slices.Delete(stuck, next, next+1)
	}
}

// findCycle returns the IDs along one cycle, with the first repeated at the end.
// Each stuck step waits for another stuck one, so following them must lead to a cycle.
func findCycle(stuck []Step) []string {
	var visited []int
	at := 0
	for !slices.Contains(visited, at) {
		visited = append(visited, at)
		waitsFor := stuck[at].waitsFor()
		at = slices.IndexFunc(stuck, func(s Step) bool { return slices.Contains(waitsFor, s.ID) })
	}
	var ids []string
	for _, i := range append(visited[slices.Index(visited, at):], at) {
		ids = append(ids, stuck[i].ID)
	}
	return ids
}

// Subset returns the steps for which keep is true, without their dependencies
// on the other steps. A subset of a valid list is valid.
func Subset(steps []Step, keep func(Step) bool) []Step {
	var kept []Step
	dropped := map[string]bool{}
	for _, s := range steps {
		if keep(s) {
			kept = append(kept, s)
		} else {
			dropped[s.ID] = true
		}
	}
	isDropped := func(id string) bool { return dropped[id] }
	for i, s := range kept {
		kept[i].Needs = slices.DeleteFunc(slices.Clone(s.Needs), isDropped)
		kept[i].After = slices.DeleteFunc(slices.Clone(s.After), isDropped)
	}
	return kept
}
