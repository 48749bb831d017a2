package proof

import (
	"bytes"
	"slices"
	"strings"
	"syscall"
	"time"

	"snowiz/internal/lab/world"
	"snowiz/internal/state"
)

// slowTasks keeps a Proxmox task running until the next run has begun.
const slowTasks = "SNOWIZ_LAB_TASK_TIME=1s"

// outcome is how a trial ended, if it did not fail.
type outcome string

const (
	missed    outcome = "not reached"
	recovered outcome = "recovered by itself"
	resumed   outcome = "finished by the next run"
	undone    outcome = "undone by destroy"
)

// trial is one interruption of one scenario.
type trial struct {
	from        *rehearsal
	kind, point string
	step        string // it starts from a copy of the lab at this step, or for "" from the beginning
	idle        bool   // it mostly waits, so many can run at once
	play        func(*stage) outcome
}

// triedPoints returns the points that are disturbed in this scenario.
func (r *rehearsal) triedPoints() []string {
	if only := r.start.only; only != nil {
		return slices.DeleteFunc(slices.Clone(r.points), func(point string) bool { return !slices.Contains(only, stepOf(point)) })
	}
	if r.start.further != nil && (r.start.builds() || r.start.command == remove || r.start.command == destroy) {
		return slices.DeleteFunc(slices.Clone(r.points), func(point string) bool { return !strings.Contains(stepOf(point), ":") })
	}
	if r.start.from == "" {
		return r.points
	}
	return r.points[slices.Index(r.points, beginningOf(r.start.from)):]
}

// trials returns every interruption of the scenario.
func (r *rehearsal) trials() []trial {
	var all []trial
	add := func(kind string, idle bool, points []string, play func(s *stage, point string) outcome) {
		for _, point := range points {
			all = append(all, trial{r, kind, point, stepOf(point), idle, func(s *stage) outcome { return play(s, point) }})
		}
	}
	from, points := r.start, r.triedPoints()
	sides := withPrefix(points, "before:", "after:")
	// A step that writes nothing is killed as it begins.
	starts := slices.DeleteFunc(withPrefix(points, "begin@"), func(start string) bool {
		return slices.ContainsFunc(sides, func(side string) bool { return stepOf(side) == stepOf(start) })
	})
	for suffix, next := range from.sequels() {
		kills := slices.Concat(starts, sides)
		if suffix != "" { // what destroy undoes is the same before a write as after the last one
			kills = withPrefix(kills, "begin@", "after:")
		}
		add("kill"+suffix, false, kills, func(s *stage, point string) outcome { return s.killAt(point, next) })
		// A PUT of a VM's settings starts no task.
		add("kill-in-task"+suffix, true, withPrefix(points, "after:proxmox:POST:", "after:proxmox:DELETE:"), func(s *stage, point string) outcome { return s.killInTask(point, next) })
		add("kill-in-work"+suffix, false, from.works(), func(s *stage, point string) outcome { return s.killInWork(point, next) })
		add("full-disk"+suffix, false, withPrefix(points, "before:state:"), func(s *stage, point string) outcome { return s.fillDisk(point, next) })
		// The other trials take one step at a time. These let the steps overlap, as users do.
		if from.builds() && !from.partial() {
			add("kill-in-parallel"+suffix, false, withPrefix(acrossRun(sides), "after:proxmox:", "after:opnsense:", "after:dme:"),
				func(s *stage, point string) outcome { return s.killAt(point, next) })
		}
	}

	requests := slices.DeleteFunc(slices.Clone(points), func(point string) bool { return slices.Contains(sides, point) || strings.HasPrefix(point, "begin@") })
	writes := slices.DeleteFunc(slices.Clone(requests), func(point string) bool { return !slices.Contains(sides, "before:"+point) })
	if from.borrows || from.kubernetes || from.addons || from.further != nil && (from.builds() || from.command == destroy) {
		requests = writes // the reads go through the same clients as those of the first setup
	}
	// A write meets each fault. A read meets one, which the seed chooses.
	faults := []string{"500", "drop", "hang"}
	for i, fault := range faults {
		met := slices.DeleteFunc(slices.Clone(requests), func(point string) bool {
			return !slices.Contains(writes, point) && int(rank(chosenSeed(), point)[0])%len(faults) != i
		})
		add(fault, fault == "hang", met, func(s *stage, point string) outcome { return s.inject(point, fault) })
	}
	// To lose the reply to a read is to drop its connection.
	add("lost", false, writes, func(s *stage, point string) outcome { return s.inject(point, "lost") })
	add("lost-in-task", true, withPrefix(writes, "proxmox:POST:", "proxmox:DELETE:"), func(s *stage, point string) outcome { return s.inject(point, "lost", slowTasks) })
	return all
}

// disturb runs the stage's command in the way that gives a point its name.
func (s *stage) disturb(point string, env ...string) run {
	s.T.Helper()
	if _, _, named := cutStep(point); named {
		return s.runStepwise(env...)
	}
	return s.runWith(env, s.args(s.command)...)
}

// sequel is what the user does after an interruption.
type sequel func(*stage) outcome

func (sc scenario) sequels() map[string]sequel {
	sequels := map[string]sequel{"": func(s *stage) outcome { s.carryOn(); return resumed }}
	if sc.builds() {
		sequels["-then-destroy"] = func(s *stage) outcome { s.giveUp(); return undone }
	}
	return sequels
}

// killed runs the command, and reports whether it was killed at the point.
func (s *stage) killed(point string, env ...string) bool {
	s.T.Helper()
	r := s.disturb(point, append(env, "SNOWIZ_LAB_KILL="+point)...)
	if !slices.Contains(r.points, point) {
		r.Exits(0)
		return false
	}
	r.Exits(-1)
	return true
}

func (s *stage) killAt(point string, next sequel) outcome {
	if !s.killed(point) {
		return missed
	}
	s.hasCredentials()
	return next(s)
}

func (s *stage) killInTask(point string, next sequel) outcome {
	if !s.killed(point, slowTasks) || !slices.ContainsFunc(s.Now().Proxmox.Tasks, func(t *world.Task) bool { return time.Until(t.End) > 0 }) {
		return missed
	}
	uploads := func() int {
		return len(slices.DeleteFunc(s.Writes(), func(write string) bool { return !strings.HasSuffix(write, "/upload") }))
	}
	before := uploads()
	result := next(s)
	if strings.Contains(point, "/upload") && uploads() != before {
		s.T.Error("an ISO that Proxmox was still copying was uploaded again")
	}
	return result
}

// work is something that takes minutes outside the lab. Here it never ends by itself.
type work struct {
	env, flags []string
	underWay   func(s *stage, session int) bool
}

func works() map[string]work {
	child := func(words string) func(*stage, int) bool {
		return func(s *stage, session int) bool {
			for _, args := range s.members(session) {
				if strings.Contains(args, words) {
					return true
				}
			}
			return false
		}
	}
	return map[string]work{
		"download": {env: []string{"SNOWIZ_LAB_DOWNLOAD_RATE=20000", "SNOWIZ_LAB_INSTALLER_SIZE=245760"}, underWay: func(s *stage, _ int) bool {
			return slices.ContainsFunc(s.glob(s.CacheDir(), "tools/*/*.part"), func(path string) bool { return len(s.read(path)) > 0 })
		}},
		// Until the installer has said its last, a broken pipe would end it even with no guard.
		"image": {env: []string{"SNOWIZ_LAB_BUILD_TIME=1h"}, underWay: func(s *stage, session int) bool {
			logs := s.glob(s.clusterDir(), state.ScratchDir, "image/build/.openshift_install.log")
			return len(logs) > 0 && bytes.Contains(s.read(logs[0]), []byte("Extracting base ISO")) && child("create image")(s, session)
		}},
		"upload": {env: []string{"SNOWIZ_LAB_UPLOAD_RATE=10000"}, underWay: func(s *stage, _ int) bool {
			return slices.ContainsFunc(strings.Fields(string(s.read(s.pointList()))), func(point string) bool { return strings.HasSuffix(point, "/upload#1") })
		}},
		"wait-for": {
			env:   []string{"SNOWIZ_LAB_BUILD_TIME=0s", "SNOWIZ_LAB_TASK_TIME=0s", "SNOWIZ_LAB_DOWNLOAD_RATE=0", "SNOWIZ_LAB_UPLOAD_RATE=0"},
			flags: []string{"--demo-time=1h"}, underWay: child("wait-for"),
		},
	}
}

func (sc scenario) works() []string {
	if sc.partial() || sc.kubernetes {
		return nil
	}
	return map[string][]string{install: {"download", "image", "upload", "wait-for"}, rebuild: {"image", "upload", "wait-for"}}[sc.command]
}

func (s *stage) killInWork(name string, next sequel) outcome {
	w := works()[name]
	p := s.start(w.env, append(s.args(s.command), w.flags...)...)
	s.Await(name, func() bool { return w.underWay(s, p.pid) })
	for _, args := range s.members(p.pid) {
		s.hides("a running process's command line", args)
	}
	s.Check(syscall.Kill(p.pid, syscall.SIGKILL))
	p.wait().Exits(-1)
	s.Stage(func(w *world.World) { w.Pass(2 * time.Hour) }) // the node installs meanwhile
	s.hasCredentials()
	return next(s)
}

func (s *stage) fillDisk(point string, next sequel) outcome {
	r := s.disturb(point, "SNOWIZ_LAB_FULL="+point)
	if !slices.Contains(r.points, point) {
		r.Exits(0)
		return missed
	}
	r.Exits(1).Says("no space left on device", "free some space")
	s.hasCredentials()
	return next(s)
}

func (s *stage) inject(point, fault string, env ...string) outcome {
	r := s.disturb(point, append(env, "SNOWIZ_LAB_INJECT="+point+":"+fault)...)
	switch {
	case !slices.Contains(r.points, point):
		r.Exits(0)
		return missed
	case r.Code == 0:
		s.conclude()
		return recovered
	case r.Code != 1 && r.Code != 3 || strings.TrimSpace(r.Stderr) == "":
		s.T.Fatalf("exit %d, want 1 or 3 and a message:\n%s", r.Code, r)
	}
	s.T.Logf("it failed with: %s", r.Stderr)
	s.hasCredentials()
	s.carryOn()
	return resumed
}
