package answers

import "snowiz/internal/answers/field"

// These types are defined and explained in package field. Other packages use
// them through this one, and do not import field.
type (
	Field      = field.Field
	RecordForm = field.RecordForm
	Use        = field.Use
	Needs      = field.Needs
	Problem    = field.Problem
	Problems   = field.Problems
	File       = field.File
	OnChange   = field.OnChange
	Change     = field.Change
)

// The kinds of Field.
const (
	KindText     = field.KindText
	KindSecret   = field.KindSecret
	KindChoice   = field.KindChoice
	KindBool     = field.KindBool
	KindList     = field.KindList
	KindPath     = field.KindPath
	KindFileOnly = field.KindFileOnly
)

// The values of OnChange.
const (
	ApplyChange  = field.ApplyChange
	WarnOfChange = field.WarnOfChange
	RefuseChange = field.RefuseChange
)

// The Was and Now of a Change that adds a record to a list, or removes one.
const (
	Absent  = field.Absent
	Present = field.Present
)
