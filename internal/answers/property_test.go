package answers

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"snowiz/internal/answers/field"
)

// TestMain seeds the property tests, unless -rapid.seed is given.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

type failer interface{ Fatalf(string, ...any) }

// checkSaving holds for every draft: saving is stable, and good answers load back equal from another folder.
func checkSaving(t failer, d *Draft, good bool) {
	want, problems := d.Resolve(sources())
	saved := d.Marshal()
	if !json.Valid(d.JSON(sources())) {
		t.Fatalf("not JSON:\n%s", d.JSON(sources()))
	}
	if !good || problems != nil {
		return
	}
	again, problems := Read("/elsewhere/answers.yaml", saved)
	got, more := again.Resolve(sources())
	if problems != nil || more != nil || !reflect.DeepEqual(got, want) || !bytes.Equal(again.Marshal(), saved) {
		t.Fatalf("%v %v\ngot  %+v\nwant %+v\nsaved:\n%s\nthen:\n%s", problems, more, got, want, saved, again.Marshal())
	}
}

func anyText() *rapid.Generator[string] {
	return rapid.OneOf(
		rapid.String(),
		rapid.StringMatching(`[a-z0-9]{1,6}([.:/@ ,_-][a-zA-Z0-9]{1,4}){0,4}`),
		rapid.StringMatching(`(10|172|192)\.(0|30|128)\.[0-3]\.[0-9]{1,2}(/[0-9]{1,2})?`),
		rapid.SampledFrom([]string{"no", "null", "~", "010", "1e3", "4.20", "0x1f", "a: b", "- a", "#a", "*a", "&a", "!a", "'", "[]", "{}", "file:", "env:A", "kubernetes", "okd", "opnsense", "64G", "90m"}),
	)
}

func TestTypedAnswersLoadBackEqual(t *testing.T) {
	starts, fields := examples(t), Fields()
	rapid.Check(t, func(t *rapid.T) {
		d, _ := Read("/etc/lab/answers.yaml", []byte(rapid.SampledFrom(starts).Draw(t, "start")))
		for range 8 {
			next := d.Clone()
			next.Set(fields[rapid.IntRange(0, len(fields)-1).Draw(t, "field")].Key, anyText().Draw(t, "text"))
			checkSaving(t, next, true)
			if _, problems := next.Resolve(sources()); problems == nil {
				d = next
			}
		}
	})
}

// checkSecretStaysHidden writes a secret, damaged by text on either side, under a secret key.
func checkSecretStaysHidden(t failer, which uint8, before, after string, quoted bool) {
	places := []string{
		edit("tokenSecret: %s"), edit("pullSecret: %s"), edit("sshKeys: %s"), base + "pki:\n  key: %s\n",
		base + "dns:\n  public:\n    provider: dnsmadeeasy\n    secret: %s\n", base + "proxy:\n  http: http://me:%s@proxy.example\n",
	}
	value := before + marker + after
	// A reference is not a secret, and after a line break the marker could stand under any key.
	if strings.ContainsAny(before, "\n\r\u0085\u2028\u2029") || strings.Contains(before, "file") || strings.Contains(before, "env") || strings.Contains(before, "{{") ||
		strings.Contains(before, "${") || field.LooksLikePath(strings.Trim(value, ` "'`)) || strings.Contains(before, "/") || strings.Contains(after, ".pub") {
		return
	}
	if quoted {
		value = strconv.Quote(value)
	}
	d, _, problems := load(fmt.Sprintf(places[int(which)%len(places)], value), sources())
	if shown := problems.Error() + string(d.JSON(sources())); strings.Contains(shown, marker) {
		t.Fatalf("%s is shown:\n%s", value, shown)
	}
}

func TestDamagedSecretsStayHidden(t *testing.T) {
	damage := rapid.StringMatching(`[-\[\]{}"'*&!|>%@:,#?\\ a]{0,4}`)
	rapid.Check(t, func(t *rapid.T) {
		checkSecretStaysHidden(t, rapid.Uint8().Draw(t, "key"), damage.Draw(t, "before"), damage.Draw(t, "after"), rapid.Bool().Draw(t, "quoted"))
	})
}

func FuzzSecret(f *testing.F) {
	f.Add(uint8(0), "*", "", false)
	f.Add(uint8(1), `{"auths":{"quay.example":{"auth":"`, `"}}`, true)
	f.Add(uint8(5), "", "#", true)
	f.Fuzz(func(t *testing.T, which uint8, before, after string, quoted bool) {
		checkSecretStaysHidden(t, which, before, after, quoted)
	})
}

func FuzzRead(f *testing.F) {
	for _, text := range append(examples(f), base, withLiteralSecrets()) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, _, problems := load(text, sources())
		for _, p := range problems {
			if p.Line < 1 || strings.ContainsAny(p.Error(), "\n\x1b") {
				t.Fatalf("%q has no position, or is not one plain line", p)
			}
		}
		checkSaving(t, d, problems == nil)
	})
}
