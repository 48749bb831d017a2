package importer

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers"
	"snowiz/internal/answers/yamldoc"
)

// nmstate is a host's networkConfig. Its node is nil if the host has none.
type nmstate struct{ field }

// staticAddress is an entry under an interface's ipv4.address or ipv6.address.
type staticAddress struct{ entry, iface field }

func (s staticAddress) ip() netip.Addr { return value{text: s.entry.get("ip").scalar()}.address() }

func isDown(iface field) bool {
	state := iface.get("state").scalar()
	return state == "down" || state == "absent"
}

// addresses lists the static addresses of a family, ipv4 or ipv6, that are in effect.
func (n nmstate) addresses(family string) (all []staticAddress) {
	for _, iface := range n.get("interfaces").items() {
		if isDown(iface) || iface.get(family+".enabled").isFalse() {
			continue
		}
		for _, entry := range iface.get(family + ".address").items() {
			all = append(all, staticAddress{entry, iface})
		}
	}
	return all
}

func (n nmstate) has(address netip.Addr) bool {
	return address.IsValid() && slices.ContainsFunc(append(n.addresses("ipv4"), n.addresses("ipv6")...), func(s staticAddress) bool { return s.ip() == address })
}

func (n nmstate) usesDHCP() bool {
	return slices.ContainsFunc(n.get("interfaces").items(), func(iface field) bool { return !isDown(iface) && iface.get("ipv4.dhcp").isTrue() })
}

// defaultRoute returns the IPv4 default route over an interface, or else the first.
func (n nmstate) defaultRoute(iface field) (route field) {
	for _, r := range n.get("routes.config").items() {
		switch {
		case r.get("destination").scalar() != "0.0.0.0/0" || isDown(r):
		case r.get("next-hop-interface").scalar() == iface.get("name").scalar():
			return r
		case route.node == nil:
			route = r
		}
	}
	return route
}

// nodeAddress finds the address by which the cluster knows the host: the rendezvous address, one in
// the cluster's subnets, or one beside the default route. With DHCP, any other is a second network's.
func (n nmstate) nodeAddress(rendezvous netip.Addr, subnets []value) staticAddress {
	all := n.addresses("ipv4")
	for _, fits := range []func(staticAddress) bool{
		func(s staticAddress) bool { return rendezvous.IsValid() && s.ip() == rendezvous },
		func(s staticAddress) bool {
			return slices.ContainsFunc(subnets, func(subnet value) bool { return subnet.holds(s.ip()) })
		},
		func(s staticAddress) bool {
			route := n.defaultRoute(s.iface)
			return route.node != nil && route.get("next-hop-interface").scalar() == s.iface.get("name").scalar()
		},
		func(staticAddress) bool { return !n.usesDHCP() },
	} {
		if i := slices.IndexFunc(all, fits); i >= 0 {
			return all[i]
		}
	}
	return staticAddress{}
}

// card returns the name and the settings of the network card under an address, through any bond, bridge or VLAN.
func (n nmstate) card(address netip.Addr) (name string, settings field) {
	if n.node == nil {
		return "", field{}
	}
	name = answers.Node{Address: netip.PrefixFrom(address, address.BitLen()), NMState: yamldoc.Dump(n.node)}.Card()
	for _, iface := range n.get("interfaces").items() {
		if iface.get("name").scalar() == name {
			return name, iface
		}
	}
	return name, field{}
}

// extras lists what the NMState has that the node's keys cannot say.
func (n nmstate) extras() (found []string) {
	note := func(has bool, what string) {
		if has && !slices.Contains(found, what) {
			found = append(found, what)
		}
	}
	ifaces, routes, static := n.get("interfaces").items(), n.get("routes.config").items(), n.addresses("ipv4")
	note(len(ifaces) > 1, "several interfaces")
	for _, iface := range ifaces {
		kind, ipv6, mtu := cmp.Or(iface.get("type").scalar(), "ethernet"), iface.get("ipv6"), iface.get("mtu").scalar()
		if !yamldoc.IsName(kind) {
			kind = "other"
		}
		note(kind != "ethernet", "an interface of type "+kind)
		note(len(iface.get("ipv4.address").items()) > 1, "several addresses")
		note(ipv6.hasAny("enabled", "address") && !ipv6.get("enabled").isFalse(), "IPv6")
		note(mtu != "" && mtu != "1500", "an MTU other than 1500")
		note(len(ifaces) == 1 && (isDown(iface) || iface.get("ipv4.enabled").isFalse()), "no interface with IPv4")
		note(len(ifaces) == 1 && n.usesDHCP() && len(static)+len(routes) > 0, "static settings beside DHCP")
	}
	route := n.defaultRoute(field{})
	note(len(routes) > 1 || len(routes) == 1 && route.node == nil, "further routes")
	note(!slices.Contains([]string{"", "0", "254"}, route.get("table-id").scalar()), "a routing table of its own")
	if gateway := (value{text: route.get("next-hop-address").scalar()}).address(); len(static) == 1 && gateway.IsValid() {
		subnet, err := netip.ParsePrefix(static[0].ip().String() + "/" + static[0].entry.get("prefix-length").scalar())
		note(err == nil && !subnet.Contains(gateway), "a gateway outside its subnet")
	}
	return found
}

var secretSetting = regexp.MustCompile(`password|psk|secret|private-key|mka-c`)

func hasSecretOrTemplate(n *yaml.Node) bool {
	return unusable(n) != "" || secretSetting.MatchString(n.Value) || slices.ContainsFunc(n.Content, hasSecretOrTemplate)
}

// keepWhole returns the text of a host's NMState, or a reference to the file if it may not be copied.
// Since an NMState replaces the node's keys, one without nameservers gets those of the first node.
func (im *importer) keepWhole(h *host, key, file, why string) value {
	n := h.network
	im.used[n.node] = true
	if hasSecretOrTemplate(n.node) {
		im.note(Needed, n.field, "holds a secret or a Jinja expression, and was not copied; put it in %s, which %s refers to", file, key)
		return value{"file:" + file, n.field}
	}
	im.note(Changed, n.field, "has %s, so it is kept whole as %s; the VM has one network card, so remove that key unless the rest is needed", why, key)
	whole := yamldoc.Mapping()
	whole.Content = slices.Clone(n.node.Content)
	for _, pair := range [][2]string{{"node.nameservers", "server"}, {"node.searchDomains", "search"}} {
		if texts := im.draft.Get(pair[0]); texts != "" && !h.dhcp && !n.hasAny("dns-resolver") {
			list := yamldoc.Sequence()
			for _, text := range strings.Fields(strings.ReplaceAll(texts, ",", " ")) {
				list.Content = append(list.Content, yamldoc.String(text))
			}
			yamldoc.Put(whole, "dns-resolver.config."+pair[1], list)
			im.note(Changed, n.field, "has no dns-resolver, so %s was added to it", pair[0])
		}
	}
	return value{string(yamldoc.Dump(whole)), n.field}
}

// useGenerated accounts for a plain NMState, which snowiz writes anew from the node's keys.
func (im *importer) useGenerated(h *host) {
	iface := h.network.get("interfaces").first()
	switch ownDNS := iface.get("ipv4.auto-dns").isFalse(); {
	case h.dhcp && h.nameservers.text == "":
		im.drop(iface.get("ipv6"), "with DHCP and no nameservers of its own, the node keeps its default network settings, in which IPv6 is on")
	case ownDNS:
		im.markUsed(iface, "ipv4.auto-dns")
	case h.dhcp:
		im.note(Changed, h.nameservers.from, "now replaces the DHCP server's nameservers, instead of adding to them")
	}
	if mac := iface.get("mac-address"); mac.scalar() != "" && !strings.EqualFold(mac.scalar(), h.mac.text) {
		im.drop(mac, "differs from the card's MAC address, which the VM gets")
	}
	im.drop(h.cardName, describeOld(h.cardName.scalar())+"snowiz finds the network card by its MAC address")
	im.markUsed(iface, "name", "type", "state", "mac-address", "mtu", "ipv4.enabled", "ipv4.dhcp", "ipv6.enabled")
	im.markUsed(h.network.defaultRoute(iface), "destination", "next-hop-interface", "table-id")
}
