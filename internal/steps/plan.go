package steps

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"snowiz/internal/engine"
	"snowiz/internal/steps/stepid"
)

// Plan is what an install would find and do.
type Plan struct {
	Checks  []engine.Outcome
	Steps   []engine.Planned
	Refused bool // an install would be refused
}

// Plan runs the checks and observes the steps. The cluster's folder must be open read-only.
func (rb *Runbook) Plan(ctx context.Context, req Request) (plan Plan, err error) {
	if _, err := rb.callOffRebuild(ctx, &req); err != nil {
		return plan, err
	}
	s, err := rb.scopeOf(req)
	if err != nil {
		return plan, err
	}
	rb.Yes = true // a plan shows the change that consent would allow, and its check says that it needs consent
	list := engine.Subset(rb.Steps(nil), func(step engine.Step) bool { return step.ID != stepid.Preflight && s.selected[step.ID] })
	var wg sync.WaitGroup
	wg.Go(func() { plan.Checks = engine.RunChecks(ctx, s.checks, rb.Pace.Check) })
	limited, cancel := context.WithTimeout(ctx, rb.Pace.Check)
	defer cancel()
	plan.Steps, err = engine.Plan(limited, list)
	wg.Wait()
	for _, w := range s.warnings {
		plan.Checks = append(plan.Checks, engine.Outcome{Check: "answers", Verdict: engine.VerdictWarn, Text: w.Text, Hint: w.Hint})
	}
	plan.Refused = refusalOf(plan.Checks, rb.Yes) != nil ||
		slices.ContainsFunc(plan.Steps, func(p engine.Planned) bool { return p.Status == engine.StatusConflict })
	return plan, cmp.Or(err, ctx.Err())
}
