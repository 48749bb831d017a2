package cluster

import (
	"context"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
)

// Drain cordons a node and evicts its pods, for as long as that makes progress.
func (c *Cluster) Drain(ctx context.Context, client *kube.Client, r *engine.Reporter, node kube.Node) error {
	name := node.Metadata.Name
	if !node.Spec.Unschedulable {
		if err := client.Cordon(ctx, name, true); err != nil {
			return err
		}
	}
	err := engine.Wait(ctx, r, engine.Poll{Every: c.Pace.Watch, Stall: c.StallTimeout()}, func(ctx context.Context) error {
		now, err := client.Node(ctx, name)
		if err == nil {
			err = client.Evict(ctx, now)
		}
		if kube.IsDenied(err) {
			return engine.Stop(err)
		}
		return err
	})
	if err == nil || ctx.Err() != nil {
		return err
	}
	// The cause is kept as text only, or the whole wait would start again.
	return engine.Failed("drain %s: %v", name, err).
		WithHint("give those pods room on another node, or delete them, and run again; %s takes no new pods until `kubectl uncordon %[1]s`", name)
}
