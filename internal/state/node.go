package state

import (
	"net/netip"
	"path"
	"slices"
)

// Node holds the facts of a further node. The first node's are fields of Facts, as in format 1.
type Node struct {
	Name string `json:"name" state:"key"`
	// These say enough to remove the node once it is no longer in the answers.
	Role        string     `json:"role"`
	Hostname    string     `json:"hostname"`
	Address     netip.Addr `json:"address,omitzero"`
	SSH         string     `json:"ssh,omitempty"`
	ProxmoxNode string     `json:"proxmoxNode,omitempty"`

	MAC string `json:"mac,omitempty"`
	VM  VM     `json:"vm,omitzero"`
	// Marked is saved before an existing host gets the cluster's marker.
	Marked bool `json:"marked,omitempty"`
	// Image is the ISO of an OpenShift worker that joins a running cluster.
	Image Build `json:"image,omitzero"`
	// Joiner is set while oc may have objects in the cluster for building that ISO.
	Joiner *Joiner `json:"joiner,omitempty"`
	// Seal names the cluster's build that the node was booted or prepared for, and holds its frozen answers.
	Seal Seal `json:"seal,omitzero"`
	// Joined means that the node has been Ready in that build.
	Joined bool `json:"joined,omitempty"`
	// DataDisk is the size of its disk for volumes, as that was last seen.
	DataDisk int64 `json:"dataDisk,omitempty"`
	// Removing is saved before the node is drained. From then on it can only be removed.
	Removing bool `json:"removing,omitempty"`
}

// Joiner is saved before `oc adm node-image create` runs.
type Joiner struct {
	// Others are the namespaces of that command that were there before, and so are somebody else's.
	Others []string `json:"others,omitempty"`
}

// Started reports whether snowiz has made, or may have made, something for the node.
func (n Node) Started() bool {
	return n.VM.ID != 0 || n.Marked || n.Seal.Build != "" || n.Image.ID != "" || n.Joiner != nil
}

// Node returns the facts of a further node, or nil.
func (f *Facts) Node(name string) *Node {
	if i := slices.IndexFunc(f.Nodes, func(n Node) bool { return n.Name == name }); i >= 0 {
		return &f.Nodes[i]
	}
	return nil
}

// ForgetNode drops all that is known of a further node.
func (f *Facts) ForgetNode(name string) {
	f.Nodes = slices.DeleteFunc(f.Nodes, func(n Node) bool { return n.Name == name })
	f.Build.Nodes = slices.DeleteFunc(f.Build.Nodes, func(n string) bool { return n == name })
}

// NodeFile returns the name, within a build, of a further node's file.
func NodeFile(node, name string) string { return path.Join("nodes", node, name) }

// NodeImage is the ISO that `oc adm node-image create` writes.
const NodeImage = "node.x86_64.iso"
