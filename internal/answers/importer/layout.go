package importer

import (
	"cmp"
	"slices"
	"strconv"

	"snowiz/internal/answers"
)

// layout is what all the files together say about the cluster's machines.
type layout struct {
	hosts                    []listedHost
	rendezvous, prefixLength value
	controlPlanes, workers   value // the replicas, if a file gives them
	platform, api, ingress   value
	machine                  []value
	dhcpByDefault            bool // the rendezvous address is an agent-config's, whose unlisted hosts use DHCP
}

// maxReplicas keeps a mistyped count from making thousands of entries.
const maxReplicas = 99

// count reads a number of machines, and is empty for anything else.
func (im *importer) count(f field) value {
	v := im.value(f)
	if n, err := strconv.Atoi(v.text); v.text != "" && (err != nil || n < 0 || n > maxReplicas) {
		im.note(Dropped, f, "expected a number from 0 to %d", maxReplicas)
		return value{}
	}
	return v
}

// number is 0 for a count that no file gives.
func (v value) number() int {
	n, _ := strconv.Atoi(v.text)
	return n
}

// placeHosts turns the layout into node, nodes and the shared addresses.
func (im *importer) placeHosts() {
	var hosts []*host
	subnets := im.layout.subnets()
	for _, listed := range im.layout.hosts {
		hosts = append(hosts, im.readHost(listed, subnets))
	}
	wanted := im.wantedControlPlanes(hosts)
	hosts = im.rendezvousFirst(hosts, wanted)
	im.assignRoles(hosts, wanted)
	hosts = im.addUnlisted(hosts, answers.ControlPlane, wanted, cmp.Or(im.layout.controlPlanes, im.layout.api).from)
	surplus := max(im.layout.controlPlanes.number()-wanted, 0) // a fourth and fifth control plane become workers
	if listed := countRole(hosts, answers.Worker); im.layout.workers.text != "" && listed > im.layout.workers.number()+surplus {
		im.note(Changed, im.layout.workers.from, "was %s; every listed host is kept, which makes it %d", im.layout.workers.text, listed)
	}
	hosts = im.addUnlisted(hosts, answers.Worker, im.layout.workers.number()+surplus, cmp.Or(im.layout.workers, im.layout.controlPlanes).from)
	im.spreadHardware(hosts)
	im.firstNode(hosts[0])
	im.setMachineNetwork(wanted > 1)
	im.furtherNodes(hosts[0], hosts[1:])
	im.sharedAddresses(wanted > 1)
}

// subnets returns the machine network, and the subnet of the rendezvous address if a host gives it.
func (l layout) subnets() []value {
	subnets := slices.Clone(l.machine)
	for _, h := range l.hosts {
		for _, s := range h.network().addresses("ipv4") {
			if s.ip() == l.rendezvous.address() {
				subnets = append(subnets, value{text: s.ip().String() + "/" + s.entry.get("prefix-length").scalar()})
			}
		}
	}
	return subnets
}

// sharedAddresses sets the addresses that three control planes share, and reports another platform than the one that snowiz writes.
func (im *importer) sharedAddresses(shared bool) {
	l := im.layout
	if shared {
		im.put(keyAPIAddress, l.api)
		im.put(keyIngressAddress, l.ingress)
		if l.platform.text != "" && l.platform.text != "baremetal" {
			im.note(Changed, l.platform.from, "three control planes are installed on the platform baremetal, where they share %s and %s and need no load balancer", keyAPIAddress, keyIngressAddress)
		}
		return
	}
	for _, v := range []value{l.api, l.ingress} {
		if v.text != "" {
			im.note(Dropped, v.from, "with one control plane, the API and the ingress are at node.address")
		}
	}
	if l.platform.text != "" && l.platform.text != "none" {
		im.note(Changed, l.platform.from, "one control plane is installed on the platform none")
	}
}
