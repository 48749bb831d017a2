package openshift

import (
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"snowiz/internal/engine"
	"snowiz/internal/proc"
	"snowiz/internal/secret"
)

func referenceLog(t *testing.T, name string) string {
	dir := os.Getenv("SNOWIZ_REFERENCE_DIR")
	if dir == "" {
		t.Skip("SNOWIZ_REFERENCE_DIR is not set")
	}
	data, err := os.ReadFile(filepath.Join(dir, "installer-logs", name+".log"))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestReplayOfInstalls(t *testing.T) {
	for name, want := range map[string]struct {
		stage                 Stage
		failing, applied      int
		slowDisk, bootedAgain bool
	}{
		"real-bootstrap-ok.tty":           {stage: Initializing},
		"real-bootstrap-ok-slow-disk.tty": {stage: Initializing, slowDisk: true},
		"real-install-ok-old.tty":         {stage: Complete},
		"real-install-ok-new.tty":         {stage: Complete},
		"real-three-nodes.file":           {stage: Rebooting},
		"real-bootstrap-timeout-404.tty":  {stage: Booting, bootedAgain: true},
		"made-install-ok-new.pipe":        {stage: Complete, applied: 990},
		"made-api-name-unresolved.pipe":   {stage: Rebooting},
		"made-operators-unstable.pipe":    {stage: Initializing},
		"made-validation-stall.pipe":      {stage: Validating, failing: 2},
	} {
		t.Run(name, func(t *testing.T) {
			var p Progress
			for raw := range strings.Lines(referenceLog(t, name)) {
				p.Read(ParseLine(raw), time.Now())
				alarming := slices.DeleteFunc(slices.Clone(p.Failing), func(v Validation) bool { return v.Routine })
				if len(alarming) > want.failing || p.FailedPreparations > 0 || p.BootedAgain && !want.bootedAgain || p.HostError != "" {
					t.Fatalf("a false alarm at %q: %+v", raw, p)
				}
			}
			if p.Stage != want.stage || len(p.Failing) != want.failing || p.Applied != want.applied || (p.SlowDisk != "") != want.slowDisk || p.BootedAgain != want.bootedAgain {
				t.Errorf("got %+v, want %+v", p, want)
			}
		})
	}
}

func TestReplayOfFailedBuilds(t *testing.T) {
	for name, cause := range map[string]string{
		"made-create-image-bad-config.pipe":    "build the image: invalid install-config configuration: [networking.serviceNetwork",
		"made-create-image-no-nmstatectl.pipe": "install nmstate package",
		"made-create-image-no-oc.pipe":         `build the image: exec: "oc": executable file not found`,
	} {
		t.Run(name, func(t *testing.T) {
			log := referenceLog(t, name)
			programs := Programs{Client: "oc", Self: "snowiz", Run: func(_ context.Context, c proc.Command) error {
				if c.Path != NMStatectl {
					_, _ = io.WriteString(c.Stderr, log)
				}
				return errors.New("exit status 1")
			}}
			err := programs.CreateImage(t.Context(), full(), t.TempDir(), t.TempDir(), func(Line) {})
			shown := new(secret.Redactor).Redact(err.Error())
			if !strings.Contains(shown, cause) || strings.Contains(shown, "EXAMPLE-SECRET") || engine.HintOf(err) == "" {
				t.Errorf("shown as %q", shown)
			}
		})
	}
}

func TestAValidationRecovers(t *testing.T) {
	var p Progress
	p.Read(ParseLine("level=warning msg=Host n validation: Host has not yet been configured with a default route."), time.Now())
	failing := len(p.Failing)
	p.Read(ParseLine("level=info msg=Host n validation: Host has been configured with at least one default route."), time.Now())
	if failing != 1 || len(p.Failing) != 0 {
		t.Errorf("%d failing, then %d", failing, len(p.Failing))
	}
}

// readAnything holds for all input: progress only rises and stays in range, and nothing steers the terminal.
func readAnything(t rapid.TB, log string) {
	var p Progress
	for raw := range strings.Lines(log) {
		before, line := p, ParseLine(raw)
		p.Read(line, time.Time{})
		if p.Stage < before.Stage || p.Applied < before.Applied || p.DiskPercent < before.DiskPercent || p.DiskPercent > 100 || len(p.Failing) > maxFailing {
			t.Fatalf("%q took %+v to %+v", raw, before, p)
		}
		if strings.ContainsFunc(line.Text, func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) {
			t.Fatalf("%q keeps a control character", line.Text)
		}
	}
}

func logPieces() []string {
	return []string{
		"level=info msg=", "level=warning msg=", `time="2026-01-01T00:00:00Z" level=info msg="a\x1b[2J"`, "\x1b[36mINFO\x1b[0m ", "\n", `"`,
		"Host n validation: ", "Require at least 8 CPU cores", "Writing image to disk: 999%", "Working towards 4.20.1: 5 of 9 done", "Install complete!",
	}
}

func TestLogReaderProperties(t *testing.T) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		readAnything(t, strings.Join(rapid.SliceOf(rapid.OneOf(rapid.SampledFrom(logPieces()), rapid.String())).Draw(t, "pieces"), ""))
	})
}

func FuzzLogReader(f *testing.F) {
	for _, piece := range logPieces() {
		f.Add(piece)
	}
	f.Fuzz(func(t *testing.T, log string) { readAnything(t, log) })
}
