package openshift

import (
	"context"
	"os"

	"snowiz/internal/engine"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/records"
	"snowiz/internal/steps/stepid"
)

// Cleanup removes what only the install needed.
type Cleanup struct {
	cluster *cluster.Cluster
	vms     *machine.Group
	dns     records.DNS
	image   *Image
}

// Step returns the step that ejects and deletes the ISO, and the credentials of other builds.
func (cl *Cleanup) Step() engine.Step {
	return engine.Step{
		ID: stepid.Tidy, Title: "Clean up",
		Observe: cl.observe,
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			if err := recordInstalled(ctx, cl.cluster, r); err != nil {
				return err
			}
			r.For(stepid.LocalDNS).Warn(cl.dns.Advice(ctx)...)
			for _, vm := range cl.vms.Where(cluster.Node.InFirstImage) {
				if err := vm.EjectISOs(ctx); err != nil {
					return err
				}
			}
			if err := cl.cluster.RemoveOtherBuilds(); err != nil {
				return err
			}
			if err := cl.image.removeISOsBut(""); err != nil {
				return err
			}
			return cl.vms.First().Uploads.DeleteAll(ctx, r)
		},
	}
}

func (cl *Cleanup) observe(ctx context.Context) (engine.Finding, error) {
	todo, facts := isoStillThere(), cl.cluster.State.Facts()
	if _, err := os.Stat(cl.image.Path(facts.Build)); err == nil || !cl.cluster.Phase().Installed() {
		return todo, nil
	}
	if cl.cluster.HasOtherBuilds() {
		return engine.Todo("delete what is left of other builds"), nil
	}
	return observeDeleted(ctx, cl.vms.First())
}

func isoStillThere() engine.Finding {
	return engine.Todo("eject the ISO and delete it, since it holds secrets")
}

func observeDeleted(ctx context.Context, vm *machine.VM) (engine.Finding, error) {
	left, settled, err := vm.Uploads.ObserveDeleted(ctx)
	switch {
	case err != nil || !settled:
		return isoStillThere(), err
	case len(left) > 0:
		return engine.Done("ISO ejected, not deleted").Warn(left...), nil
	}
	return engine.Done("ISO deleted"), nil
}
