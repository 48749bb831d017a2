package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// Options control a Run.
type Options struct {
	Selected Selection     // nil selects every step
	Parallel int           // how many steps work at once; 0 is no limit, and 1 follows the order of Sort
	Pause    time.Duration // the longest pause before a step is tried again
}

// attempts is how often a step is tried while its errors are Transient.
const attempts = 3

// StepError is a failure that has already been emitted as its step's event.
type StepError struct {
	Step string
	Err  error
}

func (e *StepError) Error() string { return e.Step + ": " + e.Err.Error() }
func (e *StepError) Unwrap() error { return e.Err }

// errBlocked marks a step that did not start because of another.
var errBlocked = errors.New("blocked")

type task struct {
	Step
	finished chan struct{}
	err      error
}

type run struct {
	Options
	stream *Stream
	tasks  map[string]*task
	slots  chan struct{}
}

// Run starts each selected step as soon as its needs are done: observe, apply,
// observe again. A failure blocks only its dependents. A step that is not
// selected is observed if a selected one needs it, and never applied.
func Run(ctx context.Context, steps []Step, stream *Stream, o Options) error {
	if err := Validate(steps); err != nil {
		return err
	}
	steps = Sort(steps)
	if o.Parallel <= 0 {
		o.Parallel = len(steps)
	}
	r := &run{Options: o, stream: stream, tasks: map[string]*task{}, slots: make(chan struct{}, o.Parallel)}
	for i, s := range steps {
		if o.Parallel == 1 && i > 0 {
			s.After = append(slices.Clone(s.After), steps[i-1].ID)
		}
		r.tasks[s.ID] = &task{Step: s, finished: make(chan struct{})}
	}
	var wg sync.WaitGroup
	for _, t := range r.tasks {
		wg.Go(func() {
			defer close(t.finished)
			t.err = r.runTask(ctx, t)
		})
	}
	wg.Wait()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	var failures []error
	for _, s := range steps {
		if err := r.tasks[s.ID].err; err != nil && !errors.Is(err, errBlocked) {
			failures = append(failures, &StepError{s.ID, err})
		}
	}
	return errors.Join(failures...)
}

func (r *run) selected(id string) bool { return r.Selected == nil || r.Selected[id] }

func (r *run) runTask(ctx context.Context, t *task) error {
	report := r.stream.Reporter(t.ID)
	if !r.selected(t.ID) {
		report.Emit(Event{Kind: KindSkip, Text: "not selected", LeftOut: true})
		report = nil // it still waits for its needs, so that their order and any failure reach its dependents
	}
	for _, id := range t.waitsFor() {
		<-r.tasks[id].finished
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if i := slices.IndexFunc(t.Needs, func(id string) bool { return r.tasks[id].err != nil }); i >= 0 {
		report.Emit(Event{Kind: KindSkip, Text: "needs " + t.Needs[i], LeftOut: true})
		return errBlocked
	}
	if !r.selected(t.ID) {
		return nil
	}
	r.slots <- struct{}{}
	defer func() { <-r.slots }()
	r.stream.beginStep(t.ID)
	err := r.converge(ctx, t, report)
	if err != nil && ctx.Err() == nil {
		report.Emit(Event{Kind: KindFail, Text: err.Error(), Hint: HintOf(err)})
	}
	return err
}

func (r *run) converge(ctx context.Context, t *task, report *Reporter) error {
	applied := false
	// observe reports whether the step is done and, if it is, emits the event for that.
	observe := func() (Finding, bool, error) {
		f, err := t.Observe(ctx)
		if err != nil {
			return f, false, err
		}
		report.Warn(f.Warnings...)
		switch {
		case f.Status == StatusConflict:
			return f, false, f.Refusal()
		case f.Status == StatusTodo:
			return f, false, nil
		case applied:
			report.Emit(Event{Kind: KindDone, Text: f.Why})
		default:
			report.Emit(Event{Kind: KindSkip, Text: f.Why, LeftOut: f.Unwanted})
		}
		return f, true, nil
	}
	attempt := func(ctx context.Context) error {
		f, done, err := observe()
		if done || err != nil {
			return err
		}
		if !applied {
			if err := r.requireUnselected(ctx, t); err != nil {
				return err
			}
			report.Emit(Event{Kind: KindStart, Text: f.Why})
			applied = true
		}
		if err := t.Apply(ctx, report); err != nil {
			if IsTransient(err) && ctx.Err() == nil {
				report.Log("%s", err)
			}
			return err
		}
		// Observe more than once: a step that waits for a server reports Todo if a single reply is lost.
		for range attempts {
			if f, done, err = observe(); done || err != nil {
				return err
			}
		}
		unfinished := Failed("the step ran, but this is still to do: %s", f.Why).WithHint("%s", f.Hint)
		if f.Waiting {
			return Transient(unfinished)
		}
		return unfinished
	}
	return Retry(ctx, Poll{Every: 16 * r.Pause, Tries: attempts}, func(ctx context.Context) error {
		return retryDuringOutage(ctx, report, 16*r.Pause, attempt)
	})
}

// requireUnselected observes the needs of t that this run does not apply.
func (r *run) requireUnselected(ctx context.Context, t *task) error {
	var missing []error
	for _, id := range t.Needs {
		if r.selected(id) {
			continue
		}
		f, err := r.tasks[id].Observe(ctx)
		if err != nil {
			return fmt.Errorf("observe %s, which %s needs: %w", id, t.ID, err)
		}
		if f.Status != StatusDone {
			missing = append(missing, fmt.Errorf("needs the step %s, which is not selected and not done: %s", id, f.Why))
		}
	}
	if missing == nil {
		return nil
	}
	return Failed("%w", errors.Join(missing...)).WithHint("select it too, with all that it needs, or leave out --only and --skip")
}
