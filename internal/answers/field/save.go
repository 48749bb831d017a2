package field

import (
	"bytes"
	"encoding/json"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/yamldoc"
)

// Marshal returns an answers file that means the same from any working folder.
// It leaves out defaults that were not stated and keys that do not apply. A
// malformed answer stays as it was typed, and so does a literal secret: see Externalize.
func (r *Resolver) Marshal() []byte {
	root := yamldoc.Mapping()
	for _, f := range r.fields {
		e, given := r.draft.entries[f.Key]
		switch o := r.outcomes[f.Key]; {
		case !given || !o.kept:
		case o.canonical != nil && o.canonical.Kind == yaml.SequenceNode && len(o.canonical.Content) == 0:
		case o.canonical != nil:
			yamldoc.Put(root, f.Key, o.canonical)
		default:
			yamldoc.Put(root, f.Key, asGiven(f, e))
		}
	}
	if len(root.Content) == 0 {
		return []byte("{}\n")
	}
	var sections [][]byte
	for name, section := range yamldoc.Pairs(root) {
		sections = append(sections, yamldoc.Dump(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{name, section}}))
	}
	return bytes.Join(sections, []byte("\n"))
}

func asGiven(f Field, e entry) *yaml.Node {
	if f.Value.members != nil {
		if n, err := (Input{Text: e.text, node: e.node}).structure(); err == nil {
			return n
		}
	}
	return yamldoc.String(e.text)
}

// JSON returns the answers and their defaults under the file's own keys. A secret
// or a YAML document is shown as its reference, or masked; so is a URL's query.
func (r *Resolver) JSON() []byte {
	root := yamldoc.Mapping()
	for _, f := range r.fields {
		canonical := r.outcomes[f.Key].canonical
		if canonical == nil {
			continue
		}
		mask(f, canonical)
		yamldoc.Put(root, f.Key, canonical)
	}
	return indentedJSON(root)
}

func indentedJSON(n *yaml.Node) []byte {
	var indented bytes.Buffer
	_ = json.Indent(&indented, yamldoc.JSON(n), "", "  ") // it is valid JSON
	return append(indented.Bytes(), '\n')
}
