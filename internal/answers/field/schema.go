package field

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/yamldoc"
)

// Schema returns a JSON schema of the answers file, for editors. It knows the
// keys and their shapes; only Resolve judges the values.
func Schema(fields []Field) []byte {
	root := yamldoc.Mapping()
	yamldoc.Put(root, "$schema", yamldoc.String("http://json-schema.org/draft-07/schema#"))
	yamldoc.Put(root, "title", yamldoc.String("snowiz answers"))
	yamldoc.Put(root, "type", yamldoc.String("object"))
	describeKeys(root, fields)
	yamldoc.Put(root, "patternProperties.^x-.description", yamldoc.String("Ignored: a place for YAML anchors."))
	return indentedJSON(root)
}

// describeKeys makes schema allow these fields and no others.
func describeKeys(schema *yaml.Node, fields []Field) {
	closed := yamldoc.Scalar("!!bool", "false")
	yamldoc.Put(schema, "additionalProperties", closed)
	for _, f := range fields {
		parent, names := schema, strings.Split(f.Key, ".")
		for i, name := range names {
			child := yamldoc.Get(yamldoc.Get(parent, "properties"), name)
			if child != nil {
				parent = child
				continue
			}
			if child = yamldoc.Mapping(); i == len(names)-1 {
				describeValue(child, f)
			} else {
				yamldoc.Put(child, "type", stringList("object", "null"))
				yamldoc.Put(child, "additionalProperties", closed)
			}
			yamldoc.Put(parent, "properties."+name, child)
			if f.alwaysRequired() {
				if yamldoc.Get(parent, "required") == nil {
					yamldoc.Put(parent, "required", yamldoc.Sequence())
				}
				required := yamldoc.Get(parent, "required")
				required.Content = append(required.Content, yamldoc.String(name))
			}
			parent = child
		}
	}
}

func (f Field) alwaysRequired() bool {
	return f.Required != nil && f.Required.Holds == nil && f.When.Holds == nil
}

func describeValue(schema *yaml.Node, f Field) {
	yamldoc.Put(schema, "description", yamldoc.String(f.description()+f.defaultSentence()))
	types := map[Shape][]string{
		ShapeText:     {"string", "number"}, // YAML makes a number of 4.20
		ShapeInteger:  {"integer", "string"},
		ShapeBoolean:  {"boolean", "string"},
		ShapeList:     {"array", "string"},
		ShapeLines:    {"array", "string"},
		ShapeJSON:     {"string", "object"},
		ShapeDocument: {"string", "object"},
		ShapeRecord:   {"object"},
		ShapeRecords:  {"array"},
	}
	if f.Value.choices != nil {
		yamldoc.Put(schema, "enum", stringList(f.Value.choices...))
		return
	}
	allowed := types[f.Value.Shape]
	if !f.alwaysRequired() {
		allowed = append(allowed, "null")
	}
	yamldoc.Put(schema, "type", stringList(allowed...))
	if limit := f.Value.limit(); limit > 0 {
		yamldoc.Put(schema, "maxItems", yamldoc.Scalar("!!int", strconv.Itoa(limit)))
	}
	switch f.Value.Shape {
	case ShapeList, ShapeLines:
		yamldoc.Put(schema, "items.type", yamldoc.String("string"))
	case ShapeRecord:
		describeKeys(schema, f.Value.members())
	case ShapeRecords:
		yamldoc.Put(schema, "items.type", yamldoc.String("object"))
		describeKeys(yamldoc.Get(schema, "items"), f.Value.members())
	}
}

func stringList(texts ...string) *yaml.Node {
	list := yamldoc.Sequence()
	for _, text := range texts {
		list.Content = append(list.Content, yamldoc.String(text))
	}
	return list
}
