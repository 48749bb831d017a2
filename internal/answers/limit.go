package answers

import (
	"cmp"
	"fmt"
	"slices"
)

// The most entries that a list may have, unless its key sets a limit of its own.
const (
	maxValues  = 100
	maxFiles   = 1000
	maxRecords = 200
)

// atMost gives a list a limit of its own.
func atMost(limit int, v value) value {
	v.ownLimit = limit
	return v
}

// limit returns the most entries of a list, and 0 for any other value.
func (v value) limit() int {
	return cmp.Or(v.ownLimit, map[shape]int{shapeList: maxValues, shapeLines: maxFiles, shapeRecords: maxRecords}[v.shape])
}

// checkLength refuses a list that is too long. Of the problems with its entries,
// which begin at that index, it keeps the first: there may be thousands.
func (r *resolver) checkLength(in input, length, firstProblem int) {
	if length <= in.limit {
		return
	}
	p := r.draft.problem(in.key, in.node, fmt.Sprintf("has %d entries; the most is %d", length, in.limit))
	p.Clash, p.NewBuild = true, true
	r.problems = append(r.problems[:min(firstProblem+1, len(r.problems))], p)
}

// isWhole reports whether all has been read since that problem. A list that is too long has been.
func (r *resolver) isWhole(firstProblem int) bool {
	return !slices.ContainsFunc(r.problems[firstProblem:], func(p Problem) bool { return !p.NewBuild })
}
