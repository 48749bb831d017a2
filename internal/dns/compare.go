package dns

import (
	"fmt"
	"slices"
	"strings"
)

// ownRow is a row that is still ours, with its claim.
type ownRow struct {
	row   Row
	claim Claim
}

// Compare works out the plan. With nothing wanted, it is the plan that leaves
// only what was there before snowiz.
func Compare(wanted []Record, rows []Row, claims []Claim) Plan {
	p := Plan{wanted: wanted, claims: claims}
	own := p.compareClaims(rows)
	others := slices.DeleteFunc(slices.Clone(rows), func(row Row) bool {
		return row.Disabled || slices.ContainsFunc(own, func(o ownRow) bool { return o.row == row })
	})
	for _, set := range sets(wanted) {
		inSet := slices.DeleteFunc(slices.Clone(own), func(o ownRow) bool { return !o.claim.sameSet(set[0]) })
		p.compareSet(set, inSet, others)
	}
	return p
}

// sets groups records by name and type, in the order in which they first appear, with each value once.
func sets(records []Record) [][]Record {
	var all [][]Record
	for _, r := range records {
		switch i := slices.IndexFunc(all, func(set []Record) bool { return set[0].SameSet(r) }); {
		case i < 0:
			all = append(all, []Record{r})
		case !slices.Contains(Values(all[i], r), r.Value):
			all[i] = append(all[i], r)
		}
	}
	return all
}

// compareClaims ends each claim whose row is gone, changed by somebody else or
// in no wanted set. It returns the rows of the remaining claims.
func (p *Plan) compareClaims(rows []Row) []ownRow {
	var own []ownRow
	for _, claim := range p.claims {
		row, found := claim.Find(rows)
		now, exists := claim.rowByID(rows)
		values := Values(p.wanted, claim.Record())
		inWantedSet := values != nil && claim.sameSet(now.Record)
		switch {
		case found && values != nil:
			own = append(own, ownRow{row, claim})
		case found:
			p.Changes = append(p.Changes, release(row, claim))
		case inWantedSet && !claim.Borrowed() && slices.Contains(values, now.Value):
			own = append(own, ownRow{now, claim}) // the row and the answers were changed alike
		case !exists, inWantedSet && !now.shared(), claim.Borrowed() && now.Value == claim.Original:
			p.Changes = append(p.Changes, Change{Op: Forget, Row: now, Claim: claim})
		default:
			p.Changes = append(p.Changes, Change{Op: Leave, Row: now, Claim: claim})
		}
	}
	return own
}

// compareSet plans the wanted values of one name and type. A value that no row has
// goes into a spare row of ours, else into somebody else's wrong row, else into a new one.
func (p *Plan) compareSet(set []Record, own []ownRow, others []Row) {
	var missing []Record
	for _, want := range set {
		if i := slices.IndexFunc(own, func(o ownRow) bool { return o.row.Value == want.Value }); i >= 0 {
			p.update(own[i], want)
			own = slices.Delete(own, i, i+1)
		} else if !slices.ContainsFunc(others, func(row Row) bool { return row.SameSet(want) && row.Value == want.Value }) {
			missing = append(missing, want)
		}
	}
	for _, spare := range own {
		if len(missing) == 0 {
			p.Changes = append(p.Changes, release(spare.row, spare.claim))
			continue
		}
		p.update(spare, missing[0])
		missing = missing[1:]
	}
	wrong := conflicting(set, others)
	if len(wrong) > len(missing) || slices.ContainsFunc(wrong, func(row Row) bool { return row.Fixed != "" || row.Type != set[0].Type }) {
		for _, row := range wrong {
			p.Obstacles = append(p.Obstacles, obstacle(set, row))
		}
		return
	}
	for i, want := range missing {
		if i < len(wrong) {
			p.Changes = append(p.Changes, Change{Op: Borrow, Row: wrong[i], To: want})
		} else {
			p.Changes = append(p.Changes, Change{Op: Create, To: want})
		}
	}
}

// conflicting returns the rows that would give a wrong answer for a wanted set.
func conflicting(set []Record, rows []Row) []Row {
	want := set[0]
	return slices.DeleteFunc(slices.Clone(rows), func(row Row) bool {
		switch {
		case row.Name != want.Name:
			return true
		case row.Type == want.Type:
			return want.shared() || slices.Contains(Values(set, want), row.Value)
		case row.Type == ANAME, row.Type == HTTPRed:
			return !want.IsAddress()
		}
		return row.Type != CNAME
	})
}

// update plans whatever it takes for a row of ours to hold the wanted record.
func (p *Plan) update(o ownRow, want Record) {
	switch {
	case o.row.Value != want.Value, o.row.Disabled, want.TTL != 0 && o.row.TTL != want.TTL && !o.row.Masked:
		p.Changes = append(p.Changes, Change{Op: Update, Row: o.row, To: want, Claim: o.claim})
	case o.claim.Pending, o.claim.Record() != want:
		p.Changes = append(p.Changes, Change{Op: Confirm, Row: o.row, To: want, Claim: o.claim})
	}
}

// release returns the change that ends a claim on a row which is no longer wanted.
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

// obstacle says why a row is in the way of a wanted set.
func obstacle(set []Record, row Row) string {
	want, values := set[0], strings.Join(Values(set, set[0]), " or ")
	switch {
	case row.Fixed != "":
		return fmt.Sprintf("%s is %s and points to %s, not %s", row.Name, row.Fixed, row.Value, values)
	case row.Type != want.Type:
		return fmt.Sprintf("%s is %s for %s, where %s record is needed", row.Name, withArticle(row.Type), row.Value, withArticle(want.Type))
	}
	return fmt.Sprintf("%s has several records, and one points to %s, not %s", row.Label(), row.Value, values)
}

func withArticle(recordType string) string {
	if recordType == CNAME || recordType == TXT {
		return "a " + recordType
	}
	return "an " + recordType
}
