package field

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/yamldoc"
	"snowiz/internal/secret"
)

// Value is how one field is read into the variable that it fills.
type Value struct {
	Kind  Kind
	Shape Shape
	// Read stores the value and returns its canonical spelling, or nil if it is malformed.
	// A reference has a spelling even if the file or variable that it names is missing or wrong.
	Read func(*Resolver, Input) (*yaml.Node, error)
	// Frozen returns the stored value as text that tells whether it changed. A record needs none.
	Frozen func() string

	choices     []string
	ownLimit    int               // see limit
	isReference func(string) bool // tells a reference from content, if the key takes both
	secret      *secret.Value     // the variable, if it holds a secret
	isURL       bool              // it is secret only if it holds a user name or a password
	yamlFiles   func() []File     // the YAML that is stored, which is searched for secrets

	// The rest is for a record, or a list of records.
	members         func() []Field        // bound to an empty record
	stored          func() []storedRecord // the records that were read
	formTitle       string
	frozenPerRecord bool
	parseOldSeal    func(string) []storedRecord
}

// One reads a single value, which fmt.Sprint spells.
func One[T comparable](target *T, parse func(string) (T, error)) Value {
	return Value{
		Read: func(_ *Resolver, in Input) (*yaml.Node, error) {
			parsed, err := parse(in.Text)
			if err != nil {
				return nil, err
			}
			*target = parsed
			return yamldoc.String(fmt.Sprint(parsed)), nil
		},
		Frozen: func() string {
			if *target == *new(T) {
				return ""
			}
			return fmt.Sprint(*target)
		},
	}
}

// withTag makes a value a YAML number or boolean.
func withTag(v Value, s Shape, tag string) Value {
	read := v.Read
	v.Shape = s
	v.Read = func(r *Resolver, in Input) (*yaml.Node, error) {
		canonical, err := read(r, in)
		if err != nil {
			return nil, err
		}
		return yamldoc.Scalar(tag, canonical.Value), nil
	}
	return v
}

// Number reads a whole number within these bounds.
func Number(target *int, least, most int) Value {
	return withTag(One(target, func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("%s is not a whole number from %d to %d", Quote(text), least, most)
		}
		return n, nil
	}), ShapeInteger, "!!int")
}

// Boolean reads true or false, which may also be spelled yes, no, on or off.
func Boolean(target *bool) Value {
	v := withTag(One(target, func(text string) (bool, error) {
		switch strings.ToLower(text) {
		case "true", "yes", "y", "on":
			return true, nil
		case "false", "no", "n", "off":
			return false, nil
		}
		return false, fmt.Errorf("%s is neither true nor false", Quote(text))
	}), ShapeBoolean, "!!bool")
	v.Kind = KindBool
	return v
}

// Choice reads one of some words.
func Choice[T ~string](target *T, choices ...T) Value {
	names := make([]string, len(choices))
	for i, c := range choices {
		names[i] = string(c)
	}
	v := One(target, func(text string) (T, error) {
		name, err := OneOf(text, names)
		return T(name), err
	})
	v.Kind, v.choices = KindChoice, names
	return v
}

// OneOf returns the name that text spells in any case, or an error that suggests the nearest.
func OneOf(text string, names []string) (string, error) {
	if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, text) }); i >= 0 {
		return names[i], nil
	}
	hint := ""
	if near := nearest(text, names); near != "" {
		hint = "; did you mean " + near + "?"
	}
	return "", fmt.Errorf("%s is not one of %s%s", Quote(text), strings.Join(names, ", "), hint)
}
