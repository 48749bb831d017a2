package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/kubeadm"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// upgradeSteps are kubeadm's procedure: the first control plane, the others, and then the workers, one at a time.
func (d Distribution) upgradeSteps(to string) (list []engine.Step) {
	nodes := slices.Concat(d.cluster.NodesWhere(func(n cluster.Node) bool { return !n.IsWorker() }), d.cluster.NodesWhere(cluster.Node.IsWorker))
	for _, node := range nodes {
		u := nodeUpgrade{d.Of(node), to}
		list = append(list, node.Step(engine.Step{ID: stepid.Upgrade, Title: "Upgrade", Observe: u.observeNode("upgrade the node to "+to, u.observe), Apply: u.changeNode(u.apply)}))
	}
	// kubeadm has renewed the administrator's certificate.
	list = append(list, KubeconfigsStep(d.Session), KubectlStep(d.Session))
	for i := range list[1:] {
		list[i+1].Needs = []string{list[i].ID}
	}
	return list
}

// nodeUpgrade takes one node to a release.
type nodeUpgrade struct {
	*Session
	to string
}

func (u nodeUpgrade) cordoned() bool { return u.cluster.State.View().Upgrade.Cordoned == u.node.Name }

func (u nodeUpgrade) setCordoned(name string) error {
	return u.cluster.State.Update(func(f *state.Facts) { f.Upgrade.Cordoned = name })
}

func (u nodeUpgrade) observe(ctx context.Context, report kubeadm.Report) (engine.Finding, error) {
	todo := engine.Todo("upgrade the node to %s", u.to)
	if !report.Upgraded(u.to) || report.Programs["kubectl"] != u.to || u.cordoned() {
		return todo, nil
	}
	client, err := u.cluster.Kube()
	if err != nil {
		return todo, err
	}
	switch why := u.upgraded(ctx, client); {
	case why == nil:
		return engine.Done("%s", u.to), nil
	case kube.RequestFailed(why):
		return todo, why
	}
	return engine.Waiting("%s", todo.Why), nil
}

// upgraded returns nil once the new kubelet reports the node Ready, with its control plane if it has one.
func (u nodeUpgrade) upgraded(ctx context.Context, client *kube.Client) error {
	node, err := client.Node(ctx, u.node.KubeName())
	switch {
	case err != nil:
		return err
	case node.Status.NodeInfo.KubeletVersion != "v"+u.to || !node.Ready():
		return errors.New("waiting for the new kubelet to report the node Ready")
	case u.node.IsWorker():
		return nil
	}
	return client.ControlPlaneReady(ctx, u.node.KubeName())
}

// settled is upgraded, once that has held for a while on a control plane. A restarted kubelet
// reports its version first, and only then that it has not seen its pods ready yet.
func (u nodeUpgrade) settled() func(context.Context, *kube.Client) error {
	const polls = 15
	since := time.Now()
	return func(ctx context.Context, client *kube.Client) error {
		why := u.upgraded(ctx, client)
		if why != nil {
			since = time.Now()
		} else if !u.node.IsWorker() && time.Since(since) < polls*u.cluster.Pace.Poll {
			return errors.New("seeing that the control plane stays ready")
		}
		return why
	}
}

func (u nodeUpgrade) apply(ctx context.Context, node kubeadm.Node, seen kubeadm.Report) error {
	client, err := u.cluster.Kube()
	if err != nil {
		return err
	}
	if err := u.runKubeadm(ctx, node, seen); err != nil {
		return err
	}
	if err := u.drain(ctx, client, node.Log); err != nil {
		return err
	}
	if err := u.install(ctx, node, seen, "kubelet", "kubectl"); err != nil {
		return err
	}
	node.Log.Status("Restarting the kubelet")
	if err := node.StartKubelet(ctx, u.cluster.Answers.Kubernetes.KubeletCommand); err != nil {
		return err
	}
	if err := u.await(ctx, node.Log, u.settled()); err != nil || !u.cordoned() {
		return err
	}
	if err := client.Cordon(ctx, u.node.KubeName(), false); err != nil {
		return err
	}
	return u.setCordoned("")
}

func (u nodeUpgrade) install(ctx context.Context, node kubeadm.Node, seen kubeadm.Report, names ...string) error {
	for _, name := range names {
		if seen.Programs[name] != u.to {
			if err := u.programs.install(ctx, node, u.to, seen.Arch, name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (u nodeUpgrade) runKubeadm(ctx context.Context, node kubeadm.Node, seen kubeadm.Report) error {
	config, err := u.kubeadmSettings().Render()
	if err := cmp.Or(err, u.install(ctx, node, seen, "kubeadm")); err != nil {
		return err
	}
	node.Log.Status("Running kubeadm upgrade, which takes minutes")
	if err := node.Upgrade(ctx, config, u.to, u.node.First); err != nil {
		remedy := "fix what kubeadm names"
		if strings.Contains(err.Error(), "--ignore-preflight-errors") {
			remedy += ", or list it under nodeRegistration.ignorePreflightErrors in kubernetes.config until the upgrade is over"
		}
		return engine.Failed("%w", err).WithHint("%s; `snowiz upgrade %s --to %s` then carries on", remedy, u.cluster.State.Name, u.to)
	}
	return nil
}

// drain empties the node, unless it is the only one: its pods would have nowhere to go. One that the user has cordoned stays so.
func (u nodeUpgrade) drain(ctx context.Context, client *kube.Client, r *engine.Reporter) error {
	if len(u.cluster.Answers.Nodes) == 0 {
		return nil
	}
	object, err := client.Node(ctx, u.node.KubeName())
	if err == nil && !object.Spec.Unschedulable {
		err = u.setCordoned(u.node.Name)
	}
	if err != nil {
		return err
	}
	return u.cluster.Drain(ctx, client, r, object)
}
