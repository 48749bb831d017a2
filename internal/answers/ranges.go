package answers

import (
	"fmt"
	"net/netip"
	"slices"
)

const (
	keyMachine  = "network.machine"
	keyPods     = "network.pods"
	keyServices = "network.services"
)

// maxRanges is one for IPv4 and one for IPv6.
const maxRanges = 2

// usedRange is a range that something uses, and the key that a problem with it is reported for.
type usedRange struct {
	key, what string
	prefix    netip.Prefix
}

func (r *checker) checkRanges() {
	a := r.answers
	if max(len(a.Network.Machine), len(a.Network.Pods), len(a.Network.Services)) > maxRanges {
		return // it has been refused, and comparing each range with each would take long
	}
	r.checkFamilies()
	r.checkRangeSizes()
	if address := a.Node.Address.Addr(); address.IsValid() && len(a.Network.Machine) > 0 && !a.Network.Machine[0].Contains(address) {
		r.Refuse(keyMachine, "%s does not hold the node's address %s", a.Network.Machine[0], address)
	}
	taken := r.rangesInUse()
	for _, c := range taken {
		for _, own := range r.reserved() {
			if c.prefix.Overlaps(own.prefix) && c.key != "node.nameservers" && c.key != "node.gateway" {
				r.Refuse(c.key, "%s overlaps %s, %s; move the node to another subnet", c.what, own.prefix, own.what)
			}
		}
	}
	taken = append(taken, r.reserved()...)
	ranges := slices.Concat(usedRanges(keyPods, "the pod range", a.Network.Pods), usedRanges(keyServices, "the service range", a.Network.Services))
	var avoid []netip.Prefix
	for _, c := range slices.Concat(taken, ranges) {
		avoid = append(avoid, c.prefix)
	}
	for _, c := range ranges {
		if i := slices.IndexFunc(taken, func(t usedRange) bool { return t.prefix.Overlaps(c.prefix) }); i >= 0 {
			free := FreeRange(c.prefix, 192, avoid) // high in 10/8, where few home networks are
			avoid = append(avoid, free)
			r.refuseOverlap(c, taken[i], free)
		}
		taken = append(taken, c)
	}
}

// refuseOverlap reports the problem for the range if the user gave it, and else for what lies in it.
func (r *checker) refuseOverlap(c, other usedRange, free netip.Prefix) {
	what := other.what
	if other.key == "" {
		what = fmt.Sprintf("%s, %s", other.prefix, what)
	}
	fix := "choose another " + c.key
	if free.IsValid() {
		fix = fmt.Sprintf("set %s to a free range such as %s", c.key, free)
	}
	key := c.key
	if r.draft.Get(key) == "" && r.draft.Get(other.key) != "" && !r.Failed(other.key) {
		key = other.key
	}
	r.Refuse(key, "%s overlaps %s; %s", c.what, what, fix)
}

func usedRanges(key, what string, prefixes []netip.Prefix) []usedRange {
	var claims []usedRange
	for _, p := range prefixes {
		claims = append(claims, usedRange{key, fmt.Sprintf("%s %s", what, p), p})
	}
	return claims
}

// rangesInUse lists what the node must be able to reach.
func (r *checker) rangesInUse() []usedRange {
	a := r.answers
	var claims []usedRange
	if a.Node.Address.IsValid() {
		claims = append(claims, usedRange{"node.address", "the node's subnet at " + a.Node.Address.String(), a.Node.Address.Masked()})
	}
	if r.draft.Get(keyMachine) != "" {
		claims = append(claims, usedRanges(keyMachine, "the machine network", a.Network.Machine)...)
	}
	for _, server := range a.Node.Nameservers {
		claims = append(claims, usedRange{"node.nameservers", "the nameserver " + server.String(), netip.PrefixFrom(server, server.BitLen())})
	}
	return claims
}

func (r *checker) reserved() []usedRange {
	if !r.answers.IsOpenShift() {
		return nil
	}
	var claims []usedRange
	for _, text := range []string{"100.64.0.0/16", "100.88.0.0/16", "169.254.0.0/17", "fd98::/64", "fd97::/64", "fd69::/112"} {
		claims = append(claims, usedRange{what: "which OVN-Kubernetes keeps for itself", prefix: netip.MustParsePrefix(text)})
	}
	return claims
}

// FreeRange proposes a private IPv4 range of the same size that overlaps none of
// those taken. The search starts at 10.start.0.0. It returns the
// zero Prefix if there is none, as for an IPv6 range.
func FreeRange(like netip.Prefix, start byte, taken []netip.Prefix) netip.Prefix {
	if !like.Addr().Is4() || like.Bits() < 9 {
		return netip.Prefix{}
	}
	for i := range 256 {
		candidate := netip.PrefixFrom(netip.AddrFrom4([4]byte{10, start + byte(i), 0, 0}), like.Bits()).Masked()
		if !slices.ContainsFunc(taken, candidate.Overlaps) {
			return candidate
		}
	}
	return netip.Prefix{}
}

func (r *checker) checkFamilies() {
	a := r.answers
	keys := []string{keyPods, keyServices, keyMachine}
	lists := [][]netip.Prefix{a.Network.Pods, a.Network.Services, a.Network.Machine}
	for i, list := range lists {
		if len(list) > 0 && !list[0].Addr().Is4() || len(list) == 2 && list[1].Addr().Is4() {
			r.Refuse(keys[i], "expected one IPv4 range and, for dual stack, one IPv6 range after it")
		}
	}
	if !a.IsOpenShift() {
		lists = lists[:2] // kubeadm has no machine network
	}
	dual := slices.IndexFunc(lists, func(list []netip.Prefix) bool { return len(list) == 2 })
	if dual < 0 || r.Failed(keys...) {
		return
	}
	for i, list := range lists {
		if len(list) == 1 {
			r.Refuse(keys[i], "needs an IPv6 range too, since %s has one", keys[dual])
		}
	}
	if a.IsOpenShift() && !a.Node.DHCP && r.draft.Get("node.nmstate") == "" {
		r.Refuse("node.nmstate", "is missing; for dual stack it must give the node its IPv6 address")
	}
}

func (r *checker) checkRangeSizes() {
	a := r.answers
	hostPrefix := a.Network.HostPrefix
	if a.IsOpenShift() && hostPrefix > 25 {
		r.Refuse("network.hostPrefix", "%d leaves a node too few addresses; the most is 25", hostPrefix)
	}
	for _, pods := range a.Network.Pods {
		switch {
		case pods.Addr().Is6() && pods.Bits() > 64:
			r.Refuse(keyPods, "%s is smaller than the /64 that one node takes", pods)
		case pods.Addr().Is4() && hostPrefix != 0 && pods.Bits() > hostPrefix && r.draft.Get("network.hostPrefix") != "":
			r.Refuse("network.hostPrefix", "a node's share of /%d is larger than the pod range %s", hostPrefix, pods)
		case pods.Addr().Is4() && hostPrefix != 0 && pods.Bits() > hostPrefix:
			r.Refuse(keyPods, "%s is smaller than the /%d that one node takes; see network.hostPrefix", pods, hostPrefix)
		}
	}
	smallest := 25
	if !a.IsOpenShift() {
		smallest = 28 // kubeadm gives the cluster's DNS the tenth address
	}
	for _, services := range a.Network.Services {
		switch bits := services.Bits(); {
		case services.Addr().Is4() && (bits < 12 || bits > smallest):
			r.Refuse(keyServices, "%s must be between /12 and /%d", services, smallest)
		case services.Addr().Is6() && bits < 108:
			r.Refuse(keyServices, "%s is too large; use a /112", services)
		}
	}
}
