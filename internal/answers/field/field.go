// Package field reads answers by a table of fields. From that one table come the
// parsing, the forms, the saved file, the handling of secrets, the comparison
// with a seal and the schema. It knows no particular key: package answers has the table.
package field

// Kind says how a form asks for a field.
type Kind int

// The kinds.
const (
	KindText     Kind = iota
	KindSecret        // masked; the value, file:PATH or env:NAME
	KindChoice        // one of Choices
	KindBool          // true or false
	KindList          // separated by commas
	KindPath          // of a file or a folder
	KindFileOnly      // too structured for a page of the wizard
)

// Field is one key of the answers, or one member of a record. As with the flag
// package, its Value points at the variable that it fills.
type Field struct {
	Key, Label, Help, Placeholder string
	Kind                          Kind     // set by Complete, unless the table overrides it
	Choices                       []string // set by Complete
	Page                          string   // the ID of the page that it is on
	Advanced                      bool
	// OnChange says what a change means once the cluster has booted. For a list of
	// records, that is adding or removing a record: each member has its own OnChange.
	OnChange OnChange

	Value    Value
	When     Condition     // when the field applies; the zero Condition always holds
	Required *Condition    // when an empty answer is a mistake; nil is never
	Propose  func() string // what the wizard offers while the field is required
	Default  Default
	// KeepWhenUnused keeps a given answer although When no longer holds. snowiz
	// needs the key of a DNS provider that was switched off, to remove its records.
	KeepWhenUnused bool
}

// Complete fills in each field's Kind and Choices from its Value, and returns the same slice.
func Complete(fields []Field) []Field {
	for i := range fields {
		f := &fields[i]
		f.Kind, f.Choices = max(f.Kind, f.Value.Kind), f.Value.choices
	}
	return fields
}

// Condition is a test on the answers above a field in the table.
type Condition struct {
	Text  string // completes "is used only ..."
	Holds func() bool
	// DecidedBy is the key that the condition depends on. Giving a field that does
	// not apply is a mistake if that key is absent or, with Strict, in any case.
	DecidedBy string
	Strict    bool
}

// Met reports whether the condition holds.
func (c Condition) Met() bool { return c.Holds == nil || c.Holds() }

// Default is what an empty answer means. Saved answers leave defaults out, so one
// that has been released must never change.
type Default struct {
	Text    string        // the default itself or, with Compute, its description
	Compute func() string // from the answers above the field
	// Inherited is for a member of a record. Its default is never written, so that it keeps following the answer that it comes from.
	Inherited bool
}

func (d Default) get() string {
	if d.Compute != nil {
		return d.Compute()
	}
	return d.Text
}
