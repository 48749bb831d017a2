package field

import (
	"slices"
	"strings"
)

// OnChange says what changing an answer means once the cluster has booted. An
// answer for which it is not ApplyChange is frozen.
type OnChange int

// The values of OnChange. Seals hold these numbers, so they must not change.
const (
	ApplyChange  OnChange = 0 // the next run applies it
	WarnOfChange OnChange = 1 // the cluster keeps the old value, and a run warns
	RefuseChange OnChange = 2 // a run refuses it; only a rebuild applies it
)

// Change is a frozen answer that differs from the seal.
type Change struct {
	// Key is that of a field, of a record (image.mirrors[ID]), or of a record's member (image.mirrors[ID].mirrors).
	Key string
	// Was and Now are as Frozen gives them. For a record that was added or removed, they are Absent and Present.
	Was, Now string
	OnChange OnChange
}

// The Was and Now of a record that was added to a list, or removed from it.
const (
	Absent  = "absent"
	Present = "present"
)

// isFrozen reports whether a seal has an entry for the field.
func (f Field) isFrozen() bool {
	if f.Value.Shape == ShapeRecords {
		return f.OnChange != ApplyChange || f.Value.frozenPerRecord || slices.ContainsFunc(flatten(f.Value.members()), Field.isFrozen)
	}
	return f.OnChange != ApplyChange && f.Value.Frozen != nil
}

// flatten adds the members of each single record to the fields, under their dotted
// keys. Those of an absent record are zero.
func flatten(fields []Field) []Field {
	var flat []Field
	for _, f := range fields {
		flat = append(flat, f)
		if f.Value.Shape != ShapeRecord {
			continue
		}
		members := f.Value.members()
		if stored := f.Value.stored(); len(stored) > 0 {
			members = stored[0].members
		}
		for _, member := range flatten(members) {
			member.Key = join(f.Key, member.Key)
			flat = append(flat, member)
		}
	}
	return flat
}

// Frozen returns the value of each frozen field, as text by key. Secrets and file
// contents are digests, and an unset answer is empty. The unavailable keys are left out.
func Frozen(fields []Field, unavailable []string) map[string]string {
	return freeze(fields, "", unavailable)
}

// freeze is Frozen for the fields of one section, which is empty or the key of a record.
func freeze(fields []Field, section string, unavailable []string) map[string]string {
	frozen := map[string]string{}
	for _, f := range flatten(fields) {
		switch key := join(section, f.Key); {
		case !f.isFrozen():
		case f.Value.Shape == ShapeRecords:
			frozen[f.Key] = encodeRecords(freezeRecords(f.Value.stored(), key, unavailable))
		case !slices.ContainsFunc(unavailable, func(other string) bool { return within(other, key) }):
			frozen[f.Key] = f.Value.Frozen()
		}
	}
	return frozen
}

// Changed compares two results of Frozen. The fields must hold the answers that
// gave the second. A key that either lacks, such as one that a later release
// added, has not changed.
func Changed(fields []Field, sealed, current map[string]string) []Change {
	return compare(fields, "", sealed, current)
}

func compare(fields []Field, section string, sealed, current map[string]string) []Change {
	var changes []Change
	for _, f := range flatten(fields) {
		was, inSeal := sealed[f.Key]
		now, known := current[f.Key]
		switch change := (Change{join(section, f.Key), was, now, f.OnChange}); {
		case !inSeal || !known || was == now:
		case f.Value.Shape == ShapeRecords:
			changes = append(changes, compareRecords(f.Value, change)...)
		case !isReencoded(was, now):
			changes = append(changes, change)
		}
	}
	return changes
}

// replacedMark follows the digest of a file in which bytes that are not UTF-8 were replaced.
const replacedMark = " (not all UTF-8)"

func replacedMarkOf(text string) string {
	if strings.Contains(text, "\ufffd") {
		return replacedMark
	}
	return ""
}

func documentDigest(text string) string { return Digest(text) + replacedMarkOf(text) }

// isReencoded reports whether two digests cannot be compared. The first release
// read such a file as Windows-1252, and so sealed another digest of the same bytes.
func isReencoded(was, now string) bool {
	return was != "" && !strings.HasSuffix(was, replacedMark) && strings.HasSuffix(now, replacedMark)
}
