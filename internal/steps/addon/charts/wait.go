package charts

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"snowiz/internal/engine"
)

// helmLimit is helm's own time limit. It counts the total time, so it is set very
// high, and whileProgressing decides when to give up.
const helmLimit = 24 * time.Hour

var errStalled = errors.New("it did not finish")

// whileProgressing runs work, and cancels it once progress has reported nothing new
// for the poll's Stall. Progress always returns an error, whose text is its report.
func whileProgressing(ctx context.Context, poll engine.Poll, progress, work func(context.Context) error) error {
	working, stop := context.WithCancel(ctx)
	var stalled error
	var watcher sync.WaitGroup
	watcher.Go(func() {
		if err := engine.Wait(working, nil, poll, progress); working.Err() == nil {
			stalled = err
			stop()
		}
	})
	err := work(working)
	stop()
	watcher.Wait()
	if err != nil && stalled != nil {
		return fmt.Errorf("%w: %s", errStalled, stalled.Error()) // as text only, or a Transient cause would start the work again
	}
	return err
}
