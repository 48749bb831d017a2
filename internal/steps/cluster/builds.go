package cluster

import (
	"crypto/rand"
	"encoding/hex"
	"time"

	"snowiz/internal/state"
)

// NewBuildID returns an ID that sorts by time, and is unique across machines.
func NewBuildID() string {
	suffix := make([]byte, 3)
	_, _ = rand.Read(suffix)
	return time.Now().UTC().Format("20060102-150405") + "-" + hex.EncodeToString(suffix)
}

// HasOtherBuilds reports whether the folder has more than one build's credentials.
func (c *Cluster) HasOtherBuilds() bool { return len(c.State.Builds()) > 1 }

// RemoveOtherBuilds deletes credentials that never booted, or whose disks are gone.
func (c *Cluster) RemoveOtherBuilds() error {
	for _, build := range c.State.Builds() {
		if build != c.State.View().Seal.Build {
			if err := c.State.RemoveOwn(state.BuildFile(build, "")); err != nil {
				return err
			}
		}
	}
	return nil
}
