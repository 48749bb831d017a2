package manifests

import (
	"context"
	"fmt"
	"path"
	"slices"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

func lastOwner() addon.Owner {
	return addon.Owner{ID: stepid.UserManifests, Overwrites: true, Retains: mayHoldData}
}

// mayHoldData is true of every kind that snowiz does not know, since an operator may delete a database with its object.
func mayHoldData(o kube.Object) bool {
	return o.Kind() == "StatefulSet" || !slices.Contains([]string{
		".", "apps", "batch", "autoscaling", "policy", "rbac.authorization.k8s.io", "networking.k8s.io", "route.openshift.io",
	}, path.Dir(o.APIVersion()))
}

// Addon applies the answers' manifests, and removes the objects that have left them.
func Addon(c *cluster.Cluster) addon.Addon {
	if len(c.Answers.Manifests) == 0 && len(c.State.View().Objects[stepid.UserManifests]) == 0 {
		return addon.Addon{}
	}
	objects, malformed := Parse(c.Answers.Manifests)
	a := addon.Addon{
		Step: addon.Step(c, stepid.UserManifests, "Your manifests", func(ctx context.Context, r *addon.Reconciler) (string, error) {
			if malformed != nil {
				return "", malformed
			}
			return reconcile(ctx, r, objects)
		}),
		Checks: []engine.Check{{Name: "manifests", Steps: []string{stepid.UserManifests}, Keys: []string{"manifests"}, Unskippable: true,
			Run: func(ctx context.Context) engine.Outcome {
				if malformed != nil {
					return engine.VerdictStop.Because(malformed).WithHint("correct that file")
				}
				return checkTakeovers(ctx, c, objects)
			}}},
		Status: func(ctx context.Context, client *kube.Client) (string, bool, error) { return status(ctx, c, client) },
	}
	if malformed == nil {
		for _, o := range addon.Prunable(c, lastOwner(), objects...) {
			a.Removals = append(a.Removals, o.String())
		}
	}
	if applied := len(c.State.View().Objects[stepid.UserManifests]); applied > 0 {
		a.Summary = []cluster.Row{{Label: "Manifests", Value: count(applied)}}
	}
	return a
}

func count(objects int) string {
	if objects == 1 {
		return "1 object"
	}
	return fmt.Sprintf("%d objects", objects)
}

// changesOf returns the objects to write, and names those of them that snowiz did not make.
func changesOf(ctx context.Context, client *kube.Client, compared []kube.Comparison) (changes []kube.Object, foreign []string, err error) {
	for _, c := range compared {
		switch c.Difference {
		case kube.Same, kube.Edited: // see Step
			continue
		case kube.Foreign:
			if same, err := client.HasFields(ctx, c.Object); err != nil {
				return nil, nil, err
			} else if same {
				continue
			}
			foreign = append(foreign, c.Object.String())
		default:
		}
		changes = append(changes, c.Object)
	}
	return changes, foreign, nil
}

func takeover(foreign []string) engine.Outcome {
	return engine.VerdictAsk.Say("your manifests would change what snowiz did not make: %s", cluster.ShortList(foreign)).
		WithHint("confirm with --yes, and snowiz changes those fields and never deletes the object; or take it out of the manifests")
}

func checkTakeovers(ctx context.Context, c *cluster.Cluster, objects []kube.Object) engine.Outcome {
	if !c.Phase().Installed() {
		return engine.VerdictPass.Say("%s", count(len(objects)))
	}
	client, err := c.Kube()
	var compared []kube.Comparison
	var foreign []string
	if err == nil {
		compared, err = (&addon.Reconciler{Cluster: c, Client: client}).Compare(ctx, lastOwner(), objects)
	}
	if err == nil {
		_, foreign, err = changesOf(ctx, client, compared)
	}
	switch {
	case err != nil:
		return engine.VerdictNotChecked.Because(err)
	case foreign != nil:
		return takeover(foreign)
	}
	return engine.VerdictPass.Say("%s", count(len(objects)))
}

func reconcile(ctx context.Context, r *addon.Reconciler, objects []kube.Object) (string, error) {
	if err := r.Connect("apply your manifests: " + count(len(objects))); err != nil {
		return "", err
	}
	compared, err := r.Compare(ctx, lastOwner(), objects)
	if err != nil {
		return "", err
	}
	changes, foreign, err := changesOf(ctx, r.Client, compared)
	switch {
	case err != nil:
		return "", err
	case foreign != nil && !r.Cluster.Yes:
		return "", engine.Refused("%s", takeover(foreign).Text).WithHint("%s", takeover(foreign).Hint)
	case len(changes) > 0:
		what := fmt.Sprintf("apply %d of %s, starting with %s", len(changes), count(len(objects)), changes[0])
		if err := r.Change(what, func() error { return applyAll(ctx, r, changes) }); err != nil {
			return "", err
		}
	}
	if err := r.Prune(ctx, lastOwner()); err != nil {
		return "", err
	}
	kept, err := r.Release(lastOwner())
	for _, o := range kept {
		r.Warn("delete it yourself if it is no longer needed", "%s is no longer in the manifests and stays, since it may hold data or is not snowiz's", o)
	}
	return count(len(objects)), err
}

// applyAll tries each object in turn, and then again those that wait for something:
// their kind, a webhook, or an object that comes later in the list.
func applyAll(ctx context.Context, r *addon.Reconciler, waiting []kube.Object) error {
	const polls = 300 // five minutes
	poll := engine.Poll{Every: r.Cluster.Pace.Poll, Tries: polls, Stall: r.Cluster.StallTimeout()}
	if slices.ContainsFunc(waiting, func(o kube.Object) bool { return o.Kind() == "Subscription" }) {
		poll.Tries = 0 // an operator may take longer to bring its kinds
	}
	err := engine.Wait(ctx, r.Report, poll, func(ctx context.Context) (first error) {
		waiting = slices.DeleteFunc(waiting, func(o kube.Object) bool {
			err := r.Client.Apply(ctx, o)
			switch {
			case err == nil:
				r.Report.Log("applied %s", o)
			case kube.IsRejected(err):
				first = engine.Stop(err)
			case first == nil:
				first = err
			}
			return err == nil
		})
		return first
	})
	if err == nil || ctx.Err() != nil {
		return err
	}
	if err := r.ForgetMissing(ctx, lastOwner(), waiting); err != nil {
		return err
	}
	return engine.Failed("%v", err).WithHint("correct the manifest, or add its namespace or the operator that brings its kind, and run again; %s of yours could not be applied", count(len(waiting)))
}

// status looks for the objects of the inventory, so that it needs none of the files.
func status(ctx context.Context, c *cluster.Cluster, client *kube.Client) (string, bool, error) {
	const sample = 25 // as many as can be read in the time of a status
	entries := c.State.Facts().Objects[stepid.UserManifests]
	for _, e := range entries[max(0, len(entries)-sample):] {
		o := kube.NewObject(e.APIVersion, e.Kind, e.Namespace, e.Name)
		if live, _, err := kube.Lookup[struct{}](ctx, client, o); live == nil {
			return o.String() + " is missing", false, err
		}
	}
	if len(entries) > sample {
		return fmt.Sprintf("%s, of which the last %d are seen to be there", count(len(entries)), sample), true, nil
	}
	return count(len(entries)), true, nil
}
