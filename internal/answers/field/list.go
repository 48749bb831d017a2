package field

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/yamldoc"
)

// List reads a list that commas or spaces separate, and drops repeats.
func List[T comparable](target *[]T, parse func(string) (T, error)) Value {
	return Value{
		Kind: KindList, Shape: ShapeList,
		Read: func(r *Resolver, in Input) (*yaml.Node, error) {
			canonical := ReadList(r, in, target, splitWords, func(text string) ([]T, string, error) {
				parsed, err := parse(text)
				if err != nil {
					return nil, "", err
				}
				return []T{parsed}, fmt.Sprint(parsed), nil
			})
			if canonical != nil {
				canonical.Style = yaml.FlowStyle
			}
			return canonical, nil
		},
		Frozen: func() string { return Join(*target) },
	}
}

// Join spells a list as a form shows it.
func Join[T any](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	return strings.Join(texts, ", ")
}

func splitWords(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
}

// ReadList reads each item of a list, reports each bad one at its own position,
// and stores the list only if all are good. An item without a spelling is malformed.
func ReadList[T any](r *Resolver, in Input, target *[]T, split func(string) []string, read func(string) ([]T, string, error)) *yaml.Node {
	var all []T
	canonical, seen, before := yamldoc.Sequence(), map[string]bool{}, len(r.problems)
	items := in.items(split)
	if len(items) == 0 {
		r.report(in, errors.New("lists nothing"))
	}
	given := map[string]bool{}
	for _, item := range items {
		if given[item.Text] {
			continue
		}
		given[item.Text] = true
		values, spelling, err := read(item.Text)
		r.report(item, err)
		if !seen[spelling] {
			all, canonical.Content, seen[spelling] = append(all, values...), append(canonical.Content, yamldoc.String(spelling)), true
		}
	}
	if len(r.problems) == before {
		*target = all
	}
	r.checkLength(in, max(len(all), len(canonical.Content), len(r.problems)-before), before)
	if seen[""] || len(items) == 0 {
		return nil
	}
	return canonical
}

func (in Input) items(split func(string) []string) []Input {
	var items []Input
	if in.node != nil && in.node.Kind == yaml.SequenceNode {
		for _, n := range in.node.Content {
			text, _ := ShapeText.text(n) // Read has accepted each
			items = append(items, Input{key: in.key, Text: text, node: n}.items(split)...)
		}
		return items
	}
	for _, text := range split(in.Text) {
		if text = strings.TrimSpace(text); text != "" {
			items = append(items, Input{key: in.key, Text: text, node: in.node})
		}
	}
	return items
}
