package answers

import "strings"

// IsKey reports whether the field table has this key. That may be a field
// (proxmox.url), a section (dns.local), a member of a record
// (kubernetes.networkChart.values), or a member of every record in a list
// (kubernetes.charts[].values).
func IsKey(key string) bool { return key != "" && hasKey(Fields(), key) }

func hasKey(fields []Field, key string) bool {
	for _, f := range fields {
		if within(f.Key, key) {
			return true
		}
		if member, ok := strings.CutPrefix(key, f.memberPrefix()); ok && member != "" && f.value.members != nil {
			return hasKey(f.value.members(), member)
		}
	}
	return false
}

// memberPrefix is what stands before the key of a member of this record, or of this list of records.
func (f Field) memberPrefix() string {
	if f.value.shape == shapeRecords {
		return f.Key + "[]."
	}
	return f.Key + "."
}
