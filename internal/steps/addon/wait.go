package addon

import (
	"context"
	"fmt"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
)

// Wait polls until ready returns nil, and fails with the hint if it stops making
// progress. An observing pass asks once.
func (r *Reconciler) Wait(ctx context.Context, hint string, ready func(context.Context) error) error {
	if !r.applying {
		err := r.Cluster.Net.Read(ctx, ready)
		if err == nil || kube.RequestFailed(err) || ctx.Err() != nil {
			return err
		}
		return Pending(fmt.Sprintf("wait: %s", err))
	}
	err := engine.Wait(ctx, r.Report, engine.Poll{Every: r.Cluster.Pace.Poll, Stall: r.Cluster.StallTimeout()}, ready)
	if err == nil || ctx.Err() != nil {
		return err
	}
	// Keep the cause as text only: a Transient one would make the engine start the whole wait again.
	return engine.Failed("%s", err.Error()).WithHint("%s; then run again to carry on", hint)
}

// WaitForRollout waits until every pod of a workload is up to date and ready.
func (r *Reconciler) WaitForRollout(ctx context.Context, w kube.Workload) error {
	return r.Wait(ctx, PodsHint(w), func(ctx context.Context) error { return r.Client.CheckRollout(ctx, w) })
}

// PodsHint says how to find out why a workload's pods are not ready.
func PodsHint(w kube.Workload) string {
	return "see why with `kubectl -n " + w.Namespace + " describe pods`"
}
