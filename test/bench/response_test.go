//go:build bench && linux

package bench

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/lab/world"
	"snowiz/internal/steps/stepid"
	"snowiz/test/rig"
)

// midInstall returns a lab whose node is rolling out its operators, at a real install's pace.
func midInstall(b *testing.B) *rig.Rig {
	r := rig.New(b)
	r.Flags = append(r.Flags, realPace)
	r.Env = append(r.Env, setting[time.Duration]("BUILD_TIME", 0), setting[time.Duration]("TASK_TIME", 0), setting("LATENCY", latency))
	runUntil(r, stepid.Boot, engine.KindDone)
	r.Stage(func(w *world.World) { w.Pass(30 * time.Minute) })
	return r
}

func rerunAndResume(b *testing.B, t *table) {
	finished, installing, runPlaybook := rig.New(b), midInstall(b), ansible(b)
	finished.Install().Exits(0)
	finished.Env = append(finished.Env, setting("LATENCY", latency))
	baseline := medians(3, func() time.Duration { took, _ := runPlaybook(); return took })[0]
	times := medians(11,
		stopwatch(func() { finished.Install(realPace).Exits(0) }),
		func() time.Duration {
			return runUntil(installing, stepid.Install, engine.KindProgress).first(stepid.Install, engine.KindProgress)
		},
	)
	for i, measure := range []string{"run on a finished cluster", "resume to live progress"} {
		t.add(row{measure, fmt.Sprintf("%s = 1/%.0f", show(times[i]), ratio(baseline, times[i])), show(baseline) + " Ansible", "<= 1/20", 20*times[i] <= baseline})
	}
}

func allChecks(b *testing.B, t *table) {
	const roundTrip, runs = 50 * time.Millisecond, 5
	r := rig.New(b)
	r.Env = append(r.Env, setting("LATENCY", roundTrip))
	took := medians(runs, func() time.Duration {
		run := runUntil(r, stepid.Preflight, engine.KindDone, realPace, "--only", stepid.Preflight, "--state-dir", b.TempDir())
		return run.first(stepid.Preflight, engine.KindDone)
	})[0]
	requests, err := r.Requests()
	r.Check(err)
	t.add(row{
		"all checks, 50 ms a request", fmt.Sprintf("%s = %.1f round trips", show(took), ratio(took, roundTrip)),
		fmt.Sprintf("%d HTTP requests", len(requests)/runs), "<= 20", took <= 20*roundTrip,
	})
}

func firstFrame(b *testing.B, t *table) {
	r := rig.New(b)
	empty := filepath.Join(r.Home, "empty")
	if out, err := exec.Command("go", "build", "-tags=bench", "-o", empty, "./empty").CombinedOutput(); err != nil {
		b.Fatalf("build the empty program: %v\n%s", err, out)
	}
	until := func(text string, cmd *exec.Cmd) time.Duration {
		start := time.Now()
		program := startOnTerminal(r, cmd)
		defer program.kill()
		program.await(text)
		return time.Since(start)
	}
	times := medians(41,
		func() time.Duration { return until("Distribution", r.Command("--state-dir", b.TempDir())) },
		func() time.Duration { return until("empty", exec.CommandContext(b.Context(), empty)) },
	)
	slower := ratio(times[0], times[1])
	t.add(row{"first frame", fmt.Sprintf("%s = %.1f x", show(times[0]), slower), show(times[1]) + " empty Bubble Tea", "<= 3 x", slower <= 3})
}
