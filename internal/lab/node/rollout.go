package node

import (
	"time"

	"snowiz/internal/lab/world"
)

// The moments of a rollout of kube-apiserver, counted from its start in fractions of
// an install's length. With one node, the API is down while its pod is replaced.
const (
	apiStops    = 0.01
	apiRestarts = 0.04
	rolloutEnds = 0.06
	// rolloutDelay passes between a change and its rollout. Until then, the operators look healthy.
	rolloutDelay = 0.015
)

// RollOut starts the rollout that follows a change of the cluster's settings.
func RollOut(g *world.Guest, s world.Settings, now time.Time) {
	g.Changed, g.ChangeScale = now, s.InstallTime
}

// rollOut simulates the rollouts of kube-apiserver: the last one of the install, which
// ClusterVersion does not wait for, and the one after the latest change.
func (s *Status) rollOut(progress float64, now time.Time) {
	moments := []float64{progress - Complete}
	if g := s.Guest; g.ChangeScale > 0 {
		moments = append(moments, float64(now.Sub(g.Changed))/float64(g.ChangeScale)-rolloutDelay)
	}
	for _, m := range moments {
		s.Rolling = s.Rolling || m >= 0 && m < rolloutEnds
		s.Restarting = s.Restarting || s.Up && s.Guest.Image.Masters < 3 && m >= apiStops && m < apiRestarts
	}
	s.API = s.API && !s.Restarting
}
