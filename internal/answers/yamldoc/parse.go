package yamldoc

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// MaxSize is the size of the largest file that Parse accepts.
const MaxSize = 1 << 20

const (
	maxDepth = 64
	// maxWeight bounds a file once its aliases are expanded. A node weighs its
	// text and nodeWeight.
	maxWeight  = 4 * MaxSize
	nodeWeight = 32
)

// Error is why a file cannot be read at all.
type Error struct {
	Line, Column int
	Text         string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Text) }

// Parse returns the documents in data that are not empty, with aliases and merge
// keys expanded and comments dropped. A key given twice stays twice. The error is an *Error.
func Parse(data []byte) ([]*yaml.Node, error) {
	if len(data) > MaxSize {
		return nil, &Error{1, 1, "the file is larger than 1 MiB; is it the right one?"}
	}
	return parse(removePasteArtifacts(Text(data)))
}

// Clean returns YAML that Parse accepts as it must be handed to other programs:
// valid UTF-8, and without what copying from a web page added. No-break spaces
// stay if they are only part of values.
func Clean(text string) string {
	text = ToValid(text)
	repaired := removePasteArtifacts(text)
	if repaired == text {
		return text
	}
	given, err := parse(text)
	meant, _ := parse(repaired)
	if err == nil && slices.EqualFunc(given, meant, sameKeys) {
		return text
	}
	return repaired
}

func sameKeys(a, b *yaml.Node) bool {
	for key := range Pairs(a) {
		if Get(b, key.Value) == nil {
			return false
		}
	}
	return a.Kind == b.Kind && slices.EqualFunc(a.Content, b.Content, sameKeys)
}

func parse(text string) ([]*yaml.Node, error) {
	if at := strings.IndexFunc(text, isBinary); at >= 0 {
		return nil, &Error{1 + strings.Count(text[:at], "\n"), 1, "the line holds a control character; is this a text file? If so, save the file as UTF-8"}
	}
	if err := CheckValues(text); err != nil {
		return nil, err
	}
	text = ToValid(text)
	loader, err := yaml.NewLoader(strings.NewReader(text))
	if err != nil {
		return nil, syntaxError(err, text)
	}
	var documents []*yaml.Node
	var e expander
	for {
		var document yaml.Node
		if err := loader.Load(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, syntaxError(err, text)
		}
		for _, root := range document.Content {
			if root, err = e.expand(root, 0); err != nil {
				return nil, err
			}
			if !IsNull(root) {
				documents = append(documents, root)
			}
		}
	}
}

func isBinary(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }

func syntaxError(err error, text string) *Error {
	e := &Error{1, 1, "this is not valid YAML"}
	load, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return e
	}
	mark := load.Mark
	// What was left open is the mistake, not the place where the parser gave up.
	if strings.Contains(load.ContextMsg, "quoted") || strings.Contains(load.ContextMsg, "flow") || strings.Contains(load.ContextMsg, "simple key") {
		mark = load.ContextMark
	}
	lines := strings.Split(text, "\n")
	e.Line, e.Column = min(max(mark.Line, 1), len(lines)), max(mark.Column, 1)
	line := lines[e.Line-1]
	template, isTemplate := Template(line)
	switch {
	case strings.Contains(load.Message, "depth"):
		e.Text = tooDeep
	case strings.Contains(load.Message, "anchor"): // the library quotes the name, which may be a password that begins with *
		e.Text = "an alias names no earlier anchor; put a value that begins with * in quotes"
	case isTemplate:
		e.Text += ": it holds the placeholder " + template + "; write the value itself"
	case strings.Contains(line[:len(line)-len(strings.TrimLeft(line, " \t"))], "\t"):
		e.Text += ": the line is indented with a tab; use spaces"
	case load.Stage == "scanner" || load.Stage == "parser":
		e.Text += ": " + strings.TrimSpace(load.Message+" "+load.ContextMsg)
	}
	return e
}

const tooDeep = "the values are nested too deeply, or an alias contains itself"

type expander struct{ weight int }

func (e *expander) expand(n *yaml.Node, depth int) (*yaml.Node, error) {
	if depth > maxDepth {
		return nil, &Error{n.Line, n.Column, tooDeep}
	}
	if e.weight += nodeWeight + len(n.Value); e.weight > maxWeight {
		return nil, &Error{n.Line, n.Column, "the file holds too many values once its aliases are expanded"}
	}
	if n.Kind == yaml.AliasNode {
		target, err := e.expand(n.Alias, depth+1)
		if err != nil {
			return nil, err
		}
		target.Line, target.Column = n.Line, n.Column
		return target, nil
	}
	out := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value, Line: n.Line, Column: n.Column}
	for _, child := range n.Content {
		child, err := e.expand(child, depth+1)
		if err != nil {
			return nil, err
		}
		out.Content = append(out.Content, child)
	}
	if out.Kind == yaml.MappingNode {
		merge(out)
	}
	return out, nil
}

// merge replaces each << in a mapping with the keys that it brings and the mapping lacks.
func merge(mapping *yaml.Node) {
	var own, sources []*yaml.Node
	present := map[string]bool{}
	for key, value := range Pairs(mapping) {
		switch merges := key.Value == "<<" && key.Style == 0; {
		case merges && value.Kind == yaml.MappingNode:
			sources = append(sources, value)
		case merges && value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		default:
			own, present[key.Value] = append(own, key, value), true
		}
	}
	for _, source := range sources {
		for key, value := range Pairs(source) {
			if !present[key.Value] {
				own, present[key.Value] = append(own, key, value), true
			}
		}
	}
	mapping.Content = own
}
