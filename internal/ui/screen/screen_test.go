package screen

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestWrap(t *testing.T) {
	for text, want := range map[string][]string{
		"use --skip-check dns": {"use", "--skip-check", "dns"},
		"run `ls -l -a` now":   {"run", "`ls -l -a`", "now"},
		"0123456789abcdef":     {"0123456789ab", "cdef"},
		"twelve chars fit":     {"twelve chars", "fit"},
		"a\n\n  b":             {"a", "", "  b"},
		"日本語の長い行です":            {"日本語の長い", "行です"},
	} {
		if got := Wrap(text, 12); !slices.Equal(got, want) {
			t.Errorf("Wrap(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestParagraph(t *testing.T) {
	for text, want := range map[string][]string{
		"plain words are wrapped":           {"> plain words", "  are wrapped"},
		"run (`ls -l -a /tmp`), now":        {"> run", "  (`ls -l -a /tmp`),", "  now"},
		"see /a/very/long/path too":         {"> see", "  /a/very/long/path", "  too"},
		"run: qm set 102 --name a; then go": {"> run:", "  qm set 102 --name a;", "  then go"},
		"one ` alone is a word":             {"> one ` alone", "  is a word"},
		"run:\n  ls -l -a /tmp /var":        {"> run:", "    ls -l -a /tmp /var"},
	} {
		if got := Paragraph("> ", text, 14); !slices.Equal(got, want) {
			t.Errorf("Paragraph(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestWrappedCommandMeansTheSameToAShell(t *testing.T) {
	const command = "pveum role add Snowiz --privs VM.Allocate,VM.Audit,VM.Config.CDROM,VM.Config.Disk --tokens 'a, b@pve!wizard'"
	words := func(script string) string {
		out, err := exec.Command("sh", "-c", "pveum() { printf '<%s>' \"$@\"; }\n"+script).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return string(out)
	}
	for _, width := range []int{24, 37, 60} {
		rows := Hang("  ", "run:\n  "+command, width)[1:]
		if len(rows) < 2 || words(strings.Join(rows, "\n")) != words(command) {
			t.Errorf("at width %d: %q", width, rows)
		}
	}
}

func TestMeterLeavesOutWhatWasThereAndShowsAStall(t *testing.T) {
	var m Meter
	start := time.Unix(1000, 0)
	m.Add(start, 400<<20, 500<<20)
	m.Add(start.Add(2*time.Second), 420<<20, 500<<20)
	for after, want := range map[time.Duration]string{
		2 * time.Second:  "420 MiB of 500 MiB, 10 MiB/s, 9s left",
		80 * time.Second: "420 MiB of 500 MiB, 256 KiB/s, 5m21s left",
	} {
		if got := m.Describe(start.Add(after)); got != want {
			t.Errorf("after %s: %q, want %q", after, got, want)
		}
	}
}
