package openshift

import (
	"context"
	"fmt"
	"os"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// observeSealed finds a sealed image done, unless it has grown old and
// certainly never booted. OpenShift's documentation asks for a fresh image, but
// only the credentials of the one that booted fit the cluster, so any doubt
// keeps it, with a warning.
func (im *Image) observeSealed(ctx context.Context) (engine.Finding, error) {
	facts, sealed := im.cluster.State.Facts(), engine.Done("no longer needed")
	if im.cluster.Phase().Installed() || time.Since(facts.Build.Time) < maxImageAge {
		return sealed, nil
	}
	stayedOff := true
	for _, m := range im.vms.Where(cluster.Node.InFirstImage) {
		vm, err := m.Find(ctx)
		if err != nil || vm.Running {
			return sealed, nil //nolint:nilerr // the steps that need the VM say what is wrong with it
		}
		off, err := im.cluster.Proxmox().StayedOff(ctx, vm, facts.Build.Time, facts.Seal.Time)
		if stayedOff = stayedOff && off; err != nil {
			return sealed, err
		}
	}
	why := "a node may have booted it"
	// A folder without the ISO was restored from a backup, and does not know what happened since.
	if _, missing := os.Stat(im.Path(facts.Build)); stayedOff && missing == nil {
		if im.sameInputs(ctx, facts.Build) {
			return engine.Todo("build the agent ISO again, since it is over 24 hours old and no node has booted it"), nil
		}
		why = "an answer that went into it has changed or cannot be read"
	}
	return sealed.Warn(engine.Warning{
		Text: fmt.Sprintf("the image is from %s, and OpenShift advises against old ones; it is kept, since %s", cluster.LocalTime(facts.Build.Time), why),
		Hint: fmt.Sprintf("if the install stalls, `snowiz rebuild %s` starts again with a fresh image", im.cluster.State.Name),
	}), nil
}

// sameInputs reports whether a new image would have exactly the inputs of the old one. The checks do
// not run again for a sealed build, so only those inputs are known to pass them.
func (im *Image) sameInputs(ctx context.Context, build state.Build) bool {
	config, err := im.buildConfig(ctx)
	if err != nil {
		return false
	}
	inputs, err := im.digest(config)
	return err == nil && inputs == build.Inputs
}

// adoptBuild makes a new build the one to boot. Building takes minutes, so it first checks again that
// a sealed build which it replaces has not booted. The old credentials stay in the folder until the
// new cluster has accepted the new ones.
func (im *Image) adoptBuild(ctx context.Context, build state.Build) error {
	if im.cluster.Phase().Sealed() {
		found, err := im.observeSealed(ctx)
		if err != nil || found.Status != engine.StatusTodo {
			return err
		}
	}
	return im.cluster.State.Update(func(f *state.Facts) {
		for i := range f.Nodes {
			if f.Sealed() && f.Nodes[i].Seal.Build == f.Seal.Build {
				f.Nodes[i].Seal = state.Seal{}
			}
		}
		f.Build, f.Seal, f.Booted = build, state.Seal{}, time.Time{}
	})
}
