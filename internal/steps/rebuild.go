package steps

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/openshift"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// Rebuild installs a locked cluster again, on new disks. Its list is the install's.
// openCopy opens the same cluster read-only, so that the rebuild can be tried out in memory.
func (rb *Runbook) Rebuild(ctx context.Context, req Request, openCopy func() (*Runbook, error)) (Result, error) {
	rb.State.Hold()
	erasure, err := checkErasure(ctx, rb)
	if err == nil && rb.Phase().Sealed() {
		err = dryRunRebuild(ctx, req, openCopy)
	}
	if err == nil && rb.Phase().Built() {
		keep := "keep the machine, its DNS records and the old backup"
		if erasure.Machine == cluster.NoMachine {
			keep = "make a new VM; keep the DNS records and the old backup"
		}
		err = req.Erase(ctx, "Erase "+rb.State.View().Domain+" and install it again?", slices.Concat(erasure.Notes, rb.Snapshots().LostInRebuild(ctx), departures(rb), []string{
			"erase the cluster with its workloads, volumes and images", describeNewInstall(rb, req), "make new credentials", keep,
		}))
	}
	if err == nil {
		err = rb.beginRebuild()
	}
	if err != nil {
		return Result{}, err
	}
	result, err := rb.runInstall(ctx, req, false)
	if engine.IsTransient(err) || errors.Is(err, context.Canceled) || !rb.State.View().Rebuilding {
		return result, err
	}
	// This rebuild has failed or ended. Once its build has booted, the next one starts anew.
	return result, errors.Join(err, rb.State.Update(func(f *state.Facts) { f.Rebuilding = false }))
}

// describeNewInstall names the version, the answers and the storage of a rebuild.
func describeNewInstall(rb *Runbook, req Request) string {
	version, release := rb.Answers.Cluster.Version, rb.State.View().Release
	if release.Asked == rb.AskedRelease() || !rb.Answers.IsOpenShift() && openshift.Version(version).Admits(openshift.Version(release.Version)) {
		version = release.Version
	} else if openshift.Version(version).IsStream() {
		version = "the newest release of " + version
	}
	text := fmt.Sprintf("install %s %s from %s", rb.DistributionName(), version, req.AnswersFile)
	if rb.FirstNode().IsVM() {
		text += ", on the storage " + rb.Answers.Proxmox.Storage
	}
	if upgrade := rb.State.View().Upgrade; upgrade != nil {
		text += "; the unfinished upgrade to " + upgrade.To + " is given up"
	}
	return text
}

func departures(rb *Runbook) (effects []string) {
	for _, node := range rb.DepartedNodes() {
		effects = append(effects, "remove the node "+node.Name+", which is no longer in the answers")
	}
	return effects
}

// dryRunRebuild runs a rebuild's checks and plan on a copy of the state, so that
// a refusal leaves the old cluster sealed, as it was.
func dryRunRebuild(ctx context.Context, req Request, openCopy func() (*Runbook, error)) error {
	rb, err := openCopy()
	if err == nil {
		err = rb.beginRebuild()
	}
	if err != nil {
		return err
	}
	s, err := rb.scopeOf(req)
	if err != nil {
		return err
	}
	if err := refusalOf(engine.RunChecks(ctx, s.checks, rb.Pace.Check), rb.Yes); err != nil {
		return err
	}
	return refuseConflicts(ctx, rb.Steps(nil))
}

// generations is as many as fit a disk's serial number. The next is drawn at
// random: counting on from an outdated state would name the disk that is in use.
const generations = 10000

// beginRebuild unseals the cluster, so that running the steps installs it
// again on new disks. The old credentials stay until those disks are gone.
func (rb *Runbook) beginRebuild() error {
	facts := rb.State.Facts()
	for _, seal := range []state.Seal{facts.Seal, facts.Replacing} {
		for _, c := range rb.Answers.Changed(seal.Answers) {
			if c.Key == "host.ssh" || c.Key == "vm.existing" ||
				c.Key == "cluster.distribution" && slices.Contains([]string{c.Was, c.Now}, string(answers.Kubernetes)) {
				return engine.Refused("%s was %q and is now %q, which takes another machine", c.Key, c.Was, c.Now).
					WithHint("run `snowiz destroy %s` first", rb.State.Name)
			}
		}
	}
	if facts.Rebuilding && !rb.Phase().Installed() && len(rb.Answers.Changed(facts.Seal.Answers)) == 0 && nodeChanges(rb, facts) == nil {
		return nil // an interrupted rebuild carries on
	}
	return rb.State.Update(func(f *state.Facts) {
		if f.Sealed() {
			f.Unseal((f.Generation + 1 + rand.IntN(generations-1)) % generations)
		}
		f.Rebuilding = true
	})
}

// callOffRebuild is for an install, or its plan, that meets an unfinished rebuild. Only
// `rebuild` may erase a cluster, so while the old one still has its disks, it
// is sealed again. Once they are gone, the install carries on with the new one.
func (rb *Runbook) callOffRebuild(ctx context.Context, req *Request) (calledOff bool, err error) {
	previous := rb.State.Facts()
	if !previous.Reseal() {
		return false, nil
	}
	if rb.FirstNode().IsVM() {
		if intact, err := rb.vms.First().HasSystemDisk(ctx, previous.Generation); !intact {
			return false, err
		}
	}
	if _, err := compareFrozen(rb, previous); err != nil {
		return false, engine.Refused("a rebuild of %s is unfinished, and has not erased the old cluster yet\n%s", rb.State.Name, err).
			WithHint("`snowiz rebuild %s` carries on with it; to keep the old cluster, put those answers back and run again", rb.State.Name)
	}
	req.Warnings = []engine.Warning{{
		Text: "an unfinished rebuild had not erased the cluster yet; this run calls it off, and keeps the cluster",
		Hint: "`snowiz rebuild " + rb.State.Name + "` begins it anew",
	}}
	return true, rb.State.Update(func(f *state.Facts) { f.Reseal() })
}
