package answers

import (
	"strings"

	"go.yaml.in/yaml/v4"
)

// Use is how a key stands, given the other answers.
type Use struct {
	Applies  bool
	Required bool // an empty answer is a problem
	// Default is what an empty answer means. For a required key it is a proposal,
	// which counts only once it is Set.
	Default string
	// Canonical is the answer, or else its default, in its one spelling; a list is joined
	// by commas. A malformed answer is as it was given.
	Canonical string
}

// Outline returns the use of every key, in one pass that reads no file.
func (d *Draft) Outline() map[string]Use {
	uses := map[string]Use{}
	for key, o := range d.resolve(Sources{}).outcomes {
		uses[key] = Use{Applies: o.applies, Required: o.required, Default: o.fallback, Canonical: spell(o.tidy, d.Get(key))}
	}
	return uses
}

func spell(tidy *yaml.Node, given string) string {
	switch {
	case tidy == nil, tidy.Kind == yaml.MappingNode:
		return given
	case tidy.Kind == yaml.ScalarNode:
		return tidy.Value
	}
	items := make([]string, len(tidy.Content))
	for i, item := range tidy.Content {
		if items[i] = item.Value; item.Kind != yaml.ScalarNode {
			return given
		}
	}
	return strings.Join(items, ", ")
}
