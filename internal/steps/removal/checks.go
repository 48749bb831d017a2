package removal

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// Checks returns the question before the removal, and what may stand in its way.
func (rm Removal) Checks() []engine.Check {
	c, steps := rm.Cluster, []string{rm.Node.StepID(stepid.Remove)}
	return []engine.Check{
		{Name: "node-removal", Steps: steps, NotNeeded: !rm.needsConsent(), Unskippable: true, Run: rm.question},
		{
			Name: "last-worker", Steps: steps, NotNeeded: !rm.needsConsent() || !c.State.View().Build.Dedicated,
			Run: func(context.Context) engine.Outcome {
				if len(c.NodesWhere(func(n cluster.Node) bool { return n.IsWorker() && n.Phase().Installed() })) == 0 {
					return engine.VerdictStop.Say("no worker would be left, and this cluster's control planes run no workloads").
						WithHint("add another worker in a run of its own first; or set mastersSchedulable in the Scheduler `cluster`, and skip this check")
				}
				return engine.VerdictPass.Say("another worker takes the pods")
			},
		},
		{
			Name: checkHost, Steps: steps, NotNeeded: rm.Node.IsVM(),
			Run: func(ctx context.Context) engine.Outcome {
				if _, err := rm.Machine.Owned(ctx); err != nil {
					return engine.VerdictStop.Say("%s cannot be reset: %v", rm.Node.Name, err).WithHint("bring it back; only if it is gone for good, skip this check")
				}
				return engine.VerdictPass.Say("%s can be reset", rm.Node.Name)
			},
		},
	}
}

// question asks for the removal, and names the volumes that would be lost.
func (rm Removal) question(ctx context.Context) engine.Outcome {
	if refuse := rm.Machine.RefuseLoss; refuse != nil {
		if err := refuse(ctx); cluster.IsRefusal(err) {
			return engine.VerdictStop.Because(err)
		}
	}
	var volumes []kube.Volume
	client, err := rm.connect(ctx)
	if client != nil {
		volumes, err = client.VolumesOn(ctx, rm.Node.KubeName())
	}
	if err != nil {
		return engine.VerdictStop.Say("the volumes on %s, which is no longer in the answers, cannot be listed: %v", rm.Node.Name, err).
			WithHint("the cluster must run while a node is removed; `snowiz start %s` brings it up", rm.Cluster.State.Name)
	}
	lost := "no volume is on it"
	var names []string
	for _, volume := range volumes {
		if err := rm.RefuseLoss(volume); err != nil {
			return engine.VerdictStop.Because(err)
		}
		names = append(names, volume.String())
		lost = "these volumes would be lost: " + strings.Join(names, ", ")
	}
	var snapshots []string
	for _, saved := range rm.Cluster.State.View().Snapshots {
		if slices.Contains(saved.Nodes, rm.Node.Name) {
			snapshots = append(snapshots, saved.Name)
		}
	}
	if snapshots != nil {
		lost += "; a revert would not bring it back, since its part of these snapshots goes with it: " + strings.Join(snapshots, ", ")
	}
	fate := fmt.Sprintf("delete VM %d", rm.Node.Facts().VM.ID)
	if !rm.Node.IsVM() {
		fate = "reset " + rm.Node.Host.SSH
	}
	return engine.VerdictAsk.Say("%s is no longer in the answers, so snowiz would drain it and %s; %s", rm.Node.Name, fate, lost).
		WithHint("confirm with --yes; to keep it, put it back under nodes")
}
