package addon

import (
	"encoding/json"
	"fmt"
	"regexp"

	"snowiz/internal/kube"
)

// Template is the embedded YAML of one object. A value that is exactly $Name is
// a placeholder for the field Name of the struct that is given to With.
//
// The YAML is parsed before the placeholders are replaced, so whatever a value
// contains, it stays one value of its Go type: a string stays a string, a []byte
// becomes base64, and a nil pointer leaves its field out.
type Template string

// Manifest is a template with the values for its placeholders.
type Manifest struct {
	template Template
	values   any
}

// With gives the template its values, which are the exported fields of a struct.
func (t Template) With(values any) Manifest { return Manifest{t, values} }

// Object fills in the placeholders. An error is a mistake in the template, never in a value.
func (m Manifest) Object() (kube.Object, error) {
	objects, err := kube.ParseObjects([]byte(m.template))
	if err != nil {
		return nil, fmt.Errorf("read a template: %w", err)
	}
	if len(objects) != 1 {
		return nil, fmt.Errorf("a template holds %d objects, and must hold one", len(objects))
	}
	var values map[string]any
	data, err := json.Marshal(m.values)
	if err == nil {
		err = json.Unmarshal(data, &values)
	}
	if err == nil {
		_, err = substitute(map[string]any(objects[0]), values)
	}
	if err != nil {
		return nil, fmt.Errorf("fill in the template of a %s: %w", objects[0].Kind(), err)
	}
	return objects[0], nil
}

var placeholder = regexp.MustCompile(`\$[A-Z]\w*`)

// substitute replaces the placeholders in a node of the parsed YAML, in place.
// It never looks into a value that it has put in.
func substitute(node any, values map[string]any) (_ any, err error) {
	switch node := node.(type) {
	case map[string]any:
		for key, child := range node {
			if placeholder.MatchString(key) {
				return nil, fmt.Errorf("the key %q has a placeholder, which only a value may be", key)
			}
			if node[key], err = substitute(child, values); err != nil {
				return nil, err
			}
			if node[key] == nil {
				delete(node, key)
			}
		}
	case []any:
		for i, child := range node {
			if node[i], err = substitute(child, values); err != nil {
				return nil, err
			}
		}
	case string:
		name := placeholder.FindString(node)
		if name == "" {
			break
		}
		if name != node {
			return nil, fmt.Errorf("%s is only a part of %q; pass the whole text as one value", name, node)
		}
		value, known := values[name[1:]]
		if !known {
			return nil, fmt.Errorf("there is no value for %s", name)
		}
		return value, nil
	}
	return node, nil
}
