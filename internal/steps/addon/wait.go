package addon

import (
	"context"
	"errors"
	"fmt"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
)

// GiveUp ends a Wait with a problem that waiting cannot mend, and that has a hint of its own.
func GiveUp(problem *engine.Problem) error { return engine.Stop(finalError{problem}) }

type finalError struct{ problem *engine.Problem }

func (e finalError) Error() string { return e.problem.Error() }

// unready ends an observing pass at a wait, rather than at a change.
type unready struct{ Pending }

func (u unready) Unwrap() error { return u.Pending }

// Wait polls until ready returns nil, and fails with the hint if it stops making
// progress. An observing pass asks once.
func (r *Reconciler) Wait(ctx context.Context, hint string, ready func(context.Context) error) error {
	if !r.applying {
		err := r.Cluster.Net.Read(ctx, ready)
		if final, ok := errors.AsType[finalError](err); ok {
			return final.problem
		}
		if err == nil || kube.RequestFailed(err) || ctx.Err() != nil {
			return err
		}
		return unready{Pending(fmt.Sprintf("wait: %s", err))}
	}
	err := engine.Wait(ctx, r.Report, engine.Poll{Every: r.Cluster.Pace.Poll, Stall: r.Cluster.StallTimeout()}, ready)
	if final, ok := errors.AsType[finalError](err); ok {
		return final.problem
	}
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

// Delete deletes an object that the caller has read, and waits until its finalizers have let it go.
func (r *Reconciler) Delete(ctx context.Context, resource kube.Resource, seen kube.Meta) error {
	name := resource.Plural + "/" + seen.Name
	return r.Change("delete "+name, func() error {
		if seen.DeletionTimestamp.IsZero() {
			if err := r.Client.Delete(ctx, resource, seen); err != nil {
				return err
			}
		}
		return r.Wait(ctx, "see what holds it with `oc -n "+seen.Namespace+" describe "+name+"`", func(ctx context.Context) error {
			live, err := kube.Find[struct{ Metadata kube.Meta }](ctx, r.Client, resource, seen.Namespace, seen.Name)
			if live != nil && live.Metadata.UID == seen.UID {
				return errors.New(name + " is being deleted")
			}
			return err
		})
	})
}
