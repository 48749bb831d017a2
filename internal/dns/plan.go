package dns

import (
	"fmt"
	"slices"
	"strings"
)

// Op is what a Change does.
type Op int

// Forget, Leave and Confirm touch only the claims; the rest write to the provider.
const (
	Forget  Op = iota // the row is gone, or the rest of the plan deals with it
	Leave             // somebody has changed the row since snowiz wrote it, so it stays
	Confirm           // an interrupted write took effect
	Create
	Update  // a row of ours
	Borrow  // somebody else's row, which needs consent
	Remove  // a row that we made
	Restore // a row that we borrowed
)

// Change is one difference between the wanted records and a provider's rows.
type Change struct {
	Op    Op
	Row   Row    // as it is; unset for Create, and if the row is gone
	To    Record // unset for Remove, Leave and Forget
	Claim Claim  // unset for Create and Borrow
}

// Writes reports whether the change reaches the provider.
func (c Change) Writes() bool { return c.Op > Confirm }

func (c Change) String() string {
	var text string
	switch {
	case c.Op == Leave:
		return fmt.Sprintf("leave %s, %s", c.Claim.Record().Label(), c.whyLeft())
	case !c.Writes():
		return "update the saved facts of " + c.Claim.Record().Label()
	case c.Op == Create:
		text = fmt.Sprintf("add %s → %s", c.To.Label(), c.To.Value)
	case c.Op == Remove:
		text = "remove " + c.Row.Label()
	case c.Op == Restore:
		text = fmt.Sprintf("restore %s to %s", c.To.Label(), c.To.Value)
	case c.Row.Value != c.To.Value:
		text = fmt.Sprintf("change %s from %s to %s", c.To.Label(), c.Row.Value, c.To.Value)
	case c.Row.Disabled:
		text = "enable " + c.To.Label()
	default:
		text = fmt.Sprintf("change the TTL of %s from %d to %d", c.To.Label(), c.Row.TTL, c.To.TTL)
	}
	if c.Row.Caution != "" {
		text += " (" + c.Row.Caution + ")"
	}
	return text
}

// whyLeft says what has become of a row that snowiz wrote.
func (c Change) whyLeft() string {
	switch {
	case !c.Claim.covers(c.Row.Record):
		return fmt.Sprintf("which somebody has changed to %s (%s)", c.Row.Label(), strings.TrimSpace(c.Row.Type+" "+c.Row.Value))
	case c.Row.Value != c.Claim.Value:
		return fmt.Sprintf("which somebody has pointed to %s in place of %s", c.Row.Value, c.Claim.Value)
	}
	return fmt.Sprintf("which points to %s and has aliases that somebody added", c.Row.Value)
}

// Plan is how to get from a provider's rows to the wanted records.
type Plan struct {
	Changes []Change // removals first, then in the order of the wanted records
	// Obstacles are rows under a wanted name that no consent lets snowiz change.
	Obstacles []string

	claims []Claim
}

// Compare works out the plan. With nothing wanted, it is the plan that leaves
// only what was there before snowiz.
func Compare(wanted []Record, rows []Row, claims []Claim) Plan {
	p := Plan{claims: claims}
	var held []Change
	for _, claim := range claims {
		row, found := claim.Find(rows)
		now, exists := claim.present(rows)
		w := slices.IndexFunc(wanted, claim.covers)
		stillWanted := w >= 0 && claim.covers(now.Record)
		switch {
		case !found && stillWanted && !claim.Borrowed() && now.Value == wanted[w].Value:
			held = append(held, Change{Row: now, Claim: claim}) // the row and the answers were changed alike
		case !found && (!exists || stillWanted || claim.Borrowed() && now.Value == claim.Original):
			p.Changes = append(p.Changes, Change{Op: Forget, Row: now, Claim: claim})
		case !found:
			p.Changes = append(p.Changes, Change{Op: Leave, Row: now, Claim: claim})
		case w >= 0:
			held = append(held, Change{Row: row, Claim: claim})
		default:
			p.Changes = append(p.Changes, release(row, claim))
		}
	}
	for _, want := range wanted {
		var own Change
		i := slices.IndexFunc(held, func(c Change) bool { return c.Claim.covers(want) })
		if i >= 0 {
			own = held[i]
		}
		right, wrong := rivals(want, rows, own.Row)
		switch {
		case i >= 0:
			p.keep(want, own.Row, own.Claim, len(right) > 0)
		case len(right)+len(wrong) == 0:
			p.Changes = append(p.Changes, Change{Op: Create, To: want})
		case len(right) == 0 && len(wrong) == 1 && wrong[0].Fixed == "" && wrong[0].Type == want.Type:
			p.Changes = append(p.Changes, Change{Op: Borrow, Row: wrong[0], To: want})
			continue
		}
		for _, row := range wrong {
			p.Obstacles = append(p.Obstacles, obstacle(want, row))
		}
	}
	return p
}

// rivals returns other people's rows that answer for a wanted record's name.
func rivals(want Record, rows []Row, own Row) (right, wrong []Row) {
	for _, row := range rows {
		switch {
		case row == own, row.Disabled, row.Name != want.Name:
		case row.Type == want.Type && row.Value == want.Value:
			right = append(right, row)
		case row.Type == want.Type, row.Type == CNAME, row.Type == ANAME, row.Type == HTTPRed:
			wrong = append(wrong, row)
		}
	}
	return right, wrong
}

func (p *Plan) keep(want Record, row Row, claim Claim, held bool) {
	switch {
	case row.Value != want.Value && held: // an update would double the other row
		p.Changes = append(p.Changes, release(row, claim))
	case row.Value != want.Value, row.Disabled, want.TTL != 0 && row.TTL != want.TTL:
		p.Changes = append(p.Changes, Change{Op: Update, Row: row, To: want, Claim: claim})
	case claim.Pending, claim.Record() != want:
		p.Changes = append(p.Changes, Change{Op: Confirm, Row: row, To: want, Claim: claim})
	}
}

func release(row Row, claim Claim) Change {
	original := Record{Name: claim.Name, Type: claim.Type, Value: claim.Original, TTL: claim.OriginalTTL}
	switch {
	case !claim.Borrowed() && row.Aliased:
		return Change{Op: Leave, Row: row, Claim: claim}
	case !claim.Borrowed():
		return Change{Op: Remove, Row: row, Claim: claim}
	case row.Record == original:
		return Change{Op: Forget, Row: row, Claim: claim}
	}
	return Change{Op: Restore, Row: row, To: original, Claim: claim}
}

func obstacle(want Record, row Row) string {
	switch {
	case row.Fixed != "":
		return fmt.Sprintf("%s is %s and points to %s, not %s", row.Name, row.Fixed, row.Value, want.Value)
	case row.Type != want.Type:
		article := "an"
		if row.Type == CNAME {
			article = "a"
		}
		return fmt.Sprintf("%s is %s %s for %s, where an %s record is needed", row.Name, article, row.Type, row.Value, want.Type)
	}
	return fmt.Sprintf("%s has several records, and one points to %s, not %s", row.Label(), row.Value, want.Value)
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
