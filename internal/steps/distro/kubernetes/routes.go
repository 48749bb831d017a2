package kubernetes

import (
	"context"

	"snowiz/internal/engine"
	"snowiz/internal/kubeadm"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// NeedsRoutes reports whether the built-in pod network spans several nodes, or once has.
func NeedsRoutes(c *cluster.Cluster) bool {
	return UsesBridge(c) && (len(c.Answers.Nodes) > 0 || c.State.View().Kubeadm.Routed)
}

// RoutesStep returns the step that gives a node a route to each other node's pods.
func RoutesStep(s *Session) engine.Step {
	const todo = "route the other nodes' pod ranges to them"
	return engine.Step{
		ID: stepid.Routes, Title: "Routes",
		Observe: s.observeNode(todo, func(ctx context.Context, report kubeadm.Report) (engine.Finding, error) {
			if !s.cluster.HasBuildFile(state.Kubeconfig) {
				return engine.Todo(todo), nil
			}
			routes, err := s.wantedRoutes(ctx, report)
			if err != nil || !report.Routed(routes) {
				return engine.Todo(todo), err
			}
			return engine.Done("to the pods of every other node"), nil
		}),
		Apply: s.changeNode(func(ctx context.Context, node kubeadm.Node, seen kubeadm.Report) error {
			routes, err := s.wantedRoutes(ctx, seen)
			if err != nil {
				return err
			}
			if err := s.cluster.State.Update(func(f *state.Facts) { f.Kubeadm.Routed = true }); err != nil {
				return err
			}
			return node.Route(ctx, s.cluster.Answers.Network.Pods[0], routes)
		}),
	}
}

// wantedRoutes includes nodes that were joined by hand, if they are in one of this node's subnets.
func (s *Session) wantedRoutes(ctx context.Context, report kubeadm.Report) (kubeadm.Routes, error) {
	client, err := s.cluster.Kube()
	if err != nil {
		return nil, err
	}
	nodes, err := client.Nodes(ctx)
	routes := kubeadm.Routes{}
	for _, other := range nodes {
		if pods := other.Spec.PodCIDRs; other.Metadata.Name != s.node.KubeName() && len(pods) > 0 && report.InterfaceOn(other.Address()) != "" {
			routes[pods[0]] = other.Address()
		}
	}
	return routes, err
}
