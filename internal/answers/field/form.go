package field

import (
	"fmt"
	"slices"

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

// WithRecord returns a copy of the draft with one more record in the form's list,
// and that record's key. The texts are by the keys of the form's fields.
func (d *Draft) WithRecord(form RecordForm, texts map[string]string) (*Draft, string) {
	list, err := ParseOne([]byte(d.Get(form.Key)))
	if err != nil || list.Kind != yaml.SequenceNode {
		list = yamldoc.Sequence()
	}
	record := yamldoc.Mapping()
	for _, f := range form.Fields {
		if text := texts[f.Key]; text != "" {
			yamldoc.Put(record, f.Key, yamldoc.String(text))
		}
	}
	list.Content = append(list.Content, record)
	longer := d.Clone()
	longer.Set(form.Key, string(yamldoc.Dump(list)))
	return longer, fmt.Sprintf("%s[%d]", form.Key, len(list.Content)-1)
}

// WithoutRecord returns a copy of the draft without the record at an index of a list.
func (d *Draft) WithoutRecord(key string, index int) *Draft {
	shorter := d.Clone()
	list, err := ParseOne([]byte(d.Get(key)))
	if err != nil || list.Kind != yaml.SequenceNode || index >= len(list.Content) {
		return shorter
	}
	if list.Content = slices.Delete(list.Content, index, index+1); len(list.Content) == 0 {
		shorter.Set(key, "")
	} else {
		shorter.Set(key, string(yamldoc.Dump(list)))
	}
	return shorter
}
