package answers

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/yamldoc"
)

// record reads a structured key, whose own keys are a small field table.
func record[T any](place **T, members func(*T) []Field) value {
	return value{
		kind: KindFileOnly, shape: shapeRecord, members: func() []Field { return members(new(T)) },
		stored: func() []Field { return members(cmp.Or(*place, new(T))) },
		read: func(r *resolver, in input) (*yaml.Node, error) {
			n, err := in.structure()
			if err != nil {
				return nil, err
			}
			item, before := new(T), len(r.problems)
			tidy := r.readRecord(in.key, n, members(item))
			if r.isWhole(before) {
				*place = item
			}
			return tidy, nil
		},
	}
}

// records reads a list of them. No two may have the same identity.
func records[T any](place *[]T, members func(*T) []Field, identity func(T) string) value {
	return value{
		kind: KindFileOnly, shape: shapeRecords, members: func() []Field { return members(new(T)) },
		frozen: func() string { return joinAll(*place) },
		stored: func() (fields []Field) {
			for i := range *place {
				fields = append(fields, members(&(*place)[i])...)
			}
			return fields
		},
		read: func(r *resolver, in input) (*yaml.Node, error) {
			n, err := in.structure()
			if err != nil {
				return nil, err
			}
			if n.Kind != yaml.SequenceNode {
				return nil, errors.New(`expected a list, with "- " before each entry`)
			}
			var all []T
			tidy, seen, start, malformed := yamldoc.Sequence(), map[string]string{}, len(r.problems), false
			for i, entry := range n.Content {
				item, key, before := new(T), fmt.Sprintf("%s[%d]", in.key, i), len(r.problems)
				tidyItem := r.readRecord(key, entry, members(item))
				if id := identity(*item); r.isWhole(before) && seen[id] != "" {
					r.report(input{key: key, node: entry}, fmt.Errorf("%s is already in %s", id, seen[id]))
				} else {
					seen[id] = key
				}
				all, tidy.Content, malformed = append(all, *item), append(tidy.Content, tidyItem), malformed || tidyItem == nil
			}
			if r.isWhole(start) {
				*place = all
			}
			r.checkLength(in, len(n.Content), start)
			if malformed {
				return nil, nil
			}
			return tidy, nil
		},
	}
}

func (in input) structure() (*yaml.Node, error) {
	if in.node != nil {
		return in.node, nil
	}
	return parseOne([]byte(in.text))
}

// readRecord treats a mapping as a draft of its own, and returns nil if any of it is malformed.
func (r *resolver) readRecord(key string, n *yaml.Node, members []Field) *yaml.Node {
	inner := NewDraft()
	inner.file, inner.sections[""] = r.draft.file, n
	w := walker{Draft: inner, fields: members}
	w.walk("", n)
	for _, p := range w.problems {
		p.Key = strings.TrimSuffix(key+"."+p.Key, ".")
		r.problems = append(r.problems, p)
	}
	outcomes := r.readFields(inner, key, members)
	tidy := yamldoc.Mapping()
	for _, f := range members {
		if o := outcomes[f.Key]; o.tidy != nil {
			yamldoc.Put(tidy, f.Key, o.tidy)
		} else if inner.Get(f.Key) != "" {
			return nil
		}
	}
	if len(w.problems) > 0 || len(tidy.Content) == 0 {
		return nil
	}
	return tidy
}
