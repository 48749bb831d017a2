package dns

import "slices"

// adds reports whether the plan makes a row, or finds one that an interrupted run made.
func (p Plan) adds() bool {
	return slices.ContainsFunc(p.Changes, func(c Change) bool { return c.Op == Create || c.Op == Confirm && c.Claim.Pending })
}

// Duplicates returns the plan that removes those of our rows for which another
// run has made a row too. No provider can create a row only if it is absent, so
// two runs at once may each make one.
//
// Both runs may see the duplicate, and only one should give way: the one whose row
// has the higher ID. For the other, waiting is true. Once it has waited in vain
// it passes giveWay, since the first may have finished without seeing anything.
func Duplicates(wanted []Record, rows []Row, claims []Claim, giveWay bool) (p Plan, waiting bool) {
	p.claims = claims
	for _, claim := range claims {
		own, found := claim.Find(rows)
		if !found || claim.Borrowed() {
			continue
		}
		values := Values(wanted, own.Record)
		duplicates := slices.DeleteFunc(slices.Clone(rows), func(r Row) bool {
			mayStay := r.Value != own.Value && (r.shared() || slices.Contains(values, r.Value))
			return r.ID == own.ID || r.Disabled || r.Fixed != "" || !r.SameSet(own.Record) || mayStay
		})
		switch {
		case len(duplicates) == 0:
		case giveWay || slices.ContainsFunc(duplicates, func(r Row) bool { return r.ID < own.ID }):
			p.Changes = append(p.Changes, release(own, claim))
		default:
			waiting = true
		}
	}
	return p, waiting
}
