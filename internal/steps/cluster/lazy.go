package cluster

import "sync"

// Lazy is a result that is worked out by whoever first needs it, and then shared.
type Lazy[T any] struct {
	mu    sync.Mutex
	value *T
}

// Get returns the result. A failure is not kept: the next caller tries again.
func (l *Lazy[T]) Get(work func() (T, error)) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.value != nil {
		return *l.value, nil
	}
	value, err := work()
	if err == nil {
		l.value = &value
	}
	return value, err
}
