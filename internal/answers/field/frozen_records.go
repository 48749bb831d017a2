package field

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

// frozenRecord is one record in a seal. A list's entry there is a JSON array of
// these, so that it is still one key that can be copied or left out as a whole.
type frozenRecord struct {
	ID            string            `json:"id"`
	Members       map[string]string `json:"members,omitempty"` // only the frozen ones
	OnAddOrRemove *OnChange         `json:"onAddOrRemove,omitempty"`
}

func freezeRecords(records []storedRecord, key string, unavailable []string) []frozenRecord {
	frozen := make([]frozenRecord, len(records))
	for i, r := range records {
		frozen[i] = frozenRecord{r.id, freeze(r.members, fmt.Sprintf("%s[%d]", key, i), unavailable), r.onAddOrRemove}
	}
	return frozen
}

func encodeRecords(records []frozenRecord) string {
	if len(records) == 0 {
		return ""
	}
	data, _ := json.Marshal(records) // it holds only strings and numbers
	return string(data)
}

// decodeRecords reads a list's entry in a seal, and reports whether it could.
func decodeRecords(list Value, text string) ([]frozenRecord, bool) {
	var records []frozenRecord
	if text == "" || json.Unmarshal([]byte(text), &records) == nil {
		return records, true
	}
	if list.parseOldSeal == nil {
		return nil, false
	}
	records = freezeRecords(list.parseOldSeal(text), "", nil)
	return records, len(records) > 0
}

// compareRecords breaks the change of a whole list down into those of its records
// and their members. Records are matched by ID, so their order does not matter.
func compareRecords(list Value, whole Change) []Change {
	sealed, readable := decodeRecords(list, whole.Was)
	if !readable {
		return []Change{whole}
	}
	current, _ := decodeRecords(list, whole.Now)
	stored := list.stored() // in the same order as current

	var changes []Change
	keyOf := func(r frozenRecord) string { return whole.Key + "[" + r.ID + "]" }
	addedOrRemoved := func(r frozenRecord, was, now string) {
		if onChange := *cmp.Or(r.OnAddOrRemove, &whole.OnChange); onChange != ApplyChange {
			changes = append(changes, Change{keyOf(r), was, now, onChange})
		}
	}
	for _, was := range sealed {
		if i := indexByID(current, was.ID); i >= 0 {
			changes = append(changes, compare(stored[i].members, keyOf(was), was.Members, current[i].Members)...)
		} else {
			addedOrRemoved(was, Present, Absent)
		}
	}
	for _, now := range current {
		if indexByID(sealed, now.ID) < 0 {
			addedOrRemoved(now, Absent, Present)
		}
	}
	return changes
}

func indexByID(records []frozenRecord, id string) int {
	return slices.IndexFunc(records, func(r frozenRecord) bool { return r.ID == id })
}
