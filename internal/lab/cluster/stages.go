package cluster

import (
	"time"

	"snowiz/internal/lab/node"
	"snowiz/internal/lab/world"
)

func stageKey(object Object, stage string) string {
	return Text(object, "metadata", "uid") + " " + stage
}

// after reports whether a stage of the work on an object is over. It begins with the first call, and
// lasts a fraction of the install's time, and in any case until the next request. Once over, it stays so.
func (c *controlPlane) after(object Object, stage string, fraction float64) bool {
	key := stageKey(object, stage)
	began, begun := c.Began[key]
	switch {
	case !begun:
		c.mark(key, time.Now())
		return false
	case time.Since(began) < time.Duration(fraction*float64(c.server.Settings.InstallTime)):
		return false
	}
	c.mark(key, time.Time{})
	return true
}

// once does what a cluster does only at its install.
func (c *controlPlane) once(key string, do func()) {
	if _, done := c.Began[key]; !done {
		c.mark(key, time.Time{})
		do()
	}
}

func (c *controlPlane) mark(key string, at time.Time) {
	if c.Began == nil {
		c.Began = map[string]time.Time{}
	}
	c.Began[key] = at
}

// rollOut has the API servers restart, as they do after a change of their settings.
func (c *controlPlane) rollOut() error {
	for _, m := range c.Members {
		if m.IsControlPlane() && c.server.Settings.InstallTime > 0 {
			if err := c.server.updateGuest(m, func(g *world.Guest) { node.RollOut(g, c.server.Settings, time.Now()) }); err != nil {
				return err
			}
		}
	}
	return nil
}
