package wire

import (
	"encoding/json"
	"sync"
	"sync/atomic"
)

// Replies lets the users of a client ask each question once, for a time in which nothing is changed.
// It holds nothing until Keep is called.
type Replies struct{ kept atomic.Pointer[sync.Map] }

// Keep holds every reply until stop is called.
func (r *Replies) Keep() (stop func()) {
	r.kept.Store(new(sync.Map))
	return func() { r.kept.Store(nil) }
}

// To returns the reply to a question, and asks only if none is held or on its way. A failure is not
// passed on to others, since it may be the first caller's alone, such as its time limit.
func (r *Replies) To(question string, ask func() (json.RawMessage, error)) (json.RawMessage, error) {
	kept := r.kept.Load()
	if kept == nil {
		return ask()
	}
	first, asked := kept.LoadOrStore(question, sync.OnceValues(ask))
	reply, err := first.(func() (json.RawMessage, error))()
	if err != nil && asked {
		return ask()
	}
	return reply, err
}
