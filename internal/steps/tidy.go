package steps

import (
	"context"
	"os"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/state"
)

func (in *Install) tidy() engine.Step {
	return engine.Step{
		ID: Tidy, Title: "Tidy", Groups: []string{groupSNO}, Needs: []string{Installed},
		Observe: in.observeTidy,
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			if err := in.recordComplete(ctx, r); err != nil {
				return err
			}
			r.Warn(in.dnsAdvice(ctx)...)
			if err := in.machine().EjectISOs(ctx); err != nil {
				return err
			}
			if err := in.removeOtherBuilds(); err != nil {
				return err
			}
			if err := in.removeISOsBut(""); err != nil {
				return err
			}
			return in.machine().Uploads.DeleteAll(ctx, r)
		},
	}
}

func (in *Install) observeTidy(ctx context.Context) (engine.Finding, error) {
	todo, facts := engine.Todo("eject the ISO and delete it, since it holds secrets"), in.State.Facts()
	if _, err := os.Stat(in.isoPath(facts.Build)); err == nil || facts.Completed.IsZero() {
		return todo, nil
	}
	if in.hasOtherBuilds() {
		return engine.Todo("delete what is left of other builds"), nil
	}
	left, settled, err := in.machine().Uploads.ObserveDeleted(ctx)
	switch {
	case err != nil || !settled:
		return todo, err
	case len(left) > 0:
		return engine.Done("ISO ejected, not deleted").Warn(left...), nil
	}
	return engine.Done("ISO deleted"), nil
}

// recordComplete saves that the install is over, after adding the CA of *.apps
// to the kubeconfig, which `oc login` needs.
func (in *Install) recordComplete(ctx context.Context, r *engine.Reporter) error {
	if !in.State.Facts().Completed.IsZero() {
		return nil
	}
	client, err := in.kube()
	if err != nil {
		return err
	}
	name := state.BuildFile(in.State.Facts().Seal.Build, state.Kubeconfig)
	config, err := in.State.ReadFile(name)
	if err != nil {
		return err
	}
	ca, err := client.IngressCA(ctx)
	if engine.IsTransient(err) {
		return err
	}
	if err == nil {
		config, err = kube.TrustAlso(config, ca)
	}
	if err != nil {
		r.Log("The kubeconfig does not trust the routes' CA: %v", err)
	} else if err := in.State.WriteFile(name, config); err != nil {
		return err
	}
	return in.State.Update(func(f *state.Facts) { f.Completed, f.Rebuilding = time.Now(), false })
}

func (in *Install) hasOtherBuilds() bool { return len(in.State.Builds()) > 1 }

// removeOtherBuilds deletes credentials that never booted, or whose disks are gone.
func (in *Install) removeOtherBuilds() error {
	for _, build := range in.State.Builds() {
		if build != in.State.Facts().Seal.Build {
			if err := in.State.Remove(state.BuildFile(build, "")); err != nil {
				return err
			}
		}
	}
	return nil
}
