package dns

import "slices"

// Adds reports whether the plan makes a row, or finds one that an interrupted run made.
func (p Plan) Adds() bool {
	return slices.ContainsFunc(p.Changes, func(c Change) bool { return c.Op == Create || c.Op == Confirm && c.Claim.Pending })
}

// Doubles returns the plan that removes those of our rows that share their name
// and type with another. No provider can create a row only if it is absent, so two
// runs at once may each make one.
//
// Both runs may see the double, and only one should give way: the one whose row
// has the higher ID. For the other, waiting is true. Once it has waited in vain
// it passes giveWay, since the first may have finished without seeing anything.
func Doubles(rows []Row, claims []Claim, giveWay bool) (p Plan, waiting bool) {
	p.claims = claims
	for _, claim := range claims {
		own, found := claim.Find(rows)
		if !found || claim.Borrowed() {
			continue
		}
		others := slices.DeleteFunc(slices.Clone(rows), func(r Row) bool {
			return r.ID == own.ID || r.Disabled || r.Fixed != "" || !claim.covers(r.Record)
		})
		switch {
		case len(others) == 0:
		case giveWay || slices.ContainsFunc(others, func(r Row) bool { return r.ID < own.ID }):
			p.Changes = append(p.Changes, release(own, claim))
		default:
			waiting = true
		}
	}
	return p, waiting
}
