package proc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// parentName is the name under which the test binary plays a snowiz that has a child.
const parentName = "parent"

func TestMain(m *testing.M) {
	switch filepath.Base(os.Args[0]) {
	case GuardName:
		Guard(os.Stdin)
	case parentName:
		self, _ := os.Executable()
		_ = Real(self)(context.Background(), Command{Path: "sh", Args: []string{"-c", "sleep 600 & echo started; wait"}, Stdout: os.Stdout})
	default:
		m.Run()
	}
}

func self(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAChildGetsItsInputsAndArgumentsStayText(t *testing.T) {
	t.Setenv("INHERITED", "from snowiz")
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	var stdout, stderr bytes.Buffer
	err := Real(self(t))(t.Context(), Command{
		Path: "sh", Args: []string{"-c", `pwd; printf '%s\n' "$1" "$INHERITED" "$ADDED"; cat; echo oops >&2`, "sh", "$(id) *"},
		Env: []string{"ADDED=for the child"}, Dir: dir, Stdin: strings.NewReader("input"), Stdout: &stdout, Stderr: &stderr,
	})
	if want := dir + "\n$(id) *\nfrom snowiz\nfor the child\ninput"; err != nil || stdout.String() != want || stderr.String() != "oops\n" {
		t.Errorf("error %v, output %q and %q; want %q", err, &stdout, &stderr, want)
	}
}

func TestExitCodes(t *testing.T) {
	for script, want := range map[string]int{"exit 0": 0, "exit 7": 7, "kill -KILL $$": -1} {
		if code := ExitCode(Real("")(t.Context(), Command{Path: "sh", Args: []string{"-c", script}})); code != want {
			t.Errorf("%s gives %d, want %d", script, code, want)
		}
	}
	if err := Real("")(t.Context(), Command{Path: "no-such-program"}); !errors.Is(err, exec.ErrNotFound) || ExitCode(err) != -1 {
		t.Errorf("a missing program gives %v", err)
	}
}

func TestNoChildStartsWithoutItsGuard(t *testing.T) {
	mark := filepath.Join(t.TempDir(), "ran")
	err := Real(filepath.Join(t.TempDir(), "gone"))(t.Context(), Command{Path: "touch", Args: []string{mark}})
	if _, missing := os.Stat(mark); err == nil || missing == nil {
		t.Errorf("the child ran, with error %v", err)
	}
}

func TestCancellingAsksFirstAndThenKills(t *testing.T) {
	for name, c := range map[string]struct{ trap, want string }{
		"a child that ends": {"echo tidied; exit", "ready tidied"},
		"a stubborn child":  {"", "ready"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var said []string
			err := Real(self(t))(ctx, Command{
				Path: "sh", Args: []string{"-c", `trap "$1" TERM; sleep 600 >/dev/null & echo ready; wait`, "sh", c.trap},
				Stdout: Lines(func(line string) { said = append(said, line); cancel() }),
			})
			if !errors.Is(err, context.Canceled) || strings.Join(said, " ") != c.want {
				t.Errorf("error %v after %q, want %q", err, said, c.want)
			}
		})
	}
}

// A pipe ends only when the last process that holds it has ended.
func TestAGrandchildDoesNotOutliveAKilledParent(t *testing.T) {
	t.Parallel()
	parent := &exec.Cmd{Path: self(t), Args: []string{parentName}}
	output, err := parent.StdoutPipe()
	if err == nil {
		err = parent.Start()
	}
	if err == nil {
		_, err = io.ReadFull(output, make([]byte, len("started\n")))
	}
	if err != nil {
		t.Fatal(err)
	}
	if err := parent.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	if err := output.(*os.File).SetReadDeadline(time.Now().Add(time.Minute)); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(output); err != nil {
		t.Errorf("the grandchild still runs: %v", err)
	}
	_ = parent.Wait() // it was killed
}

func TestAChildThatLeavesADaemonHasSucceeded(t *testing.T) {
	t.Parallel()
	var stdout bytes.Buffer
	err := Real(self(t))(t.Context(), Command{Path: "sh", Args: []string{"-c", "sleep 600 & echo done"}, Stdout: &stdout})
	if err != nil || stdout.String() != "done\n" {
		t.Errorf("error %v, output %q", err, &stdout)
	}
}

func TestLines(t *testing.T) {
	long := strings.Repeat("x", maxLine)
	for name, c := range map[string]struct{ writes, want []string }{
		"split across writes": {[]string{"on", "e\ntw", "o\n"}, []string{"one", "two"}},
		"CRLF and blank":      {[]string{"one\r", "\n\n"}, []string{"one", ""}},
		"no last newline":     {[]string{"one\ntwo"}, []string{"one", "two"}},
		"overlong":            {[]string{long, "dropped\nnext\n"}, []string{long, "next"}},
	} {
		var got []string
		lines := Lines(func(line string) { got = append(got, line) })
		for _, text := range c.writes {
			if n, err := io.WriteString(lines, text); n != len(text) || err != nil {
				t.Errorf("%s: wrote %d of %d bytes: %v", name, n, len(text), err)
			}
		}
		if err := lines.Close(); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %.20q (%v), want %.20q", name, got, err, c.want)
		}
	}
}

func TestATranscriptShowsAllAndKeepsTheEnd(t *testing.T) {
	shown := 0
	transcript := Transcribe(func(string) { shown++ })
	_, _ = io.WriteString(transcript, "1\n2\n3\n4\n \n5\n6\n7\n8\n  9  \n10")
	if end := transcript.End(); end != "3\n4\n5\n6\n7\n8\n9\n10" || shown != 10 {
		t.Errorf("%d lines shown, and the end is %q", shown, end)
	}
}
