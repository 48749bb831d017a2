package answers

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"snowiz/internal/answers/field"
)

// NodesPage is the ID of the page with the further nodes and the shared addresses.
const NodesPage = "nodes"

const (
	keyNodes          = "nodes"
	keyAPIAddress     = "network.apiAddress"
	keyIngressAddress = "network.ingressAddress"
)

func nodePages(a *Answers, d *field.Draft, c conditions) []Page {
	// While a mistake keeps the nodes from being read, an address that is given stays in the draft.
	shared := func(key string) bool {
		return a.HasSeveralControlPlanes() || d.Get(key) != "" && strings.Contains(d.Get(keyNodes), string(ControlPlane))
	}
	several := field.Condition{Text: "with three control planes", Holds: func() bool { return shared(keyAPIAddress) }}
	routers := field.Condition{Text: "with three control planes, on openshift or okd", Holds: func() bool { return shared(keyIngressAddress) && c.openShift.Met() }}
	return []Page{{ID: NodesPage, Title: "Nodes", Fields: []Field{
		{Key: keyNodes, Label: "Further nodes", Help: "Workers, and two more control planes. Each has what it does not give from node, vm and proxmox.",
			Value: field.Records(&a.Nodes, field.RecordTable[NodeEntry]{
				Members: func(e *NodeEntry) []Field { return nodeMembers(a, c, e) }, FormTitle: "A node", ID: func(e NodeEntry) string { return "the node " + e.Name },
			})},
		{Key: keyAPIAddress, Label: "API address", Help: "A free address in the nodes' subnet, which the control planes share.", Placeholder: "192.0.2.60", OnChange: RefuseChange,
			Value: field.One(&a.Network.APIAddress, a.parseSubnetAddress), When: several, Required: c.always},
		{Key: keyIngressAddress, Label: "Ingress address", Help: "Another free address in that subnet, for the console and all other routes.", Placeholder: "192.0.2.61", OnChange: RefuseChange,
			Value: field.One(&a.Network.IngressAddress, a.parseSubnetAddress), When: routers, Required: c.always},
	}}}
}

func nodeMembers(a *Answers, c conditions, e *NodeEntry) []Field {
	vm := field.Condition{Text: "without ssh", Holds: func() bool { return e.SSH == "" && c.proxmox.Met() }}
	inherited := func(key string, value func() string) field.Default {
		return field.Default{Text: key, Compute: value, Inherited: true}
	}
	size := func(key string, s *Size) field.Default {
		return inherited(key, func() string {
			if *s == 0 {
				return "" // the first node's answer has a problem of its own
			}
			return s.String()
		})
	}
	address := func(text string) (netip.Addr, error) {
		if e.SSH != "" || e.NMState != nil { // such a node finds its own way to the others
			host, _, _ := strings.Cut(text, "/")
			return parseIPv4(host)
		}
		return a.parseSubnetAddress(text)
	}
	return []Field{
		{Key: "name", Label: "Name", Help: "The node's name in snowiz.", Placeholder: "worker1", Value: field.One(&e.Name, label(maxNodeName)), Required: c.always},
		{Key: "role", Label: "Role", Help: "A cluster has one control plane or three, and any number of workers.",
			Value: field.Choice(&e.Role, Worker, ControlPlane), Default: field.Default{Text: string(Worker)}},
		{Key: "ssh", Label: "Existing host", Help: "A Linux machine to join over SSH. Empty makes a new Proxmox VM.", Placeholder: "user@host",
			Value: field.One(&e.SSH, a.parseNodeSSH), Required: &field.Condition{Text: "with host.ssh", Holds: func() bool { return !c.proxmox.Met() }}},
		{Key: "nmstate", Help: "Replaces the generated network settings.", Kind: KindFileOnly, Value: field.Document(&e.NMState, field.ShapeDocument, field.CheckYAML)},
		{Key: "address", Label: "Address", Help: "The node's IPv4 address, in the first node's subnet.", Placeholder: "192.0.2.51", Value: field.One(&e.Address, address), Required: &vm},
		{Key: "proxmoxNode", Label: "Proxmox node", Help: "The Proxmox node that runs the VM.",
			Value: field.One(&e.ProxmoxNode, parseProxmoxID), When: vm, Default: inherited("proxmox.node", func() string { return a.Proxmox.Node })},
		{Key: "cores", Label: "Cores", Help: "Virtual processors.",
			Value: field.Number(&e.Cores, 1, 1024), When: vm, Default: inherited("vm.cores", func() string { return strconv.Itoa(max(a.VM.Cores, 1)) })},
		{Key: "memory", Label: "Memory", Help: "The VM's memory.", Value: field.One(&e.Memory, parseMemory), When: vm, Default: size("vm.memory", &a.VM.Memory)},
		{Key: "disk", Label: "Disk", Help: "The size of the system disk.", Value: field.One(&e.Disk, parseDisk), When: vm, Default: size("vm.disk", &a.VM.Disk)},
		{Key: "storage", Help: "The Proxmox storage that holds the VM's disks.", Kind: KindFileOnly,
			Value: field.One(&e.Storage, parseProxmoxID), When: vm, Default: inherited("proxmox.storage", func() string { return a.Proxmox.Storage })},
		{Key: "hostname", Help: "The node's name in the cluster.", Kind: KindFileOnly,
			Value: field.One(&e.Hostname, parseHostname), Default: inherited("its name", func() string { return e.Name })},
		{Key: "mac", Label: "MAC address", Help: "Of the VM's network card. Empty makes one up, once.", Placeholder: "52:54:00:00:02:51",
			Value: field.One(&e.MAC, parseMAC), When: vm, Required: &field.Condition{Text: "with node.dhcp", Holds: func() bool { return a.Node.DHCP }}},
	}
}

// maxNodeName leaves room for the cluster's name in the name of a VM.
const maxNodeName = 40

func (a *Answers) parseNodeSSH(text string) (string, error) {
	if a.IsOpenShift() {
		return "", errors.New("is used only with distribution kubernetes; OpenShift and OKD nodes are VMs that snowiz makes")
	}
	return parseSSHTarget(text)
}

// parseSubnetAddress takes an address in the first node's subnet, with that subnet's prefix length or with none.
func (a *Answers) parseSubnetAddress(text string) (netip.Addr, error) {
	first := a.Node.Address
	address, err := parseIPv4(text)
	if strings.Contains(text, "/") {
		var given netip.Prefix
		if given, err = parseNodeAddress(text); err == nil && first.IsValid() && given.Bits() != first.Bits() {
			err = fmt.Errorf("%s has another prefix length than node.address, %s; all nodes share one subnet, so write %s", given, first, given.Addr())
		}
		address = given.Addr()
	}
	if err != nil || !first.IsValid() {
		return address, err
	}
	if err := checkHostAddress(address, first.Masked()); err != nil {
		return netip.Addr{}, fmt.Errorf("%w; choose a free address in the subnet of node.address", err)
	}
	return address, nil
}
