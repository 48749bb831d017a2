package operators

import (
	"cmp"
	"context"
	"slices"

	"snowiz/internal/answers"
	"snowiz/internal/kube"
	"snowiz/internal/steps/addon"
)

// remove uninstalls an operator that is no longer in the answers. Its namespace and its
// CustomResourceDefinitions stay, since deleting them would delete data.
func (o operator) remove(ctx context.Context, r *addon.Reconciler) (string, error) {
	const result = "removed; its namespace, and the objects of its kinds, are kept"
	made, begun := o.made()
	if !begun {
		return result, nil
	}
	what := "uninstall " + o.Name
	if err := r.Connect(what); err != nil {
		return "", err
	}
	subscription, err := Find(ctx, r.Client, o.Name)
	switch {
	case err != nil:
		return "", err
	case o.owns(subscription):
		err = profileOf(o.Name).stop(ctx, r, made.Namespace)
	case subscription != nil:
		r.Warn("", "%s stays, since its Subscription in %s is not the one that snowiz made", o.Name, subscription.Metadata.Namespace)
		return "", o.save(r, "leave "+o.Name+" to you", nil)
	}
	if err != nil {
		return "", err
	}
	return result, r.Change(what, func() error {
		if err := o.unsubscribe(ctx, r, subscription); err != nil {
			return err
		}
		if err := o.removeOKDerators(ctx, r); err != nil {
			return err
		}
		return o.save(r, what, nil)
	})
}

// unsubscribe deletes the Subscription if it is still there, its ClusterServiceVersion,
// and snowiz's OperatorGroup if no other operator needs it.
func (o operator) unsubscribe(ctx context.Context, r *addon.Reconciler, s *kube.Subscription) error {
	o.groups.Lock()
	defer o.groups.Unlock()
	made, _ := o.made()
	if s != nil {
		made.Ready, made.RemovingCSV = false, cmp.Or(s.Status.InstalledCSV, s.Status.CurrentCSV)
		if err := o.save(r, "", &made); err != nil {
			return err
		}
		if err := r.Delete(ctx, kube.OLM("subscriptions"), s.Metadata); err != nil {
			return err
		}
	}
	if made.Namespace == "" { // it got no further than adding its catalog
		return nil
	}
	if err := deleteCSV(ctx, r, made.Namespace, made.RemovingCSV); err != nil {
		return err
	}
	others, err := kube.List[kube.Subscription](ctx, r.Client, kube.OLM("subscriptions"), made.Namespace, "")
	if len(others) > 0 || err != nil {
		return err
	}
	return deleteIfMade(ctx, r, kube.OLM("operatorgroups"), made.Namespace, groupName)
}

func deleteCSV(ctx context.Context, r *addon.Reconciler, namespace, name string) error {
	if name == "" {
		return nil
	}
	csv, err := kube.Find[kube.ClusterServiceVersion](ctx, r.Client, kube.OLM("clusterserviceversions"), namespace, name)
	if csv == nil {
		return err
	}
	return r.Delete(ctx, kube.OLM("clusterserviceversions"), csv.Metadata)
}

// removeOKDerators deletes that catalog once nothing uses it, if snowiz added it.
func (o operator) removeOKDerators(ctx context.Context, r *addon.Reconciler) error {
	all, err := kube.List[kube.Subscription](ctx, r.Client, kube.OLM("subscriptions"), "", "")
	if err != nil || slices.ContainsFunc(all, func(s kube.Subscription) bool { return s.Spec.Source == answers.OKDerators }) ||
		slices.ContainsFunc(o.cluster.Answers.Operators, func(o answers.Operator) bool { return o.Catalog == answers.OKDerators }) {
		return err
	}
	return deleteIfMade(ctx, r, kube.OLM("catalogsources"), kube.Marketplace, answers.OKDerators)
}

func deleteIfMade(ctx context.Context, r *addon.Reconciler, resource kube.Resource, namespace, name string) error {
	live, err := kube.Find[struct{ Metadata kube.Meta }](ctx, r.Client, resource, namespace, name)
	if live == nil || !isManaged(live.Metadata) {
		return err
	}
	return r.Delete(ctx, resource, live.Metadata)
}
