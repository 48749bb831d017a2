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
	Name  string   // for --skip-check; a public contract
	Steps []string // it runs when one of these steps is selected
	Keys  []string // the answers it judges; the wizard runs it on the last page that asks for one
	// NotNeeded means that it does not apply, or has nothing left to protect. It is
	// not run, but its name stays known, so that a resume takes the same flags.
	NotNeeded bool
	// Unskippable means that a step would meet its finding again, so that skipping it gains nothing.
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
	Check       string  `json:"check"`
	Verdict     Verdict `json:"verdict"`
	Text        string  `json:"text"`
	Hint        string  `json:"hint,omitempty"`
	Unskippable bool    `json:"-"` // as its Check is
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

// SelectChecks returns the checks that protect the selected steps. Those that skip names
// stay, and only report that they were skipped.
func SelectChecks(checks []Check, selected Selection, skip []string) []Check {
	var due []Check
	for _, c := range checks {
		if c.NotNeeded || selected != nil && !selected.HasAny(c.Steps...) {
			continue
		}
		if slices.Contains(skip, c.Name) {
			c.Run = func(context.Context) Outcome { return VerdictSkipped.Say("on request") }
		}
		due = append(due, c)
	}
	return due
}

// RunChecks runs all checks at once, each under the time limit, and returns
// their outcomes in the same order.
func RunChecks(ctx context.Context, checks []Check, limit time.Duration) []Outcome {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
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
