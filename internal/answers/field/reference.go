package field

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// Reference returns the Markdown tables of every key, by section.
func Reference(fields []Field) []byte {
	var sections []string
	bySection := map[string][]Field{}
	for _, f := range fields {
		section, _, _ := strings.Cut(f.Key, ".")
		if !slices.Contains(sections, section) {
			sections = append(sections, section)
		}
		bySection[section] = append(bySection[section], f)
	}
	var page bytes.Buffer
	for _, section := range sections {
		fmt.Fprintf(&page, "\n### %s\n\n| Key | Value | Meaning | Default | Frozen |\n|---|---|---|---|---|\n", section)
		writeRows(&page, "", bySection[section])
	}
	return page.Bytes()
}

func writeRows(page *bytes.Buffer, outer string, fields []Field) {
	for _, f := range fields {
		key := join(outer, f.Key)
		meaning := strings.ReplaceAll(f.description(), "*", `\*`)
		if f.Placeholder != "" {
			meaning += " Example: `" + f.Placeholder + "`."
		}
		frozen := map[OnChange]string{WarnOfChange: "warns", RefuseChange: "yes"}[f.OnChange]
		fmt.Fprintf(page, "| `%s` | %s | %s | %s | %s |\n", key, f.Value.name(), meaning, f.Default.Text, frozen)
		switch f.Value.Shape {
		case ShapeRecord:
			writeRows(page, key, f.Value.members())
		case ShapeRecords:
			writeRows(page, key+"[]", f.Value.members())
		}
	}
}

func (v Value) name() string {
	switch {
	case v.choices != nil:
		return "`" + strings.Join(v.choices, "`, `") + "`"
	case v.Kind == KindSecret:
		return "secret"
	case v.Kind == KindPath && v.Shape == ShapeText:
		return "path"
	}
	return map[Shape]string{
		ShapeText: "text", ShapeInteger: "number", ShapeBoolean: "true or false", ShapeList: "list", ShapeLines: "paths",
		ShapeDocument: "path or YAML", ShapeRecord: "keys", ShapeRecords: "list of keys",
	}[v.Shape]
}

func (f Field) description() string {
	text := f.Help
	if limit := f.Value.limit(); f.Value.Shape == ShapeLines {
		text += fmt.Sprintf(" At most %d files.", limit)
	} else if limit > 0 {
		text += fmt.Sprintf(" At most %d.", limit)
	}
	if f.When.Text != "" {
		text += " Used only " + f.When.Text + "."
	}
	if f.Required != nil {
		text += " " + strings.TrimSpace("Required "+f.Required.Text) + "."
	}
	return text
}

func (f Field) defaultSentence() string {
	if f.Default.Text == "" {
		return ""
	}
	return " Default: " + f.Default.Text + "."
}
