package state

import "bytes"

// Hold keeps all further updates in memory until Commit. A command holds the
// facts while it may still be refused, so that a refusal leaves them as they were.
func (c *Cluster) Hold() {
	c.updating.Lock()
	defer c.updating.Unlock()
	if c.onDisk == nil {
		c.onDisk = c.saved.Load()
	}
}

// Commit saves the updates made since Hold, and ends the hold.
func (c *Cluster) Commit() error {
	c.updating.Lock()
	defer c.updating.Unlock()
	if data := *c.saved.Load(); c.lock != nil && c.onDisk != nil && !bytes.Equal(data, *c.onDisk) {
		if err := c.WriteFile(FactsFile, data); err != nil {
			return err
		}
	}
	c.onDisk = nil
	return nil
}
