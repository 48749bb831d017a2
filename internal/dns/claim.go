package dns

import "slices"

// Claim says that a row is ours: snowiz made it, or changed it with consent. It
// is saved before the write. A row that already had the right value gets none.
// A name with several values has one claim for each of our rows.
type Claim struct {
	Name, Type, Value string
	TTL               int
	ID                string
	// Pending is set until the write is known to have taken effect.
	Pending bool
	// Earlier is the value that a pending write replaces.
	Earlier string
	// Original and OriginalTTL are what somebody else's row held before snowiz changed it.
	Original    string
	OriginalTTL int
}

// Record returns what snowiz wrote, or set out to write.
func (c Claim) Record() Record { return Record{Name: c.Name, Type: c.Type, Value: c.Value, TTL: c.TTL} }

// Borrowed reports whether the row is somebody else's, to be restored and never removed.
func (c Claim) Borrowed() bool { return c.Original != "" }

func (c Claim) sameSet(r Record) bool { return c.Record().SameSet(r) }

// Find returns the claimed row, if it is still ours. A row that somebody has
// renamed or pointed elsewhere is not.
func (c Claim) Find(rows []Row) (Row, bool) {
	i := slices.IndexFunc(rows, func(r Row) bool { return r.ID == c.ID && c.sameSet(r.Record) })
	if i < 0 && c.Pending && c.Earlier == "" {
		// The reply that held the new row's ID was lost. No such row was there before.
		i = slices.IndexFunc(rows, func(r Row) bool { return c.sameSet(r.Record) && r.Value == c.Value && !r.Disabled && r.Fixed == "" })
	}
	if i < 0 || rows[i].Value != c.Value && rows[i].Value != c.Earlier {
		return Row{}, false
	}
	return rows[i], true
}

// rowByID returns the row that has the claim's ID, whatever it holds now.
func (c Claim) rowByID(rows []Row) (Row, bool) {
	if i := slices.IndexFunc(rows, func(r Row) bool { return r.ID == c.ID }); i >= 0 {
		return rows[i], true
	}
	return Row{}, false
}

// Applied reports whether every claim is a finished write of a wanted record.
func Applied(claims []Claim, wanted []Record) bool {
	return !slices.ContainsFunc(claims, func(c Claim) bool { return c.Pending || !slices.Contains(wanted, c.Record()) })
}
