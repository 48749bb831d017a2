package yamldoc

import (
	"bytes"
	"cmp"
	"encoding/json"
	"iter"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Pairs yields the keys and values of a mapping, and nothing for any other node.
func Pairs(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if n == nil || n.Kind != yaml.MappingNode {
			return
		}
		for i := 0; i+1 < len(n.Content) && yield(n.Content[i], n.Content[i+1]); i += 2 {
		}
	}
}

// Get returns the value of a mapping's key, or nil.
func Get(n *yaml.Node, name string) *yaml.Node {
	for key, value := range Pairs(n) {
		if key.Value == name {
			return value
		}
	}
	return nil
}

// At returns the value under a path of keys, or an empty node if there is none.
func At(n *yaml.Node, path ...string) *yaml.Node {
	for _, name := range path {
		n = Get(n, name)
	}
	return cmp.Or(n, &yaml.Node{})
}

// TextAt returns the text of the scalar under a path of keys, or "".
func TextAt(n *yaml.Node, path ...string) string { return At(n, path...).Value }

// ItemsAt returns the items of the list under a path of keys.
func ItemsAt(n *yaml.Node, path ...string) []*yaml.Node { return At(n, path...).Content }

// Put adds a value under a dotted path, and makes the mappings on the way.
func Put(mapping *yaml.Node, path string, value *yaml.Node) {
	name, rest, nested := strings.Cut(path, ".")
	if !nested {
		mapping.Content = append(mapping.Content, String(name), value)
		return
	}
	inner := Get(mapping, name)
	if inner == nil {
		inner = Mapping()
		Put(mapping, name, inner)
	}
	Put(inner, rest, value)
}

// IsNull reports whether a value is absent or empty.
func IsNull(n *yaml.Node) bool {
	return n == nil || n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null"
}

// AsTemplate reports whether n is an unquoted {{ name }}, which YAML reads as
// a mapping that is the key of a mapping, and returns it as Template does.
func AsTemplate(n *yaml.Node) (shown string, found bool) {
	if n.Kind != yaml.MappingNode || len(n.Content) == 0 || n.Content[0].Kind != yaml.MappingNode || len(n.Content[0].Content) == 0 {
		return "", false
	}
	name, _, _ := strings.Cut(n.Content[0].Content[0].Value, "\n")
	return Template("{{ " + name + " }}")
}

// ambiguous matches text that a YAML 1.1 reader takes for a boolean or a base-60 number.
var ambiguous = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|<<|=|[0-9a-f]*(:[0-9a-f]*)+)$`)

// String returns a node that every YAML reader takes as this text.
func String(text string) *yaml.Node {
	n := Scalar("!!str", strings.ToValidUTF8(text, "\ufffd"))
	if ambiguous.MatchString(text) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// Scalar returns a node of the given type, such as !!int.
func Scalar(tag, text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Value: text}
}

// Mapping returns an empty mapping.
func Mapping() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode} }

// Sequence returns a list.
func Sequence(items ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.SequenceNode, Content: items}
}

// Dump writes a node that Parse or this package's constructors made.
func Dump(n *yaml.Node) []byte {
	data, err := yaml.Dump(n, yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1), yaml.WithQuotePreference(yaml.QuoteDouble))
	if err != nil {
		// The encoder refuses some tags that the parser accepts. JSON has none, and is YAML too.
		return append(JSON(n), '\n')
	}
	return data
}

// JSON writes a node as compact JSON, with its keys in their order.
func JSON(n *yaml.Node) []byte {
	var parts [][]byte
	switch n.Kind {
	case yaml.MappingNode:
		for key, value := range Pairs(n) {
			parts = append(parts, append(append(quote(key.Value), ':'), JSON(value)...))
		}
		return append(append([]byte{'{'}, bytes.Join(parts, []byte{','})...), '}')
	case yaml.SequenceNode:
		for _, item := range n.Content {
			parts = append(parts, JSON(item))
		}
		return append(append([]byte{'['}, bytes.Join(parts, []byte{','})...), ']')
	}
	if tag := n.ShortTag(); (tag == "!!int" || tag == "!!bool") && json.Valid([]byte(n.Value)) {
		return []byte(n.Value)
	}
	return quote(n.Value)
}

func quote(text string) []byte {
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return bytes.TrimSpace(quoted.Bytes())
}
