package importer

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/yamldoc"
)

var (
	// jinjaReference is an expression that only names a variable, with at most a filter that keeps its value.
	jinjaReference = regexp.MustCompile(`\{\{\s*([A-Za-z_][\w.]*)\s*(?:\|\s*(?:int|string|trim|mandatory)\s*)?\}\}`)
	fileLookup     = regexp.MustCompile(`^\{\{\s*lookup\(\s*['"](?:ansible\.builtin\.)?file['"]\s*,\s*['"]([~/][^'"{}]*)['"]\s*\)\s*(?:\|\s*trim\s*)?\}\}$`)
	secretName     = regexp.MustCompile(`(?i)vault|secret|pass|pwd|token|key|cred|auth`)
)

const (
	maxReferenceDepth = 8    // variables may name each other
	maxExpandedLength = 4096 // and each may name the next many times
)

// expandReferences puts the values of variables in the place of the Jinja expressions that only name them.
func (im *importer) expandReferences(inv *inventory) {
	for range maxReferenceDepth {
		for _, d := range inv.definitions {
			im.expand(d.node, func(name string) *yaml.Node { return inv.lookUp(name, d.owner) })
		}
	}
}

func (im *importer) expand(n *yaml.Node, lookUp func(name string) *yaml.Node) {
	for _, child := range n.Content {
		im.expand(child, lookUp)
	}
	if n.Kind != yaml.ScalarNode || !strings.Contains(n.Value, "{{") || len(n.Value) > maxExpandedLength {
		return
	}
	whole := strings.TrimSpace(n.Value)
	n.Value = jinjaReference.ReplaceAllStringFunc(n.Value, func(expression string) string {
		target := lookUp(jinjaReference.FindStringSubmatch(expression)[1])
		switch {
		case target == nil || !isPlainValue(target):
			return expression
		case target.Kind == yaml.ScalarNode && len(target.Value) <= maxExpandedLength:
			im.used[target] = true
			return target.Value
		case target.Kind == yaml.SequenceNode && expression == whole:
			im.used[target] = true
			n.Kind, n.Tag, n.Style, n.Content = target.Kind, target.Tag, target.Style, target.Content
			return ""
		}
		return expression
	})
}

// isPlainValue reports whether a node is a text, or a list of texts, with nothing left to work out.
func isPlainValue(n *yaml.Node) bool {
	for _, item := range n.Content {
		if item.Kind != yaml.ScalarNode || unusable(item) != "" {
			return false
		}
	}
	return n.Kind != yaml.MappingNode && !yamldoc.IsNull(n) && unusable(n) == ""
}

// lookUp returns what a dotted name means for an owner. It is nil for a name
// that may hold a secret, and for one that means different things on different hosts.
func (inv *inventory) lookUp(name string, from owner) *yaml.Node {
	if secretName.MatchString(name) {
		return nil
	}
	if name == "inventory_hostname" && from.host != "" {
		return yamldoc.String(from.host)
	}
	key, path, nested := strings.Cut(name, ".")
	var best, own definition
	owners := map[owner]bool{}
	for _, d := range inv.definitions {
		if d.key != key {
			continue
		}
		if d.owner != (owner{}) {
			owners[d.owner] = true
		}
		if d.owner == from && from.host != "" {
			own = d
		}
		if best.node == nil || inv.strength(d) >= inv.strength(best) {
			best = d
		}
	}
	switch {
	case own.node != nil:
		best = own
	case len(owners) > 1 || best.owner.host != "" && from.host != "":
		return nil
	}
	if nested {
		return best.get(path).node
	}
	return best.node
}

// lookedUpFile returns the path in an expression that only reads a file, or "".
func lookedUpFile(f field) string {
	if f.node == nil {
		return ""
	}
	if match := fileLookup.FindStringSubmatch(strings.TrimSpace(f.node.Value)); match != nil {
		return match[1]
	}
	return ""
}
