package engine

import (
	"context"
	"errors"
	"fmt"
	"time"
)

type outage struct {
	error
	limit time.Duration
}

func (o outage) Unwrap() error { return o.error }

// Outage marks a Transient error of a server that is expected back, such as an
// API server that restarts. Run then keeps trying the step for as long as
// limit, instead of a few times. Plan does not wait.
func Outage(err error, limit time.Duration) error {
	return outage{Transient(err), limit}
}

// IsOutage reports whether Outage marked an error in err's chain.
func IsOutage(err error) bool {
	_, ok := errors.AsType[outage](err)
	return ok
}

// longestTry is the most that one try counts towards an outage. A try that
// lasted longer must have reached the server for most of that time.
const longestTry = time.Minute

// retryDuringOutage repeats try while it fails with an Outage, and shows what it waits for.
func retryDuringOutage(ctx context.Context, r *Reporter, every time.Duration, try func(context.Context) error) error {
	var waited time.Duration
	last := time.Now()
	return Wait(ctx, r, Poll{Every: every}, func(ctx context.Context) error {
		err := try(ctx)
		down, ok := errors.AsType[outage](err)
		if !ok {
			return Stop(err)
		}
		waited, last = waited+min(time.Since(last), longestTry), time.Now()
		if waited >= down.limit {
			// The cause is kept as text only, or the step would be tried again.
			return Stop(Failed("no answer for %s: %s", down.limit, err.Error()).WithHint("%s", HintOf(err)))
		}
		return fmt.Errorf("waiting for the server to come back: %w", err)
	})
}
