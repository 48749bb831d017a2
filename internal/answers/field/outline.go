package field

import (
	"strings"

	"go.yaml.in/yaml/v4"
)

// Use says how a key is used, given the other answers.
type Use struct {
	Applies  bool
	Required bool // an empty answer is a problem
	// Default is what an empty answer means. For a required key it is a proposal,
	// which counts only once it is Set.
	Default string
	// Canonical is the answer, or else its default, in its canonical spelling; a list is joined
	// by commas. A malformed answer is as it was given.
	Canonical string
}

// Outline returns the use of every key, and of every member of a record under a
// key such as certificates[0].service.
func (r *Resolver) Outline() map[string]Use {
	uses := map[string]Use{}
	for key, o := range r.outcomes {
		uses[key] = o.use(r.draft.Get(key))
	}
	for key, o := range r.memberOutcomes {
		uses[key] = o.use(o.given)
	}
	return uses
}

func (o outcome) use(given string) Use {
	return Use{Applies: o.applies, Required: o.required, Default: o.defaultText, Canonical: canonicalText(o.canonical, given)}
}

func canonicalText(canonical *yaml.Node, given string) string {
	switch {
	case canonical == nil, canonical.Kind == yaml.MappingNode:
		return given
	case canonical.Kind == yaml.ScalarNode:
		return canonical.Value
	}
	items := make([]string, len(canonical.Content))
	for i, item := range canonical.Content {
		if items[i] = item.Value; item.Kind != yaml.ScalarNode {
			return given
		}
	}
	return strings.Join(items, ", ")
}
