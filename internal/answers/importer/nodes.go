package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"snowiz/internal/answers"
)

const (
	keyNodes          = "nodes"
	keyAPIAddress     = "network.apiAddress"
	keyIngressAddress = "network.ingressAddress"
)

// firstNode writes a host into the keys of node and vm.
func (im *importer) firstNode(h *host) {
	im.put("node.hostname", h.name)
	im.put("node.mac", h.mac)
	im.put("node.gateway", h.gateway)
	im.put("node.nameservers", h.nameservers)
	im.put("node.searchDomains", h.searchDomains)
	for _, part := range h.hardware() {
		im.put(part.key, *part.value)
	}
	im.firstAddress(h)
	extras := h.network.extras()
	switch {
	case !h.dhcp:
	case im.draft.Get("node.mac") != "":
		im.set("node.dhcp", "true", h.from)
	case h.address.text != "" && len(extras) == 0:
		im.note(Changed, h.address.from, "becomes a static node.address, since no host names the MAC address of a DHCP reservation")
	}
	if len(extras) == 0 {
		im.useGenerated(h)
		return
	}
	im.text(h.cardName)
	im.put("node.nmstate", im.keepWhole(h, "node.nmstate", "~/nmstate.yaml", strings.Join(extras, ", ")))
}

// firstAddress sets node.address. Without a prefix length it takes the machine network's.
func (im *importer) firstAddress(h *host) {
	length := im.layout.prefixLength
	im.prefer(&length, h.prefixLength)
	switch {
	case h.address.text == "" && length.text != "":
		im.note(Dropped, length.from, "there is no address for it; write it after the one in node.address")
		return
	case h.address.text == "" || strings.Contains(h.address.text, "/"):
		im.put("node.address", h.address)
		return
	}
	bits := prefixLength(length.text)
	if i := slices.IndexFunc(im.layout.machine, func(r value) bool { return r.holds(h.address.address()) }); i >= 0 && bits == "" {
		_, bits, _ = strings.Cut(im.layout.machine[i].text, "/")
	}
	if bits == "" {
		bits = "24"
		im.note(Changed, h.address.from, "no prefix length was found, so node.address has /24; check it")
	}
	im.set("node.address", h.address.text+"/"+bits, h.address.from)
}

// furtherNodes writes the other hosts into nodes, the control planes first.
func (im *importer) furtherNodes(first *host, hosts []*host) {
	slices.SortStableFunc(hosts, func(a, b *host) int { return cmp.Compare(a.role, b.role) })
	taken := []string{strings.ToLower(im.draft.Get("cluster.name")), strings.ToLower(first.name.text)}
	for _, h := range hosts {
		taken = append(taken, strings.ToLower(h.name.text))
	}
	for i, h := range hosts {
		name := entryName(h, taken[0], im.entries, taken)
		e := entry{"name": {name, h.name.from}, "role": {string(h.role), h.from}, "address": h.address, "mac": h.mac}
		if h.name.text != name {
			e["hostname"] = h.name
		}
		for _, part := range h.hardware() {
			if part.value.text != im.draft.Get(part.key) {
				e[part.member] = *part.value
			}
		}
		e["nmstate"] = im.furtherNetwork(h, memberKey(i, "nmstate"), name)
		im.entries = append(im.entries, e)
	}
}

var nodeName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,38}[a-z0-9]$`)

// entryName returns the first label of the host's name if that is free, or else a new name such as cp2 or worker1.
func entryName(h *host, cluster string, earlier []entry, hostNames []string) string {
	isFree := func(name string) bool {
		return name != cluster && !slices.ContainsFunc(earlier, func(e entry) bool { return e["name"].text == name })
	}
	if label, _, _ := strings.Cut(strings.ToLower(h.name.text), "."); nodeName.MatchString(label) && isFree(label) {
		return label
	}
	stem, number := "worker", 1
	if h.role == answers.ControlPlane {
		stem, number = "cp", 2
	}
	for ; ; number++ {
		if name := fmt.Sprint(stem, number); isFree(name) && !slices.Contains(hostNames, name) {
			return name
		}
	}
}

// furtherNetwork returns the NMState that a further node needs, which is none if it can inherit the first node's settings.
func (im *importer) furtherNetwork(h *host, key, name string) value {
	firstDHCP := im.draft.Get("node.dhcp") != ""
	_, bits, _ := strings.Cut(im.draft.Get("node.address"), "/")
	own := value{prefixLength(h.prefixLength.text), h.prefixLength.from}
	settings := []struct {
		what, inherited string
		own             value
	}{
		{"prefix length", bits, own}, {"gateway", im.draft.Get("node.gateway"), h.gateway},
		{"nameservers", im.draft.Get("node.nameservers"), h.nameservers}, {"search domains", im.draft.Get("node.searchDomains"), h.searchDomains},
	}
	reasons, hasNMState := h.network.extras(), h.network.hasAny("interfaces")
	for _, s := range settings {
		switch {
		case s.own.text == "" || s.own.text == s.inherited:
		case hasNMState:
			reasons = append(reasons, "its own "+s.what)
		default:
			im.note(Dropped, s.own.from, "the node %s gets the first node's %s; give it nmstate to keep its own", name, s.what)
		}
	}
	if subnet := (value{text: im.draft.Get("node.address")}); hasNMState && !h.dhcp && subnet.address().Is4() && h.address.address().Is4() && !subnet.holds(h.address.address()) {
		reasons = append(reasons, "an address in another subnet")
	}
	switch {
	case h.dhcp == firstDHCP || h.from.node == nil:
	case hasNMState && h.dhcp:
		reasons = append(reasons, "DHCP, unlike the first node")
	case hasNMState:
		reasons = append(reasons, "a static address, unlike the first node")
	case h.dhcp:
		im.note(Changed, h.from, "used DHCP, and now gets a static address like the first node")
	default:
		im.note(Changed, h.from, "now gets its address from a DHCP reservation, like the first node")
	}
	if len(reasons) > 0 {
		im.text(h.cardName)
		return im.keepWhole(h, key, "~/nmstate-"+name+".yaml", strings.Join(reasons, ", "))
	}
	for _, s := range settings[1:] {
		if hasNMState && s.own.text == "" && s.inherited != "" {
			im.note(Changed, h.network.field, "names no %s, and gets the first node's", s.what)
		}
	}
	im.useGenerated(h)
	return value{}
}
