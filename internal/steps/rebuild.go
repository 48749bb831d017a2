package steps

import (
	"context"
	"math/rand/v2"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/state"
)

// generations is as many as fit a disk's serial number. The next is drawn by
// chance: counting on from an outdated state would name the disk that is in use.
const generations = 10000

// BeginRebuild unseals the cluster, so that running the steps installs it
// again on new disks. The old credentials stay until those disks are gone.
func (in *Install) BeginRebuild() error {
	facts := in.State.Facts()
	for _, seal := range []state.Seal{facts.Seal, facts.Replacing} {
		for _, c := range in.Answers.Changed(seal.Answers) {
			if c.Key == "host.ssh" || c.Key == "vm.existing" ||
				c.Key == "cluster.distribution" && (c.Was == string(answers.Kubernetes) || !in.Answers.IsOpenShift()) {
				return engine.Refused("%s was %q and is now %q, which takes another machine", c.Key, c.Was, c.Now).
					WithHint("run `snowiz destroy %s` first", in.State.Name)
			}
		}
	}
	if facts.Rebuilding && facts.Completed.IsZero() && len(in.Answers.Changed(facts.Seal.Answers)) == 0 {
		return nil // an interrupted rebuild carries on
	}
	return in.State.Update(func(f *state.Facts) {
		if f.Sealed() {
			f.Unseal((f.Generation + 1 + rand.IntN(generations-1)) % generations)
		}
		f.Rebuilding = true
	})
}

// EndRebuild is for a rebuild that has failed or ended. Once its build has
// booted, the next rebuild then starts anew.
func (in *Install) EndRebuild() error {
	return in.State.Update(func(f *state.Facts) { f.Rebuilding = false })
}

// CallOffRebuild is for an install that meets an unfinished rebuild. Only
// `rebuild` may erase a cluster, so while the old one still has its disks, it
// is sealed again. Once they are gone, the install carries on with the new one.
func (in *Install) CallOffRebuild(ctx context.Context) (calledOff bool, err error) {
	former := in.State.Facts()
	if !former.Reseal() {
		return false, nil
	}
	if in.Answers.UsesProxmox() {
		if intact, err := in.machine().HasSystemDisk(ctx, former.Generation); !intact {
			return false, err
		}
	}
	if _, err := in.drift(former); err != nil {
		return false, engine.Refused("a rebuild of %s is unfinished, and has not erased the old cluster yet\n%s", in.State.Name, err).
			WithHint("`snowiz rebuild %s` carries on with it; to keep the old cluster, put those answers back and run again", in.State.Name)
	}
	return true, in.State.Update(func(f *state.Facts) { f.Reseal() })
}
