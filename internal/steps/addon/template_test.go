package addon

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"snowiz/internal/kube"
)

func TestAValueStaysTextWhateverItLooksLike(t *testing.T) {
	const template Template = `
apiVersion: v1
kind: ConfigMap
metadata: {name: $Text}
list: [$Text, after]
block:
  key: $Text
`
	for _, text := range []string{
		"", "no", "null", "~", "007", "1e3", "2026-12-26", " padded ", "a: b", "a, b", "a # b", "[a]", "{a: b}", "}]", "*anchor", "&anchor a", "!!binary YQ==", "|",
		`"quoted"`, "it's", `back\nslash`, "a\nkind: Secret", "a\n---\napiVersion: v1\nkind: Namespace\nmetadata: {name: b}", "tab\tand\u2028é",
		"$Other", "$Text", "a-$Missing", "{{.Other}}", "%s",
	} {
		got, err := template.With(struct{ Text, Other string }{text, "other"}).Object()
		want := kube.Object{
			"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": text},
			"list": []any{text, "after"}, "block": map[string]any{"key": text},
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %#v, %v", text, got, err)
		}
	}
}

const header = "apiVersion: v1\nkind: Toy\nmetadata: {name: a}\n"

func TestAValueKeepsItsGoType(t *testing.T) {
	o, err := Template(header + "spec: {a: $Number, b: $Flag, c: $Bytes, d: $List, e: $Absent, f: $Empty}").With(struct {
		Number int
		Flag   bool
		Bytes  []byte
		List   []string
		Absent *string
		Empty  string
	}{Number: 443, Bytes: []byte{0xff, 0}, List: []string{"1", "$Number"}}).Object()
	got, _ := json.Marshal(o["spec"])
	if want := `{"a":443,"b":false,"c":"/wA=","d":["1","$Number"],"f":""}`; string(got) != want || err != nil {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestAMistakeInATemplateIsAnError(t *testing.T) {
	for rest, want := range map[string]string{
		"a: $Other":       "no value for $Other",
		"a: prefix-$Name": "only a part",
		"a: [$Name/path]": "only a part",
		"$Name: a":        "only a value may be",
		"a: [":            "read a template",
		"---\n" + header:  "2 objects",
	} {
		if _, err := Template(header + rest).With(struct{ Name string }{"a"}).Object(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", rest, err, want)
		}
	}
}
