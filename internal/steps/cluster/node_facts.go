package cluster

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/google/uuid"

	"snowiz/internal/answers"
	"snowiz/internal/state"
)

// Facts returns what is saved about the node. The caller must not change its lists and maps.
func (n Node) Facts() state.Node { return *n.factsIn(new(n.cluster.State.View())) }

// factsIn returns the node's entry in the facts or, for the first node and for one that has none, a copy.
func (n Node) factsIn(f *state.Facts) *state.Node {
	if n.First {
		return &state.Node{Name: n.Name, MAC: f.MAC, VM: f.VM, DataDisk: f.Addons.Storage.Disk}
	}
	return cmp.Or(f.Node(n.Name), &state.Node{Name: n.Name})
}

// Update changes the node's facts and saves them. Of the first node it saves only MAC, VM and DataDisk.
func (n Node) Update(change func(*state.Node)) error {
	return n.cluster.State.Update(func(f *state.Facts) {
		facts := n.factsIn(f)
		if change(facts); n.First {
			f.MAC, f.VM, f.Addons.Storage.Disk = facts.MAC, facts.VM, facts.DataDisk
		}
	})
}

// Marker returns the SMBIOS UUID of a VM that snowiz makes for the node. A further node's follows
// from the install's ID, so that a state from before the node was added still recognises its VM.
func (n Node) Marker() string {
	install := n.cluster.State.View().InstallID
	if n.First {
		return install
	}
	return NodeMarker(install, n.Name)
}

// NodeMarker returns the marker of an install's further node, or "" if there is no install yet.
func NodeMarker(install, node string) string {
	id, err := uuid.Parse(install)
	if err != nil {
		return ""
	}
	return uuid.NewSHA1(id, []byte(node)).String()
}

// Phase returns how far the node has come. The first node's phase is the cluster's. A further
// node has a seal of its own, and is rebuilding while that is of another build than the cluster's.
func (n Node) Phase() Phase {
	all := n.cluster.State.View()
	if n.First {
		return PhaseOf(all)
	}
	switch own := n.factsIn(&all); {
	case !own.Started():
		return PhaseNew
	case own.Seal.Build == "":
		return PhasePrepared
	case own.Seal.Build != all.Seal.Build:
		return PhaseRebuilding
	case own.Joined:
		return PhaseInstalled
	}
	return PhaseSealed
}

// InFirstImage reports whether the ISO that makes an OpenShift cluster installs this node too.
// It installs three control planes with their workers; a single one's workers always join afterwards.
func (n Node) InFirstImage() bool {
	if facts := n.cluster.State.View(); !n.First && facts.Sealed() {
		return slices.Contains(facts.Build.Nodes, n.Name)
	}
	return n.First || n.cluster.Answers.IsOpenShift() && n.cluster.Answers.HasSeveralControlPlanes()
}

// RunsWorkloads reports whether ordinary pods are scheduled on the node.
func (n Node) RunsWorkloads() bool {
	dedicated := n.cluster.ImageDedicatesControlPlanes()
	if facts := n.cluster.State.View(); facts.Sealed() {
		dedicated = facts.Build.Dedicated
	}
	return n.IsWorker() || !dedicated
}

// ImageDedicatesControlPlanes reports whether a new ISO would install enough workers for the agent to keep workloads off the control planes.
func (c *Cluster) ImageDedicatesControlPlanes() bool {
	return c.Answers.IsOpenShift() && c.Answers.HasSeveralControlPlanes() && len(c.Answers.NodeNames(answers.Worker)) >= 2
}

// Frozen returns the answers that are built into a further node.
func (n Node) Frozen() map[string]string { return n.cluster.Answers.FrozenNode(n.index) }

// SealIn records in the facts that a further node is about to be booted or prepared for the cluster's sealed build.
func (n Node) SealIn(f *state.Facts) {
	own := f.Node(n.Name)
	if own == nil || own.Seal.Build == f.Seal.Build {
		return
	}
	frozen := n.Frozen()
	if frozen["mac"] = own.MAC; own.Address.IsValid() {
		frozen["address"] = own.Address.String()
	}
	own.Seal, own.Joined, own.DataDisk = state.Seal{Build: f.Seal.Build, Time: time.Now(), Answers: frozen}, false, 0
}

// recordNodes gives each further node its entry in the facts, and drops those of nodes that left before anything was made.
func (c *Cluster) recordNodes(f *state.Facts) {
	f.Nodes = slices.DeleteFunc(f.Nodes, func(n state.Node) bool {
		return !n.Started() && !slices.ContainsFunc(c.Answers.Nodes, func(e answers.NodeEntry) bool { return e.Name == n.Name })
	})
	for _, e := range c.Answers.Nodes {
		if f.Node(e.Name) == nil {
			f.Nodes = append(f.Nodes, state.Node{Name: e.Name})
		}
		own := f.Node(e.Name)
		if own.ProxmoxNode = e.ProxmoxNode; !own.Started() {
			own.SSH = e.SSH
		}
		if sealed := own.Seal.Answers; f.Sealed() && own.Seal.Build == f.Seal.Build {
			// A rebuild that was called off may have changed these.
			own.Role, own.Hostname, own.MAC = sealed["role"], sealed["hostname"], sealed["mac"]
			own.Address, _ = netip.ParseAddr(sealed["address"])
			continue
		}
		own.Role, own.Hostname, own.Address = string(e.Role), e.Hostname, cmp.Or(e.Address, own.Address)
		if e.SSH == "" {
			own.MAC = cmp.Or(e.MAC, own.MAC, randomMAC())
		}
	}
}

func randomMAC() string {
	random := uuid.New()
	return fmt.Sprintf("52:54:00:%02x:%02x:%02x", random[0], random[1], random[2])
}
