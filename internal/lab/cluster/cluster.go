package cluster

import (
	"net/netip"
	"slices"
	"time"

	"snowiz/internal/lab/node"
	"snowiz/internal/lab/world"
)

// Cluster is a Kubernetes cluster at one moment. It is not saved: it consists of
// the systems in the world whose image has its ID. So a node stays a member
// while its VM is off, and leaves when its disk is deleted.
type Cluster struct {
	Members []Member

	// lead is the control plane whose install is furthest behind. The cluster
	// has its release, its certificates and its progress from that one.
	lead  Member
	world *world.World // that it was found in
}

// Member is one node of a cluster. Its Guest and Guest.Image are set even while it is off.
type Member struct{ node.Status }

// Name returns the name of the member's Node object.
func (m Member) Name() string { return m.Guest.Image.Hostname }

// IsControlPlane reports whether the member runs an API server and etcd.
func (m Member) IsControlPlane() bool { return !m.Guest.Image.Worker }

// installed reports whether the member has ever booted from its own disk.
func (m Member) installed() bool {
	return m.Kubeadm || m.FromDisk || !m.Guest.Stopped.IsZero() || !m.Guest.Resumed.IsZero()
}

// schedulable reports whether the member runs workloads. The agent keeps them off the masters if it installs two workers.
func (m Member) schedulable() bool { return !m.IsControlPlane() || m.Guest.Image.Workers < 2 }

// kubeletRuns reports whether the member's kubelet is running now.
func (m Member) kubeletRuns() bool { return m.Up && m.installed() }

// At returns the member that has an address, and its cluster. The cluster is nil
// if no guest has the address, or if that guest is no node.
func At(w *world.World, fault world.Fault, addr netip.Addr) (*Cluster, Member) {
	status, found := node.At(w, fault, addr)
	if !found || status.Guest.Image == nil {
		return nil, Member{}
	}
	self := Member{status}
	c := &Cluster{Members: membersOf(w, fault, self.Guest.Image.ClusterID()), lead: self, world: w}
	for _, m := range c.Members {
		if m.API && (!c.lead.API || m.Progress < c.lead.Progress) {
			c.lead = m
		}
	}
	return c, self
}

// membersOf finds a cluster's nodes among the running guests and on the disks.
func membersOf(w *world.World, fault world.Fault, id string) []Member {
	var members []Member
	add := func(s node.Status) {
		if image := s.Guest.Image; image == nil || image.ClusterID() != id {
			return
		}
		// A copy of a VM has the original's node name. The one that is up counts.
		m := Member{s}
		switch i := slices.IndexFunc(members, func(other Member) bool { return other.Name() == m.Name() }); {
		case i < 0:
			members = append(members, m)
		case m.Up && !members[i].Up:
			members[i] = m
		}
	}
	for _, vm := range w.VMs {
		if vm.Guest != nil {
			add(node.Of(vm, fault, time.Now()))
		}
		for _, disk := range vm.Disks {
			switch {
			case disk.System != nil:
				add(node.Status{VM: vm, Guest: disk.System})
			case disk.HasKubeadmNode():
				add(node.Status{VM: vm, Guest: &world.Guest{Image: disk.Debian, Disk: disk.Volume}, Kubeadm: true})
			}
		}
	}
	return members
}

// APIAvailable reports whether the API answers at some member. For that, more
// than half of the control planes must be up, or etcd has no quorum.
func (c *Cluster) APIAvailable() bool {
	total := c.count(Member.IsControlPlane)
	up := c.count(func(m Member) bool { return m.IsControlPlane() && m.Up })
	// A member that alone was rolled back has forgotten what it acknowledged, and etcd does not start with it.
	diverged := c.count(func(m Member) bool { return m.IsControlPlane() && m.Up && m.VM.Rollbacks != c.lead.VM.Rollbacks }) > 0
	return c.lead.API && 2*up > total && !diverged
}

// Serves reports whether a member answers on a port: the API's on a control
// plane, and the router's or a node port on any node. It takes a nil cluster.
func (c *Cluster) Serves(m Member, port uint16) bool {
	switch {
	case c == nil || !c.APIAvailable():
		return false
	case port == APIPort:
		return m.API
	case port == RouterPort || port >= firstNodePort && m.Kubeadm:
		return m.API || m.kubeletRuns()
	}
	return false
}

// member returns the member with a node name.
func (c *Cluster) member(name string) (Member, bool) {
	if i := slices.IndexFunc(c.Members, func(m Member) bool { return m.Name() == name }); i >= 0 {
		return c.Members[i], true
	}
	return Member{}, false
}

func (c *Cluster) count(matches func(Member) bool) (n int) {
	for _, m := range c.Members {
		if matches(m) {
			n++
		}
	}
	return n
}

// image returns the cluster's release, capabilities and certificate authorities.
func (c *Cluster) image() *world.Image { return c.lead.Guest.Image }
