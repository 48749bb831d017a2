package wizard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/answers"
)

// differences describes what the draft changes of the answers that a cluster has, old beside new.
func differences(applied, draft *answers.Draft) (lines []string) {
	was, now := applied.Outline(), draft.Outline()
	for _, f := range answers.Fields() {
		if form, isList := f.Form(); isList {
			lines = append(lines, recordDifferences(cmp.Or(f.Label, f.Key), form, recordsOf(form, was), recordsOf(form, now))...)
		} else if before, after := inUse(was[f.Key]), inUse(now[f.Key]); before != after && before+after != "false" {
			lines = append(lines, change(cmp.Or(f.Label, f.Key), f, before, after))
		}
	}
	return lines
}

func inUse(use answers.Use) string {
	if !use.Applies {
		return ""
	}
	return use.Canonical
}

// change shows no secret, and no document, which may hold one.
func change(label string, f answers.Field, before, after string) string {
	if f.Kind == answers.KindSecret || f.Kind == answers.KindFileOnly || strings.ContainsAny(before+after, "\n{") || strings.Contains(before+after, "://") && strings.Contains(before+after, "@") {
		return label + " changes"
	}
	return label + ": " + cmp.Or(before, "none") + " → " + cmp.Or(after, "none")
}

// record is the values of a form's fields. The first tells it from the others in its list.
type record []string

func recordsOf(form answers.RecordForm, uses map[string]answers.Use) (records []record) {
	for i := 0; ; i++ {
		var r record
		for _, f := range form.Fields {
			r = append(r, inUse(uses[fmt.Sprintf("%s[%d].%s", form.Key, i, f.Key)]))
		}
		if strings.Join(r, "") == "" {
			return records
		}
		records = append(records, r)
	}
}

func recordDifferences(label string, form answers.RecordForm, was, now []record) (lines []string) {
	for _, r := range now {
		i := slices.IndexFunc(was, func(old record) bool { return old[0] == r[0] })
		if i < 0 {
			lines = append(lines, label+": add "+r[0])
			continue
		}
		for member, f := range form.Fields {
			if was[i][member] != r[member] {
				lines = append(lines, change(f.Label+" of "+r[0], f, was[i][member], r[member]))
			}
		}
		was = slices.Delete(was, i, i+1)
	}
	for _, r := range was {
		lines = append(lines, label+": remove "+r[0])
	}
	return lines
}
