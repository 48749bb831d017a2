package proof

import (
	"slices"
	"strings"

	"snowiz/internal/lab/world"
	"snowiz/internal/state"
)

// snapshotIsTaken requires it on every VM that holds a node, with its records.
func (a *audit) snapshotIsTaken(effect) {
	for _, vm := range a.machines() {
		if system(vm) != nil && vm.Snapshot(snapshotName) == nil {
			a.T.Errorf("it claims that the snapshot is taken, which is not on %s", describe(vm))
		}
	}
	if !a.Cluster(cluster).Has(state.SnapshotFile(snapshotName)) {
		a.T.Error("the snapshot has no records")
	}
}

func (a *audit) snapshotIsGone(effect) {
	if slices.ContainsFunc(a.machines(), func(vm *world.VM) bool { return vm.Snapshot(snapshotName) != nil }) {
		a.T.Error("it claims that the snapshot is deleted, and a VM has it")
	}
}

// clusterIsReverted requires that every VM which is left has been rolled back, and that the records have followed.
func (a *audit) clusterIsReverted(e effect) {
	a.clusterAnswers(e)
	for _, vm := range a.machines() {
		if vm.Rollbacks == 0 {
			a.T.Errorf("it claims that the cluster is reverted, and has not rolled back %s", describe(vm))
		}
	}
	a.knowsRelease()
}

func (a *audit) clusterIsUpgraded(e effect) {
	a.clusterAnswers(e)
	if _, next := a.releases(); !a.T.Failed() && !strings.HasPrefix(a.Release(), next+".") {
		a.T.Errorf("it claims that the cluster is upgraded, which runs %s", a.Release())
	}
	a.knowsRelease()
}

func (a *audit) knowsRelease() {
	if saved := a.Cluster(cluster).Facts().Release.Version; !a.T.Failed() && saved != a.Release() {
		a.T.Errorf("the cluster runs %s, and the facts say %s", a.Release(), saved)
	}
}
