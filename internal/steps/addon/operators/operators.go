// Package operators installs operators through the Operator Lifecycle Manager (OLM).
// Each has a step of its own, so that one that fails holds up no other.
package operators

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// Set is a cluster's operators, with what their steps share.
type Set struct {
	cluster  *cluster.Cluster
	catalogs catalogs
	// groups is held from looking at a namespace's OperatorGroups until the Subscription
	// is made or gone. A second group would break every operator in the namespace.
	groups sync.Mutex
}

// New returns a cluster's operators. It reads nothing.
func New(c *cluster.Cluster) *Set { return &Set{cluster: c} }

// operator is one package's part of a Set.
type operator struct {
	*Set
	answers.Operator
}

// Packages returns the names of the operators that are wanted, and then of those that are to be removed.
func (s *Set) Packages() (names []string) {
	for _, o := range s.cluster.Answers.WantedOperators() {
		names = append(names, o.Name)
	}
	for _, made := range s.cluster.State.View().Addons.Operators {
		if !slices.Contains(names, made.Package) {
			names = append(names, made.Package)
		}
	}
	return names
}

// Wants reports whether the answers ask for a package.
func (s *Set) Wants(name string) bool {
	return slices.ContainsFunc(s.cluster.Answers.WantedOperators(), func(o answers.Operator) bool { return o.Name == name })
}

// Addon returns the add-on that installs or removes one of the Packages.
func (s *Set) Addon(name string) addon.Addon {
	entry, _ := s.cluster.Answers.Operator(name)
	o, id, title := operator{s, entry}, stepid.Operator(name), profileOf(name).title
	if !s.Wants(name) {
		a := addon.Addon{Step: addon.Step(s.cluster, id, title, o.remove)}
		if made, _ := o.made(); made.Namespace != "" { // else it was never subscribed to, as with a misspelt name
			a.Removals = []string{"the operator " + name}
		}
		return a
	}
	a := addon.Addon{Step: addon.Step(s.cluster, id, title, o.install), Status: o.status}
	if made, _ := o.made(); made.Ready && isGitOps(name) {
		a.Summary = []cluster.Row{{Label: "Argo CD", Value: "https://openshift-gitops-server-openshift-gitops.apps." + s.cluster.Answers.Cluster.Domain()}}
	} else if made.Ready && (name != answers.LVMStorage || !s.cluster.Answers.Storage.Wanted()) {
		a.Summary = []cluster.Row{{Label: "Operator", Value: name + ", in " + made.Namespace}}
	}
	return a
}

// Find returns the cluster's Subscription to a package, whoever made it, or nil.
func Find(ctx context.Context, client *kube.Client, name string) (*kube.Subscription, error) {
	all, err := kube.ListIfServed[kube.Subscription](ctx, client, kube.OLM("subscriptions"), "")
	all = slices.DeleteFunc(all, func(s kube.Subscription) bool { return s.Spec.Name != name })
	if len(all) == 0 {
		return nil, err
	}
	return &all[max(0, slices.IndexFunc(all, func(s kube.Subscription) bool { return isManaged(s.Metadata) }))], nil
}

// isManaged reports whether an object has the label that tells this package's objects from those in the user's manifests.
func isManaged(m kube.Meta) bool { return m.Labels["app.kubernetes.io/managed-by"] == "snowiz" }

// made returns the facts about the operator, if snowiz has begun to install it.
func (o operator) made() (state.Subscription, bool) {
	all := o.cluster.State.View().Addons.Operators
	if i := slices.IndexFunc(all, func(s state.Subscription) bool { return s.Package == o.Name }); i >= 0 {
		return all[i], true
	}
	return state.Subscription{}, false
}

// owns reports whether a Subscription is the one that snowiz made.
func (o operator) owns(s *kube.Subscription) bool {
	made, _ := o.made()
	return s != nil && s.Metadata.Namespace == made.Namespace && s.Metadata.Name == o.Name && isManaged(s.Metadata)
}

// save replaces the facts about the operator. Nil forgets it.
func (o operator) save(r *addon.Reconciler, what string, made *state.Subscription) error {
	return r.Save(what, func(a *state.Addons) {
		switch i := slices.IndexFunc(a.Operators, func(s state.Subscription) bool { return s.Package == o.Name }); {
		case i >= 0 && made == nil:
			a.Operators = slices.Delete(a.Operators, i, i+1)
		case i >= 0:
			a.Operators[i] = *made
		case made != nil:
			a.Operators = append(a.Operators, *made)
		}
	})
}

func (o operator) install(ctx context.Context, r *addon.Reconciler) (string, error) {
	if err := r.Connect("install " + o.Name); err != nil {
		return "", err
	}
	subscription, err := Find(ctx, r.Client, o.Name)
	switch {
	case err != nil:
	case subscription == nil:
		err = o.subscribe(ctx, r)
	case o.owns(subscription):
		err = o.update(ctx, r, *subscription)
	case o.Channel != "" && o.Channel != subscription.Spec.Channel || o.Namespace != "" && o.Namespace != subscription.Metadata.Namespace ||
		o.Catalog != "" && o.Catalog != subscription.Spec.Source:
		r.Warn("change that Subscription yourself, or make the answers agree with it", "%s was installed by someone else, and stays as it is: channel %s of %s, in %s",
			o.Name, subscription.Spec.Channel, subscription.Spec.Source, subscription.Metadata.Namespace)
	}
	if err != nil {
		return "", err
	}
	var csv kube.ClusterServiceVersion
	err = r.Wait(ctx, "see why with `oc get subscriptions,csv -A`", func(ctx context.Context) (err error) {
		if subscription == nil || r.Applying() {
			subscription, err = Find(ctx, r.Client, o.Name)
		}
		if err == nil {
			csv, err = progress(ctx, r.Client, subscription)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	result := fmt.Sprintf("%s, in %s", csv.Metadata.Name, csv.Metadata.Namespace)
	made, _ := o.made()
	if !o.owns(subscription) {
		return result + "; not installed by snowiz", nil
	}
	if !made.Ready || made.RemovingCSV != "" {
		if err := profileOf(o.Name).start(ctx, r, made.Namespace); err != nil {
			return "", err
		}
		made.Ready, made.RemovingCSV = true, ""
		err = o.save(r, "see that "+o.Name+" works", &made)
	}
	return result, err
}

func (o operator) status(ctx context.Context, client *kube.Client) (string, bool, error) {
	subscription, err := Find(ctx, client, o.Name)
	if subscription == nil {
		return "not installed", false, err
	}
	csv, err := progress(ctx, client, subscription)
	switch {
	case kube.RequestFailed(err):
		return "", false, err
	case err != nil:
		return engine.Printable(err.Error()), false, nil
	}
	return csv.Spec.Version + ", running", true, nil
}
