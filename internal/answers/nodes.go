package answers

import (
	"fmt"
	"net/netip"
	"slices"

	"snowiz/internal/answers/field"
)

// Role is what a node does in its cluster.
type Role string

// The roles.
const (
	Worker       Role = "worker"
	ControlPlane Role = "control-plane"
)

// NodeEntry is one of the further nodes. What it does not give, it has from the first node.
type NodeEntry struct {
	Name        string
	Role        Role
	SSH         string     // an existing host; empty is a new VM
	Address     netip.Addr // unset only for an existing host
	ProxmoxNode string
	Cores       int
	Memory      Size
	Disk        Size
	Storage     string
	Hostname    string
	MAC         string
	NMState     []byte
}

// Machine is all that the answers say about one node.
type Machine struct {
	Network Node
	VM      VM
	Proxmox Proxmox
	Host    Host
}

// FirstMachine returns what the sections node, vm, proxmox and host describe.
func (a *Answers) FirstMachine() Machine { return Machine{a.Node, a.VM, a.Proxmox, a.Host} }

// MachineOf returns the first node's answers, with those of a further node in their place.
func (a *Answers) MachineOf(e NodeEntry) Machine {
	m := a.FirstMachine()
	bits := a.Node.Address.Bits()
	if !a.Node.Address.IsValid() {
		bits = e.Address.BitLen()
	}
	m.Network.Hostname, m.Network.Address, m.Network.MAC, m.Network.NMState = e.Hostname, netip.PrefixFrom(e.Address, bits), e.MAC, e.NMState
	if e.NMState != nil {
		m.Network.Gateway, m.Network.Nameservers, m.Network.SearchDomains = netip.Addr{}, nil, nil
	}
	m.VM.Name, m.VM.Existing, m.VM.Cores, m.VM.Memory, m.VM.Disk = a.VM.Name+"-"+e.Name, "", e.Cores, e.Memory, e.Disk
	m.Proxmox.Node, m.Proxmox.Storage, m.Host.SSH = e.ProxmoxNode, e.Storage, e.SSH
	return m
}

// NodeNames returns the names of the further nodes that have a role, in order.
func (a *Answers) NodeNames(role Role) (names []string) {
	for _, e := range a.Nodes {
		if e.Role == role {
			names = append(names, e.Name)
		}
	}
	return names
}

// HasSeveralControlPlanes reports whether the API has an address that control planes share.
func (a *Answers) HasSeveralControlPlanes() bool { return len(a.NodeNames(ControlPlane)) > 0 }

// FrozenNode returns the answers that are built into a further node, by their keys in its entry.
// An NMState whose file is unavailable is left out.
func (a *Answers) FrozenNode(index int) map[string]string {
	e := a.Nodes[index]
	frozen := map[string]string{"role": string(e.Role), "ssh": e.SSH, "hostname": e.Hostname}
	if e.Address.IsValid() {
		frozen["address"] = e.Address.String()
	}
	if e.MAC != "" {
		frozen["mac"] = e.MAC
	}
	if !slices.Contains(a.unavailable, fmt.Sprintf("%s[%d].nmstate", keyNodes, index)) {
		frozen["nmstate"] = field.Digest(string(e.NMState))
	}
	return frozen
}
