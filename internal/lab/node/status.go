// Package node simulates what happens inside a VM: whether it boots, and how far its
// install has come. Progress follows from the wall clock, so it goes on while no
// snowiz runs.
package node

import (
	"net/netip"
	"time"

	"snowiz/internal/lab/resolver"
	"snowiz/internal/lab/world"
)

// The moments of a healthy install, as fractions of its length.
const (
	SSHUp        = 0.03
	AgentUp      = 0.05
	Validating   = 0.06
	Validated    = 0.09
	Preparing    = 0.12
	Installing   = 0.16
	Bootkube     = 0.19
	APIUp        = 0.22
	Writing      = 0.26
	Written      = 0.40
	Reboot       = 0.43
	Rebooted     = 0.48
	Bootstrapped = 0.55
	Initialized  = 0.96
	Complete     = 1.0
)

const (
	// restartTime is the fraction of the install's length that a start from disk takes. The operators then need as long again.
	restartTime = 0.06
	// slowdown stretches the operators' rollout past the time limit of both the older and the newer installer.
	slowdown = 5.5
	// The moments at which faults take effect.
	secondReboot, secondRebooted = 0.68, 0.77
	degradedAt                   = 0.92
)

// Status is a guest at one moment.
type Status struct {
	VM       *world.VM
	Guest    *world.Guest
	Progress float64 // 0 to Complete

	Up         bool // its address answers
	FromDisk   bool // the installed system has started
	Agent      bool // port 8090
	API        bool // its API server runs; the cluster decides whether that answers
	Kubeadm    bool // it is Debian with kubeadm, whose node name and certificates Guest.Image then holds
	Starting   bool // its operators are coming back after a start
	Rolling    bool // kube-apiserver rolls out a new revision
	Restarting bool // the API is down for that rollout
	PullFailed bool // preparing has failed, because an image could not be pulled
	SlowDisk   bool
	Degraded   bool // authentication suffers from the slow disk
	SecondBoot bool // the ISO has started again

	Failed []string // blocking host validations
}

// At returns the guest that has an address, if one is switched on.
func At(w *world.World, fault world.Fault, addr netip.Addr) (status Status, found bool) {
	for _, vm := range w.VMs {
		if vm.Guest != nil && vm.Guest.Address == addr && !status.Up {
			status, found = Of(vm, fault, time.Now()), true
		}
	}
	if !found {
		return holderOf(w, fault, addr)
	}
	return status, found
}

// Resolvers tells the DNS simulator which nodes answer queries.
func Resolvers(w *world.World, fault world.Fault) resolver.Nodes {
	return func(addr netip.Addr) string {
		if s, _ := At(w, fault, addr); (s.API || s.Restarting || s.Up && s.Guest.Image != nil && s.Guest.Image.IngressAddress.IsValid()) && s.FromDisk {
			return s.Guest.Image.Cluster
		}
		return ""
	}
}

// Of returns the status of a VM's guest.
func Of(vm *world.VM, fault world.Fault, now time.Time) Status {
	g := vm.Guest
	s := Status{VM: vm, Guest: g, Failed: g.Failed, SlowDisk: fault == world.SlowDisk}
	if g.Unreachable != "" || fault == world.NoNetwork || fault == world.NodeSilent && g.Image != nil && g.Image.Worker {
		return s
	}
	p := fraction(g, now.Sub(g.Origin))
	if g.Image == nil {
		s.Progress, s.Up = min(p, SSHUp), p >= SSHUp
		if disk := vm.Disk(g.Disk); s.Up && disk != nil && disk.HasKubeadmNode() {
			running := *g
			running.Image = disk.Debian
			s.Guest, s.Progress, s.API, s.Kubeadm, s.FromDisk = &running, Complete, !disk.Debian.Worker, true, true
		}
		return s
	}
	if fault == world.ValidationStall {
		s.Failed = []string{wildcardFailure(g.Image.Cluster, netip.MustParseAddr(world.PublicAddr))}
	}
	reboot, rebooted := rebootOf(g)
	switch {
	case g.Offline != "" || fault == world.NoRegistry:
		p = min(p, SSHUp) // the agent's own service is an image from the release
	case len(s.Failed) > 0, g.Waiting:
		p = min(p, Validating)
	case g.StallsAt > 0:
		p = min(p, g.StallsAt)
	case fault == world.PullFails:
		p, s.PullFailed = min(p, Preparing), p > Preparing
	case (g.ISOFirst || fault == world.ISOReboot) && p >= rebooted:
		s.Progress, s.Up, s.Agent, s.SecondBoot = reboot, true, true, true
		return s
	case fault == world.SlowInstall && p > Bootstrapped:
		p = Bootstrapped + (p-Bootstrapped)/slowdown
	case fault == world.SlowDisk:
		p, s.Degraded = min(p, degradedAt), p >= degradedAt
	}
	s.Progress = min(p, Complete)
	down := p >= reboot && p < rebooted || fault == world.APIReboot && p >= secondReboot && p < secondRebooted
	if !g.Resumed.IsZero() {
		since := fraction(g, now.Sub(g.Resumed))
		down, s.Starting = down || since < restartTime, since < 2*restartTime
	}
	s.Up = p >= SSHUp && !down
	s.FromDisk = p >= rebooted
	s.Agent = s.Up && p >= AgentUp && p < reboot && (!g.Image.InstallsSeveral() || isRendezvous(g))
	if !g.Image.Worker {
		s.API = s.Up && p >= APIUp && (isRendezvous(g) || s.FromDisk || !g.Image.InstallsSeveral())
		s.rollOut(p, now)
	}
	return s
}

// fraction returns d as a fraction of the guest's install.
func fraction(g *world.Guest, d time.Duration) float64 {
	return float64(d) / float64(max(g.Length, time.Nanosecond))
}

// TimeOf returns the time at which a healthy install reaches a moment.
func TimeOf(g *world.Guest, moment float64) time.Time {
	return g.Origin.Add(time.Duration(moment * float64(g.Length)))
}
