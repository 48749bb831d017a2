package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"snowiz/internal/engine"
	"snowiz/internal/proc"
)

// loginShell stands in for ssh, which hands its last argument to a shell.
func loginShell(ctx context.Context, c proc.Command) error {
	c.Path, c.Args = "sh", []string{"-c", c.Args[len(c.Args)-1]}
	return proc.Real("")(ctx, c)
}

func TestValuesStayData(t *testing.T) {
	values := []string{"", "a b", "it's", `"; echo no; "`, "$(echo no)", "`echo no`", "*", "two\nlines", `back\slash`, "-n"}
	out, err := Host{Runner: loginShell, Target: "h"}.Run(t.Context(), Script{"echo", `printf '%s\0' "$@"; cat`}, strings.NewReader("input"), values...)
	if got := strings.Split(string(out), "\x00"); err != nil || !slices.Equal(got, append(values, "input")) {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestFailures(t *testing.T) {
	for _, c := range []struct {
		script, text, hint string
		transient          bool
	}{
		{"echo no room >&2; exit 1", "try on h: no room (exit status 1)", "", false},
		{"echo 'Permission denied (publickey).' >&2; exit 255", "ssh to h: Permission denied (publickey).", "ssh-add", false},
		{"echo 'Connection reset by peer' >&2; exit 255", "ssh to h: Connection reset by peer", "ssh-add", true},
	} {
		_, err := Host{Runner: loginShell, Target: "h"}.Run(t.Context(), Script{"try", c.script}, nil)
		if fmt.Sprint(err) != c.text || !strings.Contains(engine.HintOf(err), c.hint) || engine.IsTransient(err) != c.transient {
			t.Errorf("%s: got %v, hint %q, transient %t", c.script, err, engine.HintOf(err), engine.IsTransient(err))
		}
	}
}

func TestACommandOutlivesItsReaderAndHoldsUpTheNext(t *testing.T) {
	if _, err := exec.LookPath("flock"); err != nil {
		t.Skip("the remote side is Linux, which has flock")
	}
	dir := t.TempDir()
	start := func(script string) (*exec.Cmd, io.ReadCloser) {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", underLock, "lock", "sh", "-ec", script)
		cmd.Dir = dir
		out, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		if _, err := out.Read(make([]byte, 1)); err != nil {
			t.Fatal(err)
		}
		return cmd, out
	}
	first, out := start(`echo started; until [ -e go ]; do sleep 0.01; done; seq 100000; echo first >>order`)
	_ = out.Close()
	second, _ := start(`echo second >>order; exit 7`) // what it says first is that it waits
	if err := os.WriteFile(filepath.Join(dir, "go"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	firstErr, secondErr := first.Wait(), second.Wait()
	order, _ := os.ReadFile(filepath.Join(dir, "order"))
	if firstErr != nil || proc.ExitCode(secondErr) != 7 || string(order) != "first\nsecond\n" {
		t.Fatalf("first: %v; second: %v; order: %q", firstErr, secondErr, order)
	}
}

func TestChangeLogsEveryLineAndReportsTheLast(t *testing.T) {
	var logged []string
	stream := engine.NewStream(func(s string) string { return s }, func(e engine.Event) { logged = append(logged, e.Text) })
	host := Host{Target: "h", Runner: func(_ context.Context, c proc.Command) error {
		for i := range 20 {
			fmt.Fprint(c.Stdout, "\nline ")
			fmt.Fprint(c.Stdout, i)
		}
		return errors.New("failed")
	}}
	err := host.Change(t.Context(), stream.Reporter("step"), Script{Name: "try"}, nil)
	if len(logged) != 20 || logged[19] != "line 19" || !strings.HasPrefix(err.Error(), "try on h: line 12\n") {
		t.Fatalf("logged %q, then %v", logged, err)
	}
}

func TestStopEndsTheSharedConnection(t *testing.T) {
	ended := make(chan []string, 1)
	host := Host{Target: "h", Runner: func(ctx context.Context, c proc.Command) error {
		select {
		case <-ctx.Done():
			ended <- c.Args
		case <-time.After(time.Minute):
		}
		return nil
	}}
	shared, stop := host.Share(t.Context(), "/a dir/100%")
	stop()
	const socket = `ControlPath="/a dir/100%%/s"`
	if len(ended) == 0 || !slices.Contains(<-ended, socket) || !slices.Contains(shared.Options, socket) {
		t.Fatalf("the connection was not shared and ended: %q", shared.Options)
	}
}

func TestNewKeyMatchesItsLine(t *testing.T) {
	private, public, err := NewKey("comment")
	if err != nil {
		t.Fatal(err)
	}
	signer, err := ssh.ParsePrivateKey(private)
	if err != nil {
		t.Fatal(err)
	}
	key, comment, _, _, err := ssh.ParseAuthorizedKey(public)
	if err != nil || comment != "comment" || ssh.FingerprintSHA256(key) != ssh.FingerprintSHA256(signer.PublicKey()) {
		t.Fatalf("%s: %v", public, err)
	}
}
