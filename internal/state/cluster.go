package state

import (
	"bytes"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"
)

// Cluster is one cluster's folder. It is safe for concurrent use.
type Cluster struct {
	Name, Dir string

	around func(what string, write func() error) error
	lock   *flock.Flock // nil after OpenReadOnly

	updating sync.Mutex
	onDisk   *[]byte // the encoded facts at the time of Hold; nil unless updates are held
	// saved is the encoded facts. Decoding gives each reader a copy of its own,
	// and no reader waits for an update.
	saved  atomic.Pointer[[]byte]
	viewed atomic.Pointer[view]
}

// view is one decoding of the saved facts.
type view struct {
	of    *[]byte
	facts Facts
}

// Close releases the lock.
func (c *Cluster) Close() {
	if c.lock != nil {
		_ = c.lock.Unlock()
	}
}

// Facts returns a copy of the saved facts.
func (c *Cluster) Facts() Facts {
	facts, _ := decodeFacts(*c.saved.Load()) // Encode wrote it, so it is valid
	return facts
}

// View is Facts without the cost of a copy. Its lists and maps are shared, so the caller must not change them.
func (c *Cluster) View() Facts {
	saved := c.saved.Load()
	if known := c.viewed.Load(); known != nil && known.of == saved {
		return known.facts
	}
	facts, _ := decodeFacts(*saved)
	c.viewed.Store(&view{saved, facts})
	return facts
}

// Update changes the facts and saves them. If nothing changed, nothing is written.
func (c *Cluster) Update(change func(*Facts)) error { return c.update(change, true) }

func (c *Cluster) update(change func(*Facts), save bool) error {
	c.updating.Lock()
	defer c.updating.Unlock()
	facts := c.Facts()
	unknown := facts.unknown
	change(&facts)
	facts.unknown = unknown // the change may have replaced the whole struct
	data, err := Encode(facts)
	if err != nil || bytes.Equal(data, *c.saved.Load()) {
		return err
	}
	if save && c.lock != nil && c.onDisk == nil {
		if err := c.replace(FactsFile, data); err != nil {
			return err
		}
	}
	c.saved.Store(&data)
	return nil
}
