package proof

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/semaphore"
)

const (
	// tries is how often a trial is set up before its point counts as not reached.
	tries = 3
	// idlers is how many trials that mostly wait take the place of a busy one.
	idlers = 4
)

func TestInterruptions(t *testing.T) {
	t.Parallel()
	rehearsals := rehearseAll(t)
	var listed []trial
	for _, r := range rehearsals {
		listed = append(listed, r.trials()...)
	}
	inShare := choose(listed, share, chosenSeed())
	var concluding sync.WaitGroup
	for _, r := range rehearsals {
		concluding.Go(r.end.conclude) // an undisturbed run must pass the same verdict
		for _, start := range withPrefix(r.triedPoints(), "begin@") {
			if !slices.ContainsFunc(inShare, func(tr trial) bool { return tr.from == r && tr.step == stepOf(start) }) {
				t.Errorf("the share has no trial in the step %s of %s", stepOf(start), r.start)
			}
		}
	}
	if concluding.Wait(); t.Failed() {
		t.FailNow()
	}
	trials := choose(listed, chosenScope(t), chosenSeed())
	t.Logf("%d of %d trials, with SNOWIZ_PROOF_SEED=%s; the share has %d", len(trials), len(listed), chosenSeed(), len(inShare))

	var counts tally
	var wg sync.WaitGroup
	room := semaphore.NewWeighted(int64(idlers * (runtime.GOMAXPROCS(0) + 1)))
	for _, trial := range trials {
		weight := int64(idlers)
		if trial.idle {
			weight = 1
		}
		if err := room.Acquire(t.Context(), weight); err != nil {
			t.Fatal(err)
		}
		wg.Go(func() {
			defer room.Release(weight)
			t.Run(trial.String(), func(t *testing.T) { trial.try(t, &counts) })
		})
	}
	wg.Wait()
	t.Log(counts.String())
	// A handful are polls that one run makes and the next does not.
	if n := counts.of(missed); n > max(2, len(trials)/20) {
		t.Errorf("%d of %d points were never reached", n, len(trials))
	}
}

func (t trial) String() string {
	return t.kind + "/" + t.from.start.String() + "/" + strings.ReplaceAll(t.point, "/", ".")
}

func (tr trial) try(t *testing.T, counts *tally) {
	result := missed
	defer func() {
		if t.Failed() {
			result = "FAILED"
		}
		counts.add(tr, result)
	}()
	// A resumed run may fetch in an earlier step what a whole run fetches in this one, so later tries start at the beginning.
	for step, try := tr.step, 0; try < tries; step, try = "", try+1 {
		if result = tr.play(tr.from.at(t, step)); result != missed {
			return
		}
		t.Log("the run did not pass the point")
	}
	// How often a thing is polled depends on timing; what is written does not.
	if tr.kind == "kill" || tr.kind == "kill-then-destroy" {
		t.Fatalf("%d runs did not pass the point", tries)
	}
	t.Skipf("%d runs did not pass the point", tries)
}

// tally counts trials by kind, command and outcome.
type tally struct {
	mu       sync.Mutex
	outcomes map[outcome]int
	passed   map[string]map[string]int
}

func (t *tally) add(tr trial, result outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.outcomes == nil {
		t.outcomes, t.passed = map[outcome]int{}, map[string]map[string]int{}
	}
	t.outcomes[result]++
	if t.passed[tr.kind] == nil {
		t.passed[tr.kind] = map[string]int{}
	}
	if result == recovered || result == resumed || result == undone {
		t.passed[tr.kind][tr.from.start.command]++
	}
}

func (t *tally) of(result outcome) int { return t.outcomes[result] }

func (t *tally) String() string {
	commands := []string{install, change, rebuild, destroy, restore, stop, start, remove, snapshot, revert, upgrade}
	text := fmt.Sprintf("\n%-30s %7s\n", "passed", commands)
	for _, kind := range slices.Sorted(maps.Keys(t.passed)) {
		var counts []int
		for _, command := range commands {
			counts = append(counts, t.passed[kind][command])
		}
		text += fmt.Sprintf("%-30s %7d\n", kind, counts)
	}
	for _, result := range slices.Sorted(maps.Keys(t.outcomes)) {
		text += fmt.Sprintf("%s: %d\n", result, t.outcomes[result])
	}
	return text
}
