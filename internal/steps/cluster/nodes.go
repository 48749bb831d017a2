package cluster

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/state"
)

// Nodes returns the nodes that the answers ask for. The first is a control plane.
func (c *Cluster) Nodes() []Node {
	nodes := []Node{c.FirstNode()}
	for i := range c.Answers.Nodes {
		nodes = append(nodes, c.furtherNode(i))
	}
	return nodes
}

// NodesWhere returns those of the nodes for which keep is true.
func (c *Cluster) NodesWhere(keep func(Node) bool) []Node {
	return slices.DeleteFunc(c.Nodes(), func(n Node) bool { return !keep(n) })
}

// FirstNode returns the node that the answers' node, vm and host sections describe.
func (c *Cluster) FirstNode() Node {
	a, facts := c.Answers, c.State.View()
	node := Node{
		Name: a.Cluster.Name, Role: answers.ControlPlane, Hostname: a.NodeName(), Address: a.Node.Address.Addr(),
		Machine: a.FirstMachine(), First: true, cluster: c,
	}
	if !a.Node.Address.IsValid() {
		node.Address, _ = netip.ParseAddr(facts.Kubeadm.Address)
	}
	if a.Node.Hostname == "" && facts.Build.ShortHostname {
		node.Hostname = ShortHostname(a.Cluster.Name)
	}
	return node
}

func (c *Cluster) furtherNode(index int) Node {
	e := c.Answers.Nodes[index]
	node := Node{Name: e.Name, Role: e.Role, Hostname: e.Hostname, Address: e.Address, Machine: c.Answers.MachineOf(e), cluster: c, index: index}
	if !node.Address.IsValid() {
		node.Address = node.Facts().Address
	}
	return node
}

// DepartedNodes returns the nodes that have left the answers, and for which something was made.
func (c *Cluster) DepartedNodes() (nodes []Node) {
	for _, saved := range c.State.View().Nodes {
		if !saved.Started() || slices.ContainsFunc(c.Answers.Nodes, func(e answers.NodeEntry) bool { return e.Name == saved.Name }) {
			continue
		}
		e := answers.NodeEntry{Name: saved.Name, Role: answers.Role(saved.Role), Hostname: saved.Hostname, Address: saved.Address, SSH: saved.SSH, ProxmoxNode: saved.ProxmoxNode}
		nodes = append(nodes, Node{Name: e.Name, Role: e.Role, Hostname: e.Hostname, Address: e.Address, Machine: c.Answers.MachineOf(e), Departed: true, cluster: c})
	}
	return nodes
}

// ShortHostname returns a cluster's name as a host name. OpenShift's agent refuses a single character.
func ShortHostname(cluster string) string {
	if len(cluster) < 2 {
		return "node-" + cluster
	}
	return cluster
}

// APIAddress returns where the cluster's API listens: the shared address, else the first node's, which may be unset.
func (c *Cluster) APIAddress() netip.Addr {
	return cmp.Or(c.Answers.Network.APIAddress, c.FirstNode().Address)
}

// IngressAddress returns where the cluster's routes and node ports are reached.
func (c *Cluster) IngressAddress() netip.Addr {
	return cmp.Or(c.Answers.Network.IngressAddress, c.APIAddress())
}

// APIURL returns the URL of the cluster's API.
func (c *Cluster) APIURL() string {
	return fmt.Sprintf("https://api.%s:%d", c.Answers.Cluster.Domain(), APIPort)
}

// AddressesOf returns the addresses that a cluster's facts lay claim to: those of its nodes and its shared ones.
func AddressesOf(f state.Facts) []netip.Addr {
	return slices.Concat(sealedAddresses(f.Seal), sealedAddresses(f.Replacing), parseAddresses(f.Address), nodeAddresses(f))
}

// HeldByOldBuild reports whether the cluster that a rebuild replaces has an address, and so will give it up.
func (c *Cluster) HeldByOldBuild(address netip.Addr) bool {
	facts := c.State.View()
	return slices.Contains(sealedAddresses(facts.Replacing), address) ||
		slices.ContainsFunc(facts.Nodes, func(n state.Node) bool {
			return n.Seal.Build != facts.Seal.Build && n.Seal.Answers["address"] == address.String()
		})
}

func sealedAddresses(seal state.Seal) []netip.Addr {
	return parseAddresses(seal.Answers["node.address"], seal.Answers["network.apiAddress"], seal.Answers["network.ingressAddress"])
}

func nodeAddresses(f state.Facts) (addresses []netip.Addr) {
	for _, n := range f.Nodes {
		addresses = append(addresses, n.Address)
	}
	return addresses
}

// parseAddresses drops any prefix length, and texts that are empty.
func parseAddresses(texts ...string) (addresses []netip.Addr) {
	for _, text := range texts {
		host, _, _ := strings.Cut(text, "/")
		if address, err := netip.ParseAddr(host); err == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses
}
