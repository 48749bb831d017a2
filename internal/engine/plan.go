package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"
)

// Planned is what a run would do in one step.
type Planned struct {
	ID, Title string
	Finding
	Err error // the step could not be observed
}

// Plan observes all steps at once and changes nothing.
func Plan(ctx context.Context, steps []Step) []Planned {
	plan := make([]Planned, len(steps))
	var wg sync.WaitGroup
	for i, s := range steps {
		wg.Go(func() {
			f, err := s.Observe(ctx)
			plan[i] = Planned{ID: s.ID, Title: s.Title, Finding: f, Err: err}
		})
	}
	wg.Wait()
	return plan
}

// Removable returns the steps that have an Undo, last first.
func Removable(steps []Step) []Step {
	steps = slices.DeleteFunc(slices.Clone(steps), func(s Step) bool { return s.Undo == nil })
	slices.Reverse(steps)
	return steps
}

// Undo removes what the steps made, last first. It goes on past a failure,
// so that one unreachable system does not keep the others from being cleaned.
func Undo(ctx context.Context, steps []Step, stream *Stream, pause time.Duration) error {
	var failures []error
	for _, s := range Removable(steps) {
		stream.beginStep(s.ID)
		report := stream.Reporter(s.ID)
		owned, err := s.Owns(ctx)
		if err == nil && len(owned) > 0 {
			report.Emit(Event{Kind: KindStart, Text: strings.Join(owned, "; ")})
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
		case len(owned) == 0:
			report.Emit(Event{Kind: KindSkip, Text: "nothing to remove"})
		default:
			report.Emit(Event{Kind: KindDone, Text: "removed"})
		}
	}
	return errors.Join(failures...)
}
