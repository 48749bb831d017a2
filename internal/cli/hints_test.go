package cli

import (
	"os"
	"path/filepath"
	"testing"
)

func TestHintsAreCompleted(t *testing.T) {
	own := filepath.Join(t.TempDir(), "my answers.yaml")
	if err := os.WriteFile(own, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ from, hint, want string }{
		{"", "snowiz status", "snowiz status sno"},
		{"", "snowiz status other", "snowiz status other"},
		{"", "snowiz logs --bundle", "snowiz logs sno --bundle"},
		{"", "snowiz certs renew", "snowiz certs renew sno"},
		{"", "snowiz plan", "snowiz plan /state/answers.yaml"},
		{"", "snowiz rebuild", "snowiz rebuild sno"},
		{"/dev/stdin", "snowiz rebuild", "snowiz rebuild sno"},
		{own, "snowiz rebuild", "snowiz rebuild sno --answers '" + own + "'"},
		{own, "snowiz rebuild sno --answers FILE", "snowiz rebuild sno --answers '" + own + "'"},
		{own, "snowiz render", "snowiz render '" + own + "' --dir rendered"},
		{own, "snowiz", "snowiz"},
	} {
		var h hints
		h.about("sno", "/state/answers.yaml")
		h.from(c.from)
		want := "run `" + c.want + " --demo` now"
		if got := h.complete("run `"+c.hint+"` now", " --demo"); got != want || h.complete(got, " --demo") != got {
			t.Errorf("%s became %s, and then %s", c.hint, got, h.complete(got, " --demo"))
		}
	}
}
