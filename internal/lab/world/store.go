package world

import "path/filepath"

// NextEvent looks for a change that is due by now, such as a fault that stops a VM.
// It returns the function that applies the change to that world, or nil.
type NextEvent func(*World) func()

// Store reads and changes a lab's world. It first applies the changes that are due.
type Store struct {
	file      *File[World]
	nextEvent NextEvent
}

// NewStore returns the world of the lab in dir.
func NewStore(dir string, nextEvent NextEvent) *Store {
	return &Store{file: NewFile[World](filepath.Join(dir, "world.json")), nextEvent: nextEvent}
}

// Read returns the world, which callers share and must not change.
func (s *Store) Read() (*World, error) {
	w, err := s.file.Read()
	if err != nil || s.nextEvent(w) == nil {
		return w, err
	}
	if err := s.Update(func(*World) error { return nil }); err != nil {
		return nil, err
	}
	return s.file.Read()
}

// Update changes the world under its lock. An error discards the change.
func (s *Store) Update(change func(*World) error) error {
	return s.file.Update(func(w *World) error {
		for apply := s.nextEvent(w); apply != nil; apply = s.nextEvent(w) {
			apply()
		}
		return change(w)
	})
}
