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

// Plan observes all steps at once and changes nothing. It fails only if the list
// is invalid. To plan a part of a list, pass a Subset.
func Plan(ctx context.Context, steps []Step) ([]Planned, error) {
	if err := Validate(steps); err != nil {
		return nil, err
	}
	steps = Sort(steps)
	plan := make([]Planned, len(steps))
	var wg sync.WaitGroup
	for i, s := range steps {
		wg.Go(func() {
			f, err := s.Observe(ctx)
			plan[i] = Planned{ID: s.ID, Title: s.Title, Finding: f, Err: err}
		})
	}
	wg.Wait()
	return plan, nil
}
