package field

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/yamldoc"
)

// ReadFile is Read for a file on disk.
func ReadFile(path string, fields []Field, checkRoot func(*yaml.Node) error) (*Draft, Problems) {
	data, err := yamldoc.ReadFile(path, yamldoc.MaxSize)
	if err != nil {
		d := NewDraft()
		d.reported[""] = true
		return d, Problems{{File: path, Text: "cannot read the answers: " + err.Error()}}
	}
	d, problems := Read(path, data, fields, checkRoot)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		d.dir = "" // a pipe has no folder of its own
	}
	return d, problems
}

// Read takes the answers from YAML. It finds what is wrong with the keys, and
// leaves the values to Resolve, which does not repeat these problems. Relative
// paths start from the folder of name. If checkRoot refuses the document, that is
// the only problem. The draft is never nil.
func Read(name string, data []byte, fields []Field, checkRoot func(*yaml.Node) error) (*Draft, Problems) {
	d := NewDraft()
	d.file = name
	d.dir, _ = filepath.Abs(filepath.Dir(name)) // without a working folder, paths stay relative
	root, err := ParseOne(data)
	if e, ok := errors.AsType[*yamldoc.Error](err); ok {
		d.reported[""] = true
		return d, Problems{{File: name, Line: e.Line, Column: e.Column, Text: e.Text}}
	}
	if err := checkRoot(root); err != nil {
		d.reported[""] = true
		return d, Problems{d.problem("", root, err.Error())}
	}
	d.sections[""] = root
	w := walker{Draft: d, fields: fields}
	w.walk("", root)
	return d, w.problems
}

// ParseOne parses YAML that must hold exactly one document.
func ParseOne(data []byte) (*yaml.Node, error) {
	documents, err := yamldoc.Parse(data)
	switch {
	case err != nil:
		return nil, err
	case len(documents) == 0:
		return nil, &yamldoc.Error{Line: 1, Column: 1, Text: "the file holds no answers"}
	case len(documents) > 1:
		return nil, &yamldoc.Error{Line: documents[1].Line, Column: documents[1].Column, Text: "a second YAML document begins here; remove the --- before it"}
	}
	return documents[0], nil
}

// walker puts a mapping's values into a draft, under the keys of fields.
type walker struct {
	*Draft
	fields   []Field
	problems Problems
}

func (w *walker) refuse(key string, at *yaml.Node, text string) {
	w.reported[key] = true
	w.problems = append(w.problems, w.problem(key, at, text))
}

func (w *walker) walk(section string, mapping *yaml.Node) {
	names := w.names(section)
	if template, ok := yamldoc.AsTemplate(mapping); ok {
		w.refuse(section, mapping, placeholderError(template).Error())
		return
	}
	if mapping.Kind != yaml.MappingNode {
		w.refuse(section, mapping, "expected keys here, such as \""+names[0]+": ...\"")
		return
	}
	seen := map[string]*yaml.Node{}
	for name, n := range yamldoc.Pairs(mapping) {
		key := join(section, name.Value)
		i := slices.IndexFunc(w.fields, func(f Field) bool { return f.Key == key })
		switch first := seen[key]; {
		case section == "" && strings.HasPrefix(key, "x-"): // a place for anchors
		case !slices.Contains(names, name.Value):
			w.unknown(section, name, n)
		case first != nil:
			w.refuse(key, name, fmt.Sprintf("is given twice, on line %d and line %d; keep one", first.Line, name.Line))
		case yamldoc.IsNull(n):
			seen[key], w.sections[key] = name, name
		case i < 0:
			seen[key], w.sections[key] = name, name
			w.walk(key, n)
		default:
			seen[key], w.sections[key] = name, name
			if text, err := w.fields[i].Value.Shape.text(n); err != nil {
				w.refuse(key, n, err.Error())
			} else if text != "" {
				w.entries[key] = entry{text: text, node: n}
			}
		}
	}
}

// names returns the keys and sections directly under a section.
func (w *walker) names(section string) []string {
	var names []string
	for _, f := range w.fields {
		if rest, ok := strings.CutPrefix(f.Key, join(section, "")); ok {
			if name, _, _ := strings.Cut(rest, "."); !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (w *walker) unknown(section string, name, n *yaml.Node) {
	names := w.names(section)
	if !yamldoc.IsName(name.Value) {
		// Not shown: it may be a secret that lost its key, or one with no space after the colon.
		w.refuse(section, name, `this is not a key; write "key: value", with a space after the colon`)
		return
	}
	text := "unknown key; the keys here are " + strings.Join(names, ", ")
	if meant := w.intendedKey(section, name.Value); meant != "" {
		text = "unknown key; did you mean " + meant + "?"
		w.reported[meant] = true
	} else if n.Kind == yaml.ScalarNode && n.Value == "" && n.Line == name.Line && n.Column <= name.Column+len(name.Value) {
		w.refuse(section, name, "this value has no key") // as in {key: half, ofASecret}
		return
	}
	w.refuse(join(section, name.Value), name, text)
}

// intendedKey returns the key that an unknown name stands for: a misspelling of one in
// its section, or one that belongs elsewhere.
func (w *walker) intendedKey(section, name string) string {
	if near := nearest(name, w.names(section)); near != "" {
		return join(section, near)
	}
	var elsewhere []string
	for _, f := range w.fields {
		if path := "." + f.Key + "."; strings.Contains(path, "."+name+".") {
			elsewhere = append(elsewhere, path[1:strings.Index(path, "."+name+".")+1+len(name)])
		}
	}
	if elsewhere = slices.Compact(elsewhere); len(elsewhere) == 1 && elsewhere[0] != name {
		return elsewhere[0]
	}
	return ""
}

// Inapplicable returns a problem for each key that is given although it does not apply,
// where ignoring it would surprise the user. It is only for a file: in the wizard,
// such keys are left over from a choice that has changed.
func (r *Resolver) Inapplicable() Problems {
	var problems Problems
	d := r.draft
	for _, f := range r.fields {
		e, given := d.entries[f.Key]
		if !given || r.outcomes[f.Key].applies || f.When.DecidedBy == "" || r.Failed(f.When.DecidedBy) || d.reported[f.Key] {
			continue
		}
		if f.When.Strict || d.Get(f.When.DecidedBy) == "" {
			problems = append(problems, d.problem(f.Key, e.node, "is used only "+f.When.Text))
			if !f.When.Strict {
				d.reported[f.When.DecidedBy] = true // once is enough
			}
		}
	}
	return problems
}
