package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// catchSignals returns a context that ends on Ctrl+C, SIGTERM or a hang-up.
func catchSignals() (context.Context, context.CancelFunc) {
	// With a handler, a write to a closed pipe fails and the work goes on. Ignoring
	// the signal would do the same, but children would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ending := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // nohup has asked for it to be ignored
		ending = append(ending, syscall.SIGHUP)
	}
	return signal.NotifyContext(context.Background(), ending...)
}

// interruptible runs a read that may block for ever, as on a FIFO or a terminal,
// and gives it up when interrupted closes. The program is then about to end.
func interruptible[T any](interrupted <-chan struct{}, read func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := read()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-interrupted:
		var none T
		return none, context.Canceled
	}
}
