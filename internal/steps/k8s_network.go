package steps

import (
	"context"
	"fmt"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/kubeadm"
	"snowiz/internal/steps/addon/charts"
	"snowiz/internal/steps/addon/manifests"
)

// podNetwork installs the bridge, or the user's manifest or chart, and is done
// when that has made the node Ready.
func (in *Install) podNetwork() engine.Step {
	const title = "Pod network"
	var network engine.Step
	switch k := in.Answers.Kubernetes; {
	case in.complete(): // a second network, or another one, would cut off the pods that run
		network = engine.Step{
			Observe: func(context.Context) (engine.Finding, error) { return engine.Done("the node is Ready"), nil },
			Apply:   func(context.Context, *engine.Reporter) error { return nil },
		}
	case k.NetworkChart != nil:
		network = charts.Step(in.Cluster, PodNetwork, title, []answers.Chart{*k.NetworkChart}, charts.DoNotWait)
	case k.NetworkManifest != nil:
		network = manifests.Step(in.Cluster, PodNetwork, title, in.networkManifest())
	default:
		network = in.bridge()
	}
	return engine.Step{
		ID: PodNetwork, Title: title,
		Observe: func(ctx context.Context) (engine.Finding, error) {
			installed, err := network.Observe(ctx)
			if installed.Status != engine.StatusDone || err != nil {
				return installed, err
			}
			client, err := in.kube()
			if err != nil {
				return installed, err
			}
			switch why := in.nodeReady(ctx, client); {
			case kube.RequestFailed(why):
				return engine.Finding{}, why
			case why != nil:
				return engine.Todo("wait: %s", why), nil
			}
			return installed, nil
		},
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			if err := network.Apply(ctx, r); err != nil {
				return err
			}
			return in.await(ctx, r, in.nodeReady)
		},
	}
}

func (in *Install) networkManifest() []answers.File {
	return []answers.File{{Name: "the pod network's manifest", Data: in.Answers.Kubernetes.NetworkManifest}}
}

func (in *Install) nodeReady(ctx context.Context, client *kube.Client) error {
	node, err := client.Node(ctx, in.State.Facts().Kubeadm.NodeName)
	if err == nil && !node.Ready() {
		return fmt.Errorf("the node is not Ready: %s", node.Status.Conditions.Get("Ready").Message)
	}
	return err
}

// bridge serves only the node's own share of the pod range, which leaves the
// rest to nodes that join.
func (in *Install) bridge() engine.Step {
	const todo = "write " + kubeadm.BridgeFile
	return engine.Step{
		Observe: in.observeNode(todo, func(_ context.Context, report kubeadm.Report) (engine.Finding, error) {
			if !report.Has(kubeadm.BridgeFile) {
				return engine.Todo(todo), nil
			}
			return engine.Done("a bridge"), nil
		}),
		Apply: in.changeNode(func(ctx context.Context, node kubeadm.Node, seen kubeadm.Report) error {
			if seen.Has(kubeadm.BridgeFile) {
				return nil
			}
			var registered kube.Node
			err := in.await(ctx, node.Log, func(ctx context.Context, client *kube.Client) (err error) {
				registered, err = client.Node(ctx, in.State.Facts().Kubeadm.NodeName)
				if err == nil && len(registered.Spec.PodCIDRs) == 0 {
					return fmt.Errorf("waiting for the node's share of %s", in.Answers.Network.Pods[0])
				}
				return err
			})
			if err != nil {
				return err
			}
			config, err := kubeadm.Bridge(registered.Spec.PodCIDRs)
			if err != nil {
				return err
			}
			return node.WriteBridge(ctx, config)
		}),
	}
}
