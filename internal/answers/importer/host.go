package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"snowiz/internal/answers"
)

// listedHost is a host as a file lists it. Its variables are spelled as in an agent-config or as in Ansible.
type listedHost struct {
	from          field
	name          value        // the inventory's name for it, or its address
	role          answers.Role // that of its group or list
	variables     variables
	fromInstaller bool // the installer gives a host without a static address one by DHCP
}

// host is what is known about one machine of the cluster.
type host struct {
	from                                field
	role                                answers.Role // empty until a file or assignRoles gives one
	name, address, mac                  value
	prefixLength                        value
	gateway, nameservers, searchDomains value
	cores, memory, disk, proxmoxNode    value
	dhcp                                bool
	network                             nmstate
	cardName                            field
}

var (
	controlPlaneWord = regexp.MustCompile(`(?i)(^|[^a-z])(masters?|control([_-]?planes?)?|ctlplanes?|cp)($|[^a-z])`)
	workerWord       = regexp.MustCompile(`(?i)(^|[^a-z])(workers?|computes?|app[_-]nodes?)($|[^a-z])`)
)

// roleIn returns the role that a word or the name of a group speaks of, or "".
func roleIn(name string) answers.Role {
	switch controlPlane, worker := controlPlaneWord.MatchString(name), workerWord.MatchString(name); {
	case controlPlane && !worker:
		return answers.ControlPlane
	case worker && !controlPlane:
		return answers.Worker
	}
	return ""
}

// listHosts takes the installer's list of hosts in the place of any that a weaker file gave.
func (im *importer) listHosts(list field) {
	if len(list.items()) == 0 {
		return
	}
	for _, earlier := range im.layout.hosts {
		im.drop(earlier.from, list.nameFrom(earlier.from)+" lists the hosts too, and wins")
	}
	im.layout.hosts = nil
	for _, item := range list.items() {
		if item.isMapping() {
			im.layout.hosts = append(im.layout.hosts, listedHost{from: item, variables: flatten("", item, 0), fromInstaller: true})
		}
	}
}

func (l listedHost) network() nmstate {
	for _, v := range l.variables.matching(hostNetworkNames) {
		if v.isMapping() {
			return nmstate{v.field}
		}
	}
	return nmstate{}
}

// readHost reads a listed host. The subnets tell its address in the cluster from those on other networks.
func (im *importer) readHost(l listedHost, subnets []value) *host {
	v := l.variables
	im.useInPart(l.from)
	read := func(names string) value { return im.value(im.choose(v, names)) }
	h := &host{
		from: l.from, role: l.role, network: l.network(), name: read(hostNameNames), address: im.hostAddress(v),
		prefixLength: read(prefixLengthNames), gateway: read(gatewayNames), nameservers: read(nameserverNames), searchDomains: read(searchDomainNames),
		cores: read(coresNames), memory: im.size(v, memoryNames), disk: im.size(v, diskNames), proxmoxNode: read(proxmoxNodeNames),
	}
	if l.name.address().IsValid() {
		h.address = cmp.Or(h.address, l.name)
	} else if h.name.text == "" {
		h.name = l.name
	}
	if role := read("=role node_role"); role.text != "" {
		h.role = im.readRole(role, l.role)
	}
	static := h.network.nodeAddress(im.layout.rendezvous.address(), subnets)
	im.prefer(&h.address, im.value(static.entry.get("ip")))
	im.prefer(&h.prefixLength, im.value(static.entry.get("prefix-length")))
	im.prefer(&h.gateway, im.value(h.network.defaultRoute(static.iface).get("next-hop-address")))
	im.prefer(&h.nameservers, im.value(h.network.get("dns-resolver.config.server")))
	im.prefer(&h.searchDomains, im.value(h.network.get("dns-resolver.config.search")))
	h.dhcp = static.entry.node == nil && (l.fromInstaller || h.network.usesDHCP())
	h.mac = read(macNames)
	im.readCard(h, v.named("interfaces").items(), static.iface)
	hints := v.named("root_device_hints")
	if device := hints.get("deviceName"); device.node != nil && len(hints.node.Content) == 2 {
		hints = device
	}
	im.drop(hints, describeOld(hints.scalar())+diskChosen)
	return h
}

func (im *importer) readRole(role value, ofGroup answers.Role) answers.Role {
	if role.text == "arbiter" {
		im.note(Changed, role.from, "snowiz makes no arbiter, so this host becomes a full control plane")
		return answers.ControlPlane
	}
	known := roleIn(role.text)
	if known == "" && role.text != "auto-assign" {
		im.note(Dropped, role.from, "%sa node is a control plane or a worker", describeOld(role.text))
	}
	return cmp.Or(known, ofGroup)
}

// hostAddress falls back on ansible_host, which may also be a name or a way in from another network.
func (im *importer) hostAddress(v variables) value {
	if own := im.value(im.choose(v, hostAddressNames)); own.text != "" {
		return own
	}
	way := im.value(v.named("ansible_host"))
	if way.text != "" && !way.address().IsValid() {
		im.note(Dropped, way.from, "is not an IP address, and snowiz looks up no name here")
		return value{}
	}
	return way
}

// readCard takes the MAC address of the card that carries the host's address, which is on the interface top.
func (im *importer) readCard(h *host, cards []field, top field) {
	name, settings := h.network.card(h.address.address())
	kept := slices.IndexFunc(cards, func(card field) bool { return name != "" && card.get("name").scalar() == name })
	stated := settings.get("mac-address")
	if own := top.get("mac-address"); own.scalar() != "" && top.node != settings.node {
		stated, kept = own, -1 // a bond's own MAC says which of its ports the network knows
	}
	if kept < 0 && stated.scalar() != "" {
		kept = slices.IndexFunc(cards, func(card field) bool { return strings.EqualFold(macOf(card).scalar(), stated.scalar()) })
	} else if kept < 0 && len(cards) > 0 {
		kept = 0
		if len(cards) > 1 {
			im.note(Changed, cards[0], "nothing says which card has the node's address, so taking the first is a guess; check the MAC address")
		}
	}
	for i, card := range cards {
		if i != kept {
			im.drop(card, "the VM has one network card")
		}
	}
	if kept >= 0 {
		im.prefer(&h.mac, im.value(macOf(cards[kept])))
		h.cardName = cards[kept].get("name")
	}
	if h.mac.text == "" {
		h.mac = im.value(stated)
	}
}

func macOf(card field) field {
	for _, key := range []string{"macAddress", "mac_address", "mac-address", "mac"} {
		if card.hasAny(key) {
			return card.get(key)
		}
	}
	return field{}
}
