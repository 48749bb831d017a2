package answers

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/yamldoc"
	"snowiz/internal/secret"
)

// value is how one field is read into its place in the Answers.
type value struct {
	kind     Kind
	shape    shape
	choices  []string
	members  func() []Field    // of a record
	stored   func() []Field    // the members of each record that was read
	ownLimit int               // see limit
	refers   func(string) bool // tells a reference from content, if the key takes both
	secret   *secret.Value     // the place, if it holds a secret
	// read stores the value and returns its one spelling, or nil if it is malformed.
	// A reference has a spelling even if what it leads to is missing or wrong.
	read func(*resolver, input) (*yaml.Node, error)
	// frozen returns the stored value as text that tells whether it changed.
	frozen func() string
}

// one reads a single value, which fmt.Sprint spells.
func one[T comparable](place *T, parse func(string) (T, error)) value {
	return value{
		read: func(_ *resolver, in input) (*yaml.Node, error) {
			parsed, err := parse(in.text)
			if err != nil {
				return nil, err
			}
			*place = parsed
			return yamldoc.String(fmt.Sprint(parsed)), nil
		},
		frozen: func() string {
			if *place == *new(T) {
				return ""
			}
			return fmt.Sprint(*place)
		},
	}
}

// typed makes a value a YAML number or boolean.
func typed(v value, s shape, tag string) value {
	read := v.read
	v.shape = s
	v.read = func(r *resolver, in input) (*yaml.Node, error) {
		tidy, err := read(r, in)
		if err != nil {
			return nil, err
		}
		return yamldoc.Scalar(tag, tidy.Value), nil
	}
	return v
}

func number(place *int, least, most int) value {
	return typed(one(place, func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("%s is not a whole number from %d to %d", quote(text), least, most)
		}
		return n, nil
	}), shapeInteger, "!!int")
}

func boolean(place *bool) value {
	v := typed(one(place, func(text string) (bool, error) {
		switch strings.ToLower(text) {
		case "true", "yes", "y", "on":
			return true, nil
		case "false", "no", "n", "off":
			return false, nil
		}
		return false, fmt.Errorf("%s is neither true nor false", quote(text))
	}), shapeBoolean, "!!bool")
	v.kind = KindBool
	return v
}

func duration(place *time.Duration) value {
	v := one(place, parseDuration)
	read := v.read
	v.read = func(r *resolver, in input) (*yaml.Node, error) {
		tidy, err := read(r, in)
		if err == nil && *place%time.Minute == 0 {
			tidy.Value = strings.TrimSuffix(tidy.Value, "0s")
		}
		return tidy, err
	}
	return v
}

func choice[T ~string](place *T, choices ...T) value {
	names := make([]string, len(choices))
	for i, c := range choices {
		names[i] = string(c)
	}
	v := one(place, func(text string) (T, error) {
		name, err := oneOf(text, names)
		return T(name), err
	})
	v.kind, v.choices = KindChoice, names
	return v
}

func oneOf(text string, names []string) (string, error) {
	if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, text) }); i >= 0 {
		return names[i], nil
	}
	hint := ""
	if near := nearest(text, names); near != "" {
		hint = "; did you mean " + near + "?"
	}
	return "", fmt.Errorf("%s is not one of %s%s", quote(text), strings.Join(names, ", "), hint)
}

// several reads a list that commas or spaces separate, and drops repeats.
func several[T comparable](place *[]T, parse func(string) (T, error)) value {
	return value{
		kind: KindList, shape: shapeList,
		read: func(r *resolver, in input) (*yaml.Node, error) {
			tidy := gather(r, in, place, splitWords, func(text string) ([]T, string, error) {
				parsed, err := parse(text)
				if err != nil {
					return nil, "", err
				}
				return []T{parsed}, fmt.Sprint(parsed), nil
			})
			if tidy != nil {
				tidy.Style = yaml.FlowStyle
			}
			return tidy, nil
		},
		frozen: func() string { return joinAll(*place) },
	}
}

func joinAll[T any](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	return strings.Join(texts, ", ")
}

func splitWords(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
}

// gather reads each item of a list, reports each bad one at its own position,
// and stores the list only if all are good. An item without a spelling is malformed.
func gather[T any](r *resolver, in input, place *[]T, split func(string) []string, read func(string) ([]T, string, error)) *yaml.Node {
	var all []T
	tidy, seen, before := yamldoc.Sequence(), map[string]bool{}, len(r.problems)
	items := in.items(split)
	if len(items) == 0 {
		r.report(in, errors.New("lists nothing"))
	}
	given := map[string]bool{}
	for _, item := range items {
		if given[item.text] {
			continue
		}
		given[item.text] = true
		values, spelling, err := read(item.text)
		r.report(item, err)
		if !seen[spelling] {
			all, tidy.Content, seen[spelling] = append(all, values...), append(tidy.Content, yamldoc.String(spelling)), true
		}
	}
	if len(r.problems) == before {
		*place = all
	}
	r.checkLength(in, max(len(all), len(tidy.Content), len(r.problems)-before), before)
	if seen[""] || len(items) == 0 {
		return nil
	}
	return tidy
}

func (in input) items(split func(string) []string) []input {
	var items []input
	if in.node != nil && in.node.Kind == yaml.SequenceNode {
		for _, n := range in.node.Content {
			text, _ := shapeText.text(n) // Read has accepted each
			items = append(items, input{key: in.key, text: text, node: n}.items(split)...)
		}
		return items
	}
	for _, text := range split(in.text) {
		if text = strings.TrimSpace(text); text != "" {
			items = append(items, input{key: in.key, text: text, node: in.node})
		}
	}
	return items
}
