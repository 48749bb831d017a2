package pins

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/lab/pve"
	"snowiz/internal/state"
	"snowiz/test/rig"
)

// recorder runs commands in a lab, and builds up the text of a golden file.
type recorder struct {
	*rig.Rig
	text       strings.Builder
	writesFile string
	normalizer normalizer
}

func newRecorder(t *testing.T) *recorder {
	r := &recorder{Rig: rig.New(t)}
	r.writesFile = filepath.Join(r.Home, "writes.jsonl")
	r.Env = append(r.Env, "SNOWIZ_LAB_PROXMOX_WRITES="+r.writesFile)
	return r
}

func (r *recorder) printf(format string, args ...any) { fmt.Fprintf(&r.text, format, args...) }

// field prints a list under its name, unless it is empty.
func (r *recorder) field(name string, values []string) {
	if len(values) > 0 {
		r.printf("    %s: %s\n", name, strings.Join(values, " "))
	}
}

// lists records the steps and checks for the lab's answers and the saved state.
func (r *recorder) lists(phase string) { r.listsFor(phase, r.Cluster("sno")) }

// listsOfRebuild records them as they are once a rebuild has begun. The change stays in memory.
func (r *recorder) listsOfRebuild() {
	folder := r.Cluster("sno")
	r.Check(folder.Update(func(f *state.Facts) {
		f.Unseal(f.Generation + 1)
		f.Rebuilding = true
	}))
	r.listsFor("rebuilding", folder)
}

func (r *recorder) listsFor(phase string, folder *state.Cluster) {
	_, given, problems := answers.Load(r.AnswersPath(), answers.SystemSources())
	r.Check(problems.Err())
	l := listsOf(given, folder)
	r.steps("install", phase, l.install)
	r.steps("stop", phase, l.stop)
	r.steps("start", phase, l.start)

	r.printf("== checks (%s)\n", phase)
	for _, check := range l.checks {
		r.printf("%s", check.Name)
		if len(engine.SelectChecks([]engine.Check{check}, nil, nil)) == 0 {
			r.printf(" (not run)")
		}
		r.printf(" guards: %s\n", strings.Join(slices.Sorted(slices.Values(check.Steps)), " "))
	}
	r.printf("\n")
}

func (r *recorder) steps(command, phase string, list []engine.Step) {
	if len(list) == 0 {
		return
	}
	r.printf("== steps of %s (%s)\n", command, phase)
	for _, step := range list {
		r.printf("%s %q\n", step.ID, step.Title)
		r.field("needs", slices.Sorted(slices.Values(step.Needs)))
		r.field("after", slices.Sorted(slices.Values(step.After)))
		r.field("groups", slices.Sorted(slices.Values(step.Groups)))
	}
	r.printf("\n")
}

func (r *recorder) install(exitCode int) rig.Result {
	r.T.Helper()
	return r.record("install", exitCode, "--parallel=1", "--non-interactive", r.AnswersPath())
}

func (r *recorder) run(command string) {
	r.T.Helper()
	if command == "rebuild" {
		r.record(command, 0, command, "--parallel=1")
		return
	}
	r.record(command, 0, command)
}

// record runs snowiz, and records how each step ended and each write to Proxmox, in their order.
func (r *recorder) record(title string, exitCode int, args ...string) rig.Result {
	r.T.Helper()
	r.Check(os.WriteFile(r.writesFile, nil, 0o600))
	result := r.Run(append(args, "--yes", "--output=json")...).Exits(exitCode)

	r.printf("== snowiz %s: exit %d\n", title, exitCode)
	for _, event := range result.Events("") {
		if slices.Contains([]engine.Kind{engine.KindDone, engine.KindSkip, engine.KindFail}, event.Kind) {
			r.printf("%s\n", strings.TrimSpace(string(event.Kind)+" "+event.Step))
		}
	}
	data, err := os.ReadFile(r.writesFile)
	r.Check(err)
	for line := range bytes.Lines(data) {
		var write pve.Write
		r.Check(json.Unmarshal(line, &write))
		r.printf("%s %s\n", write.Method, r.normalizer.apply(write.Path))
		for _, key := range slices.Sorted(maps.Keys(write.Params)) {
			r.printf("    %s\n", strings.ReplaceAll(r.normalizer.apply(key+"="+write.Params[key]), "\n", "\n        | "))
		}
	}
	r.printf("\n")
	return result
}
