package importer

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

func (v value) isIPv6() bool { return strings.Contains(v.text, ":") }

// address returns the address, without any prefix length. It is invalid for any other text.
func (v value) address() netip.Addr {
	text, _, _ := strings.Cut(v.text, "/")
	address, _ := netip.ParseAddr(text)
	return address
}

// holds reports whether the value is a range with this address in it.
func (v value) holds(address netip.Addr) bool {
	prefix, err := netip.ParsePrefix(v.text)
	return err == nil && prefix.Contains(address)
}

// prefixLength turns a netmask into a prefix length, and leaves any other text as it is.
func prefixLength(text string) string {
	if mask, err := netip.ParseAddr(text); err == nil && mask.Is4() {
		if ones, bits := net.IPMask(mask.AsSlice()).Size(); bits != 0 {
			return strconv.Itoa(ones)
		}
	}
	return strings.TrimPrefix(text, "/")
}

// cidrs reads one range or a list of them. An item is the range itself, or has it under cidr.
func (im *importer) cidrs(list field) (ranges []value) {
	for _, item := range list.each() {
		if item.isMapping() {
			item = item.get("cidr")
		}
		for text := range strings.FieldsFuncSeq(im.text(item), func(r rune) bool { return r == ',' || r == ' ' }) {
			ranges = append(ranges, value{text, item})
		}
	}
	return ranges
}

// setRanges keeps the first range of each family, and puts IPv4 first.
func (im *importer) setRanges(key string, ranges []value) {
	if len(ranges) == 0 {
		return
	}
	var ipv4, ipv6 value
	for _, r := range ranges {
		switch {
		case r.isIPv6() && ipv6.text == "":
			ipv6 = r
		case !r.isIPv6() && ipv4.text == "":
			ipv4 = r
		default:
			im.note(Dropped, r.from, "%s takes one IPv4 range and one IPv6 range", key)
		}
	}
	if ranges[0].isIPv6() && ipv4.text != "" {
		im.note(Changed, ipv6.from, "snowiz puts the IPv4 range first in %s, so IPv4 becomes the cluster's primary family", key)
	}
	im.set(key, strings.Trim(ipv4.text+", "+ipv6.text, ", "), cmp.Or(ipv4, ipv6).from)
}

func (im *importer) serviceNetwork(list field) { im.setRanges("network.services", im.cidrs(list)) }

func (im *importer) podNetwork(list field) {
	im.setRanges("network.pods", im.cidrs(list))
	seen := false
	for _, item := range list.each() {
		if strings.Contains(item.get("cidr").scalar(), ":") {
			im.expect(item.get("hostPrefix"), "64")
		} else if !seen {
			seen = true
			im.hostPrefix(item)
		}
	}
}

func (im *importer) hostPrefix(pods field) {
	if older := pods.get("hostSubnetLength"); older.node != nil && !pods.hasAny("hostPrefix") {
		if length := im.count(older); length.text != "" {
			im.set("network.hostPrefix", strconv.Itoa(32-length.number()), older) // it counts the host's bits
		}
	}
	im.take("network.hostPrefix", pods.get("hostPrefix"))
	im.take("network.hostPrefix", pods.get("host_prefix"))
}

// machineNetwork only remembers the ranges, since which of them is kept depends on the first node.
func (im *importer) machineNetwork(list field) {
	ranges := im.cidrs(list)
	if len(ranges) == 0 {
		return
	}
	for _, earlier := range im.layout.machine {
		if !slices.ContainsFunc(ranges, func(r value) bool { return r.text == earlier.text }) {
			im.note(Dropped, earlier.from, "%s gives network.machine too, and wins", list.nameFrom(earlier.from))
		}
	}
	im.layout.machine = ranges
}

// setMachineNetwork keeps the range that holds the first node, and leaves it out where it is the default.
func (im *importer) setMachineNetwork(severalControlPlanes bool) {
	ranges := slices.Clone(im.layout.machine)
	node, _ := netip.ParsePrefix(im.draft.Get("node.address")) // an invalid one lies in no range
	if i := slices.IndexFunc(ranges, func(r value) bool { return r.holds(node.Addr()) }); i >= 0 {
		first, subnet := slices.IndexFunc(ranges, func(r value) bool { return !r.isIPv6() }), node.Masked().String()
		ranges[first], ranges[i] = ranges[i], ranges[first]
		if severalControlPlanes && ranges[first].text != subnet {
			im.note(Changed, ranges[first].from, "%swith three control planes the machine network must be the nodes' subnet, %s", describeOld(ranges[first].text), subnet)
			ranges[first].text = subnet
		}
	} else if i := slices.IndexFunc(ranges, func(r value) bool { return !r.isIPv6() }); i >= 0 && node.Addr().Is4() {
		im.note(Changed, ranges[i].from, "%sit does not hold the first node, so the machine network is that node's subnet, %s", describeOld(ranges[i].text), node.Masked())
		ranges[i].text = node.Masked().String()
	}
	im.setRanges("network.machine", ranges)
	if im.draft.Get("network.machine") == node.Masked().String() {
		im.draft.Set("network.machine", "") // it would have to follow a new address
	}
}

// sharedAddress returns the first IPv4 address in the fields, each of which is an address or a list.
func (im *importer) sharedAddress(fields ...field) (kept value) {
	for _, f := range fields {
		for _, v := range im.cidrs(f) {
			if kept.text == "" && !v.isIPv6() {
				kept = v
			} else if v.text != kept.text {
				im.note(Dropped, v.from, "snowiz shares one IPv4 address for the API and one for the ingress, and no others")
			}
		}
	}
	return kept
}
