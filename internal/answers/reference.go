package answers

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// Reference returns the Markdown tables of every key, by section.
func Reference() []byte {
	var sections []string
	bySection := map[string][]Field{}
	for _, f := range Fields() {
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
		fmt.Fprintf(page, "| `%s` | %s | %s | %s | %s |\n", key, f.value.name(), meaning, f.fallback.text, frozen)
		switch f.value.shape {
		case shapeRecord:
			writeRows(page, key, f.value.members())
		case shapeRecords:
			writeRows(page, key+"[]", f.value.members())
		}
	}
}

func (v value) name() string {
	switch {
	case v.choices != nil:
		return "`" + strings.Join(v.choices, "`, `") + "`"
	case v.kind == KindSecret:
		return "secret"
	case v.kind == KindPath && v.shape == shapeText:
		return "path"
	}
	return map[shape]string{
		shapeText: "text", shapeInteger: "number", shapeBoolean: "true or false", shapeList: "list", shapeLines: "paths",
		shapeDocument: "path or YAML", shapeRecord: "keys", shapeRecords: "list of keys",
	}[v.shape]
}

func (f Field) description() string {
	text := f.Help
	if limit := f.value.limit(); f.value.shape == shapeLines {
		text += fmt.Sprintf(" At most %d files.", limit)
	} else if limit > 0 {
		text += fmt.Sprintf(" At most %d.", limit)
	}
	if f.when.text != "" {
		text += " Used only " + f.when.text + "."
	}
	if f.required != nil {
		text += " " + strings.TrimSpace("Required "+f.required.text) + "."
	}
	return text
}

func (f Field) defaultSentence() string {
	if f.fallback.text == "" {
		return ""
	}
	return " Default: " + f.fallback.text + "."
}
