//go:build integration

package integration

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"snowiz/internal/engine"
)

// workstation is a folder with the built snowiz, which is also its home and holds its state.
type workstation struct{ dir string }

// run runs snowiz, logs how long each step took, and kills it at the first event that kill accepts.
func (w workstation) run(t *testing.T, kill func(engine.Event) bool, args ...string) (events []engine.Event, killed bool, err error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), filepath.Join(w.dir, "snowiz"), append(args, "--state-dir", filepath.Join(w.dir, "state"), "--output", "json")...)
	cmd.Env, cmd.Stderr = []string{"HOME=" + w.dir, "PATH=" + os.Getenv("PATH")}, t.Output()
	stdout, err := cmd.StdoutPipe()
	noError(t, err)
	noError(t, cmd.Start())
	last := time.Now()
	for lines := bufio.NewScanner(stdout); !killed && lines.Scan(); {
		var e engine.Event
		noError(t, json.Unmarshal(lines.Bytes(), &e))
		events = append(events, e)
		switch e.Kind {
		case engine.KindDone, engine.KindFail:
			fmt.Fprintf(t.Output(), "%4.0f s  %s %s: %s %s\n", e.Time.Sub(last).Seconds(), e.Kind, e.Step, e.Text, e.Hint)
			last = e.Time
		case engine.KindWarn:
			fmt.Fprintf(t.Output(), "        warn %s: %s\n", e.Step, e.Text)
		}
		if killed = kill(e); killed {
			noError(t, cmd.Process.Kill())
		}
	}
	return events, killed, cmd.Wait()
}

// snowiz runs a command that must succeed.
func (w workstation) snowiz(t *testing.T, args ...string) []engine.Event {
	t.Helper()
	events, _, err := w.run(t, func(engine.Event) bool { return false }, args...)
	if err != nil {
		t.Fatalf("snowiz %s: %v", strings.Join(args, " "), err)
	}
	return events
}

func (w workstation) killWhen(t *testing.T, kill func(engine.Event) bool, args ...string) {
	t.Helper()
	if _, killed, err := w.run(t, kill, args...); !killed {
		t.Fatalf("snowiz ended before the point at which it was to be killed: %v", err)
	}
}
