package importer

import (
	"fmt"
	"iter"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/yamldoc"
)

// field is a place in an imported file. Its node is nil if the file has nothing there.
type field struct {
	file, path string
	node       *yaml.Node
}

// value is a text that has been read, and the place that it came from.
type value struct {
	text string
	from field
}

// nameFrom names the field in a note about another: by its path in the same file, or else by its file.
func (f field) nameFrom(other field) string {
	if f.file == other.file {
		return f.path
	}
	return f.file
}

// isMapping is false for an unquoted Jinja expression, which YAML also reads as a mapping.
func (f field) isMapping() bool {
	return f.node != nil && f.node.Kind == yaml.MappingNode && unusable(f.node) == ""
}

func (f field) isEmpty() bool {
	return f.node == nil || strings.TrimSpace(f.node.Value) == "" && len(f.node.Content) == 0
}

// members yields the keys of a mapping with their values, in the file's order.
func (f field) members() iter.Seq2[string, field] {
	return func(yield func(string, field) bool) {
		if !f.isMapping() {
			return
		}
		for key, n := range yamldoc.Pairs(f.node) {
			if !yield(key.Value, f.child(key.Value, n)) {
				return
			}
		}
	}
}

// each returns the items of a list, or a single value as a list of one.
func (f field) each() []field {
	if f.node == nil || f.node.Kind == yaml.SequenceNode {
		return f.items()
	}
	return []field{f}
}

func (f field) child(name string, n *yaml.Node) field {
	if !yamldoc.IsName(name) {
		name = "(a key that is not shown)"
	}
	if yamldoc.IsNull(n) {
		n = nil
	}
	return field{f.file, strings.TrimPrefix(f.path+"."+name, "."), n}
}

func (f field) get(path string) field {
	for name := range strings.SplitSeq(path, ".") {
		f = f.child(name, yamldoc.Get(f.node, name))
	}
	return f
}

func (f field) hasAny(names ...string) bool {
	for _, name := range names {
		if yamldoc.Get(f.node, name) != nil {
			return true
		}
	}
	return false
}

func (f field) items() []field {
	if f.node == nil || f.node.Kind != yaml.SequenceNode {
		return nil
	}
	items := make([]field, len(f.node.Content))
	for i, n := range f.node.Content {
		items[i] = field{f.file, fmt.Sprintf("%s[%d]", f.path, i), n}
	}
	return items
}

func (f field) first() field {
	if items := f.items(); len(items) > 0 {
		return items[0]
	}
	return field{}
}

// scalar looks at a value without using it.
func (f field) scalar() string {
	if f.node == nil || f.node.Kind != yaml.ScalarNode || unusable(f.node) != "" {
		return ""
	}
	return strings.TrimSpace(f.node.Value)
}

func (f field) isFalse() bool {
	switch strings.ToLower(f.scalar()) {
	case "false", "no", "off", "n", "0":
		return true
	}
	return false
}

func (f field) isTrue() bool {
	switch strings.ToLower(f.scalar()) {
	case "true", "yes", "on", "y", "1":
		return true
	}
	return false
}

// unusable says why only Ansible can know a value, or returns "".
func unusable(n *yaml.Node) string {
	if n.Tag == "!vault" || strings.HasPrefix(strings.TrimSpace(n.Value), vaultHeader) {
		return "is encrypted with Ansible Vault"
	}
	template, found := yamldoc.AsTemplate(n)
	if !found {
		template, found = yamldoc.Template(strings.ReplaceAll(n.Value, "\n", " "))
	}
	if found {
		return "has the Jinja expression " + template
	}
	return ""
}

// text uses a value, or the values of a list.
func (im *importer) text(f field) string {
	if f.node == nil {
		return ""
	}
	if why := unusable(f.node); why != "" {
		im.drop(f, why+", which snowiz does not work out")
		return ""
	}
	if f.node.Kind == yaml.MappingNode {
		im.drop(f, "expected a value, not further keys")
	}
	im.used[f.node] = true
	if f.node.Kind == yaml.SequenceNode {
		return im.texts(f.items())
	}
	return f.scalar()
}

func (im *importer) value(f field) value { return value{im.text(f), f} }

// markUsed leaves out of the notes the settings that the generated configuration has in some form.
func (im *importer) markUsed(f field, paths ...string) {
	for _, path := range paths {
		im.text(f.get(path))
	}
}

func (im *importer) texts(fields []field) string {
	var texts []string
	for _, f := range fields {
		if text := im.text(f); text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, ", ")
}

// useInPart has the unused settings in a mapping reported one by one, instead of the whole mapping.
func (im *importer) useInPart(f field) {
	if f.isMapping() && !f.isEmpty() {
		im.used[f.node.Content[0]] = true
	}
}

func (im *importer) drop(f field, why string) {
	if f.node != nil && !im.used[f.node] {
		im.used[f.node] = true
		im.note(Dropped, f, "%s", why)
	}
}

// expect uses a value that snowiz always writes the same.
func (im *importer) expect(f field, always string) {
	if text := im.text(f); text != "" && text != always {
		im.note(Changed, f, "%ssnowiz always writes %s", describeOld(text), always)
	}
}

// describeOld shows an old value, if it is short and plain.
func describeOld(text string) string {
	if text == "" || !yamldoc.IsName("_"+strings.ReplaceAll(text, "/", "_")) {
		return ""
	}
	return "was " + text + "; "
}

// dropUnused reports whatever under f nothing has used.
func (im *importer) dropUnused(f field) {
	if f.node == nil || im.used[f.node] {
		return
	}
	if why := unusable(f.node); why != "" {
		im.drop(f, why+", and was not used")
		return
	}
	if f.node.Kind != yaml.ScalarNode && f.isEmpty() {
		return // an empty list or mapping says nothing
	}
	if len(f.node.Content) == 0 || f.path != "" && !im.usesPartOf(f.node) {
		im.drop(f, "snowiz has no such setting")
		return
	}
	for key, value := range yamldoc.Pairs(f.node) {
		if child := f.child(key.Value, value); yamldoc.Get(f.node, key.Value) != value {
			im.drop(child, "is given twice; the first one counts")
		} else {
			im.dropUnused(child)
		}
	}
	for _, item := range f.items() {
		im.dropUnused(item)
	}
}

func (im *importer) usesPartOf(n *yaml.Node) bool {
	for _, child := range n.Content {
		if im.used[child] || im.usesPartOf(child) {
			return true
		}
	}
	return false
}
