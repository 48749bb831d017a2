package field

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/yamldoc"
)

// RecordForm is what the wizard asks for one new record of a list.
type RecordForm struct {
	Key    string // of the list
	Title  string
	Fields []Field // their keys are relative to the record
}

// Form returns the form for one record of this field, and false if the field is
// not a list of records. Of a record inside the record, the form has only the
// required members. The others keep their defaults.
func (f Field) Form() (RecordForm, bool) {
	if f.Value.Shape != ShapeRecords {
		return RecordForm{}, false
	}
	return RecordForm{Key: f.Key, Title: f.Value.formTitle, Fields: formFields("", f.Value.members())}, true
}

func formFields(section string, members []Field) []Field {
	var fields []Field
	for _, f := range members {
		f.Key = join(section, f.Key)
		switch {
		case section != "" && f.Required == nil:
		case f.Value.Shape == ShapeRecord:
			fields = append(fields, formFields(f.Key, f.Value.members())...)
		case f.Kind != KindFileOnly:
			fields = append(fields, f)
		}
	}
	return fields
}

// records returns a copy of a list's node, which is empty if the list is missing or malformed.
func (d *Draft) records(key string) *yaml.Node {
	if list, err := ParseOne([]byte(d.Get(key))); err == nil && list.Kind == yaml.SequenceNode {
		return list
	}
	return yamldoc.Sequence()
}

// RecordTexts returns what the record at an index of the form's list gives, by the keys of the form's fields. It is nil if there is no such record.
func (d *Draft) RecordTexts(form RecordForm, index int) map[string]string {
	list := d.records(form.Key)
	if index >= len(list.Content) {
		return nil
	}
	texts := map[string]string{}
	for _, f := range form.Fields {
		if n := yamldoc.At(list.Content[index], strings.Split(f.Key, ".")...); !n.IsZero() {
			texts[f.Key], _ = f.Value.Shape.text(n) // Resolve reports a value of the wrong shape
		}
	}
	return texts
}

// WithRecordAt returns a copy of the draft in which the record at an index of the form's list has
// these texts, and that record's key. It keeps the members that the form lacks. An index past the end adds a record.
func (d *Draft) WithRecordAt(form RecordForm, index int, texts map[string]string) (*Draft, string) {
	list, record := d.records(form.Key), yamldoc.Mapping()
	if index >= len(list.Content) {
		index, list.Content = len(list.Content), append(list.Content, yamldoc.Mapping())
	}
	for _, f := range form.Fields {
		if text := texts[f.Key]; text != "" {
			yamldoc.Put(record, f.Key, yamldoc.String(text))
		}
	}
	for name, value := range yamldoc.Pairs(list.Content[index]) {
		if !slices.ContainsFunc(form.Fields, func(f Field) bool { return within(f.Key, name.Value) }) {
			record.Content = append(record.Content, name, value)
		}
	}
	list.Content[index] = record
	changed := d.Clone()
	changed.Set(form.Key, string(yamldoc.Dump(list)))
	return changed, fmt.Sprintf("%s[%d]", form.Key, index)
}

// WithoutRecord returns a copy of the draft without the record at an index of a list.
func (d *Draft) WithoutRecord(key string, index int) *Draft {
	shorter := d.Clone()
	list := d.records(key)
	if index >= len(list.Content) {
		return shorter
	}
	if list.Content = slices.Delete(list.Content, index, index+1); len(list.Content) == 0 {
		shorter.Set(key, "")
	} else {
		shorter.Set(key, string(yamldoc.Dump(list)))
	}
	return shorter
}
