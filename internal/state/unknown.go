package state

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// A later snowiz may add fields to state.json without raising its format version.
// This file keeps such fields: Decode remembers those of each JSON object, and
// Encode puts them back, wherever in the file that object is by then.
//
// An object is recognised by its address, which is its path in the file. A struct
// can tag fields `state:"key"` to say which thing it describes, as a build's ID
// does. Its unknown fields then stay with that thing when a list is reordered or a
// rebuild sets it aside, and are not passed on to a thing that replaces it.
//
// So an unknown field goes only when snowiz deletes the list entry, map entry,
// pointer or keyed struct that holds it.

// savedObject is one JSON object of a state file, as Decode found it.
type savedObject struct {
	address string
	known   string         // the encoded fields that this release knows
	unknown map[string]any // the other fields, by name
}

// findUnknown returns the objects of a state file, given the facts that were decoded from it.
func findUnknown(data []byte, facts Facts) ([]savedObject, error) {
	_, objects, err := parseObjects(data, facts)
	saved := make([]savedObject, len(objects))
	for i, o := range objects {
		unknown := maps.Clone(o.members)
		for name := range jsonFields(o.value) {
			// encoding/json matches names whatever their case.
			maps.DeleteFunc(unknown, func(member string, _ any) bool { return strings.EqualFold(member, name) })
		}
		saved[i] = savedObject{o.address, o.known(), unknown}
	}
	return saved, err
}

// addUnknown returns the encoded facts with the unknown fields that they were decoded with.
func addUnknown(data []byte, facts Facts) ([]byte, error) {
	root, objects, err := parseObjects(data, facts)
	if err != nil {
		return nil, err
	}
	saved, added := slices.Clone(facts.unknown), 0
	// Entries of a list may share a key, so those that have not changed are paired first.
	for _, onlyUnchanged := range []bool{true, false} {
		objects = slices.DeleteFunc(objects, func(o *object) bool {
			i := slices.IndexFunc(saved, func(s savedObject) bool {
				return s.address == o.address && (!onlyUnchanged || s.known == o.known())
			})
			if i >= 0 {
				o.add(saved[i].unknown)
				added += len(saved[i].unknown)
				saved = slices.Delete(saved, i, i+1)
			}
			return i >= 0
		})
	}
	if added == 0 {
		return data, nil
	}
	return json.MarshalIndent(root, "", "  ")
}

// object is a struct in the facts, beside the JSON object that it is encoded as.
type object struct {
	address string
	value   reflect.Value
	members map[string]any
	// A struct that is empty is left out of the JSON. If it gets an unknown
	// field, it must be added to this parent under this name.
	parent *object
	name   string
}

func (o *object) known() string {
	data, _ := json.Marshal(o.value.Interface()) // it is part of facts that have been encoded or decoded
	return string(data)
}

func (o *object) add(members map[string]any) {
	maps.Copy(o.members, members)
	if len(members) > 0 && o.parent != nil {
		o.parent.add(map[string]any{o.name: o.members})
	}
}

// parseObjects parses the JSON of the facts, and lists the objects in it.
func parseObjects(data []byte, facts Facts) (root map[string]any, objects []*object, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // a float64 would round large integers
	if err := decoder.Decode(&root); err != nil {
		return nil, nil, err
	}
	return root, objectsIn(reflect.ValueOf(facts), root, ""), nil
}

// objectsIn walks a value and its parsed JSON side by side.
func objectsIn(v reflect.Value, parsed any, address string) (objects []*object) {
	list, _ := parsed.([]any)
	members, _ := parsed.(map[string]any)
	switch kind := v.Kind(); {
	case kind == reflect.Pointer && !v.IsNil():
		return objectsIn(v.Elem(), parsed, address)
	case kind == reflect.Slice:
		for i := range min(v.Len(), len(list)) {
			objects = append(objects, objectsIn(v.Index(i), list[i], address+"["+keyOf(v.Index(i))+"]")...)
		}
	case kind == reflect.Map:
		for key, entry := range v.Seq2() {
			name := fmt.Sprint(key)
			objects = append(objects, objectsIn(entry, members[name], fmt.Sprintf("%s[%q]", address, name))...)
		}
	case kind == reflect.Struct && members != nil:
		return (&object{address: address, value: v, members: members}).withNested()
	}
	return objects
}

func (o *object) withNested() []*object {
	objects := []*object{o}
	fields := jsonFields(o.value)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		field := fields[name]
		address := o.address + "." + name
		if key := keyOf(field); key != "" {
			address = field.Type().String() + "[" + key + "]" // the same wherever it moves
		}
		if parsed := o.members[name]; parsed == nil && field.Kind() == reflect.Struct {
			omitted := &object{address: address, value: field, members: map[string]any{}, parent: o, name: name}
			objects = append(objects, omitted.withNested()...)
		} else {
			objects = append(objects, objectsIn(field, parsed, address)...)
		}
	}
	return objects
}

// jsonFields returns the fields of a struct that are encoded, by their JSON names.
func jsonFields(v reflect.Value) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for _, f := range reflect.VisibleFields(v.Type()) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = v.FieldByIndex(f.Index)
		}
	}
	return fields
}

// keyOf joins the fields of a struct that are tagged as its key. It is empty if none is set.
func keyOf(v reflect.Value) (key string) {
	if v = reflect.Indirect(v); v.Kind() != reflect.Struct {
		return ""
	}
	for _, f := range reflect.VisibleFields(v.Type()) {
		if field := v.FieldByIndex(f.Index); f.Tag.Get("state") == "key" && !field.IsZero() {
			key += fmt.Sprintf("%s=%q", f.Name, fmt.Sprint(field))
		}
	}
	return key
}
