package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"
)

// Removable returns the steps that have an Undo, in the order of removal: each
// comes before those that it depends on. That order replaces their Needs and
// After, which are cleared, so any part of the result is a valid list.
func Removable(steps []Step) []Step {
	var removable []Step
	for _, s := range slices.Backward(Sort(steps)) {
		if s.Undo != nil {
			s.Needs, s.After = nil, nil
			removable = append(removable, s)
		}
	}
	return removable
}

// Removal is what undoing one step would do.
type Removal struct {
	Step
	Owned []string
	Err   error // why it would be refused, or why that could not be found out
}

// PlanUndo asks every removable step what it owns, all at once, and changes
// nothing. It fails only if the list is invalid.
func PlanUndo(ctx context.Context, steps []Step, pause time.Duration) ([]Removal, error) {
	if err := Validate(steps); err != nil {
		return nil, err
	}
	steps = Removable(steps)
	plan := make([]Removal, len(steps))
	var wg sync.WaitGroup
	for i, s := range steps {
		wg.Go(func() { plan[i] = planRemoval(ctx, s, pause) })
	}
	wg.Wait()
	return plan, nil
}

func planRemoval(ctx context.Context, s Step, pause time.Duration) Removal {
	removal := Removal{Step: s}
	removal.Err = Retry(ctx, Poll{Every: 16 * pause, Tries: attempts}, func(ctx context.Context) (err error) {
		removal.Owned, err = s.Owns(ctx)
		return err
	})
	return removal
}

// Undo removes what the steps made, last first. It goes on past a failure,
// so that one unreachable system does not keep the others from being cleaned.
// Each step is asked again what it owns, since the user may have taken long to confirm the plan.
func Undo(ctx context.Context, steps []Step, stream *Stream, pause time.Duration) error {
	if err := Validate(steps); err != nil {
		return err
	}
	var failures []error
	for _, s := range Removable(steps) {
		report := stream.Reporter(s.ID)
		now := planRemoval(ctx, s, pause)
		err := now.Err
		if err == nil && len(now.Owned) > 0 {
			report.Emit(Event{Kind: KindStart, Text: strings.Join(now.Owned, "; ")})
		}
		if err == nil {
			// Undo runs even with nothing listed: it may have an earlier, killed Undo to finish.
			err = Retry(ctx, Poll{Every: 16 * pause, Tries: attempts}, func(ctx context.Context) error { return s.Undo(ctx, report) })
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			report.Emit(Event{Kind: KindFail, Text: err.Error(), Hint: HintOf(err)})
			failures = append(failures, &StepError{s.ID, err})
		case len(now.Owned) == 0:
			report.Emit(Event{Kind: KindSkip, Text: "nothing to remove"})
		case report.hasWarned():
			report.Emit(Event{Kind: KindDone, Text: "finished with a warning"})
		default:
			report.Emit(Event{Kind: KindDone, Text: "removed"})
		}
	}
	return errors.Join(failures...)
}

func (r *Reporter) hasWarned() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.warned) > 0
}
