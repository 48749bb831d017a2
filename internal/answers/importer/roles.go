package importer

import (
	"slices"

	"snowiz/internal/answers"
)

func countRole(hosts []*host, role answers.Role) (n int) {
	for _, h := range hosts {
		if h.role == role {
			n++
		}
	}
	return n
}

// wantedControlPlanes returns 1 or 3. The hosts' roles count first, then the replicas, then what the hosts and addresses imply.
func (im *importer) wantedControlPlanes(hosts []*host) int {
	l := im.layout
	stated, open := countRole(hosts, answers.ControlPlane), countRole(hosts, "")
	wanted := 1
	switch {
	case stated > 1 || l.controlPlanes.number() > 1:
		wanted = 3
	case l.controlPlanes.text != "":
	case stated+open-max(l.workers.number()-countRole(hosts, answers.Worker), 0) >= 3:
		wanted = 3
	case len(hosts) == 0 && l.api.text != "" && l.api.text != l.ingress.text && l.api.address() != l.rendezvous.address():
		wanted = 3
	}
	if l.controlPlanes.text != "" && l.controlPlanes.number() != wanted {
		im.note(Changed, l.controlPlanes.from, "was %s; snowiz makes one control plane or three, and the hosts and this number call for %d", l.controlPlanes.text, wanted)
	}
	return wanted
}

// rendezvousFirst puts the host that becomes the first node at the front, and gives it the rendezvous address.
func (im *importer) rendezvousFirst(hosts []*host, wanted int) []*host {
	rendezvous := im.layout.rendezvous
	address := rendezvous.address()
	// A host that is known to be a control plane goes before one that only may be.
	find := func(fits func(*host) bool) int {
		for _, is := range []func(*host) bool{
			func(h *host) bool { return h.role == answers.ControlPlane },
			func(h *host) bool { return h.role == "" && roleIn(h.name.text) == answers.ControlPlane },
			func(h *host) bool { return h.role == "" },
		} {
			if i := slices.IndexFunc(hosts, func(h *host) bool { return is(h) && fits(h) }); i >= 0 {
				return i
			}
		}
		return -1
	}
	owns := func(h *host) bool {
		return address.IsValid() && h.address.address() == address || h.network.has(address)
	}
	first, anyHost := find(owns), func(*host) bool { return true }
	switch unaddressed := find(func(h *host) bool { return h.address.text == "" }); {
	case first >= 0:
		if hosts[first].address.address() != address {
			im.note(Changed, rendezvous.from, "snowiz uses the IPv4 address of this host instead")
		} else if len(rendezvous.text) > len(hosts[first].address.text) {
			hosts[first].address.text = rendezvous.text // it has the prefix length too
		}
	case rendezvous.text == "":
		first = find(anyHost)
	case slices.ContainsFunc(hosts, owns):
		first = find(anyHost)
		im.note(Dropped, rendezvous.from, "is a worker's address; the first node is always a control plane")
	case unaddressed >= 0:
		first = unaddressed
		hosts[first].address = rendezvous
		if len(hosts) > 1 {
			im.note(Changed, hosts[first].from, "no host has the rendezvous address as a static one, so giving it to this host is a guess; check node.hostname and node.mac")
		}
	case len(hosts)-countRole(hosts, answers.Worker) < wanted:
		return slices.Insert(hosts, 0, &host{from: rendezvous.from, address: rendezvous, dhcp: im.layout.dhcpByDefault})
	case len(hosts) == 1 && len(hosts[0].network.addresses("ipv4")) == 0:
		first = 0
		im.prefer(&hosts[0].address, rendezvous)
	default:
		first = find(anyHost)
		im.note(Dropped, rendezvous.from, "no host has this address, so the first control plane keeps its own")
	}
	if first < 0 {
		return slices.Insert(hosts, 0, &host{})
	}
	return slices.Concat(hosts[first:first+1], hosts[:first], hosts[first+1:])
}

// assignRoles leaves the cluster with no more control planes than wanted, and gives every host a role.
func (im *importer) assignRoles(hosts []*host, wanted int) {
	if hosts[0].role == "" && len(hosts) > 1 && hosts[0].from.node != nil && im.layout.rendezvous.text == "" {
		im.note(Changed, hosts[0].from, "has no role, and becomes the first control plane")
	}
	hosts[0].role = answers.ControlPlane
	have := 0
	for _, h := range hosts {
		if h.role != answers.ControlPlane {
			continue
		}
		if have++; have > wanted {
			h.role = answers.Worker
			im.note(Changed, h.from, "becomes a worker, since the cluster has its %d control planes; snowiz makes one or three", wanted)
		}
	}
	// Where the installer would choose by hardware, the names and then the order decide.
	open := slices.DeleteFunc(slices.Clone(hosts), func(h *host) bool { return h.role != "" })
	rank := map[answers.Role]int{answers.ControlPlane: 0, "": 1, answers.Worker: 2}
	slices.SortStableFunc(open, func(a, b *host) int { return rank[roleIn(a.name.text)] - rank[roleIn(b.name.text)] })
	for _, h := range open {
		h.role = answers.Worker
		if have++; have <= wanted {
			h.role = answers.ControlPlane
		}
		im.note(Changed, h.from, "has no role, and gets the role %s", h.role)
	}
}

// addUnlisted adds the hosts of a role that the files count, but do not list.
func (im *importer) addUnlisted(hosts []*host, role answers.Role, wanted int, from field) []*host {
	missing := wanted - countRole(hosts, role)
	if missing > 0 {
		if from.node == nil {
			from = hosts[0].from
		}
		im.note(Changed, from, "the cluster needs %d more with the role %s than the files list, so nodes has entries for you to complete", missing, role)
	}
	for range missing {
		hosts = append(hosts, &host{role: role})
	}
	return hosts
}
