package dns

import (
	"hash/fnv"
	"slices"
)

// RowID returns the ID of a new row at a provider that gives none.
func RowID(r Record) string { return r.Name + " " + r.Type + " " + r.Value }

// Identify gives such a provider's rows their IDs, and merges equal rows. A claim's row keeps the
// claim's ID when its value changes: it is the one with the claimed value or, failing
// that, the only address of that name, which somebody has then pointed elsewhere.
func Identify(listed []Row, claims []Claim) (rows []Row) {
	for _, row := range listed {
		if !slices.Contains(rows, row) {
			rows = append(rows, row)
		}
	}
	taken := map[string]bool{}
	for _, claim := range claims {
		taken[claim.ID] = true
		var inSet []int
		for i, row := range rows {
			if row.ID == "" && row.Fixed == "" && claim.sameSet(row.Record) {
				inSet = append(inSet, i)
			}
		}
		withValue := func(value string) int {
			return slices.IndexFunc(inSet, func(i int) bool { return rows[i].Value == value })
		}
		switch now, earlier := withValue(claim.Value), withValue(claim.Earlier); {
		case now >= 0:
			rows[inSet[now]].ID = claim.ID
		case earlier >= 0:
			rows[inSet[earlier]].ID = claim.ID
		case len(inSet) == 1 && !claim.Pending && !claim.Record().shared() &&
			!slices.ContainsFunc(claims, func(other Claim) bool { return other != claim && other.sameSet(claim.Record()) }):
			rows[inSet[0]].ID = claim.ID
		}
	}
	for i := range rows {
		for id := RowID(rows[i].Record); rows[i].ID == ""; id += "'" {
			if !taken[id] {
				rows[i].ID, taken[id] = id, true
			}
		}
	}
	return rows
}

// Listed returns the row with an ID, as a provider last listed it.
func Listed(rows []Row, id string) Row {
	if i := slices.IndexFunc(rows, func(row Row) bool { return row.ID == id }); i >= 0 {
		return rows[i]
	}
	return Row{}
}

// ZoneID returns a Ledger.ZoneID for a zone that has no number.
func ZoneID(zone string) int64 {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(zone))
	return int64(hash.Sum32())
}
