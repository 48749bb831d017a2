// Package cluster holds what every step works on: a cluster's answers, folder,
// nodes, phase and credentials, and the clients for Proxmox and for its API.
// It has no steps of its own, and knows no distribution's way to install.
package cluster

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"snowiz/internal/answers"
	"snowiz/internal/kube"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
)

// Cluster is one cluster's answers and folder, in a world.
type Cluster struct {
	World
	Answers *answers.Answers
	State   *state.Cluster
	// Yes is the user's consent to change what is not ours: see engine.VerdictAsk.
	Yes bool
	// SkipChecks names the checks that the user waived with --skip-check.
	SkipChecks []string
	// PreviousDNS is the DNS section of the saved answers that this run replaces.
	PreviousDNS answers.DNS

	proxmox    Lazy[*proxmox.Client]
	contact    kube.Contact
	sharedKube atomic.Pointer[kube.Client] // nil unless ShareReads is in force
}

// Skips reports whether the user has waived a check.
func (c *Cluster) Skips(check string) bool { return slices.Contains(c.SkipChecks, check) }

// EnsureIdentity gives a new install its identity. It comes before any step, since
// whatever a step makes carries that identity.
func (c *Cluster) EnsureIdentity() error {
	return c.State.Update(func(f *state.Facts) {
		if f.InstallID == "" {
			f.InstallID = uuid.NewString()
		}
		f.Domain, f.Destroyed, f.Destroying = c.Answers.Cluster.Domain(), time.Time{}, false
		if !PhaseOf(*f).Sealed() && c.Answers.Node.Address.IsValid() { // a seal has the address too
			f.Address = c.Answers.Node.Address.String()
		}
		if c.Answers.UsesProxmox() && c.Answers.VM.Existing == "" {
			f.MAC = cmp.Or(c.Answers.Node.MAC, f.MAC, randomMAC())
		}
		c.recordNodes(f)
	})
}

// StallTimeout is how long a wait may go without progress.
func (c *Cluster) StallTimeout() time.Duration {
	if c.Pace.Stall > 0 {
		return c.Pace.Stall
	}
	return c.Answers.Install.StallTimeout
}

// AskedRelease returns the distribution and version as the answers give them.
func (c *Cluster) AskedRelease() string {
	return string(c.Answers.Cluster.Distribution) + " " + c.Answers.Cluster.Version
}

// PinnedVersion returns the exact release that the answers were resolved to,
// or "" if they have not been.
func (c *Cluster) PinnedVersion() string {
	if facts := c.State.View(); PhaseOf(facts).Sealed() || facts.Release.Asked == c.AskedRelease() {
		return facts.Release.Version
	}
	return ""
}

// Product names the distribution and its release, as exactly as it is known.
func (c *Cluster) Product() string {
	return c.DistributionName() + " " + cmp.Or(c.PinnedVersion(), c.Answers.Cluster.Version)
}

// DistributionName returns the distribution as its makers write it.
func (c *Cluster) DistributionName() string {
	name := map[answers.Distribution]string{answers.OpenShift: "OpenShift", answers.OKD: "OKD", answers.Kubernetes: "Kubernetes"}
	return name[c.Answers.Cluster.Distribution]
}
