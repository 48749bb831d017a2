package answers

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"snowiz/internal/answers/field"
)

// checkNodes finds further nodes that cannot form a cluster with the first.
func (r *checker) checkNodes() {
	a := r.answers
	if r.Failed(keyNodes) || len(a.Nodes) > field.MaxValues {
		return
	}
	switch count := 1 + len(a.NodeNames(ControlPlane)); {
	case count == 2:
		r.Refuse(keyNodes, "gives the cluster two control planes, which is less safe than one: etcd stops when either does; add a third, or make %s a worker", a.NodeNames(ControlPlane)[0])
	case count > 3:
		r.Refuse(keyNodes, "gives the cluster %d control planes, counting the one in node; snowiz makes one or three, so make the others workers", count)
	case count == 1 && r.draft.Get(keyAPIAddress) != "":
		r.Refuse(keyAPIAddress, "is used only with three control planes; add two to nodes, or leave it out")
	case count == 3 && a.IsOpenShift():
		r.checkBaremetal()
	}
	if r.draft.Get(keyIngressAddress) != "" && (!a.HasSeveralControlPlanes() || !a.IsOpenShift()) {
		r.Refuse(keyIngressAddress, "is used only with three control planes, on openshift or okd; leave it out")
	}
	r.checkRepeats()
	for _, e := range a.Nodes {
		r.checkNodeEntry(e)
	}
	k := a.Kubernetes
	if len(a.Nodes) > 0 && !a.IsOpenShift() && len(a.Network.Pods) > 1 && k.NetworkManifest == nil && k.NetworkChart == nil && !r.Failed("kubernetes") {
		r.Refuse(keyNodes, "the built-in pod network routes only IPv4 between nodes; for dual stack, give kubernetes.networkManifest or kubernetes.networkChart")
	}
	if len(a.Nodes) > 0 && len(a.Network.Pods) > 0 && a.Network.HostPrefix >= a.Network.Pods[0].Bits() {
		if shares := 1 << (a.Network.HostPrefix - a.Network.Pods[0].Bits()); shares <= len(a.Nodes) {
			r.Refuse(keyNodes, "gives the cluster %d nodes, and the pod range %s has a /%d for only %d; see network.pods and network.hostPrefix",
				len(a.Nodes)+1, a.Network.Pods[0], a.Network.HostPrefix, shares)
		}
	}
}

// checkRepeats finds an address, a name or a machine that the answers give twice.
func (r *checker) checkRepeats() {
	a := r.answers
	holders := map[string]string{}
	claim := func(key, kind, value, holder string) {
		if value == "" || value == (netip.Addr{}).String() {
			return
		}
		if earlier, taken := holders[kind+value]; !taken {
			holders[kind+value] = holder
		} else if key != "" {
			r.Refuse(key, "the %s %s is given to both %s and %s; each needs its own", kind, value, earlier, holder)
		}
	}
	claimNode := func(key, holder, name string, m Machine) {
		claim(key, "name", name, holder)
		claim(key, "host name", m.Network.Hostname, holder)
		claim(key, "address", m.Network.Address.Addr().String(), holder)
		claim(key, "MAC", m.Network.MAC, holder)
		claim(key, "host", m.Host.SSH, holder)
	}
	first := a.FirstMachine()
	first.Network.Hostname = a.NodeName()
	claimNode("", "the first node", a.Cluster.Name, first)
	claim("", "host name", a.Cluster.Name, "the first node") // it may get that shorter one
	claim("", "address", a.Node.Gateway.String(), "the gateway")
	for _, server := range a.Node.Nameservers {
		claim("", "address", server.String(), "a nameserver")
	}
	for _, e := range a.Nodes {
		claimNode(keyNodes, "the node "+e.Name, e.Name, a.MachineOf(e))
	}
	claim(keyAPIAddress, "address", a.Network.APIAddress.String(), "the API")
	claim(keyIngressAddress, "address", a.Network.IngressAddress.String(), "the ingress")
}

func (r *checker) checkNodeEntry(e NodeEntry) {
	a := r.answers
	short := strings.TrimSuffix(e.Hostname, "."+a.Cluster.Domain())
	switch {
	case slices.Contains([]string{"api", "api-int", "apps"}, short) || strings.HasSuffix(short, ".apps"):
		r.Refuse(keyNodes, "a node cannot be called %s, since the cluster needs that DNS name; choose another", e.Hostname)
	case !a.IsOpenShift() && e.NMState != nil:
		r.Refuse(keyNodes, "the node %s has nmstate, which is used only with openshift or okd", e.Name)
	case !a.IsOpenShift():
	case len(e.Hostname) < 2:
		r.Refuse(keyNodes, "the node's agent refuses the host name %q; give one of two characters or more", e.Hostname)
	case len(a.Network.Machine) > 0 && !a.Network.Machine[0].Contains(e.Address):
		r.Refuse(keyNodes, "the node %s has the address %s, outside the machine network %s", e.Name, e.Address, a.Network.Machine[0])
	case e.NMState != nil:
		own := *a
		own.Node = a.MachineOf(e).Network
		(&checker{Resolver: r.Resolver, draft: r.draft, answers: &own, entry: e.Name}).checkNMState()
	case len(a.Network.Machine) > 1 && !a.Node.DHCP:
		r.Refuse(keyNodes, "the node %s needs nmstate, which for dual stack must give it its IPv6 address", e.Name)
	case !a.Node.DHCP && a.Node.NMState != nil && (!a.Node.Gateway.IsValid() || len(a.Node.Nameservers) == 0):
		r.Refuse(keyNodes, "the node %s needs nmstate of its own, or else node.gateway and node.nameservers, since node.nmstate describes only the first node", e.Name)
	}
}

// RefuseBuild reports a problem of a further node for nodes, and in the words of its entry.
func (r *checker) RefuseBuild(key, format string, args ...any) {
	if r.entry == "" {
		r.Resolver.RefuseBuild(key, format, args...)
		return
	}
	inEntry := strings.NewReplacer("node.nmstate", "its nmstate", "node.mac", "its mac", "node.address", "its address")
	r.Refuse(keyNodes, "the node %s: %s", r.entry, inEntry.Replace(key+" "+fmt.Sprintf(format, args...)))
}

// checkBaremetal holds the answers against the platform that three control planes are installed on.
func (r *checker) checkBaremetal() {
	a := r.answers
	if subnet := a.Node.Address.Masked(); subnet.IsValid() && len(a.Network.Machine) > 0 && a.Network.Machine[0] != subnet {
		r.Refuse(keyMachine, "with three control planes this must be exactly the nodes' subnet, %s, and not %s; leave it out", subnet, a.Network.Machine[0])
	}
	if a.Image.BaselineCapability == "None" && !slices.Contains(a.Image.Capabilities, "baremetal") {
		r.Refuse("image.capabilities", "three control planes are installed on the platform baremetal, which needs the capability baremetal; add it")
	}
}
