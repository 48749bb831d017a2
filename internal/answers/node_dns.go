package answers

import (
	"net/netip"
	"slices"
)

// NodeDNS is how the node will resolve names, as far as the answers tell.
type NodeDNS struct {
	Servers []netip.Addr
	Search  []string
	// FromDHCP means that the DHCP server adds its own servers and search domains.
	FromDHCP bool
}

// DNS returns the node's resolver settings. Those of node.nmstate replace the other answers.
func (n Node) DNS() NodeDNS {
	if len(n.NMState) == 0 {
		return NodeDNS{Servers: n.Nameservers, Search: n.SearchDomains, FromDHCP: n.DHCP && len(n.Nameservers) == 0}
	}
	s := readNMState(n.NMState)
	automatic := slices.ContainsFunc(s.interfaces, func(i nmInterface) bool { return i.ipv4.automatic && !i.down })
	return NodeDNS{Servers: s.servers, Search: s.searchDomains, FromDHCP: automatic && len(s.servers) == 0}
}
