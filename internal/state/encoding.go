package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// DamagedError is a state file that this release cannot read. It is left as it is.
type DamagedError struct {
	Path   string
	Newer  bool // it is not damaged, but has a later format
	Reason string
}

func (e *DamagedError) Error() string { return e.Path + " " + e.Reason + "; it was left untouched" }

// Decode parses the content of a state file. Fields that this release does not
// know stay with the facts, and Encode writes them again.
func Decode(path string, data []byte) (Facts, error) {
	var header struct{ Version int }
	var facts Facts
	err := json.Unmarshal(data, &header)
	switch {
	case err == nil && header.Version > FormatVersion:
		return facts, &DamagedError{path, true, fmt.Sprintf("has format version %d, from a newer snowiz; this one reads up to %d", header.Version, FormatVersion)}
	case err == nil && header.Version < 1:
		err = errors.New("it has no format version")
	case err == nil:
		facts, err = decodeFacts(data)
	}
	if err != nil {
		return facts, &DamagedError{path, false, fmt.Sprintf("is damaged (%v)", err)}
	}
	return facts, nil
}

func decodeFacts(data []byte) (Facts, error) {
	// Most files have no unknown field, and need only this one pass.
	var allKnown, facts Facts
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.DisallowUnknownFields()
	if strict.Decode(&allKnown) == nil {
		return allKnown, nil
	}
	err := json.Unmarshal(data, &facts)
	if err == nil {
		facts.unknown, err = findUnknown(data, facts)
	}
	return facts, err
}

// Encode returns the content of a state file.
func Encode(f Facts) ([]byte, error) {
	f.Version = FormatVersion
	data, err := json.MarshalIndent(f, "", "  ")
	if err == nil && f.unknown != nil {
		data, err = addUnknown(data, f)
	}
	return append(data, '\n'), err
}
