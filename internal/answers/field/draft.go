package field

import (
	"maps"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/secret"
)

// Draft is the answers as text by key, whether they were typed or read.
type Draft struct {
	file         string // as the user named it
	dir          string // where relative paths start; empty is the working folder
	entries      map[string]entry
	sections     map[string]*yaml.Node   // where the file names each, to give a missing key a position
	reported     map[string]bool         // keys and sections that Read has a problem for
	externalized map[string]secret.Value // what Externalize has moved out, by the reference that took its place
}

type entry struct {
	text string
	node *yaml.Node // nil if the text was typed
}

// NewDraft returns a draft with no answers.
func NewDraft() *Draft {
	return &Draft{entries: map[string]entry{}, sections: map[string]*yaml.Node{}, reported: map[string]bool{}}
}

// Get returns a key's text as it was given, without any default.
func (d *Draft) Get(key string) string { return d.entries[key].text }

// Set answers a key. Empty text takes the answer away.
func (d *Draft) Set(key, text string) {
	delete(d.reported, key)
	if text = strings.TrimSpace(text); text == "" {
		delete(d.entries, key)
	} else if text != d.Get(key) {
		d.entries[key] = entry{text: text}
	}
}

// Clone returns a draft that changes independently.
func (d *Draft) Clone() *Draft {
	clone := *d
	clone.entries, clone.reported = maps.Clone(d.entries), maps.Clone(d.reported)
	return &clone
}

// WasReported reports whether Read found a problem with a key, or with a section that holds it.
func (d *Draft) WasReported(key string) bool {
	for outer := range d.reported {
		if within(key, outer) {
			return true
		}
	}
	return false
}

// position returns where the file gives a key or, failing that, its section.
func (d *Draft) position(key string) *yaml.Node {
	if e, ok := d.entries[key]; ok {
		return e.node
	}
	for d.sections[key] == nil && key != "" {
		key = key[:max(strings.LastIndex(key, "."), 0)]
	}
	return d.sections[key]
}

func (d *Draft) problem(key string, at *yaml.Node, text string) Problem {
	if at == nil {
		return Problem{Key: key, Text: text}
	}
	return Problem{File: d.file, Line: at.Line, Column: at.Column, Key: key, Text: text}
}

// KeepExternalized lets the references that Externalize left in another draft resolve in this one.
func (d *Draft) KeepExternalized(from *Draft) { d.externalized = from.externalized }
