package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// fake is a step that is done once apply has succeeded.
func fake(id string, apply func() error, needs ...string) Step {
	var done atomic.Bool
	return Step{
		ID: id, Needs: needs,
		Observe: func(context.Context) (Finding, error) {
			if done.Load() {
				return Done("made"), nil
			}
			return Todo("make %s", id), nil
		},
		Apply: func(context.Context, *Reporter) error {
			err := apply()
			done.Store(err == nil)
			return err
		},
	}
}

func succeed() error { return nil }

func record(t *testing.T, steps []Step, o Options) (events []string, err error) {
	stream := NewStream(func(s string) string { return s }, func(e Event) { events = append(events, e.Step+" "+string(e.Kind)) })
	err = Run(t.Context(), steps, stream, o)
	return events, err
}

func TestAFailureBlocksOnlyItsDependents(t *testing.T) {
	last := fake("last", succeed)
	last.After = []string{"b"}
	events, err := record(t, []Step{fake("a", func() error { return Refused("no").WithHint("do this") }), fake("b", succeed, "a"), fake("c", succeed), last}, Options{})
	if ClassOf(err) != ClassRefused || HintOf(err) != "do this" {
		t.Errorf("error: %v", err)
	}
	slices.Sort(events)
	if want := []string{"a fail", "a start", "b skip", "c done", "c start", "last done", "last start"}; !slices.Equal(events, want) {
		t.Errorf("events %v, want %v", events, want)
	}
}

func TestIndependentStepsRunAtOnce(t *testing.T) {
	meet := make(chan struct{})
	steps := []Step{fake("a", func() error { meet <- struct{}{}; return nil }), fake("b", func() error { <-meet; return nil })}
	if _, err := record(t, steps, Options{}); err != nil {
		t.Fatal(err)
	}
}

func TestParallelOneKeepsTheOrderOfTheList(t *testing.T) {
	events, _ := record(t, []Step{fake("a", succeed), fake("b", succeed), fake("c", succeed)}, Options{Parallel: 1})
	if want := []string{"a start", "a done", "b start", "b done", "c start", "c done"}; !slices.Equal(events, want) {
		t.Errorf("events %v, want %v", events, want)
	}
}

func TestAWriteWhoseReplyIsLostIsNotSentAgain(t *testing.T) {
	writes := 0
	step := Step{
		ID: "a",
		Observe: func(context.Context) (Finding, error) {
			if writes > 0 {
				return Done("there"), nil
			}
			return Todo("write"), nil
		},
		Apply: func(context.Context, *Reporter) error { writes++; return Transient(errors.New("lost")) },
	}
	if _, err := record(t, []Step{step}, Options{}); err != nil || writes != 1 {
		t.Errorf("%d writes, error %v", writes, err)
	}
}

func TestUnknownIsNotMissing(t *testing.T) {
	step := fake("a", func() error { t.Error("applied"); return nil })
	step.Observe = func(context.Context) (Finding, error) { return Todo("write"), errors.New("unreachable") }
	if _, err := record(t, []Step{step}, Options{}); err == nil {
		t.Error("no error")
	}
}

func TestApplyIsJudgedByItsResult(t *testing.T) {
	step := fake("a", succeed)
	step.Observe = func(context.Context) (Finding, error) { return Todo("write"), nil }
	if _, err := record(t, []Step{step}, Options{}); err == nil || !strings.Contains(err.Error(), "still to do") {
		t.Errorf("error: %v", err)
	}
}

func TestOneWrongObservationAfterApplyIsNoFailure(t *testing.T) {
	findings, applied := []Finding{Todo("wait"), Todo("wait"), Done("up")}, 0
	step := fake("a", func() error { applied++; return nil })
	step.Observe = func(context.Context) (f Finding, _ error) {
		f, findings = findings[0], findings[1:]
		return f, nil
	}
	if _, err := record(t, []Step{step}, Options{}); err != nil || applied != 1 {
		t.Errorf("applied %d times, error %v", applied, err)
	}
}

func TestReadinessThatGoesAgainIsWaitedFor(t *testing.T) {
	for _, c := range []struct {
		name    string
		found   Finding
		holdsAt int // the Apply after which the step is done
		applied int
		fails   bool
	}{
		{"it comes back", Waiting("wait for etcd"), 2, 2, false},
		{"it never holds", Waiting("wait for etcd"), 99, attempts, true},
		{"a write that had no effect is not sent again", Todo("write"), 2, 1, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			applied := 0
			step := fake("a", func() error { applied++; return nil })
			step.Observe = func(context.Context) (Finding, error) {
				if applied >= c.holdsAt {
					return Done("up"), nil
				}
				return c.found.WithHint("etcd is not ready"), nil
			}
			_, err := record(t, []Step{step}, Options{})
			if applied != c.applied || (err != nil) != c.fails || c.fails && HintOf(err) != "etcd is not ready" {
				t.Errorf("applied %d times, error %v, hint %q", applied, err, HintOf(err))
			}
		})
	}
}

func TestAnUnselectedNeedIsObservedAndNamed(t *testing.T) {
	steps := []Step{fake("a", func() error { t.Error("applied"); return nil }), fake("b", succeed, "a")}
	selected, _ := Select(steps, []string{"b"}, nil)
	if _, err := record(t, steps, Options{Selected: selected}); err == nil || !strings.Contains(err.Error(), "needs the step a") {
		t.Errorf("error: %v", err)
	}
}

func TestWaitKeepsTheLastReason(t *testing.T) {
	reason := errors.New("not yet")
	if err := Wait(t.Context(), nil, Poll{Limit: time.Nanosecond}, func(context.Context) error { return reason }); !errors.Is(err, reason) {
		t.Errorf("at the limit: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if err := Wait(ctx, nil, Poll{}, func(context.Context) error { cancel(); return reason }); !errors.Is(err, reason) || !errors.Is(err, context.Canceled) {
		t.Errorf("when cancelled: %v", err)
	}
}

func TestEventsAreCleanedBeforeTheyAreRedacted(t *testing.T) {
	var got Event
	stream := NewStream(func(s string) string { return strings.ReplaceAll(s, "secret", "*") }, func(e Event) { got = e })
	stream.Reporter("a").Log("\x1b]0;title\a\x1b[31msec\x1b[0mret\r\u009b!")
	if got.Text != "*!" {
		t.Errorf("text %q", got.Text)
	}
}
