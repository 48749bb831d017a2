package cluster

import (
	"cmp"

	"snowiz/internal/engine"
	"snowiz/internal/state"
)

// Phase is how far a cluster's life has come. It is derived from the saved
// facts, and never saved itself. A destroy that is under way is not a phase:
// the cluster stays in its phase until everything is gone.
type Phase int

// The phases.
const (
	// PhaseNew means that nothing has been made outside the cluster's folder.
	PhaseNew Phase = iota
	// PhasePrepared means that a VM, an upload or a DNS record may exist, and no build is sealed.
	PhasePrepared
	// PhaseSealed means that a build is sealed, and may be installing.
	PhaseSealed
	// PhaseInstalled means that the cluster has been up. From then on it is the
	// user's: snowiz restores what is missing, and overwrites nothing.
	PhaseInstalled
	// PhaseRebuilding means that the old build is set aside, and no new one is sealed.
	PhaseRebuilding
	// PhaseRebuildSealed means that the new build is sealed, and the old cluster
	// may still be on the node. Only Kubernetes, which resets the node after the seal, has it.
	PhaseRebuildSealed
	// PhaseDestroyed means that the cluster is gone, and has not been begun again.
	PhaseDestroyed
)

// PhaseOf derives the phase from a cluster's facts.
func PhaseOf(f state.Facts) Phase {
	switch replacing := f.Replacing.Build != ""; {
	case !f.Destroyed.IsZero():
		return PhaseDestroyed
	case replacing && f.Sealed():
		return PhaseRebuildSealed
	case replacing:
		return PhaseRebuilding
	case !f.Completed.IsZero():
		return PhaseInstalled
	case f.Sealed():
		return PhaseSealed
	case f.Started():
		return PhasePrepared
	}
	return PhaseNew
}

// Phase returns the cluster's phase at this moment.
func (c *Cluster) Phase() Phase { return PhaseOf(c.State.View()) }

// Sealed reports whether the current build is sealed, which freezes its answers.
func (p Phase) Sealed() bool {
	return p == PhaseSealed || p == PhaseInstalled || p == PhaseRebuildSealed
}

// Installed reports whether the current build has been up.
func (p Phase) Installed() bool { return p == PhaseInstalled }

// Rebuilding reports whether a rebuild has yet to overwrite the old build.
func (p Phase) Rebuilding() bool { return p == PhaseRebuilding || p == PhaseRebuildSealed }

// Built reports whether some build, the current or the old one, may be on the machine.
func (p Phase) Built() bool { return p.Sealed() || p.Rebuilding() }

// Destroyed reports whether the cluster is gone.
func (p Phase) Destroyed() bool { return p == PhaseDestroyed }

// RefuseDestroyed returns an error if the cluster was destroyed, and has not been begun again.
func (c *Cluster) RefuseDestroyed() error {
	if !c.Phase().Destroyed() {
		return nil
	}
	return engine.Refused("%s was destroyed", c.State.Name).WithHint("`snowiz rebuild %s` installs it again", c.State.Name)
}

// RefuseLostFacts returns an error if the folder has a build's credentials, and no longer the facts that go with them.
func (c *Cluster) RefuseLostFacts() error {
	if c.Phase() != PhaseNew || c.State.Has(state.FactsFile) || c.State.Builds() == nil {
		return nil
	}
	return engine.Refused("%s is missing, so snowiz no longer knows this cluster", c.State.Path(state.FactsFile)).
		WithHint("bring it back with `%s`; the credentials under %s are not affected", c.RestoreCommand(), c.State.Path(state.BuildsDir))
}

// RequireInstalled returns why there is no finished cluster to work on, or nil.
func (c *Cluster) RequireInstalled() error {
	switch phase, name := c.Phase(), c.State.Name; {
	case phase.Destroyed():
		return c.RefuseDestroyed()
	case phase.Rebuilding():
		return engine.Refused("a rebuild of %s is unfinished", name).
			WithHint("`snowiz rebuild %s` carries on with it; while the old cluster has its disks, `snowiz --non-interactive %s` calls it off", name, c.State.Path(state.AnswersFile))
	case !phase.Installed():
		return cmp.Or[error](c.RefuseLostFacts(),
			engine.Refused("the install of %s is unfinished", name).WithHint("run snowiz to finish the install, or `snowiz destroy %s` to give it up", name))
	}
	return c.RefuseHalfReverted()
}

// RefuseHalfReverted keeps a cluster from being used while only some of its VMs may have been rolled back.
func (c *Cluster) RefuseHalfReverted() error {
	if revert := c.State.View().Revert; revert != nil && !revert.RolledBack && c.Phase().Installed() {
		return engine.Refused("a revert of %s is unfinished, and its nodes must not run until all are rolled back", c.State.Name).
			WithHint("`snowiz snapshot revert %s %s` finishes it", revert.Snapshot, c.State.Name)
	}
	return nil
}

// MachineBuild says which build a machine has, compared with the sealed one.
type MachineBuild int

// The results of that comparison.
const (
	UnknownBuild MachineBuild = iota // the machine could not be asked, or has no build of this install
	ThisBuild
	AnotherBuild
	NoMachine // Proxmox shows no VM of this install
)
