package answers

import (
	"bytes"
	"encoding/json"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/yamldoc"
)

// Marshal returns an answers file that means the same from any working folder.
// It leaves out defaults that were not stated and keys that do not apply. A
// malformed answer stays as it was typed, and so does a literal secret: see Externalize.
func (d *Draft) Marshal() []byte {
	r := d.resolve(Sources{})
	root := yamldoc.Mapping()
	for _, f := range r.fields {
		e, given := d.entries[f.Key]
		switch o := r.outcomes[f.Key]; {
		case !given || !o.kept:
		case o.tidy != nil && o.tidy.Kind == yaml.SequenceNode && len(o.tidy.Content) == 0:
		case o.tidy != nil:
			yamldoc.Put(root, f.Key, o.tidy)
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
	if f.value.members != nil {
		if n, err := (input{text: e.text, node: e.node}).structure(); err == nil {
			return n
		}
	}
	return yamldoc.String(e.text)
}

// JSON returns the answers and their defaults under the file's own keys. A secret
// or a YAML document is shown as its reference, or masked; so is a URL's query.
func (d *Draft) JSON(src Sources) []byte {
	r := d.resolve(src)
	root := yamldoc.Mapping()
	for _, f := range r.fields {
		tidy := r.outcomes[f.Key].tidy
		if tidy == nil {
			continue
		}
		mask(f, tidy)
		yamldoc.Put(root, f.Key, tidy)
	}
	return indentedJSON(root)
}

func indentedJSON(n *yaml.Node) []byte {
	var indented bytes.Buffer
	_ = json.Indent(&indented, yamldoc.JSON(n), "", "  ") // it is valid JSON
	return append(indented.Bytes(), '\n')
}
