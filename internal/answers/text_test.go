package answers

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"snowiz/internal/answers/field"
)

func TestAByteThatIsNotUTF8IsHarmlessInAComment(t *testing.T) {
	const greeting = "greeting: Grüße # caf\xe9\n"
	_, a := mustLoad(t, strings.Replace(onHost, "  name: kube", "  name: kube # caf\xe9\n  sshKeys: file:/key.pub", 1)+
		"kubernetes: {manifests: /m.yaml, config: /m.yaml, charts: [{name: a, chart: /a, values: /m.yaml}]}", "/m.yaml", greeting, "/key.pub", publicKey+"\xe9")
	k := a.Kubernetes
	for _, got := range [][]byte{k.Manifests[0].Data, k.Config, k.Charts[0].Values} {
		if string(got) != "greeting: Grüße # caf\ufffd\n" {
			t.Errorf("got %q", got)
		}
	}
	// The first release sealed the digest of this file read as Windows-1252.
	if changes := a.Changed(map[string]string{"kubernetes.config": field.Digest("greeting: GrÃ¼ÃŸe # café\n")}); changes != nil {
		t.Errorf("an unchanged file counts as changed: %v", changes)
	}
	if changes := a.Changed(map[string]string{"kubernetes.config": field.Digest("a: b # \ufffd\n") + " (not all UTF-8)"}); len(changes) != 1 {
		t.Errorf("a changed file gives %v", changes)
	}
}

func TestAByteThatIsNotUTF8IsRefusedInAValue(t *testing.T) {
	const fix = "save the file as UTF-8"
	src := sources("/m.yaml", "\n# caf\xe9\nscript: |\n  true\n  # caf\xe9\n", "/token", marker+"\xe9", "/pull.json", strings.Replace(pullSecret, "@", "\xe9", 1),
		"/large.yaml", strings.Repeat("# "+strings.Repeat("x", 1100)+"\n", 1000)+"a: \xe9")
	for text, target := range map[string]string{
		edit("tokenSecret: " + marker + "\xe9"):                                  "answers.yaml:16:",
		edit("tokenSecret: file:/token"):                                         "file:/token: line 1:",
		edit("pullSecret: file:/pull.json"):                                      "file:/pull.json: line 1:",
		edit("mac:\n  nmstate: /m.yaml"):                                         "file:/m.yaml: line 5:",
		base + "image: {manifests: /m.yaml}":                                     `"/m.yaml": line 5:`,
		base + "image: {manifests: /large.yaml}":                                 "line 1001:",
		onHost + "kubernetes: {charts: [{name: a, chart: /a, values: /m.yaml}]}": "file:/m.yaml: line 5:",
		utf16(t, unicode.LittleEndian, unicode.IgnoreBOM, base):                  "answers.yaml:1:",
	} {
		wantProblem(t, text, src, target, fix)
	}
}

func TestAPastedFileIsHandedOnAsItWasUnderstood(t *testing.T) {
	const plain, inValue = "a: b\nc:\n  d: e\n", "text: |\n  \u00a0indented\n"
	for given, want := range map[string]string{
		"```yaml\n" + plain + "```\n": plain, strings.Replace(plain, " ", "\u00a0", 1): plain, strings.Replace(plain, "  ", "\u00a0\u00a0", 1): plain, inValue: inValue,
	} {
		_, a := mustLoad(t, onHost+"kubernetes: {manifests: /m.yaml, config: /m.yaml}", "/m.yaml", given)
		if k := a.Kubernetes; strings.TrimLeft(string(k.Manifests[0].Data), "\n") != want || string(k.Config) != want {
			t.Errorf("%q became %q and %q", given, k.Manifests[0].Data, k.Config)
		}
	}
}
