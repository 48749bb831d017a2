package engine

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Poll sets the pauses and limits of a Wait. A zero limit is no limit.
type Poll struct {
	Every time.Duration // the longest pause; pauses start at a sixteenth of it and double
	Limit time.Duration // overall
	Stall time.Duration // without progress; each new reason for waiting counts as progress
	Tries int
}

type stop struct{ error }

func (s stop) Unwrap() error { return s.error }

// Stop ends a Wait at once with err.
func Stop(err error) error {
	if err == nil {
		return nil
	}
	return stop{err}
}

// Wait is the one poll and retry loop. It calls try until that returns nil or a
// Stop. Any other error is the reason for waiting: it is shown as the step's
// status, and returned when a limit is reached.
func Wait(ctx context.Context, r *Reporter, p Poll, try func(context.Context) error) error {
	start := time.Now()
	pause := p.Every / 16
	stall := stallClock{since: start, seen: map[string]bool{}}
	for tries := 1; ; tries++ {
		err := try(ctx)
		if err == nil {
			return nil
		}
		if s, ok := errors.AsType[stop](err); ok {
			return s.error
		}
		switch {
		case ctx.Err() != nil:
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		case tries == p.Tries:
			return err
		case p.Limit > 0 && time.Since(start) >= p.Limit:
			return fmt.Errorf("gave up after %s: %w", p.Limit, err)
		case p.Stall > 0 && stall.note(err, time.Now()) >= p.Stall:
			return fmt.Errorf("no progress for %s: %w", p.Stall, err)
		}
		r.Status("%s", err)
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		case <-time.After(pause):
		}
		pause = min(2*pause, p.Every)
	}
}

// Retry repeats a read while it fails with a Transient error.
func Retry(ctx context.Context, p Poll, read func(context.Context) error) error {
	return Wait(ctx, nil, p, func(ctx context.Context) error {
		err := read(ctx)
		if IsTransient(err) {
			return err
		}
		return Stop(err)
	})
}
