package answers

import (
	"net/netip"
	"slices"
)

const keyNMState = "node.nmstate"

// checkNMState holds the user's NMState against the other answers. Where they
// disagree, the ISO is built and boots, and then the node never answers.
func (r *resolver) checkNMState() {
	a := r.answers
	if a.Node.NMState == nil || !a.Node.Address.IsValid() || r.failed("node.mac", "node.nameservers", "node.searchDomains") {
		return
	}
	s, address := readNMState(a.Node.NMState), a.Node.Address.Addr()
	if max(len(s.interfaces), len(s.gateways), len(s.servers)) > maxValues {
		r.refuseBuild(keyNMState, "has more than %d interfaces, default routes or nameservers", maxValues)
		return
	}
	stack := s.stack(a.Node)
	if len(stack) == 0 {
		found := "no IPv4 address"
		if i := slices.IndexFunc(s.interfaces, func(i nmInterface) bool { return !i.down && len(i.ipv4.addresses) > 0 }); i >= 0 {
			found = joinAll(s.interfaces[i].ipv4.addresses)
		}
		r.refuseBuild(keyNMState, "gives the node %s, and node.address is %s; the two must name the same address", found, address)
		return
	}
	r.checkCard(stack)
	top := stack[0]
	if len(a.Network.Machine) == 2 && !top.ipv6.automatic && !slices.ContainsFunc(top.ipv6.addresses, a.Network.Machine[1].Contains) {
		r.refuseBuild(keyNMState, "gives %s no IPv6 address in %s, which network.machine names", quote(top.name), a.Network.Machine[1])
	}
	if !top.ipv4.automatic {
		r.checkStaticRoute(s, stack)
		if len(s.servers) == 0 && len(a.Image.Mirrors) == 0 && r.draft.Get("proxy.https") == "" {
			r.refuseBuild(keyNMState, "names no nameserver, so the node could not find its images; add dns-resolver.config.server")
		}
	}
	// The NMState replaces these answers, and the checks go by them.
	if i := slices.IndexFunc(a.Node.Nameservers, func(server netip.Addr) bool { return !slices.Contains(s.servers, server) }); i >= 0 {
		r.refuseBuild("node.nameservers", "%s is not among the nameservers in node.nmstate, which replaces this key; add it there, or leave it out here", a.Node.Nameservers[i])
	}
	if i := slices.IndexFunc(a.Node.SearchDomains, func(domain string) bool { return !slices.Contains(s.searchDomains, domain) }); i >= 0 {
		r.refuseBuild("node.searchDomains", "%s is not among the search domains in node.nmstate, which replaces this key; add it there, or leave it out here", a.Node.SearchDomains[i])
	}
}

// checkCard holds the interfaces that carry the node's address against the VM's one network card.
func (r *resolver) checkCard(stack []nmInterface) {
	a := r.answers
	for _, i := range stack {
		switch {
		case i.down:
			r.refuseBuild(keyNMState, "%s carries the node's address, and is not up; give it state: up", quote(i.name))
		case i.kind == "vlan" && a.Proxmox.VLAN != 0:
			r.refuseBuild(keyNMState, "%s adds the tag of VLAN %s in the guest, and proxmox.vlan adds that of VLAN %d on the VM's card; tag in one place only",
				quote(i.name), i.vlan, a.Proxmox.VLAN)
		case i.mac != "" && a.Node.MAC == "":
			r.refuseBuild(keyNMState, "gives %s the mac-address %s, which the VM would not have; set node.mac to it, or take it out", quote(i.name), i.mac)
		case i.mac != "" && i.mac != a.Node.MAC:
			r.refuseBuild(keyNMState, "gives %s the mac-address %s, and node.mac is %s; the two must be the same", quote(i.name), i.mac, a.Node.MAC)
		}
	}
	if top := stack[0]; !slices.Contains(top.ipv4.addresses, a.Node.Address.Addr()) && a.Node.MAC == "" && r.draft.Get("vm.existing") == "" {
		r.refuseBuild("node.mac", "is missing; node.nmstate uses DHCP, which needs the MAC address that the reservation is for")
	}
}

func (r *resolver) checkStaticRoute(s nmstate, stack []nmInterface) {
	gateway := r.answers.Node.Gateway
	// The card's other interfaces, such as further VLANs, exist too; a second card's do not.
	card := stack[len(stack)-1].name
	usable := slices.DeleteFunc(slices.Clone(s.gateways), func(g nmGateway) bool { return !s.isOn(g.via, card) })
	switch {
	case len(s.gateways) == 0 && slices.ContainsFunc(s.interfaces, func(i nmInterface) bool { return i.ipv4.automatic && s.isOn(i.name, card) }):
	case len(s.gateways) == 0:
		r.refuseBuild(keyNMState, "has no default route, which the node's agent requires; add one for 0.0.0.0/0 under routes.config")
	case len(usable) == 0:
		r.refuseBuild(keyNMState, "has its default route on %s and the node's address on %s, but the VM has one network card; put both on the same one",
			quote(s.gateways[0].via), quote(stack[0].name))
	case gateway.IsValid() && !slices.ContainsFunc(usable, func(g nmGateway) bool { return g.address == gateway.String() }):
		r.refuseBuild("node.gateway", "%s is not the gateway %s in node.nmstate, which replaces this key; make them the same, or leave it out", gateway, quote(usable[0].address))
	}
}

// isOn reports whether an interface is that card, or is built on it.
func (s nmstate) isOn(name, card string) bool {
	seen := map[string]bool{}
	for next := []string{name}; len(next) > 0; next = next[1:] {
		if !seen[next[0]] {
			seen[next[0]] = true
			next = append(next, s.named(next[0]).lower...)
		}
	}
	return seen[card]
}
