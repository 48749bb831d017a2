// Package removal takes a node that is no longer in the answers out of its cluster.
package removal

import (
	"cmp"
	"context"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
	"snowiz/internal/wire"
)

// checkHost names the check that a user skips to say that a departed host is gone for good.
const checkHost = "departed-host"

// Removal is the removal of one node.
type Removal struct {
	Cluster *cluster.Cluster
	Node    cluster.Node
	Machine Machine
	// RefuseLoss returns why a volume must not go with the node, or nil.
	RefuseLoss func(kube.Volume) error
	// Revoke deletes what an unfinished join has left in the cluster.
	Revoke func(context.Context, *kube.Client, *engine.Reporter) error
}

// Machine is the node's VM or existing host. Each function succeeds if it is already gone.
type Machine struct {
	// Owned lists what the others would do, with every reason why they must not begin.
	Owned func(context.Context) ([]string, error)
	// RefuseLoss, if set, returns why a running cluster must not lose it.
	RefuseLoss func(context.Context) error
	// Stop ends its kubelet, which would otherwise register the Node again.
	Stop   func(context.Context, *engine.Reporter) error
	Delete func(context.Context, *engine.Reporter) error // nil for an existing host
}

// Step returns the step that drains the node, stops it, and deletes its Node, its machine and its facts.
func (rm Removal) Step() engine.Step {
	return rm.Node.Step(engine.Step{ID: stepid.Remove, Title: "Remove", Observe: rm.observe, Apply: rm.apply})
}

// needsConsent reports whether the node may hold something of the running cluster. A rebuild has asked already.
func (rm Removal) needsConsent() bool { return rm.Node.Phase().Sealed() && !rm.Node.Facts().Removing }

// abandoned reports whether the user has said that the host cannot be reached again.
func (rm Removal) abandoned() bool { return !rm.Node.IsVM() && rm.Cluster.Skips(checkHost) }

func (rm Removal) observe(ctx context.Context) (engine.Finding, error) {
	if !rm.Node.Facts().Started() {
		return engine.Done("removed"), nil
	}
	// The step refuses by itself as well, so that skipping the checks removes nothing.
	if rm.needsConsent() {
		if o := rm.question(ctx); o.Verdict == engine.VerdictStop || !rm.Cluster.Yes {
			return engine.Conflict("%s", o.Text).WithHint("%s", o.Hint), nil
		}
	}
	var actions []string
	if rm.needsConsent() {
		actions = []string{"drain it, and delete its Node"}
	}
	if !rm.abandoned() {
		owned, err := rm.Machine.Owned(ctx)
		if err != nil {
			return cluster.AsConflict(err)
		}
		actions = append(actions, owned...)
	}
	return engine.Todo("%s", cmp.Or(strings.Join(actions, "; "), "forget it")), nil
}

// connect returns a client if the node may be in a cluster that runs, and otherwise nil.
func (rm Removal) connect(ctx context.Context) (*kube.Client, error) {
	c := rm.Cluster
	if !c.HasBuildFile(state.Kubeconfig) || !c.Phase().Installed() && c.Probe(ctx, c.APIAddress(), cluster.APIPort) != wire.Listens {
		return nil, nil
	}
	return c.Kube()
}

// find returns the node's object, or nil. One of that name at another address is not this node's.
func (rm Removal) find(ctx context.Context, client *kube.Client) (*kube.Node, error) {
	if client == nil || !rm.Node.Phase().Sealed() {
		return nil, nil
	}
	found, err := rm.Node.FindIn(ctx, client)
	if cluster.IsRefusal(err) {
		return nil, nil
	}
	return found, err
}

func (rm Removal) apply(ctx context.Context, r *engine.Reporter) error {
	client, err := rm.connect(ctx)
	if err != nil {
		return err
	}
	object, err := rm.find(ctx, client)
	if object != nil && !rm.Node.Facts().Removing {
		err = rm.Cluster.Drain(ctx, client, r, *object)
	}
	if err != nil {
		return err
	}
	if err := rm.Node.Update(func(f *state.Node) { f.Removing = true }); err != nil {
		return err
	}
	if rm.abandoned() {
		r.Warn(engine.Warning{Text: rm.Node.Host.SSH + " was not reset, and would join again if it came back", Hint: "run `kubeadm reset` on it first"})
	} else if err := rm.Machine.Stop(ctx, r); err != nil {
		return err
	}
	// It is read again, since a node that was still installing may have registered meanwhile.
	if object, err = rm.find(ctx, client); object != nil {
		err = client.Delete(ctx, kube.Core("nodes"), object.Metadata)
	}
	if err == nil && client != nil {
		err = rm.Revoke(ctx, client, r)
	}
	if err == nil && rm.Machine.Delete != nil {
		err = rm.Machine.Delete(ctx, r)
	}
	if err != nil {
		return err
	}
	return rm.forget()
}

func (rm Removal) forget() error {
	folder := rm.Cluster.State
	for _, build := range folder.Builds() {
		if err := folder.RemoveOwn(state.BuildFile(build, rm.Node.BuildFile(""))); err != nil {
			return err
		}
	}
	return folder.Update(func(f *state.Facts) {
		f.ForgetNode(rm.Node.Name)
		for i, v := range f.Volumes {
			if v.For == rm.Node.Name { // it could not be deleted, so the cluster's own steps try again
				f.Volumes[i].For = ""
			}
		}
	})
}
