package answers

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/yamldoc"
	"snowiz/internal/secret"
)

// shape is the YAML that a key takes.
type shape int

const (
	shapeText shape = iota
	shapeInteger
	shapeBoolean
	shapeList     // one value or several
	shapeLines    // likewise, where a value may hold commas and spaces
	shapeJSON     // text, or a mapping that stands for JSON
	shapeDocument // text, or a mapping that stands for a YAML file
	shapeRecord
	shapeRecords
)

// isPlain reports whether braces in the text can only be a forgotten template.
// Helm values hold real ones.
func (s shape) isPlain() bool { return s < shapeDocument }

// text turns a file's value into what a form would hold.
func (s shape) text(n *yaml.Node) (string, error) {
	if template, ok := yamldoc.AsTemplate(n); ok {
		return "", placeholderError(template)
	}
	switch tag := n.ShortTag(); {
	case tag == "!vault":
		return "", errors.New("is encrypted with Ansible Vault; write the value itself, file:PATH or env:NAME")
	case !strings.HasPrefix(tag, "!!"):
		return "", errors.New("begins with !, which YAML takes for a tag; put the value in quotes")
	case yamldoc.IsNull(n), n.Kind != yaml.ScalarNode && len(n.Content) == 0 && s >= shapeList:
		return "", nil
	case s == shapeRecord, s == shapeRecords, s == shapeDocument && n.Kind == yaml.MappingNode && !isSpacedReference(n):
		return strings.TrimSpace(string(yamldoc.Dump(n))), nil
	case n.Kind == yaml.ScalarNode:
		return strings.TrimSpace(n.Value), nil
	case isSpacedReference(n):
		return n.Content[0].Value + ":" + n.Content[1].Value, nil
	case s == shapeJSON && n.Kind == yaml.MappingNode:
		return string(yamldoc.JSON(n)), nil
	case n.Kind == yaml.SequenceNode && (s == shapeList || s == shapeLines):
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

func (s shape) joined(items []*yaml.Node) (string, error) {
	var texts []string
	for _, item := range items {
		text, err := shapeText.text(item)
		if err != nil {
			return "", err
		}
		if text != "" {
			texts = append(texts, text)
		}
	}
	if s == shapeLines {
		return strings.Join(texts, "\n"), nil
	}
	return strings.Join(texts, ", "), nil
}
