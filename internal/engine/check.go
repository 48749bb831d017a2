package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// Check looks for one kind of mistake before anything changes. It only reads.
type Check struct {
	Name  string   // what --skip-check takes; it must not change
	Steps []string // it runs when one of these steps is selected
	Keys  []string // the answers that it examines; the wizard runs it on the last page that asks for one
	// NotNeeded means that the check does not apply, or that what it protects is already
	// done. It is not run, but --skip-check still accepts its name.
	NotNeeded bool
	// Unskippable means that a step would fail for the same reason, so skipping the check does not help.
	Unskippable bool
	Run         func(context.Context) Outcome
}

// Verdict is how a check came out.
type Verdict string

// The verdicts. Only Stop, and Ask without consent, hold up a run.
const (
	VerdictPass       Verdict = "passed"
	VerdictWarn       Verdict = "warning"
	VerdictAsk        Verdict = "needs confirmation"
	VerdictStop       Verdict = "stop"
	VerdictNotChecked Verdict = "not checked"
	VerdictSkipped    Verdict = "skipped"
)

// Outcome is what a check found and needs (Text), and the fix (Hint).
type Outcome struct {
	Check       string   `json:"check"`
	Verdict     Verdict  `json:"verdict"`
	Text        string   `json:"text"`
	Hint        string   `json:"hint,omitempty"`
	Unskippable bool     `json:"-"` // copied from its Check
	Nodes       []string `json:"-"` // those that it is about, in a cluster of several
	Recheck     bool     `json:"-"` // it is a warning that the user may want to mend at once, and check again
}

// Say makes an outcome with this verdict.
func (v Verdict) Say(format string, args ...any) Outcome {
	return Outcome{Verdict: v, Text: fmt.Sprintf(format, args...)}
}

// WithHint adds the fix.
func (o Outcome) WithHint(format string, args ...any) Outcome {
	o.Hint = fmt.Sprintf(format, args...)
	return o
}

// Because makes an outcome with this verdict from an error and its hint.
func (v Verdict) Because(err error) Outcome {
	return Outcome{Verdict: v, Text: err.Error(), Hint: HintOf(err)}
}

// SelectChecks returns the checks that protect the selected steps. A check that is
// named in skip stays in the list, and only reports that it was skipped.
func SelectChecks(checks []Check, selected Selection, skip []string) []Check {
	var chosen []Check
	for _, c := range checks {
		if c.NotNeeded || selected != nil && !selected.HasAny(c.Steps...) {
			continue
		}
		if slices.Contains(skip, c.Name) {
			c.Run = func(context.Context) Outcome { return VerdictSkipped.Say("on request") }
		}
		chosen = append(chosen, c)
	}
	return chosen
}

// RunChecks runs all checks at once, each under the time limit, and returns
// their outcomes in the same order.
func RunChecks(ctx context.Context, checks []Check, limit time.Duration) []Outcome {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return runAll(ctx, checks)
}

func runAll(ctx context.Context, checks []Check) []Outcome {
	outcomes := make([]Outcome, len(checks))
	var wg sync.WaitGroup
	for i, check := range checks {
		wg.Go(func() {
			outcomes[i] = check.Run(ctx)
			outcomes[i].Check, outcomes[i].Unskippable = check.Name, check.Unskippable
		})
	}
	wg.Wait()
	return outcomes
}
