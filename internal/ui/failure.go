package ui

import "sync/atomic"

// WriteFailure keeps the first error of a write to standard output. The work
// goes on without its reader, and the command fails once it is done.
type WriteFailure struct{ first atomic.Pointer[error] }

// Err returns that error, or nil.
func (f *WriteFailure) Err() error {
	if err := f.first.Load(); err != nil {
		return *err
	}
	return nil
}

func (f *WriteFailure) record(err error) {
	if f != nil && err != nil {
		f.first.CompareAndSwap(nil, &err)
	}
}
