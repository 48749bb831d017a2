package state

import (
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

// SnapshotsDir holds, for each snapshot, the records of the cluster as it was then.
const SnapshotsDir = "snapshots"

// SnapshotFile returns the name of the file with a snapshot's Records.
func SnapshotFile(name string) string { return path.Join(SnapshotsDir, name+".json") }

// Snapshot is one that snowiz takes of all the cluster's VMs. It is saved before any is stopped.
type Snapshot struct {
	Name    string    `json:"name" state:"key"`
	Time    time.Time `json:"time"`
	Version string    `json:"version"`
	Nodes   []string  `json:"nodes"` // the first among them
	// Complete means that every VM has it. It is cleared before a deletion begins.
	Complete bool `json:"complete,omitempty"`
	// Restart means that the cluster ran before, and has yet to be started again.
	Restart bool `json:"restart,omitempty"`
}

// Snapshot returns the snapshot of that name, or nil.
func (f *Facts) Snapshot(name string) *Snapshot {
	if i := slices.IndexFunc(f.Snapshots, func(s Snapshot) bool { return s.Name == name }); i >= 0 {
		return &f.Snapshots[i]
	}
	return nil
}

// Revert is saved before the first VM is touched, and cleared when the cluster is healthy again.
type Revert struct {
	Snapshot string `json:"snapshot" state:"key"`
	// RolledBack means that every VM and the records are as they were. Until then, the cluster must not start.
	RolledBack bool `json:"rolledBack,omitempty"`
	// NodesLeave means that some nodes could not go back, so their DNS records and routes must go too.
	NodesLeave bool `json:"nodesLeave,omitempty"`
}

// Records are the files of a cluster's folder at one time, with the facts among them.
type Records map[string][]byte

// Records returns those that describe the cluster which runs: all but the other snapshots' and the ACME accounts.
func (c *Cluster) Records() (Records, error) {
	facts := c.Facts()
	files, err := c.CredentialFiles(facts.Seal.Build)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(files, func(name string, _ []byte) bool {
		return strings.HasPrefix(name, SnapshotsDir+"/") || strings.HasPrefix(name, ACMEDir+"/")
	})
	files[FactsFile], err = Encode(facts)
	return files, err
}

// GoBack takes from earlier facts all that describes the inside of the cluster. What is known of the world around
// it stays: the VMs' numbers, DNS records, uploads, backup and snapshots. A node that only
// one of the two has is marked for removal, since either its VM or its place in the cluster is gone.
func (f *Facts) GoBack(then Facts, goneNodes []string) {
	revision := f.PKI.Revision
	f.Release, f.Seal, f.Build, f.Kubeadm, f.PKI, f.Objects, f.Addons = then.Release, then.Seal, then.Build, then.Kubeadm, then.PKI, then.Objects, then.Addons
	f.VM.Applied, f.VM.Grown, f.Upgrade = then.VM.Applied, then.VM.Grown, nil
	if revision > 0 { // the backup must see these keys as the newer ones
		f.PKI.Revision = revision + 1
	}
	for i, now := range f.Nodes {
		earlier := then.Node(now.Name)
		if earlier == nil || earlier.Seal.Build == "" || slices.Contains(goneNodes, now.Name) {
			f.Nodes[i].Removing = true
			continue
		}
		now.VM.Applied, now.VM.Grown = earlier.VM.Applied, earlier.VM.Grown
		f.Nodes[i] = *earlier
		f.Nodes[i].VM = now.VM
	}
	for _, earlier := range then.Nodes {
		if f.Node(earlier.Name) == nil && earlier.Seal.Build != "" {
			earlier.VM, earlier.Removing = VM{}, true
			f.Nodes = append(f.Nodes, earlier)
		}
	}
}
