package machine_test

import (
	"slices"
	"testing"

	"snowiz/internal/engine"
	"snowiz/internal/steps"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/stepid"
)

// These tests join a VM to code that stands above this package.

func TestAFailedHotPlugIsNotDone(t *testing.T) {
	machine.AFailedHotPlugIsNotDone(t, func(c *cluster.Cluster) engine.Step {
		list := steps.New(c).Steps(nil)
		return list[slices.IndexFunc(list, func(s engine.Step) bool { return s.ID == stepid.RegistryDisk })]
	})
}

func TestAbsenceFromAnotherProxmoxProvesNothing(t *testing.T) {
	machine.AbsenceFromAnotherProxmoxProvesNothing(t, func(c *cluster.Cluster) error {
		_, err := steps.New(c).CompareFrozen()
		return err
	})
}
