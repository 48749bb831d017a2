package steps

import (
	"context"
	"fmt"
	"os"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/state"
)

// observeSealedImage finds a sealed image done, unless it has grown old and
// certainly never booted. OpenShift's documentation asks for a fresh image, but
// only the credentials of the one that booted fit the cluster, so any doubt
// keeps it, with a warning.
func (in *Install) observeSealedImage(ctx context.Context) (engine.Finding, error) {
	facts, sealed := in.State.Facts(), engine.Done("sealed")
	if !facts.Completed.IsZero() || time.Since(facts.Build.Time) < imageLife {
		return sealed, nil
	}
	vm, err := in.machine().Find(ctx)
	if err != nil || vm.Running {
		return sealed, nil //nolint:nilerr // the steps that need the VM say what is wrong with it
	}
	stayedOff, err := in.Proxmox().StayedOff(ctx, vm, facts.Build.Time, facts.Seal.Time)
	if err != nil {
		return sealed, err
	}
	why := "a node may have booted it"
	// A folder without the ISO was restored from a backup, and does not know what happened since.
	if _, missing := os.Stat(in.isoPath(facts.Build)); stayedOff && missing == nil {
		if in.sameInputs(ctx, facts.Build) {
			return engine.Todo("build the agent ISO again, since it is over 24 hours old and no node has booted it"), nil
		}
		why = "an answer that went into it has changed or cannot be read"
	}
	return sealed.Warn(engine.Warning{
		Text: fmt.Sprintf("the image is from %s, and OpenShift advises against old ones; it is kept, since %s", when(facts.Build.Time), why),
		Hint: fmt.Sprintf("if the install stalls, `snowiz rebuild %s` starts again with a fresh image", in.State.Name),
	}), nil
}

// sameInputs reports whether a new image would be made from just what the old
// one was. The checks do not run for a sealed build, and have passed only that.
func (in *Install) sameInputs(ctx context.Context, build state.Build) bool {
	config, err := in.imageConfig(ctx)
	if err != nil {
		return false
	}
	inputs, err := in.digest(config)
	return err == nil && inputs == build.Inputs
}

// adoptBuild makes a new build the one to boot. If it replaces a sealed one, that
// must still not have booted, since building takes minutes. The old credentials
// stay in the folder until the new cluster has answered to the new ones.
func (in *Install) adoptBuild(ctx context.Context, build state.Build) error {
	if in.State.Facts().Sealed() {
		found, err := in.observeSealedImage(ctx)
		if err != nil || found.Status != engine.StatusTodo {
			return err
		}
	}
	return in.State.Update(func(f *state.Facts) { f.Build, f.Seal, f.Booted = build, state.Seal{}, time.Time{} })
}
