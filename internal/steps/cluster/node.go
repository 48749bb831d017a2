package cluster

import (
	"fmt"
	"net/netip"
	"time"

	"snowiz/internal/answers"
)

// APIPort is the port of every cluster's API.
const APIPort = 6443

// Role is what a node does in its cluster.
type Role string

// ControlPlane is the role of a node that runs the API and etcd.
const ControlPlane Role = "control plane"

// Node is one machine of a cluster, as it is known at the time of the call that returned it.
type Node struct {
	Name string // snowiz's name for it; the first node has the cluster's
	Role Role
	// Hostname is the name that a VM has, or that the last build gave it.
	Hostname string
	// Address is where it listens. For an existing host without node.address,
	// it is unset until the host step has asked the host.
	Address netip.Addr

	// The answers that describe this node.
	Network answers.Node
	VM      answers.VM
	Proxmox answers.Proxmox
	Host    answers.Host
}

// IsVM reports whether the node is a Proxmox VM, and not an existing host.
func (n Node) IsVM() bool { return n.Host.SSH == "" }

// SSHTarget returns what ssh is given to reach the node. An existing host's
// target is the user's own, and may be an alias or lead through another address.
func (n Node) SSHTarget(vmUser string) string {
	if !n.IsVM() {
		return n.Host.SSH
	}
	return vmUser + "@" + n.Address.String()
}

// Nodes returns the cluster's nodes. The first is a control plane.
func (c *Cluster) Nodes() []Node { return []Node{c.FirstNode()} }

// FirstNode returns the node that the answers' node, vm and host sections describe.
func (c *Cluster) FirstNode() Node {
	a, facts := c.Answers, c.State.Facts()
	node := Node{
		Name: a.Cluster.Name, Role: ControlPlane, Hostname: a.NodeName(), Address: a.Node.Address.Addr(),
		Network: a.Node, VM: a.VM, Proxmox: a.Proxmox, Host: a.Host,
	}
	if !a.Node.Address.IsValid() {
		node.Address, _ = netip.ParseAddr(facts.Kubeadm.Address)
	}
	if a.Node.Hostname == "" && facts.Build.ShortHostname {
		node.Hostname = ShortHostname(a.Cluster.Name)
	}
	return node
}

// ShortHostname returns a cluster's name as a host name. OpenShift's agent refuses a single character.
func ShortHostname(cluster string) string {
	if len(cluster) < 2 {
		return "node-" + cluster
	}
	return cluster
}

// APIAddress returns where the cluster's API listens. It is unset while the first node's address is.
func (c *Cluster) APIAddress() netip.Addr { return c.FirstNode().Address }

// IngressAddress returns where the cluster's routes and node ports are reached.
func (c *Cluster) IngressAddress() netip.Addr { return c.FirstNode().Address }

// APIURL returns the URL of the cluster's API.
func (c *Cluster) APIURL() string {
	return fmt.Sprintf("https://api.%s:%d", c.Answers.Cluster.Domain(), APIPort)
}

// ClockSlack allows for a node's clock that is behind the workstation's.
const ClockSlack = 2 * time.Minute
