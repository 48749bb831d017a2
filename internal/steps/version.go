package steps

import (
	"context"
	"fmt"
	"slices"

	"snowiz/internal/answers"
	"snowiz/internal/openshift"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// NoticeUpgrade makes the records follow an upgrade that was made without snowiz, and
// reports whether there was one. A cluster that does not answer is left as it is.
func (rb *Runbook) NoticeUpgrade(ctx context.Context, req Request) (bool, error) {
	if facts := rb.State.View(); !rb.Phase().Installed() || facts.Upgrade != nil || facts.Revert != nil {
		return false, nil
	}
	asking, stop := context.WithTimeout(ctx, rb.Pace.Check)
	defer stop()
	recorded := rb.PinnedVersion()
	running, err := rb.distro.RunningVersion(asking)
	if err != nil || running == "" || running == recorded {
		return false, ctx.Err()
	}
	req.Note(fmt.Sprintf("%s runs %s now, where snowiz knew of %s. The saved answers are updated.", rb.State.Name, running, recorded))
	return true, rb.recordVersion(req, running)
}

// recordVersion saves that the cluster runs another release. The facts come first: an answer that names an earlier release is always understood.
func (rb *Runbook) recordVersion(req Request, release string) error {
	answer := versionAnswer(rb.Answers.Cluster.Version, release)
	rb.Answers.Cluster.Version = answer
	err := rb.State.Update(func(f *state.Facts) {
		if f.Release.Version != release {
			f.Release.Earlier = append(f.Release.Earlier, f.Release.Version)
		}
		f.Release.Asked, f.Release.Version, f.Seal.Answers["cluster.version"] = rb.AskedRelease(), release, answer
	})
	if err != nil {
		return err
	}
	return req.EditAnswers(func(saved *answers.Draft) *answers.Draft {
		saved.Set("cluster.version", answer)
		return saved
	})
}

// versionAnswer returns a release as a stream if the earlier answer was one.
func versionAnswer(earlier, release string) string {
	if openshift.Version(earlier).IsStream() {
		return string(openshift.Version(release).Stream())
	}
	return release
}

// OutgrownVersion returns the answer that names the cluster's release, if the given one names a release that it has been upgraded from.
func OutgrownVersion(facts state.Facts, given string) (answer string, outgrown bool) {
	admits := func(release string) bool { return openshift.Version(given).Admits(openshift.Version(release)) }
	return facts.Seal.Answers["cluster.version"], facts.Sealed() && !admits(facts.Release.Version) && slices.ContainsFunc(facts.Release.Earlier, admits)
}

// NamesOtherVersion reports whether an answer names a release that an installed cluster is not known to run or to have run.
func NamesOtherVersion(facts state.Facts, given string) bool {
	_, outgrown := OutgrownVersion(facts, given)
	return cluster.PhaseOf(facts).Installed() && !outgrown && !openshift.Version(given).Admits(openshift.Version(facts.Release.Version))
}
