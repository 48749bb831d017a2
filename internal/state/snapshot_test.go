package state

import (
	"fmt"
	"testing"
)

func TestGoingBackKeepsWhatIsKnownOfTheWorld(t *testing.T) {
	joined := func(name string, id int) Node {
		return Node{Name: name, VM: VM{ID: id}, Seal: Seal{Build: "b"}, Joined: true}
	}
	var then, now Facts
	then.Release.Version, then.VM.ID, then.PKI.Revision = "4.20.33", 102, 1
	then.Nodes = []Node{joined("stays", 103), joined("replaced", 104), joined("removed", 105)}
	now.Release.Version, now.VM.ID, now.PKI.Revision, now.Upgrade = "4.21.28", 202, 4, &Upgrade{To: "4.22.9"}
	now.Nodes, now.Snapshots = []Node{joined("stays", 203), joined("replaced", 204), joined("added", 206)}, []Snapshot{{Name: "newer"}}

	now.GoBack(then, []string{"replaced", "removed"})
	if now.Release.Version != "4.20.33" || now.Upgrade != nil {
		t.Errorf("the release is %s, and the upgrade %v", now.Release.Version, now.Upgrade)
	}
	if now.VM.ID != 202 || now.PKI.Revision != 5 || now.Snapshot("newer") == nil {
		t.Errorf("the VM is %d, the keys' revision %d, and the snapshots %v", now.VM.ID, now.PKI.Revision, now.Snapshots)
	}
	for name, want := range map[string]string{"stays": "203 false", "replaced": "204 true", "added": "206 true", "removed": "0 true"} {
		if got := fmt.Sprint(now.Node(name).VM.ID, now.Node(name).Removing); got != want {
			t.Errorf("the VM of %s, and whether the node leaves: %s, want %s", name, got, want)
		}
	}
}
