package world

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// File is a JSON document that several processes share. Writers take a lock and
// replace it whole, so readers need none. A missing file is the zero value.
type File[T any] struct {
	path string

	mu     sync.Mutex
	raw    []byte
	cached *T
	old    fs.FileInfo // of the cached file, if it had not been written for a while
}

// NewFile returns the document at path, without touching the disk.
func NewFile[T any](path string) *File[T] { return &File[T]{path: path} }

// Read returns the current content, which callers share and must not change.
func (f *File[T]) Read() (*T, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	// Two quick writes can share a size, a time and an inode, so only an old file is known by those.
	info, _ := os.Stat(f.path)
	if info != nil && f.old != nil && os.SameFile(info, f.old) && info.ModTime().Equal(f.old.ModTime()) {
		return f.cached, nil
	}
	f.old = nil
	isOld := info != nil && time.Since(info.ModTime()) > time.Second
	raw, err := f.load()
	if err != nil {
		return nil, err
	}
	if f.cached == nil || !bytes.Equal(raw, f.raw) {
		value, err := f.decode(raw)
		if err != nil {
			return nil, err
		}
		f.raw, f.cached = raw, value
	}
	if isOld {
		f.old = info
	}
	return f.cached, nil
}

// Update runs change on a private copy under the lock, and saves the copy if
// change succeeded and made a difference.
func (f *File[T]) Update(change func(*T) error) error {
	lock := flock.New(f.path+".lock", flock.SetPermissions(0o600))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("lock %s: %w", f.path, err)
	}
	defer lock.Close()
	before, err := f.load()
	if err != nil {
		return err
	}
	value, err := f.decode(before)
	if err != nil {
		return err
	}
	if err := change(value); err != nil {
		return err
	}
	after, err := json.MarshalIndent(value, "", " ")
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	// No sync: the lab has to outlive a kill, not a power cut.
	if err := os.WriteFile(f.path+".new", after, 0o600); err != nil {
		return err
	}
	return os.Rename(f.path+".new", f.path)
}

func (f *File[T]) load() ([]byte, error) {
	raw, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return []byte("{}"), nil
	}
	return raw, err
}

func (f *File[T]) decode(raw []byte) (*T, error) {
	value := new(T)
	if err := json.Unmarshal(raw, value); err != nil {
		return nil, fmt.Errorf("read %s: %w", f.path, err)
	}
	return value, nil
}
