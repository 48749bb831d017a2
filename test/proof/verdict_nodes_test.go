package proof

import (
	"maps"
	"slices"
	"strings"

	labcluster "snowiz/internal/lab/cluster"
	"snowiz/internal/state"
	"snowiz/test/rig"
)

// furtherNodes returns those that the cluster must have once the command is done.
func (sc scenario) furtherNodes() map[string]int {
	if sc.command == remove {
		return nil
	}
	return sc.further
}

// hasEachNode requires exactly the wanted nodes, Ready and not cordoned, and nothing that a join needs only while it lasts.
func (s *stage) hasEachNode() {
	s.T.Helper()
	want, objects := append(slices.Collect(maps.Keys(s.furtherNodes())), cluster), s.Objects()
	if slices.Sort(want); !slices.Equal(s.ReadyNodes(), want) || len(objects.List(rig.Ref("nodes"))) != len(want) {
		s.T.Errorf("%q are Ready, of %d nodes; want %q", s.ReadyNodes(), len(objects.List(rig.Ref("nodes"))), want)
	}
	for _, namespace := range objects.List(rig.Ref("namespaces")) {
		if name := labcluster.Text(namespace, "metadata", "name"); strings.Contains(name, "node-joiner") {
			s.T.Errorf("the namespace %s is left", name)
		}
	}
	if tokens := len(objects.List(rig.Ref("secrets/kube-system"))); s.kubernetes && tokens > 1 {
		s.T.Errorf("there are %d tokens, and only the one for joining by hand may stay", tokens)
	}
}

// hasRelease requires the cluster and the records to agree on the release, and each upgrade to have been made once and without force.
func (s *stage) hasRelease() {
	s.T.Helper()
	want, next := s.releases()
	if s.command == upgrade {
		want = next
	}
	facts := s.Cluster(cluster).Facts()
	if release := s.Release(); !strings.HasPrefix(release, want+".") || facts.Release.Version != release || facts.Upgrade != nil || facts.Revert != nil {
		s.T.Errorf("the cluster runs %s, want %s; the facts have %s, the upgrade %v and the revert %v", release, want, facts.Release.Version, facts.Upgrade, facts.Revert)
	}
	if made := s.Objects().Upgrades; len(made) > 1 || len(made) == 1 && (made[0].Forced || !made[0].WorkersDone) {
		s.T.Errorf("the upgrades are %+v", made)
	}
}

// hasSnapshot requires one whole snapshot on each VM, from a time when it was off, and its records.
func (s *stage) hasSnapshot() {
	s.T.Helper()
	if s.command != snapshot && s.command != revert {
		return
	}
	for _, vm := range s.machines() {
		taken := vm.Snapshot(snapshotName)
		if len(vm.Snapshots) != 1 || taken == nil || taken.Unfinished {
			s.T.Fatalf("VM %d has %d snapshots, want the one whole", vm.ID, len(vm.Snapshots))
		}
		for _, disk := range taken.Disks {
			if disk.System != nil && !disk.System.Stopped.Before(taken.Time) {
				s.T.Errorf("VM %d ran while its snapshot was taken", vm.ID)
			}
		}
	}
	if !s.Cluster(cluster).Has(state.SnapshotFile(snapshotName)) {
		s.T.Error("the snapshot has no records")
	}
	if s.Object(laterObject) != nil {
		s.T.Error("the cluster has an object from after the snapshot")
	}
}
