package engine

import (
	"context"
	"sync"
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
