package proof

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"snowiz/internal/steps/stepid"
)

// byStep makes the lab take one step at a time, and name each point by its step.
const byStep = "SNOWIZ_LAB_BY_STEP=1"

// rehearsal is a scenario's undisturbed run, taken one step at a time.
type rehearsal struct {
	start, end *stage
	points     []string

	mu     sync.Mutex
	copies map[string]*stage // the lab as it was when a step began, by the step's ID
}

func rehearse(from *stage) *rehearsal {
	from.T.Helper()
	end := from.clone(from.T)
	return &rehearsal{start: from, end: end, points: end.runStepwise().succeeds().points, copies: map[string]*stage{}}
}

// rehearseAll rehearses every scenario. The copies last as long as t.
func rehearseAll(t *testing.T) []*rehearsal {
	bySetup := make([][]*rehearsal, len(setups()))
	var wg sync.WaitGroup
	for i, set := range setups() {
		wg.Go(func() {
			first := rehearse(set.stage(t))
			bySetup[i] = append(bySetup[i], first)
			for _, command := range set.later {
				bySetup[i] = append(bySetup[i], rehearse(first.end.then(t, command)))
			}
		})
	}
	if wg.Wait(); t.Failed() {
		t.FailNow()
	}
	return slices.Concat(bySetup...)
}

// runStepwise runs the stage's command so that its points have the same names in every run.
func (s *stage) runStepwise(env ...string) run {
	s.T.Helper()
	return s.runWith(append(env, byStep), s.args(s.command)...)
}

// listSteps returns the IDs of the steps that the scenario's command takes, in order.
func (sc scenario) listSteps(t testing.TB) (ids []string) {
	t.Helper()
	s := sc.stage(t)
	if sc.command != install {
		s.run(s.args(install)...).Exits(0)
		s.prepare(sc.command)
	}
	for _, point := range withPrefix(s.runStepwise().succeeds().points, "begin@") {
		ids = append(ids, stepOf(point))
	}
	return ids
}

// at returns a new copy of the lab as it was when a step began, or for "" when the command did.
func (r *rehearsal) at(t testing.TB, step string) *stage {
	t.Helper()
	// By its last step a snapshot is whole, and a further run would refuse its name.
	if step == "" || r.start.command == snapshot && step == stepid.FinalBackup {
		return r.start.clone(t)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.copies[step] == nil {
		s := r.start.clone(t)
		s.runStepwise("SNOWIZ_LAB_KILL=" + beginningOf(step)).Exits(-1)
		r.copies[step] = s.clone(r.start.T)
	}
	return r.copies[step].clone(t)
}

func beginningOf(step string) string { return "begin@" + step + "#1" }

// stepOf returns the step in a point's name. It is "" before the first step.
func stepOf(point string) string {
	_, step, _ := cutStep(point)
	return step
}

func cutStep(point string) (name, step string, found bool) {
	at, number := strings.LastIndex(point, "@"), strings.LastIndex(point, "#")
	if at < 0 || number < at {
		return point, "", false
	}
	return point[:at], point[at+1 : number], true
}

// acrossRun renames points as the lab names them when it is not told to go by step.
func acrossRun(points []string) []string {
	seen := map[string]int{}
	renamed := slices.Clone(points)
	for i, point := range points {
		name, _, _ := cutStep(point)
		seen[name]++
		renamed[i] = fmt.Sprintf("%s#%d", name, seen[name])
	}
	return renamed
}
