package field

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/yamldoc"
)

// Record reads a structured key, whose members are a small field table.
func Record[T any](target **T, members func(*T) []Field) Value {
	return Value{
		Kind: KindFileOnly, Shape: ShapeRecord,
		members: func() []Field { return Complete(members(new(T))) },
		stored: func() []storedRecord {
			if *target == nil {
				return nil
			}
			return []storedRecord{{members: members(*target)}}
		},
		Read: func(r *Resolver, in Input) (*yaml.Node, error) {
			n, err := in.structure()
			if err != nil {
				return nil, err
			}
			item, before := new(T), len(r.problems)
			canonical := r.readRecord(in.key, n, members(item))
			if r.wellFormedSince(before) {
				*target = item
			} else {
				r.discard(members(item))
			}
			return canonical, nil
		},
	}
}

// RecordTable describes the records of a list.
type RecordTable[T any] struct {
	Members func(*T) []Field
	// ID names a record in messages and in seals, so its wording must never change.
	// No two records of a list may have the same one.
	ID func(T) string
	// FormTitle stands above the wizard's pages for one record.
	FormTitle string
	// OnAddOrRemove, if set, takes the place of the list's OnChange for each record.
	OnAddOrRemove func(T) OnChange
	// ParseOldSeal reads the list from a seal that holds it as one piece of text.
	// Only a list that the first release froze needs it.
	ParseOldSeal func(string) []T
}

// storedRecord is a record that has been read, with its members bound to it.
type storedRecord struct {
	id            string
	members       []Field
	onAddOrRemove *OnChange // nil leaves it to the list
}

func (t RecordTable[T]) bind(items []T) []storedRecord {
	records := make([]storedRecord, len(items))
	for i, item := range items {
		records[i] = storedRecord{id: t.ID(item), members: t.Members(&items[i])}
		if t.OnAddOrRemove != nil {
			records[i].onAddOrRemove = new(t.OnAddOrRemove(item))
		}
	}
	return records
}

// Records reads a list of records.
func Records[T any](target *[]T, table RecordTable[T]) Value {
	v := Value{
		Kind: KindFileOnly, Shape: ShapeRecords, formTitle: table.FormTitle, frozenPerRecord: table.OnAddOrRemove != nil,
		members: func() []Field { return Complete(table.Members(new(T))) },
		stored:  func() []storedRecord { return table.bind(*target) },
		Read:    func(r *Resolver, in Input) (*yaml.Node, error) { return table.read(r, in, target) },
	}
	if table.ParseOldSeal != nil {
		v.parseOldSeal = func(text string) []storedRecord { return table.bind(table.ParseOldSeal(text)) }
	}
	return v
}

func (t RecordTable[T]) read(r *Resolver, in Input, target *[]T) (*yaml.Node, error) {
	n, err := in.structure()
	if err != nil {
		return nil, err
	}
	if n.Kind != yaml.SequenceNode {
		return nil, errors.New(`expected a list, with "- " before each entry`)
	}
	var items []T
	canonical, keyByID, start := yamldoc.Sequence(), map[string]string{}, len(r.problems)
	for i, entry := range n.Content {
		item, key, before := new(T), fmt.Sprintf("%s[%d]", in.key, i), len(r.problems)
		canonical.Content = append(canonical.Content, r.readRecord(key, entry, t.Members(item)))
		if id := t.ID(*item); r.wellFormedSince(before) && keyByID[id] != "" {
			r.report(Input{key: key, node: entry}, fmt.Errorf("%s is already in %s", id, keyByID[id]))
		} else {
			keyByID[id] = key
		}
		items = append(items, *item)
	}
	if r.wellFormedSince(start) {
		*target = items
	} else {
		for i := range items {
			r.discard(t.Members(&items[i]))
		}
	}
	r.checkLength(in, len(n.Content), start)
	if slices.Contains(canonical.Content, nil) {
		return nil, nil
	}
	return canonical, nil
}

// wellFormedSince reports whether the problems from this index on leave a record
// usable. A member whose file or variable is unavailable stays zero, as a single
// field does, and a list that is merely too long has been read.
func (r *Resolver) wellFormedSince(firstProblem int) bool {
	return !slices.ContainsFunc(r.problems[firstProblem:], func(p Problem) bool { return !p.NewBuild && !p.Unavailable })
}

// discard remembers the secrets of a record that is not stored. They must still be redacted.
func (r *Resolver) discard(members []Field) {
	r.discarded = append(r.discarded, Secrets(members)...)
}

func (in Input) structure() (*yaml.Node, error) {
	if in.node != nil {
		return in.node, nil
	}
	return ParseOne([]byte(in.Text))
}

// readRecord treats a mapping as a draft of its own, and returns nil if any of it is malformed.
func (r *Resolver) readRecord(key string, n *yaml.Node, members []Field) *yaml.Node {
	inner := NewDraft()
	inner.file, inner.sections[""] = r.draft.file, n
	w := walker{Draft: inner, fields: members}
	w.walk("", n)
	for _, p := range w.problems {
		p.Key = strings.TrimSuffix(key+"."+p.Key, ".")
		r.problems = append(r.problems, p)
	}
	outcomes := r.readFields(inner, key, members)
	canonical, malformed := yamldoc.Mapping(), len(w.problems) > 0
	for _, f := range members {
		o := outcomes[f.Key]
		r.memberOutcomes[join(key, f.Key)] = o
		if o.canonical != nil && (o.given != "" || !f.Default.Inherited) {
			yamldoc.Put(canonical, f.Key, o.canonical)
		} else if o.given != "" {
			malformed = true
		}
	}
	if malformed || len(canonical.Content) == 0 {
		return nil
	}
	return canonical
}
