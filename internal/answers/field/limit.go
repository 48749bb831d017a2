package field

import (
	"cmp"
	"fmt"
)

// The most entries that a list may have, unless its key sets a limit of its own.
const (
	MaxValues  = 100
	maxFiles   = 1000
	maxRecords = 200
)

// AtMost gives a list a limit of its own.
func AtMost(limit int, v Value) Value {
	v.ownLimit = limit
	return v
}

// limit returns the most entries of a list, and 0 for any other value.
func (v Value) limit() int {
	return cmp.Or(v.ownLimit, map[Shape]int{ShapeList: MaxValues, ShapeLines: maxFiles, ShapeRecords: maxRecords}[v.Shape])
}

// checkLength refuses a list that is too long. Of the problems with its entries,
// which begin at firstProblem, it keeps the first: there may be thousands.
func (r *Resolver) checkLength(in Input, length, firstProblem int) {
	if length <= in.limit {
		return
	}
	p := r.draft.problem(in.key, in.node, fmt.Sprintf("has %d entries; the most is %d", length, in.limit))
	p.Clash, p.NewBuild = true, true
	r.problems = append(r.problems[:min(firstProblem+1, len(r.problems))], p)
}
