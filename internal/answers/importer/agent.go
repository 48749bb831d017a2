package importer

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers"
	"snowiz/internal/answers/yamldoc"
)

const diskChosen = "snowiz makes the VM's disk and finds it by its serial number"

func (im *importer) agentConfig(root, install field) {
	if root.node == nil {
		return
	}
	im.text(root.get("kind"))
	im.expect(root.get("apiVersion"), "v1beta1")
	if name := root.get("metadata.name"); install.get("metadata.name").node == nil {
		im.take("cluster.name", name)
	} else if text := im.text(name); text != "" && text != im.draft.Get("cluster.name") {
		im.note(Dropped, name, "%sthe cluster's name is the one in %s", describeOld(text), install.file)
	}
	im.take("node.ntp", root.get("additionalNTPSources"))
	im.take("image.minimal", root.get("minimalISO"))
	if base := root.get("bootArtifactsBaseURL"); im.draft.Get("image.minimal") == "" {
		im.drop(base, "snowiz boots from an ISO, and needs this only for a minimal one")
	} else {
		im.take("image.bootArtifactsURL", base)
	}

	rendezvous := root.get("rendezvousIP")
	ip := im.text(rendezvous)
	host := im.chooseHost(root.get("hosts"), ip)
	im.host(host, ip)
	network := host.get("networkConfig")
	static := staticAddress(network, ip)
	length := im.text(static.get("prefix-length"))
	if own := im.text(static.get("ip")); ip == "" {
		rendezvous, ip = static.get("ip"), own
	} else if own != "" && own != ip {
		im.note(Changed, static.get("ip"), "%sthe node's address is rendezvousIP", describeOld(own))
	}
	im.address(rendezvous, ip, length)
	switch {
	case static.node != nil:
	case im.draft.Get("node.mac") != "":
		im.set("node.dhcp", "true", host)
	case ip != "":
		im.note(Changed, rendezvous, "becomes a static node.address, since no host names the MAC address of a DHCP reservation")
	}
	im.network(network)
}

// address sets the node's address. Without a prefix length it takes the machine network's.
func (im *importer) address(from field, ip, length string) {
	if ip == "" || strings.Contains(ip, "/") {
		im.set("node.address", ip, from)
		return
	}
	address, _ := netip.ParseAddr(ip) // Resolve says what is wrong with it
	ranges := strings.Split(im.draft.Get("network.machine"), ", ")
	if machine, err := netip.ParsePrefix(ranges[0]); err == nil && machine.Contains(address) {
		bits := strconv.Itoa(machine.Bits())
		if length = cmp.Or(length, bits); length == bits && len(ranges) == 1 {
			im.draft.Set("network.machine", "") // it is the default, and would have to follow a new address
		}
	}
	if length == "" {
		length = "24"
		im.note(Changed, from, "no prefix length was found, so node.address has /24; check it")
	}
	im.set("node.address", ip+"/"+length, from)
}

// chooseHost keeps the host with the rendezvous address, or else the first.
func (im *importer) chooseHost(list field, ip string) field {
	hosts := list.items()
	if len(hosts) == 0 {
		im.text(list)
		return field{}
	}
	kept := max(0, slices.IndexFunc(hosts, func(h field) bool { return staticAddress(h.get("networkConfig"), ip).get("ip").scalar() == ip }))
	for i, other := range hosts {
		if i != kept {
			im.drop(other, "snowiz installs one node")
		}
	}
	return hosts[kept]
}

func (im *importer) host(host field, ip string) {
	im.take("node.hostname", host.get("hostname"))
	im.expect(host.get("role"), "master")
	hints := host.get("rootDeviceHints")
	if device := hints.get("deviceName"); device.node != nil && len(hints.node.Content) == 2 {
		hints = device
	}
	im.drop(hints, describeOld(hints.scalar())+diskChosen)
	cards := host.get("interfaces").items()
	kept := max(0, slices.IndexFunc(cards, func(card field) bool { return card.get("name").scalar() == cardWith(host.get("networkConfig"), ip) }))
	for i, card := range cards {
		if i != kept {
			im.drop(card, "the VM has one network card")
			continue
		}
		im.take("node.mac", card.get("macAddress"))
		if name := card.get("name"); isPlain(host.get("networkConfig")) {
			im.drop(name, describeOld(name.scalar())+"snowiz finds the network card by its MAC address")
		} else {
			im.text(name)
		}
	}
}

// cardWith returns the name of the network card that carries the node's address in an NMState.
func cardWith(network field, ip string) string {
	if network.node == nil {
		return ""
	}
	address, _ := netip.ParseAddr(cmp.Or(ip, staticAddress(network, ip).get("ip").scalar()))
	return answers.Node{Address: netip.PrefixFrom(address, address.BitLen()), NMState: yamldoc.Dump(network.node)}.Card()
}

// staticAddress finds the IPv4 entry with this address in NMState, or else the first.
func staticAddress(network field, ip string) field {
	var first field
	for _, card := range network.get("interfaces").items() {
		for _, entry := range card.get("ipv4.address").items() {
			if entry.get("ip").scalar() == ip {
				return entry
			}
			first = cmp.Or(first, entry)
		}
	}
	return first
}

// isPlain reports whether the node's keys can say all that matters in this NMState.
func isPlain(network field) bool { return len(extraSettings(network)) == 0 }

// extraSettings lists what an NMState has besides one static address on one card.
func extraSettings(network field) (found []string) {
	note := func(has bool, what string) {
		if has && !slices.Contains(found, what) {
			found = append(found, what)
		}
	}
	cards, routes := network.get("interfaces").items(), network.get("routes.config").items()
	note(len(cards) > 1, "several interfaces")
	for _, card := range cards {
		kind, ipv6, mtu := cmp.Or(card.get("type").scalar(), "ethernet"), card.get("ipv6.enabled"), card.get("mtu").scalar()
		if !yamldoc.IsName(kind) {
			kind = "other"
		}
		note(kind != "ethernet", "an interface of type "+kind)
		note(len(card.get("ipv4.address").items()) > 1, "several addresses")
		note(ipv6.node != nil && !ipv6.isFalse(), "IPv6")
		note(mtu != "" && mtu != "1500", "an MTU other than 1500")
	}
	note(len(routes) > 1 || len(routes) == 1 && routes[0].get("destination").scalar() != "0.0.0.0/0", "further routes")
	return found
}

func (im *importer) network(network field) {
	im.take("node.nameservers", network.get("dns-resolver.config.server"))
	im.take("node.searchDomains", network.get("dns-resolver.config.search"))
	for _, route := range network.get("routes.config").items() {
		if route.get("destination").scalar() == "0.0.0.0/0" {
			im.take("node.gateway", route.get("next-hop-address"))
			im.markUsed(route, "destination", "next-hop-interface", "table-id")
			break
		}
	}
	card := network.get("interfaces").first()
	switch {
	case isPlain(network):
		if im.draft.Get("node.mac") == "" {
			im.take("node.mac", card.get("mac-address"))
		}
		if im.draft.Get("node.dhcp") != "" && im.draft.Get("node.nameservers") == "" {
			im.drop(card.get("ipv6"), "with DHCP and no nameservers of its own, the node keeps its default network settings, in which IPv6 is on")
		} else if card.get("ipv4.auto-dns").isFalse() {
			im.markUsed(card, "ipv4.auto-dns")
		}
		im.markUsed(card, "name", "type", "state", "mac-address", "mtu", "ipv4.enabled", "ipv4.dhcp", "ipv6.enabled")
	case hasSecretOrTemplate(network.node):
		im.used[network.node] = true
		im.set("node.nmstate", "file:~/nmstate.yaml", network)
		im.note(Needed, network, "holds a secret or a Jinja expression, and was not copied; put it in ~/nmstate.yaml, which node.nmstate refers to")
	default:
		im.used[network.node] = true
		im.set("node.nmstate", string(yamldoc.Dump(network.node)), network)
		im.note(Changed, network, "has %s, so it is kept whole as node.nmstate; the VM has one network card, "+
			"so remove that key unless the rest is needed", strings.Join(extraSettings(network), ", "))
	}
}

// markUsed leaves out of the notes the settings that the generated configuration has in some form.
func (im *importer) markUsed(f field, paths ...string) {
	for _, path := range paths {
		im.text(f.get(path))
	}
}

var secretSetting = regexp.MustCompile(`password|psk|secret|private-key|mka-c`)

func hasSecretOrTemplate(n *yaml.Node) bool {
	return unusable(n) != "" || secretSetting.MatchString(n.Value) || slices.ContainsFunc(n.Content, hasSecretOrTemplate)
}
