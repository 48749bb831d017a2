package answers

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/field"
	"snowiz/internal/answers/yamldoc"
)

// nmstate is the part of a user's NMState that must agree with the other
// answers. Whether the rest is valid is for nmstatectl to say.
type nmstate struct {
	interfaces    []nmInterface
	gateways      []nmGateway // of the IPv4 default routes
	servers       []netip.Addr
	searchDomains []string
}

type nmInterface struct {
	name, kind, mac, vlan string
	down                  bool
	lower                 []string // the interfaces that it is built on
	ipv4, ipv6            nmFamily
}

type nmFamily struct {
	automatic bool
	addresses []netip.Addr
}

type nmGateway struct{ address, via string }

func readNMState(data []byte) nmstate {
	var s nmstate
	root, _ := field.ParseOne(data) // anything else has no interfaces, which the rules report
	for _, n := range yamldoc.ItemsAt(root, "interfaces") {
		i := nmInterface{
			name: yamldoc.TextAt(n, "name"), kind: cmp.Or(yamldoc.TextAt(n, "type"), "ethernet"), vlan: yamldoc.TextAt(n, "vlan", "id"),
			down: slices.Contains([]string{"down", "absent"}, yamldoc.TextAt(n, "state")),
			ipv4: readFamily(yamldoc.Get(n, "ipv4")), ipv6: readFamily(yamldoc.Get(n, "ipv6")),
		}
		i.mac, _ = parseMAC(yamldoc.TextAt(n, "mac-address"))
		if base := cmp.Or(yamldoc.TextAt(n, "vlan", "base-iface"), yamldoc.TextAt(n, "mac-vlan", "base-iface")); base != "" {
			i.lower = []string{base}
		}
		for _, section := range []string{"link-aggregation", "bridge"} {
			for _, list := range []string{"port", "ports", "slaves", "ports-config"} {
				for _, port := range yamldoc.ItemsAt(n, section, list) {
					i.lower = append(i.lower, cmp.Or(port.Value, yamldoc.TextAt(port, "name")))
				}
			}
		}
		s.interfaces = append(s.interfaces, i)
	}
	for _, route := range yamldoc.ItemsAt(root, "routes", "config") {
		if yamldoc.TextAt(route, "destination") == "0.0.0.0/0" && yamldoc.TextAt(route, "state") != "absent" {
			s.gateways = append(s.gateways, nmGateway{yamldoc.TextAt(route, "next-hop-address"), yamldoc.TextAt(route, "next-hop-interface")})
		}
	}
	for _, server := range yamldoc.ItemsAt(root, "dns-resolver", "config", "server") {
		if address, err := netip.ParseAddr(server.Value); err == nil {
			s.servers = append(s.servers, address)
		}
	}
	for _, domain := range yamldoc.ItemsAt(root, "dns-resolver", "config", "search") {
		s.searchDomains = append(s.searchDomains, strings.TrimSuffix(strings.ToLower(domain.Value), "."))
	}
	return s
}

func readFamily(n *yaml.Node) (f nmFamily) {
	is := func(key string, words ...string) bool {
		return slices.Contains(words, strings.ToLower(yamldoc.TextAt(n, key)))
	}
	if is("enabled", "false", "no", "off") {
		return f
	}
	f.automatic = is("dhcp", "true", "yes", "on") || is("autoconf", "true", "yes", "on")
	for _, entry := range yamldoc.ItemsAt(n, "address") {
		if address, err := netip.ParseAddr(yamldoc.TextAt(entry, "ip")); err == nil {
			f.addresses = append(f.addresses, address)
		}
	}
	return f
}

// stack returns the interface that has the node's address, then those that it
// is built on, down to the network card. It is empty if none can have that address.
func (s nmstate) stack(node Node) []nmInterface {
	top := slices.IndexFunc(s.interfaces, func(i nmInterface) bool { return !i.down && slices.Contains(i.ipv4.addresses, node.Address.Addr()) })
	if top < 0 {
		top = slices.IndexFunc(s.interfaces, func(i nmInterface) bool { return !i.down && i.ipv4.automatic && i.mac == node.MAC })
	}
	if top < 0 {
		top = slices.IndexFunc(s.interfaces, func(i nmInterface) bool { return !i.down && i.ipv4.automatic })
	}
	if top < 0 {
		return nil
	}
	const deepest = 8 // interfaces may name each other
	stack := []nmInterface{s.interfaces[top]}
	for last := stack[0]; len(last.lower) > 0 && len(stack) < deepest; last = stack[len(stack)-1] {
		// Of a bond's ports, the VM's one card is the one with its MAC, or else the first.
		port := slices.IndexFunc(last.lower, func(name string) bool { return node.MAC != "" && s.named(name).mac == node.MAC })
		stack = append(stack, s.named(last.lower[max(port, 0)]))
	}
	return stack
}

// named returns an interface. One that is only named by another is a network card.
func (s nmstate) named(name string) nmInterface {
	if i := slices.IndexFunc(s.interfaces, func(i nmInterface) bool { return i.name == name }); i >= 0 {
		return s.interfaces[i]
	}
	return nmInterface{name: name, kind: "ethernet"}
}

// Card returns the name by which NMState calls the network card that carries
// the node's address. It is empty if there is no such NMState.
func (n Node) Card() string {
	stack := readNMState(n.NMState).stack(n)
	if len(stack) == 0 {
		return ""
	}
	return stack[len(stack)-1].name
}
