package state

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"

	"snowiz/internal/atomicfile"
)

// Cluster is one cluster's folder. It is safe for concurrent use.
type Cluster struct {
	Name, Dir string

	around func(what string, write func() error) error
	lock   *flock.Flock // nil after Peek

	updating sync.Mutex
	onDisk   *[]byte // the encoded facts at the time of Hold; nil unless updates are held
	// saved is the encoded facts. Decoding gives each reader a copy of its own,
	// and no reader waits for an update.
	saved atomic.Pointer[[]byte]
}

// Close releases the lock.
func (c *Cluster) Close() {
	if c.lock != nil {
		_ = c.lock.Unlock()
	}
}

// Facts returns a copy of the saved facts.
func (c *Cluster) Facts() Facts {
	var facts Facts
	_ = json.Unmarshal(*c.saved.Load(), &facts) // Encode made it
	return facts
}

// Update changes the facts and saves them. If nothing changed, nothing is written.
func (c *Cluster) Update(change func(*Facts)) error {
	c.updating.Lock()
	defer c.updating.Unlock()
	facts := c.Facts()
	change(&facts)
	data, err := Encode(facts)
	if err != nil || bytes.Equal(data, *c.saved.Load()) {
		return err
	}
	if c.lock != nil && c.onDisk == nil {
		if err := c.WriteFile(FactsFile, data); err != nil {
			return err
		}
	}
	c.saved.Store(&data)
	return nil
}

// Path returns the place of a file in the folder.
func (c *Cluster) Path(name ...string) string {
	return filepath.Join(c.Dir, filepath.Join(name...))
}

// Has reports whether a file is in the folder.
func (c *Cluster) Has(name string) bool {
	_, err := os.Stat(c.Path(name))
	return err == nil
}

// ReadFile reads a file of the folder.
func (c *Cluster) ReadFile(name string) ([]byte, error) { return os.ReadFile(c.Path(name)) }

// WriteFile replaces a file of the folder, with mode 0600, unless it already
// has this content. All but the log and Scratch goes into the backup.
func (c *Cluster) WriteFile(name string, data []byte) error {
	if old, err := c.ReadFile(name); err == nil && bytes.Equal(old, data) {
		return nil
	}
	return c.write(name, func() error { return atomicfile.WriteTree(c.Dir, map[string][]byte{name: data}) })
}

// Rename moves a file or folder within the folder, durably.
func (c *Cluster) Rename(from, to string) error {
	return c.write(to, func() error {
		if err := os.MkdirAll(filepath.Dir(c.Path(to)), 0o700); err != nil {
			return err
		}
		return atomicfile.Rename(c.Path(from), c.Path(to))
	})
}

// Remove deletes a file or folder, if it is there.
func (c *Cluster) Remove(name string) error {
	if !c.Has(name) {
		return nil
	}
	return c.write(name, func() error { return os.RemoveAll(c.Path(name)) })
}

func (c *Cluster) write(name string, write func() error) error {
	switch {
	case c.lock == nil:
		return fmt.Errorf("write %s: the folder is open for reading only", c.Path(name))
	case c.around == nil:
		return write()
	}
	return c.around(name, write)
}
