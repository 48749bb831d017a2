package answers

import (
	"net/netip"
	"slices"

	"snowiz/internal/answers/field"
)

const keyNMState = "node.nmstate"

// checkNMState compares the user's NMState with the other answers. Where they
// disagree, the ISO is built and boots, and then the node never answers.
func (r *checker) checkNMState() {
	a := r.answers
	if a.Node.NMState == nil || !a.Node.Address.IsValid() || r.Failed("node.mac", "node.nameservers", "node.searchDomains") {
		return
	}
	s, address := readNMState(a.Node.NMState), a.Node.Address.Addr()
	if max(len(s.interfaces), len(s.gateways), len(s.servers)) > field.MaxValues {
		r.RefuseBuild(keyNMState, "has more than %d interfaces, default routes or nameservers", field.MaxValues)
		return
	}
	stack := s.stack(a.Node)
	if len(stack) == 0 {
		found := "no IPv4 address"
		if i := slices.IndexFunc(s.interfaces, func(i nmInterface) bool { return !i.down && len(i.ipv4.addresses) > 0 }); i >= 0 {
			found = field.Join(s.interfaces[i].ipv4.addresses)
		}
		r.RefuseBuild(keyNMState, "gives the node %s, and node.address is %s; the two must name the same address", found, address)
		return
	}
	r.checkCard(stack)
	top := stack[0]
	if len(a.Network.Machine) == 2 && !top.ipv6.automatic && !slices.ContainsFunc(top.ipv6.addresses, a.Network.Machine[1].Contains) {
		r.RefuseBuild(keyNMState, "gives %s no IPv6 address in %s, which network.machine names", field.Quote(top.name), a.Network.Machine[1])
	}
	if !top.ipv4.automatic {
		r.checkStaticRoute(s, stack)
		if len(s.servers) == 0 && len(a.Image.Mirrors) == 0 && r.draft.Get("proxy.https") == "" {
			r.RefuseBuild(keyNMState, "names no nameserver, so the node could not find its images; add dns-resolver.config.server")
		}
	}
	// The NMState replaces these answers, and the checks go by them.
	if i := slices.IndexFunc(a.Node.Nameservers, func(server netip.Addr) bool { return !slices.Contains(s.servers, server) }); i >= 0 {
		r.RefuseBuild("node.nameservers", "%s is not among the nameservers in node.nmstate, which replaces this key; add it there, or leave it out here", a.Node.Nameservers[i])
	}
	if i := slices.IndexFunc(a.Node.SearchDomains, func(domain string) bool { return !slices.Contains(s.searchDomains, domain) }); i >= 0 {
		r.RefuseBuild("node.searchDomains", "%s is not among the search domains in node.nmstate, which replaces this key; add it there, or leave it out here", a.Node.SearchDomains[i])
	}
}

// checkCard compares the interfaces that carry the node's address with the VM's one network card.
func (r *checker) checkCard(stack []nmInterface) {
	a := r.answers
	for _, i := range stack {
		switch {
		case i.down:
			r.RefuseBuild(keyNMState, "%s carries the node's address, and is not up; give it state: up", field.Quote(i.name))
		case i.kind == "vlan" && a.Proxmox.VLAN != 0:
			r.RefuseBuild(keyNMState, "%s adds the tag of VLAN %s in the guest, and proxmox.vlan adds that of VLAN %d on the VM's card; tag in one place only",
				field.Quote(i.name), i.vlan, a.Proxmox.VLAN)
		case i.mac != "" && a.Node.MAC == "":
			r.RefuseBuild(keyNMState, "gives %s the mac-address %s, which the VM would not have; set node.mac to it, or take it out", field.Quote(i.name), i.mac)
		case i.mac != "" && i.mac != a.Node.MAC:
			r.RefuseBuild(keyNMState, "gives %s the mac-address %s, and node.mac is %s; the two must be the same", field.Quote(i.name), i.mac, a.Node.MAC)
		}
	}
	if top := stack[0]; !slices.Contains(top.ipv4.addresses, a.Node.Address.Addr()) && a.Node.MAC == "" && r.draft.Get("vm.existing") == "" {
		r.RefuseBuild("node.mac", "is missing; node.nmstate uses DHCP, which needs the MAC address that the reservation is for")
	}
}

func (r *checker) checkStaticRoute(s nmstate, stack []nmInterface) {
	gateway := r.answers.Node.Gateway
	// The card's other interfaces, such as further VLANs, exist too; a second card's do not.
	card := stack[len(stack)-1].name
	usable := slices.DeleteFunc(slices.Clone(s.gateways), func(g nmGateway) bool { return !s.isOn(g.via, card) })
	switch {
	case len(s.gateways) == 0 && slices.ContainsFunc(s.interfaces, func(i nmInterface) bool { return i.ipv4.automatic && s.isOn(i.name, card) }):
	case len(s.gateways) == 0:
		r.RefuseBuild(keyNMState, "has no default route, which the node's agent requires; add one for 0.0.0.0/0 under routes.config")
	case len(usable) == 0:
		r.RefuseBuild(keyNMState, "has its default route on %s and the node's address on %s, but the VM has one network card; put both on the same one",
			field.Quote(s.gateways[0].via), field.Quote(stack[0].name))
	case gateway.IsValid() && !slices.ContainsFunc(usable, func(g nmGateway) bool { return g.address == gateway.String() }):
		r.RefuseBuild("node.gateway", "%s is not the gateway %s in node.nmstate, which replaces this key; make them the same, or leave it out", gateway, field.Quote(usable[0].address))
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
