package field

import (
	"regexp"
	"slices"
	"strings"
)

// within reports whether key is outer, or lies inside it.
func within(key, outer string) bool {
	rest, ok := strings.CutPrefix(key, outer)
	return ok && (rest == "" || outer == "" || rest[0] == '.' || rest[0] == '[')
}

func join(section, name string) string {
	if section == "" {
		return name
	}
	return section + "." + name
}

var subscript = regexp.MustCompile(`\[[^]]*]`)

// anyRecord turns the key of one record's member, such as charts[2].values, into
// the key of that member in every record: charts[].values.
func anyRecord(key string) string { return subscript.ReplaceAllString(key, "[]") }

// allFields returns the fields and, at any depth, the members of their records,
// each under its whole key.
func allFields(fields []Field) []Field {
	var all []Field
	for _, f := range fields {
		all = append(all, f)
		if f.Value.members == nil {
			continue
		}
		if f.Value.Shape == ShapeRecords {
			f.Key += "[]"
		}
		for _, member := range allFields(f.Value.members()) {
			member.Key = join(f.Key, member.Key)
			all = append(all, member)
		}
	}
	return all
}

// Find returns the field or the member of a record that has this key.
func Find(fields []Field, key string) (Field, bool) {
	key = anyRecord(key)
	for _, f := range allFields(fields) {
		if f.Key == key {
			return f, true
		}
	}
	return Field{}, false
}

// HasKey reports whether key names a field, a member of a record, or a section that holds one.
func HasKey(fields []Field, key string) bool {
	return key != "" && slices.ContainsFunc(allFields(fields), func(f Field) bool { return within(f.Key, key) })
}
