package kubernetes

import (
	"context"
	"fmt"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/kubeadm"
	"snowiz/internal/steps/addon/charts"
	"snowiz/internal/steps/addon/manifests"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// PodNetworkStep installs the bridge, or the user's manifest or chart, and is done
// when that has made the node Ready.
func PodNetworkStep(s *Session) engine.Step {
	const title = "Pod network"
	var network engine.Step
	switch k := s.cluster.Answers.Kubernetes; {
	case !s.node.First && UsesBridge(s.cluster):
		network = bridgeStep(s)
	case !s.node.First, s.cluster.Phase().Installed(): // a second network, or another one, would cut off the pods that run
		network = engine.Step{
			Observe: func(context.Context) (engine.Finding, error) { return engine.Done("the node is Ready"), nil },
			Apply:   func(context.Context, *engine.Reporter) error { return nil },
		}
	case k.NetworkChart != nil:
		network = charts.Step(s.cluster, stepid.PodNetwork, title, []answers.Chart{*k.NetworkChart}, charts.DoNotWait)
	case k.NetworkManifest != nil:
		network = manifests.Step(s.cluster, stepid.PodNetwork, title, s.networkManifest())
	default:
		network = bridgeStep(s)
	}
	return engine.Step{
		ID: stepid.PodNetwork, Title: title,
		Observe: func(ctx context.Context) (engine.Finding, error) {
			installed, err := network.Observe(ctx)
			if !s.node.Phase().Sealed() && installed.Status == engine.StatusDone {
				return engine.Todo("wait for the node to be Ready"), nil
			}
			if installed.Status != engine.StatusDone || err != nil {
				return installed, err
			}
			client, err := s.cluster.Kube()
			if err != nil {
				return installed, err
			}
			switch why := s.nodeReady(ctx, client); {
			case kube.RequestFailed(why):
				return engine.Finding{}, why
			case why != nil && !s.node.First && s.node.Phase().Installed(): // its join step warns of that
				return engine.Done("set up earlier"), nil
			case why != nil:
				return engine.Waiting("wait: %s", why), nil
			}
			return installed, nil
		},
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			if err := network.Apply(ctx, r); err != nil {
				return err
			}
			return s.await(ctx, r, s.nodeReady)
		},
	}
}

// UsesBridge reports whether the cluster has the built-in pod network. The seal is asked too, since an answer's file may be gone.
func UsesBridge(c *cluster.Cluster) bool {
	k, sealed := c.Answers.Kubernetes, c.State.View().Seal.Answers
	return k.NetworkChart == nil && k.NetworkManifest == nil && sealed["kubernetes.networkChart"] == "" && sealed["kubernetes.networkManifest"] == ""
}

func (s *Session) networkManifest() []answers.File {
	return []answers.File{{Name: "the pod network's manifest", Data: s.cluster.Answers.Kubernetes.NetworkManifest}}
}

func (s *Session) nodeReady(ctx context.Context, client *kube.Client) error {
	node, err := client.Node(ctx, s.node.KubeName())
	if err == nil && !node.Ready() {
		return fmt.Errorf("the node is not Ready: %s", node.Status.Conditions.Get("Ready").Message)
	}
	return err
}

// bridgeStep writes the built-in pod network. It serves only the node's own share of the pod range,
// and RoutesStep leads to the rest.
func bridgeStep(s *Session) engine.Step {
	const todo = "write " + kubeadm.BridgeFile
	return engine.Step{
		Observe: s.observeNode(todo, func(_ context.Context, report kubeadm.Report) (engine.Finding, error) {
			if !report.Has(kubeadm.BridgeFile) {
				return engine.Todo(todo), nil
			}
			return engine.Done("a bridge"), nil
		}),
		Apply: s.changeNode(func(ctx context.Context, node kubeadm.Node, seen kubeadm.Report) error {
			if seen.Has(kubeadm.BridgeFile) {
				return nil
			}
			var registered kube.Node
			err := s.await(ctx, node.Log, func(ctx context.Context, client *kube.Client) (err error) {
				registered, err = client.Node(ctx, s.node.KubeName())
				if err == nil && len(registered.Spec.PodCIDRs) == 0 {
					return fmt.Errorf("waiting for the node's share of %s", s.cluster.Answers.Network.Pods[0])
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
