package field

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/yamldoc"
	"snowiz/internal/secret"
)

// isPrivate reports whether an answer's text must stay out of saved and printed
// answers. That is a secret itself, or a YAML document in place: nobody can tell
// which of a chart's values is a password.
func isPrivate(f Field, text string) bool {
	switch {
	case text == "" || f.Value.isReference == nil || f.Value.isReference(text):
		return false
	case f.Value.isURL:
		return strings.Contains(text, "@")
	}
	return f.Value.canBePrivate()
}

func (v Value) canBePrivate() bool { return v.secret != nil || v.Shape == ShapeDocument }

// eachValue visits the value of a key or, for a structured key, each value
// inside it. A value in a list has a name such as kubernetes.charts.0.values.
func eachValue(f Field, name string, n *yaml.Node, visit func(f Field, name string, n *yaml.Node)) {
	switch {
	case f.Value.members == nil:
		visit(f, name, n)
	case n.Kind == yaml.SequenceNode:
		for i, item := range n.Content {
			eachValue(f, join(name, strconv.Itoa(i)), item, visit)
		}
	default:
		for _, member := range f.Value.members() {
			if inner := yamldoc.At(n, strings.Split(member.Key, ".")...); !inner.IsZero() {
				eachValue(member, join(name, member.Key), inner, visit)
			}
		}
	}
}

// savedPrefix begins the reference to a private value that a save has moved out of the answers.
const savedPrefix = "file:secrets/"

var listIndex = regexp.MustCompile(`\.\d+\.`)

func withoutIndexes(name string) string { return listIndex.ReplaceAllString(name, ".") }

// IsPrivateName reports whether Externalize can give a value this name.
func IsPrivateName(fields []Field, name string) bool {
	name = withoutIndexes(name)
	return slices.ContainsFunc(allFields(fields), func(f Field) bool {
		return f.Value.canBePrivate() && strings.ReplaceAll(f.Key, "[]", "") == name
	})
}

// Externalize hands each private value to store, and puts the reference that
// store returns in its place. Marshal writes that reference as it is, so a relative
// one leads from the saved file's folder; the draft itself keeps resolving.
//
// Values that an earlier save left in secrets/NAME are handed out again, so that
// a saved folder never refers to the secrets of another.
func (r *Resolver) Externalize(store func(name string, v secret.Value) (ref string, err error)) (err error) {
	d := r.draft
	externalized := map[string]secret.Value{}
	for _, f := range r.fields {
		e, given := d.entries[f.Key]
		if !given || !r.outcomes[f.Key].kept {
			continue
		}
		root, moved := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: e.text}, false
		if f.Value.members != nil {
			// A copy, since clones of this draft share the nodes of its file.
			if root, _ = ParseOne([]byte(e.text)); root == nil {
				continue
			}
		}
		eachValue(f, f.Key, root, func(f Field, name string, n *yaml.Node) {
			value := d.privateValue(f, name, n)
			if value.IsZero() || err != nil {
				return
			}
			var ref string
			if ref, err = store(name, value); err != nil {
				err = fmt.Errorf("save the secret %s: %w", name, err)
			}
			*n, externalized[ref], moved = *yamldoc.String(ref), value, true
		})
		if err != nil {
			return err
		}
		if moved {
			text, _ := f.Value.Shape.text(root) // it has the shape that it had
			d.entries[f.Key] = entry{text: text}
		}
	}
	d.externalized = externalized
	return nil
}

// privateValue returns what Externalize must store for one value, if anything.
func (d *Draft) privateValue(f Field, name string, n *yaml.Node) secret.Value {
	text, _ := f.Value.Shape.text(n) // Resolve reports a value of the wrong shape
	switch {
	case !d.externalized[text].IsZero():
		return d.externalized[text]
	case withoutIndexes(text) == savedPrefix+withoutIndexes(name) && f.Value.canBePrivate():
		content, _, _ := origin{Sources{ReadFile: ReadRegular}, d.dir}.follow(text) // if it is gone, the reference stays and Resolve says so
		return secret.New(strings.TrimSpace(content))
	case isPrivate(f, text):
		return secret.New(text)
	}
	return secret.Value{}
}

// mask hides what is private in a key's canonical value.
func mask(f Field, canonical *yaml.Node) {
	eachValue(f, f.Key, canonical, func(f Field, _ string, n *yaml.Node) {
		if isPrivate(f, n.Value) {
			n.Value = secret.Mask
		}
		for _, part := range secret.InURL(n.Value) {
			n.Value = strings.ReplaceAll(n.Value, part, secret.Mask)
		}
	})
}

// IsDocumentName reports whether Externalize gives this name to a YAML document, and not to a secret.
func IsDocumentName(fields []Field, name string) bool {
	return slices.ContainsFunc(allFields(fields), func(f Field) bool {
		return f.Value.Shape == ShapeDocument && strings.ReplaceAll(f.Key, "[]", "") == withoutIndexes(name)
	})
}
