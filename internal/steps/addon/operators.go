package addon

import (
	"context"

	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// ExpectOperatorRollout must be called before a change that makes OpenShift's operators
// roll out. It is saved, so that the next run still waits if this one is killed after the change.
func (r *Reconciler) ExpectOperatorRollout(ctx context.Context) error {
	if r.Cluster.State.Facts().PKI.OperatorRollout != nil {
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
	return r.Cluster.State.Update(func(f *state.Facts) { f.PKI.OperatorRollout = rollout })
}

// WaitForOperators waits for the end of an expected rollout, if there is one.
func (r *Reconciler) WaitForOperators(ctx context.Context) error {
	rollout := r.Cluster.State.Facts().PKI.OperatorRollout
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
		return r.Cluster.State.Update(func(f *state.Facts) { f.PKI.OperatorRollout = nil })
	})
}
