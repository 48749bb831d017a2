package backups

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"snowiz/internal/backup"
	"snowiz/internal/engine"
	"snowiz/internal/steps/cluster"
)

// RefuseStale is for a command that changes the cluster without the backup step. It
// refuses if the backup shows that another workstation has since rebuilt or changed
// the cluster. A backup that is out of reach must not lock anyone out, so it only
// gives a note.
func (bs *Backups) RefuseStale(ctx context.Context) (notes []string, err error) {
	_, notes, err = bs.checkStale(ctx)
	return notes, err
}

func (bs *Backups) checkStale(ctx context.Context) (b comparison, notes []string, err error) {
	if bs.cluster.Answers.Backup.Dir == "" || !bs.cluster.Phase().Built() {
		return b, nil, nil
	}
	b, unread := bs.compare(ctx, nil)
	if unread != nil {
		return b, []string{"not checked: whether another workstation has changed the cluster (" + unread.Error() + ")"}, ctx.Err()
	}
	return b, nil, b.refuseStale()
}

// Erasure is what the user should know before a destroy or a rebuild.
type Erasure struct {
	Notes   []string // for the question
	Machine cluster.MachineBuild
	// NewerInstall is the one of the notes that says that the backup has a later install of this name, or "".
	NewerInstall string
}

// RefuseStaleErase is RefuseStale for destroy and rebuild, whose question must show the
// notes. A rebuild that left no backup cannot be restored, so it is named and not refused.
func (bs *Backups) RefuseStaleErase(ctx context.Context) (Erasure, error) {
	b, notes, err := bs.checkStale(ctx)
	if err != nil {
		return Erasure{}, err
	}
	e := Erasure{Notes: notes, Machine: bs.machineBuild(ctx)}
	if e.Machine == cluster.AnotherBuild {
		e.Notes = append(e.Notes, "the cluster has been rebuilt since this state was saved, perhaps from another workstation, and that is the one to be erased")
	}
	newer := func(s backup.Summary) bool { return s.Install != b.facts.InstallID && s.Order > b.summary.Order }
	if e.Machine != cluster.ThisBuild && b.summary.Build != "" && slices.ContainsFunc(b.builds(), newer) {
		e.NewerInstall = "the backup has another, newer install of " + b.facts.Domain + ", which may still run; `" + b.restore + "` brings its state here"
		e.Notes = append(e.Notes, e.NewerInstall)
	}
	return e, nil
}

// refuseStale keeps an outdated folder from overwriting what another workstation has backed up.
func (b comparison) refuseStale() error {
	var problem *engine.Problem
	evidence := b.own.Location
	switch {
	case b.newer != nil && !b.rolledBack:
		evidence = b.location.Join(b.newer.Build)
		for _, other := range b.others {
			if strings.HasPrefix(other.Location.Dir, evidence.Dir) {
				evidence = other.Location
			}
		}
		problem = engine.Refused("%s has been rebuilt since this state was saved: the backup has the newer build %s, from %s", b.facts.Domain, b.newer.Build, writtenBy(*b.newer))
	case b.summary.PKIRevision > b.facts.PKI.Revision:
		problem = engine.Refused("the backup has a newer CA or newer certificates than this state folder")
	case b.summary.CopyID != "" && !b.facts.Backup.Knows(b.summary.CopyID):
		problem = engine.Refused("the backup has changes that this state folder lacks, from %s", writtenBy(b.summary))
	default:
		return nil
	}
	return problem.WithHint("bring the cluster's folder up to date with `%s`; if this folder is the right one, move %s out of the backup", b.restore, evidence)
}

func writtenBy(s backup.Summary) string { return "a run on " + cmp.Or(s.Host, "another workstation") }

// builds returns what the manifests say of this cluster's other builds.
func (b comparison) builds() (builds []backup.Summary) {
	for _, other := range b.others {
		if manifest, ok := other.Manifest(); ok && manifest.Domain == b.facts.Domain && manifest.Build != b.build {
			builds = append(builds, manifest.Summary)
		}
	}
	return builds
}

// newerBuild returns the latest build of this install, if that is a later one than the folder's.
func (b comparison) newerBuild() (newer *backup.Summary) {
	order := b.facts.Backup.Order
	if b.facts.Backup.Build != b.build {
		if !b.own.Exists() {
			return nil // it was only just made
		}
		order = b.summary.Order
	}
	for _, other := range b.builds() {
		if other.Install == b.facts.InstallID && other.Order > order {
			newer, order = &other, other.Order
		}
	}
	return newer
}

// order returns the build's place among those in the backup. A build goes after all
// the others when it first arrives there, or when the machine has gone back to it.
func (b comparison) order() int {
	order := b.facts.Backup.Order
	switch known := b.facts.Backup.Build == b.build; {
	case b.own.Exists() && !b.rolledBack && known:
		return order
	case b.own.Exists() && !b.rolledBack:
		return b.summary.Order
	case !known:
		order++
	}
	for _, other := range b.builds() {
		order = max(order, other.Order+1)
	}
	return max(order, 1)
}

// machineBuild compares the sealed build, if there is one, with the one that the VM or host has.
func (bs *Backups) machineBuild(ctx context.Context) cluster.MachineBuild {
	if !bs.cluster.Phase().Sealed() {
		return cluster.UnknownBuild
	}
	return bs.onMachine(ctx)
}
