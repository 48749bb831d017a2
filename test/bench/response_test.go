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

// withEveryAddon returns a lab with a finished cluster of three nodes.
func withEveryAddon(b *testing.B) *rig.Rig {
	r := rig.New(b)
	manifests, err := filepath.Abs("../../examples/manifests")
	r.Check(err)
	r.Answer(append(rig.ThreeControlPlanes(), "storage.size", "100GiB", "login.users", "[{name: anna, admin: true}]", "login.removeKubeadmin", "true",
		"operators", "[{name: openshift-gitops-operator}]", "manifests", manifests, "registry.enabled", "true", "tls.issuer", "ca",
		"certificates", "[{service: notes, namespace: notes, secret: notes-tls}]")...)
	r.Install().Exits(0)
	r.Install().Exits(0) // the certificate gains the address of a Service that the manifests have made
	r.Env = append(r.Env, setting("LATENCY", latency))
	return r
}

func rerunAndResume(b *testing.B, t *table) {
	finished, installing, runPlaybook := rig.New(b), midInstall(b), ansible(b)
	finished.Install().Exits(0)
	finished.Env = append(finished.Env, setting("LATENCY", latency))
	large := withEveryAddon(b)
	baseline := medians(3, func() time.Duration { took, _ := runPlaybook(); return took })[0]
	times := medians(11,
		stopwatch(func() { finished.Install(realPace).Exits(0) }),
		func() time.Duration {
			return runUntil(installing, stepid.Install, engine.KindProgress).first(stepid.Install, engine.KindProgress)
		},
		stopwatch(func() { large.Install(realPace).Exits(0) }),
	)
	for i, measure := range []string{"run on a finished cluster", "resume to live progress", "run on three finished nodes with every add-on"} {
		share := []time.Duration{20, 20, 40}[i]
		t.add(row{measure, fmt.Sprintf("%s = 1/%.0f", show(times[i]), ratio(baseline, times[i])), show(baseline) + " Ansible", fmt.Sprintf("<= 1/%d", share), share*times[i] <= baseline})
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

// frameRow compares the time until snowiz shows a text with that of an empty Bubble Tea program.
func frameRow(b *testing.B, r *rig.Rig, measure, text string, args func() []string) row {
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
		func() time.Duration { return until(text, r.Command(args()...)) },
		func() time.Duration { return until("empty", exec.CommandContext(b.Context(), empty)) },
	)
	slower := ratio(times[0], times[1])
	return row{measure, fmt.Sprintf("%s = %.1f x", show(times[0]), slower), show(times[1]) + " empty Bubble Tea", "<= 3 x", slower <= 3}
}

func firstFrame(b *testing.B, t *table) {
	t.add(frameRow(b, rig.New(b), "first frame of the wizard", "Distribution", func() []string { return []string{"--state-dir", b.TempDir()} }))
}

func homeFrame(b *testing.B, t *table) {
	r, args := rig.New(b), func() []string { return []string{realPace} }
	r.Install().Exits(0)
	t.add(frameRow(b, r, "first frame of the home screen", "Logins", args))
	r.Run("stop").Exits(0)
	r.Env = append(r.Env, setting("LATENCY", time.Minute))
	t.add(frameRow(b, r, "  with the cluster off and Proxmox silent", "Logins", args))
}
