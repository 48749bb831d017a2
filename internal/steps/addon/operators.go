package addon

import (
	"context"

	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// ExpectOperatorRollout must be called before a change that makes OpenShift's operators
// roll out. It is saved, so that the next run still waits if this one is killed after the change.
func (r *Reconciler) ExpectOperatorRollout(ctx context.Context) error {
	if r.expectedRollout() != nil {
		return nil
	}
	operators, err := r.Client.Operators(ctx)
	if err != nil {
		return err
	}
	rollout := &state.OperatorRollout{}
	for _, o := range operators {
		if o.Degraded() || !o.Status.Conditions.Is("Available") {
			rollout.Except = append(rollout.Except, o.Metadata.Name)
		}
	}
	return r.saveRollout(rollout)
}

// WaitForOperators waits for the end of an expected rollout, if there is one.
func (r *Reconciler) WaitForOperators(ctx context.Context) error {
	rollout := r.expectedRollout()
	if rollout == nil {
		return nil
	}
	return r.Change("wait for the operators to settle", func() error {
		if len(rollout.Except) > 0 {
			r.Warn("`oc get clusteroperators` says why", "these operators were not healthy before the change, and are not waited for: %s", cluster.ShortList(rollout.Except))
		}
		show := func(text string, _, _ int) { r.Report.Status("%s", text) }
		if err := r.Cluster.AwaitOperators(ctx, r.Client, rollout.Except, show); err != nil {
			return err
		}
		return r.saveRollout(nil)
	})
}

// Add-ons run side by side, so each keeps its own rollout. The registry's is among the
// facts of the PKI, and the certificates step waits for it too during a rotation.
func (r *Reconciler) rollsRegistry() bool {
	return r.step == stepid.Registry || r.step == stepid.Certificates
}

func (r *Reconciler) expectedRollout() *state.OperatorRollout {
	if r.rollsRegistry() {
		return r.Cluster.State.View().PKI.OperatorRollout
	}
	return r.Cluster.State.View().Addons.Rollouts[r.step]
}

func (r *Reconciler) saveRollout(rollout *state.OperatorRollout) error {
	return r.Cluster.State.Update(func(f *state.Facts) {
		switch {
		case r.rollsRegistry():
			f.PKI.OperatorRollout = rollout
		case rollout == nil:
			if delete(f.Addons.Rollouts, r.step); len(f.Addons.Rollouts) == 0 {
				f.Addons.Rollouts = nil
			}
		case f.Addons.Rollouts == nil:
			f.Addons.Rollouts = map[string]*state.OperatorRollout{r.step: rollout}
		default:
			f.Addons.Rollouts[r.step] = rollout
		}
	})
}
