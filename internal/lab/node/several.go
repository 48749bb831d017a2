package node

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"snowiz/internal/lab/world"
)

// The hosts of one image reboot in this order: the other masters, the workers, and
// last the rendezvous host, which bootstraps the cluster until then.
const (
	mastersReboot    = 0.41
	workersReboot    = 0.47
	rendezvousReboot = 0.53
	rebootLength     = 0.05
)

func isRendezvous(g *world.Guest) bool { return g.Address == g.Image.Rendezvous }

// rebootOf returns the moments at which a guest leaves the ISO, and is back from its disk.
func rebootOf(g *world.Guest) (reboot, rebooted float64) {
	switch {
	case !g.Image.InstallsSeveral():
		return Reboot, Rebooted
	case g.Image.Worker:
		reboot = workersReboot
	case isRendezvous(g):
		reboot = rendezvousReboot
	default:
		reboot = mastersReboot
	}
	return reboot, reboot + rebootLength
}

// Stage is one stage of a host's install, in the agent's words.
type Stage struct {
	At   float64
	Name string
}

// Stages returns the stages of one host of several, in order.
func Stages(g *world.Guest) []Stage {
	reboot, rebooted := rebootOf(g)
	stages := []Stage{{Installing, "Starting installation"}, {Bootkube, "Installing"}, {Writing, "Writing image to disk"}}
	switch {
	case g.Image.Worker:
		stages = append(stages, Stage{Written, "Waiting for control plane"})
	case isRendezvous(g):
		return append(stages, Stage{Written, "Waiting for control plane"}, Stage{workersReboot, "Waiting for bootkube"}, Stage{reboot - 0.01, "Waiting for controller"}, Stage{reboot, "Rebooting"})
	}
	return append(stages, Stage{reboot, "Rebooting"}, Stage{rebooted, "Configuring"}, Stage{rebooted + 0.005, "Joined"}, Stage{rebooted + 0.01, "Done"})
}

// holderOf returns the node that holds a shared address. For the API's, keepalived prefers one whose server runs.
func holderOf(w *world.World, fault world.Fault, addr netip.Addr) (holder Status, found bool) {
	for _, vm := range w.VMs {
		if vm.Guest == nil {
			continue
		}
		switch s := Of(vm, fault, time.Now()); {
		case !s.Up || s.Guest.Image == nil:
		case s.Guest.Image.APIAddress == addr && s.API, s.Guest.Image.IngressAddress == addr && s.FromDisk:
			return s, true
		}
	}
	return holder, false
}

// Hosts returns the guests that have booted an image, and whose agents run or have run.
func Hosts(w *world.World, fault world.Fault, image *world.Image) (hosts []Status) {
	for _, vm := range w.VMs {
		if g := vm.Guest; g != nil && g.Image != nil && g.Image.ID == image.ID {
			if s := Of(vm, fault, time.Now()); s.Progress >= Validating {
				hosts = append(hosts, s)
			}
		}
	}
	return hosts
}

// ClusterProblems returns the failing validations of the whole cluster, in the agent's words.
func ClusterProblems(w *world.World, fault world.Fault, image *world.Image) (problems []string) {
	hosts := Hosts(w, fault, image)
	if masters := slices.DeleteFunc(slices.Clone(hosts), func(s Status) bool { return s.Guest.Image.Worker }); len(masters) != image.Masters {
		problems = append(problems, fmt.Sprintf("The cluster must have exactly %d dedicated control plane nodes. Add or remove hosts, or change their roles configurations to meet the requirement.", image.Masters))
	}
	names := map[string]bool{}
	for _, s := range hosts {
		own := s.Guest.Image
		if names[own.Hostname] {
			problems = append(problems, "Hostname "+own.Hostname+" is not unique in cluster")
		}
		if names[own.Hostname] = true; own.Static != nil && image.APIAddress.IsValid() && own.Static.Address.Masked() != image.MachineNetwork[0] {
			problems = append(problems, fmt.Sprintf("The Cluster Machine CIDR %s is different than the calculated CIDR %s.", image.MachineNetwork[0], own.Static.Address.Masked()))
		}
	}
	if !image.APIAddress.IsValid() {
		return append(problems, "Couldn't resolve domain name api."+image.Cluster+" to a load balancer: the lab has none")
	}
	for kind, address := range map[string]netip.Addr{"api": image.APIAddress, "ingress": image.IngressAddress} {
		if other, _ := At(w, fault, address); other.Up && (other.Guest.Image == nil || other.Guest.Image.ID != image.ID) || slices.Contains(w.Network.Live, address) {
			problems = append(problems, fmt.Sprintf("%s vips <%s> is already in use in cidr %s", kind, address, image.MachineNetwork[0]))
		}
	}
	slices.Sort(problems)
	return slices.Compact(problems)
}

// release returns the change that starts the install of a waiting host's cluster, or nil. The install
// starts when exactly the expected number of hosts is known to the rendezvous host.
func release(w *world.World, fault world.Fault, image *world.Image, now time.Time) func() {
	hosts := Hosts(w, fault, image)
	if len(hosts) != image.Masters+image.Workers || ClusterProblems(w, fault, image) != nil ||
		slices.ContainsFunc(hosts, func(s Status) bool { return len(s.Failed) > 0 }) || !slices.ContainsFunc(hosts, func(s Status) bool { return s.Agent }) {
		return nil
	}
	// The install begins when the last host was ready, even if nobody looked at the lab then.
	var began time.Time
	for _, s := range hosts {
		if ready := TimeOf(s.Guest, Validating); s.Guest.Waiting && ready.After(began) {
			began = ready
		}
	}
	if began.After(now) {
		began = now
	}
	return func() {
		for _, s := range hosts {
			if g := s.Guest; g.Waiting {
				g.Waiting, g.Origin = false, g.Origin.Add(began.Sub(TimeOf(g, Validating)))
			}
		}
	}
}

// ignitionProblem returns the validation that fails on a worker that cannot find the cluster it is to join.
func ignitionProblem(w *world.World, g *world.Guest) []string {
	_, server := guestNetwork(w, g)
	if server == nil || !g.Image.Rendezvous.IsValid() {
		return nil
	}
	if addrs, _ := server.Addrs("api-int." + g.Image.Cluster); slices.Contains(addrs, cmp.Or(g.Image.APIAddress, g.Image.Rendezvous)) {
		return nil
	}
	return []string{"This host has failed to download the ignition file from URL https://api-int." + g.Image.Cluster + ":22623/config/worker"}
}
