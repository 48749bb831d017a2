package dns

import (
	"fmt"
	"slices"
	"strings"
)

// Plan is how to get from a provider's rows to the wanted records.
type Plan struct {
	Changes []Change // removals first, then in the order of the wanted records
	// Obstacles are rows under a wanted name that no consent lets snowiz change.
	Obstacles []string

	wanted []Record
	claims []Claim
}

// Delegations returns an obstacle for each NS row that hands a wanted name from
// the zone to other servers. A record written below such a row is never served.
func Delegations(zone string, wanted []Record, rows []Row) []string {
	var obstacles []string
	for _, row := range rows {
		hides := func(want Record) bool { return want.Name == row.Name || Below(want.Name, row.Name) }
		if row.Type == NS && row.Name != zone && slices.ContainsFunc(wanted, hides) {
			obstacles = append(obstacles, fmt.Sprintf("%s is delegated to %s by an NS record, so records below it would not be served", row.Name, row.Value))
		}
	}
	return obstacles
}

// Writes reports whether the plan reaches the provider.
func (p Plan) Writes() bool { return slices.ContainsFunc(p.Changes, Change.Writes) }

// GivesUp reports whether the plan ends a claim and keeps its row.
func (p Plan) GivesUp(claim Claim) bool {
	return slices.ContainsFunc(p.Changes, func(c Change) bool { return c.Claim == claim && (c.Op == Leave || c.Op == Forget && c.Row.ID != "") })
}

// NeedsConsent returns the part of the plan that the user must confirm.
func (p Plan) NeedsConsent() Plan {
	free := func(c Change) bool { return c.Op != Borrow && (c.Op != Update || !c.Row.Guarded) }
	return Plan{Changes: slices.DeleteFunc(slices.Clone(p.Changes), free)}
}

// String lists the writes, or with none of those, the other changes.
func (p Plan) String() string {
	var lines []string
	for _, c := range p.Changes {
		if c.Writes() == p.Writes() {
			lines = append(lines, c.String())
		}
	}
	return strings.Join(lines, ", ")
}
