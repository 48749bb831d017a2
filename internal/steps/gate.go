package steps

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/steps/stepid"
)

// gate is the point in a run before which nothing changes. It opens once the
// checks have passed and no selected step reports a conflict.
type gate struct {
	selected engine.Selection // nil selects every step
	// observeFirst asks for all steps to be observed first. Before anything exists,
	// the checks have already found what could be in the way.
	observeFirst bool
	limit        time.Duration // for that observation
	// require, if set, runs beside that observation. A step's conflict says more, so it comes first.
	require func(context.Context) error
	open    func() error // saves what the run has held back

	opened  bool
	allDone map[string]engine.Finding // every finding of that observation, if it found nothing to do
}

// guard returns the list with the gate at the end of its preflight step.
func (g *gate) guard(list []engine.Step) []engine.Step {
	guarded := slices.Clone(list)
	for i, step := range list {
		guarded[i].Observe = func(ctx context.Context) (engine.Finding, error) {
			// A run with nothing to do need not look twice. The backup depends on what open saved.
			if found, ok := g.allDone[step.ID]; ok && step.ID != stepid.Backup && step.ID != stepid.FinalBackup {
				return found, nil
			}
			found, err := step.Observe(ctx)
			if step.ID == stepid.Preflight && err == nil && found.Status == engine.StatusDone {
				err = g.pass(ctx, list)
			}
			return found, err
		}
	}
	return guarded
}

// pass opens the gate, or returns every conflict that keeps it shut.
func (g *gate) pass(ctx context.Context, list []engine.Step) error {
	if g.opened {
		return nil
	}
	var unmet error
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if g.require != nil {
		asking.Go(func() { unmet = g.require(ctx) })
	}
	if g.observeFirst {
		limited, cancel := context.WithTimeout(ctx, g.limit)
		defer cancel()
		plan, err := engine.Plan(limited, engine.Subset(list, func(s engine.Step) bool {
			return s.ID != stepid.Preflight && (g.selected == nil || g.selected[s.ID])
		}))
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := conflicts(plan); err != nil {
			return err
		}
		if !slices.ContainsFunc(plan, func(p engine.Planned) bool { return p.Err != nil || p.Status != engine.StatusDone }) {
			g.allDone = map[string]engine.Finding{}
			for _, p := range plan {
				g.allDone[p.ID] = p.Finding
			}
		}
	}
	if asking.Wait(); unmet != nil {
		return unmet
	}
	err := g.open()
	g.opened = err == nil
	return err
}

// refuseConflicts observes every step of a list, and returns one refusal with their conflicts, or nil.
func refuseConflicts(ctx context.Context, list []engine.Step) error {
	plan, err := engine.Plan(ctx, list)
	return cmp.Or(err, conflicts(plan))
}

// conflicts returns one refusal with every conflict of a plan, or nil. A step that could not be
// observed is no conflict, since an earlier step may have to run first.
func conflicts(plan []engine.Planned) error {
	var outcomes []engine.Outcome
	for _, p := range plan {
		repeated := slices.ContainsFunc(outcomes, func(o engine.Outcome) bool { return o.Text == p.Why })
		if p.Err == nil && p.Status == engine.StatusConflict && !repeated {
			outcomes = append(outcomes, engine.Outcome{Check: p.ID, Verdict: engine.VerdictStop, Text: p.Why, Hint: p.Hint, Unskippable: true})
		}
	}
	return refusalOf(outcomes, false)
}
