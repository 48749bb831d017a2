package field

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/yamldoc"
	"snowiz/internal/secret"
)

// Shape is the YAML that a key takes.
type Shape int

// The shapes. Their order matters: see isPlain and text.
const (
	ShapeText Shape = iota
	ShapeInteger
	ShapeBoolean
	ShapeList     // one value or several
	ShapeLines    // likewise, where a value may hold commas and spaces
	ShapeJSON     // text, or a mapping that stands for JSON
	ShapeDocument // text, or a mapping that stands for a YAML file
	ShapeRecord
	ShapeRecords
)

// isPlain reports whether braces in the text can only be a forgotten template.
// Helm values hold real ones.
func (s Shape) isPlain() bool { return s < ShapeDocument }

// text turns a file's value into what a form would hold.
func (s Shape) text(n *yaml.Node) (string, error) {
	if template, ok := yamldoc.AsTemplate(n); ok {
		return "", placeholderError(template)
	}
	switch tag := n.ShortTag(); {
	case tag == "!vault":
		return "", errors.New("is encrypted with Ansible Vault; write the value itself, file:PATH or env:NAME")
	case !strings.HasPrefix(tag, "!!"):
		return "", errors.New("begins with !, which YAML takes for a tag; put the value in quotes")
	case yamldoc.IsNull(n), n.Kind != yaml.ScalarNode && len(n.Content) == 0 && s >= ShapeList:
		return "", nil
	case s == ShapeRecord, s == ShapeRecords, s == ShapeDocument && n.Kind == yaml.MappingNode && !isSpacedReference(n):
		return strings.TrimSpace(string(yamldoc.Dump(n))), nil
	case n.Kind == yaml.ScalarNode:
		return strings.TrimSpace(n.Value), nil
	case isSpacedReference(n):
		return n.Content[0].Value + ":" + n.Content[1].Value, nil
	case s == ShapeJSON && n.Kind == yaml.MappingNode:
		return string(yamldoc.JSON(n)), nil
	case n.Kind == yaml.SequenceNode && (s == ShapeList || s == ShapeLines):
		return s.joined(n.Content)
	case n.Kind == yaml.SequenceNode:
		return "", errors.New("expected one value, not a list")
	}
	return "", errors.New("expected a value, not further keys; put text that holds \": \" in quotes")
}

// isSpacedReference reports whether n is "file: PATH" or "env: NAME", which the
// space turns into a mapping.
func isSpacedReference(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode && len(n.Content) == 2 && secret.IsReference(n.Content[0].Value+":") && n.Content[1].Kind == yaml.ScalarNode
}

func (s Shape) joined(items []*yaml.Node) (string, error) {
	var texts []string
	for _, item := range items {
		text, err := ShapeText.text(item)
		if err != nil {
			return "", err
		}
		if text != "" {
			texts = append(texts, text)
		}
	}
	if s == ShapeLines {
		return strings.Join(texts, "\n"), nil
	}
	return strings.Join(texts, ", "), nil
}
