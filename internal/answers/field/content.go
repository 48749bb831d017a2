package field

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/yamldoc"
	"snowiz/internal/secret"
)

// Content is text that is given in place, or by file:PATH or env:NAME.
type Content struct {
	Parse func(string) (string, error)
	// IsPath tells a path that lacks its "file:" from the content itself. It is
	// nil where the two cannot be told apart.
	IsPath func(string) bool
}

func (c Content) isReference(text string) bool {
	return secret.IsReference(text) || c.IsPath != nil && c.IsPath(text)
}

// Read returns the parsed content, and the canonical spelling of the text that gave it.
func (c Content) Read(r *Resolver, text string) (parsed, canonical string, err error) {
	if saved := r.draft.externalized[text]; !saved.IsZero() {
		parsed, err = c.Parse(saved.Reveal())
		return parsed, text, err
	}
	if !c.isReference(text) {
		parsed, err = c.Parse(text)
		return parsed, parsed, err
	}
	if text, canonical, err = r.follow(text); err != nil {
		return "", canonical, err
	}
	if parsed, err = c.Parse(strings.TrimSpace(text)); err != nil {
		if e, ok := errors.AsType[*yamldoc.Error](err); ok {
			e.Line += strings.Count(text[:len(text)-len(strings.TrimLeftFunc(text, unicode.IsSpace))], "\n")
		}
		return "", canonical, unavailable("%s: %w", canonical, err)
	}
	return parsed, canonical, nil
}

func (c Content) value(kind Kind, s Shape, store func(string), frozen func() string) Value {
	return Value{Kind: kind, Shape: s, isReference: c.isReference, Frozen: frozen, Read: func(r *Resolver, in Input) (*yaml.Node, error) {
		parsed, canonical, err := c.Read(r, in.Text)
		store(parsed)
		return TextNode(canonical), err
	}}
}

// TextNode returns a spelling as Value.Read must: nil if it is empty.
func TextNode(text string) *yaml.Node {
	if text == "" {
		return nil
	}
	return yamldoc.String(text)
}

// LooksLikePath tells a path from content. In doubt it says content, because errors
// show a path and must not show a secret.
func LooksLikePath(text string) bool {
	if strings.ContainsAny(text, "\n{\"") || secretLike.MatchString(text[strings.LastIndex(text, "/")+1:]) {
		return false
	}
	for _, prefix := range []string{"/", "~/", "./", "../"} {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	for _, suffix := range []string{".json", ".txt", ".pub", ".pem", ".key"} {
		if strings.HasSuffix(text, suffix) && !strings.Contains(text, " AAAA") {
			return true
		}
	}
	return false
}

// Secret reads a secret, which may be given in place, or by file:PATH or env:NAME.
func Secret(target *secret.Value, s Shape, c Content) Value {
	v := c.value(KindSecret, s, func(text string) { *target = secret.New(text) }, func() string { return Digest(target.Reveal()) })
	v.secret = target
	return v
}

// SecretURL reads a URL that is secret only if it holds a user name or a password.
func SecretURL(target *secret.Value, parse func(string) (string, error)) Value {
	v := Secret(target, ShapeText, Content{Parse: parse})
	v.isURL = true
	return v
}

// Document reads a file's content, which may also stand in the answers.
func Document(target *[]byte, s Shape, check func(string) error) Value {
	c := Content{
		Parse: func(text string) (string, error) {
			if err := check(text); err != nil {
				return "", err
			}
			return strings.TrimSpace(yamldoc.Clean(text)) + "\n", nil
		},
		IsPath: func(text string) bool {
			return !strings.ContainsAny(text, "\n{") && !strings.Contains(text, ": ") && !strings.HasSuffix(text, ":") && !strings.HasPrefix(text, "-----")
		},
	}
	store := func(text string) {
		if text != "" {
			*target = []byte(text)
		}
	}
	v := c.value(KindPath, s, store, func() string { return documentDigest(string(*target)) })
	if s == ShapeDocument {
		v.yamlFiles = func() []File { return []File{{Data: *target}} }
	}
	return v
}

// CheckYAML accepts any YAML whose documents are mappings or lists.
func CheckYAML(text string) error {
	if len(text) > yamldoc.MaxSize {
		return yamldoc.CheckValues(text) // the rest is left to the program that applies it
	}
	documents, err := yamldoc.Parse([]byte(text))
	for _, d := range documents {
		if d.Kind == yaml.ScalarNode {
			return fmt.Errorf("line %d: expected YAML keys", d.Line)
		}
	}
	return err
}

// Digest stands for a secret or a file in a seal. That of empty text is empty.
func Digest(text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text)))
}
