package cluster

import (
	"testing"
	"time"

	"snowiz/internal/state"
)

func TestThePhaseFollowsAClustersLife(t *testing.T) {
	var f state.Facts
	seal := func() { f.Seal.Build = "b" }
	for _, c := range []struct {
		event         string
		change        func()
		want          Phase
		sealed, built bool
	}{
		{"an identity is drawn", func() { f.InstallID = "i" }, PhaseNew, false, false},
		{"a VM is made", func() { f.VM.ID = 102 }, PhasePrepared, false, false},
		{"a build is sealed", seal, PhaseSealed, true, true},
		{"the cluster is up", func() { f.Completed = time.Now() }, PhaseInstalled, true, true},
		{"a rebuild begins", func() { f.Unseal(1) }, PhaseRebuilding, false, true},
		{"it is called off", func() { f.Reseal() }, PhaseInstalled, true, true},
		{"it begins again", func() { f.Unseal(2) }, PhaseRebuilding, false, true},
		{"its build is sealed", seal, PhaseRebuildSealed, true, true},
		{"the old cluster is reset", func() { f.Replacing = state.Seal{} }, PhaseSealed, true, true},
		{"a destroy begins", func() { f.Destroying = true }, PhaseSealed, true, true},
		{"it leaves an upload", func() { f = state.Facts{Destroyed: time.Now(), Volumes: []state.Volume{{}}} }, PhaseDestroyed, false, false},
	} {
		c.change()
		if got := PhaseOf(f); got != c.want || got.Sealed() != c.sealed || got.Built() != c.built {
			t.Errorf("after %s: phase %d (sealed %t, built %t), want %d", c.event, got, got.Sealed(), got.Built(), c.want)
		}
	}
}
