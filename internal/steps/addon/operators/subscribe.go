package operators

import (
	"cmp"
	"context"
	_ "embed"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon"
)

var (
	//go:embed namespace.yaml
	namespaceYAML addon.Template
	//go:embed group.yaml
	groupYAML addon.Template
	//go:embed subscription.yaml
	subscriptionYAML addon.Template
)

const (
	groupName = "snowiz"
	// sharedNamespace comes with a group for operators that watch all namespaces.
	sharedNamespace = "openshift-operators"
)

// subscribe makes the namespace, its OperatorGroup and the Subscription.
func (o operator) subscribe(ctx context.Context, r *addon.Reconciler) error {
	p, channel, err := o.lookUp(ctx, r, o.Catalog)
	if err != nil {
		return err
	}
	profile, namespace := profileOf(o.Name), o.Name
	if channel.Supports(kube.AllNamespaces) {
		namespace = sharedNamespace
	}
	namespace = cmp.Or(o.Namespace, channel.CurrentCSVDesc.Annotations.SuggestedNamespace, profile.namespace, namespace)

	o.groups.Lock()
	defer o.groups.Unlock()
	groups, err := kube.List[kube.OperatorGroup](ctx, r.Client, kube.OLM("operatorgroups"), namespace, "")
	if err != nil {
		return err
	}
	mode, err := o.installMode(namespace, groups, channel)
	if err != nil {
		return err
	}
	what := "install " + o.Name + " from the channel " + channel.Name + " of " + p.Status.CatalogSource + ", in " + namespace
	// A removal that was cut short has left a ClusterServiceVersion, which would be in the way.
	if made, _ := o.made(); made.RemovingCSV != "" {
		if err := deleteCSV(ctx, r, made.Namespace, made.RemovingCSV); err != nil {
			return err
		}
	}
	if err := o.save(r, what, &state.Subscription{Package: o.Name, Namespace: namespace}); err != nil {
		return err
	}
	if _, err := r.ApplyFields(ctx, "create the namespace "+namespace, namespaceYAML.With(struct {
		Name   string
		Labels map[string]string
	}{namespace, profile.labels})); err != nil {
		return err
	}
	if len(groups) == 0 {
		if err := createGroup(ctx, r, namespace, mode); err != nil {
			return err
		}
	}
	return r.Create(ctx, subscriptionYAML.With(struct{ Namespace, Name, Channel, Catalog string }{namespace, o.Name, channel.Name, p.Status.CatalogSource}))
}

func createGroup(ctx context.Context, r *addon.Reconciler, namespace, mode string) error {
	var targets []string
	if mode == kube.OwnNamespace {
		targets = []string{namespace}
	}
	return r.Create(ctx, groupYAML.With(struct {
		Namespace, Name string
		Targets         []string
	}{namespace, groupName, targets}))
}

// keepGroup gives a Subscription's namespace an OperatorGroup again, if its only one was deleted.
func (o operator) keepGroup(ctx context.Context, r *addon.Reconciler, s kube.Subscription) error {
	namespace := s.Metadata.Namespace
	if r.Applying() {
		o.groups.Lock()
		defer o.groups.Unlock()
	}
	groups, err := kube.List[kube.OperatorGroup](ctx, r.Client, kube.OLM("operatorgroups"), namespace, "")
	if err != nil || len(groups) > 0 || namespace == sharedNamespace { // the cluster puts that one's back itself
		return err
	}
	_, channel, err := o.lookUp(ctx, r, s.Spec.Source)
	if err != nil {
		return err
	}
	mode, err := o.installMode(namespace, nil, channel)
	if err != nil {
		return err
	}
	return createGroup(ctx, r, namespace, mode)
}

// installMode returns the mode of the namespace's group, or of the one to make, unless the operator cannot run in it.
func (o operator) installMode(namespace string, groups []kube.OperatorGroup, channel kube.Channel) (string, error) {
	own, all := channel.Supports(kube.OwnNamespace), channel.Supports(kube.AllNamespaces)
	switch {
	case len(groups) > 1:
		return "", engine.Failed("the namespace %s has %d OperatorGroups, and OLM installs nothing there until it has one", namespace, len(groups)).
			WithHint("delete the others, or give %s another namespace", o.Name)
	case len(groups) == 1 && !channel.Supports(groups[0].InstallMode()):
		return "", engine.Failed("%s cannot run in %s, whose OperatorGroup %s asks for the mode %s", o.Name, namespace, groups[0].Metadata.Name, groups[0].InstallMode()).
			WithHint("give it a namespace of its own")
	case len(groups) == 1:
		return groups[0].InstallMode(), nil
	case own && (profileOf(o.Name).ownNamespace || !all):
		return kube.OwnNamespace, nil
	case all:
		return kube.AllNamespaces, nil
	}
	return "", engine.Failed("%s watches neither its own namespace nor all", o.Name).WithHint("create an OperatorGroup with its targets in %s, and run again", namespace)
}

// update follows a change of the answers, and starts an install again that OLM has given up on.
// What the answers leave open stays as it is, also if it was changed by hand.
func (o operator) update(ctx context.Context, r *addon.Reconciler, s kube.Subscription) error {
	made, _ := o.made()
	if moved := o.Namespace != "" && o.Namespace != s.Metadata.Namespace; moved && made.Ready {
		return engine.Refused("%s is installed in %s, and cannot move to %s", o.Name, s.Metadata.Namespace, o.Namespace).
			WithHint("set its namespace back; or take it out of the answers, run, and put it in again")
	} else if moved || !made.Ready && abandoned(s) {
		if err := r.Change("start the install of "+o.Name+" again", func() error { return o.unsubscribe(ctx, r, &s) }); err != nil {
			return err
		}
		return o.subscribe(ctx, r)
	}
	if err := o.keepGroup(ctx, r, s); err != nil {
		return err
	}
	catalog := cmp.Or(o.Catalog, s.Spec.Source)
	if catalog == s.Spec.Source && cmp.Or(o.Channel, s.Spec.Channel) == s.Spec.Channel {
		return nil
	}
	_, channel, err := o.lookUp(ctx, r, catalog)
	if err != nil {
		return err
	}
	return r.Change("move "+o.Name+" to the channel "+channel.Name+" of "+catalog, func() error {
		return r.Client.PatchIfUnchanged(ctx, kube.OLM("subscriptions"), s.Metadata, kube.Object{"spec": kube.Object{"channel": channel.Name, "source": catalog}})
	})
}
