package steps

import (
	"cmp"
	"context"
	"slices"
	"time"

	"snowiz/internal/engine"
)

// Gate is the point in a run before which nothing changes. It opens once the
// checks have passed and no selected step reports a conflict.
type Gate struct {
	Selected engine.Selection // nil selects every step
	// Survey asks for all steps to be observed first. Before anything exists,
	// the checks have already found what could be in the way.
	Survey bool
	Limit  time.Duration // for the survey
	// Require, if set, is a last condition, for when no step has a conflict to explain.
	Require func(context.Context) error
	Open    func() error // saves what the run has held back

	opened  bool
	settled map[string]engine.Finding // every finding of the survey, if it found nothing to do
}

// Guard returns the list with the gate at the end of its preflight step.
func (g *Gate) Guard(list []engine.Step) []engine.Step {
	guarded := slices.Clone(list)
	for i, step := range list {
		guarded[i].Observe = func(ctx context.Context) (engine.Finding, error) {
			// A run with nothing to do need not look twice. The backup depends on what Open saved.
			if found, ok := g.settled[step.ID]; ok && step.ID != Backup && step.ID != FinalBackup {
				return found, nil
			}
			found, err := step.Observe(ctx)
			if step.ID == Preflight && err == nil && found.Status == engine.StatusDone {
				err = g.Pass(ctx, list)
			}
			return found, err
		}
	}
	return guarded
}

// Pass opens the gate, or returns every conflict that keeps it shut.
func (g *Gate) Pass(ctx context.Context, list []engine.Step) error {
	if g.opened {
		return nil
	}
	if g.Survey {
		limited, cancel := context.WithTimeout(ctx, g.Limit)
		defer cancel()
		plan, err := engine.Plan(limited, engine.Subset(list, func(s engine.Step) bool {
			return s.ID != Preflight && (g.Selected == nil || g.Selected[s.ID])
		}))
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := Conflicts(plan); err != nil {
			return err
		}
		if !slices.ContainsFunc(plan, func(p engine.Planned) bool { return p.Err != nil || p.Status != engine.StatusDone }) {
			g.settled = map[string]engine.Finding{}
			for _, p := range plan {
				g.settled[p.ID] = p.Finding
			}
		}
	}
	if g.Require != nil {
		if err := g.Require(ctx); err != nil {
			return err
		}
	}
	err := g.Open()
	g.opened = err == nil
	return err
}

// Conflicts returns one refusal with every conflict of a plan, or nil. A step
// that could not be observed is none: an earlier step may have to run first.
func Conflicts(plan []engine.Planned) error {
	var outcomes []engine.Outcome
	for _, p := range plan {
		repeated := slices.ContainsFunc(outcomes, func(o engine.Outcome) bool { return o.Text == p.Why })
		if p.Err == nil && p.Status == engine.StatusConflict && !repeated {
			outcomes = append(outcomes, engine.Outcome{Check: p.ID, Verdict: engine.VerdictStop, Text: p.Why, Hint: p.Hint, Unskippable: true})
		}
	}
	return refusalOf(outcomes, false)
}
