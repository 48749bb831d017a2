package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"snowiz/internal/download"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/openshift"
	"snowiz/internal/steps/cluster"
)

// versions returns the cluster's nodes, and the oldest and newest versions among their kubelets.
func (d Distribution) versions(ctx context.Context) (nodes []kube.Node, oldest, newest string, err error) {
	client, err := d.cluster.Kube()
	if err != nil {
		return nil, "", "", err
	}
	nodes, err = client.Nodes(ctx)
	for _, node := range d.cluster.Nodes() {
		object := kube.NodeNamed(nodes, node.KubeName())
		if object == nil {
			continue
		}
		version := strings.TrimPrefix(object.Status.NodeInfo.KubeletVersion, "v")
		if oldest == "" || openshift.Version(oldest).NewerThan(openshift.Version(version)) {
			oldest = version
		}
		if openshift.Version(version).NewerThan(openshift.Version(newest)) {
			newest = version
		}
	}
	return nodes, oldest, newest, err
}

// Offer returns the newest releases of the cluster's stream and of the next.
func (d Distribution) Offer(ctx context.Context) (offer cluster.Offer, err error) {
	_, oldest, newest, err := d.versions(ctx)
	if offer = (cluster.Offer{Version: oldest, Updates: []cluster.Update{}}); err != nil {
		return offer, err
	}
	if newest != oldest {
		offer.UpgradingTo = newest
	}
	running := openshift.Version(oldest)
	for _, stream := range []openshift.Version{running.NextStream(), running.Stream()} {
		release, err := d.programs.newest(ctx, string(stream))
		switch {
		case errors.Is(err, download.ErrNotFound):
		case err != nil:
			offer.Notes = append(offer.Notes, fmt.Sprintf("The releases of %s could not be listed: %v", stream, err))
		case openshift.Version(release).NewerThan(running):
			update := cluster.Update{Version: release, Recommended: true}
			if support := judgeSupport(release, time.Now()); support.Verdict != engine.VerdictPass {
				update.Risks = []string{support.Text}
			}
			offer.Updates = append(offer.Updates, update)
		}
	}
	return offer, nil
}

// PlanUpgrade checks an upgrade to a release or a stream.
func (d Distribution) PlanUpgrade(ctx context.Context, to string) (plan cluster.UpgradePlan, err error) {
	c := d.cluster
	if begun := c.State.View().Upgrade; begun != nil {
		if !openshift.Version(to).Admits(openshift.Version(begun.To)) {
			return plan, engine.Refused("%s is being upgraded to %s", c.State.Name, begun.To).WithHint("`snowiz upgrade %s --to %s` carries on with that", c.State.Name, begun.To)
		}
		return cluster.UpgradePlan{From: c.PinnedVersion(), To: begun.To, Resumed: true, Steps: d.upgradeSteps(begun.To)}, nil
	}
	nodes, oldest, newest, err := d.versions(ctx)
	if err := cmp.Or(err, c.RefuseJump(oldest, to), c.RefuseJump(newest, to)); err != nil {
		return plan, err
	}
	if plan.From = oldest; openshift.Version(to).IsStream() {
		if to, err = d.programs.newest(ctx, to); err != nil {
			return plan, err
		}
	}
	if !openshift.Version(to).NewerThan(openshift.Version(oldest)) {
		return plan, nil
	}
	if err := c.RefuseUnready(nodes); err != nil {
		return plan, err
	}
	for _, node := range c.Nodes() {
		if err := d.Of(node).refuseUpgrade(ctx, to); err != nil {
			return plan, err
		}
	}
	plan.To, plan.Steps, plan.Effects = to, d.upgradeSteps(to), []string{"restart the control plane, which takes the API down for moments", "leave the pod network and your charts as they are"}
	if len(c.Answers.Nodes) > 0 {
		plan.Effects[0] = "drain and upgrade one node at a time"
	}
	if support := judgeSupport(to, time.Now()); support.Verdict != engine.VerdictPass {
		plan.Effects = append(plan.Effects, "warning: "+support.Text)
	}
	return plan, nil
}

// refuseUpgrade returns why a node cannot run a release, or nil.
func (s *Session) refuseUpgrade(ctx context.Context, to string) error {
	if err := s.RequireMarker(ctx); err != nil {
		return err
	}
	report, err := s.inspect(ctx)
	if err := cmp.Or(err, s.canStartKubelet(report)); err != nil {
		return err
	}
	if cgroups := judgeCgroups(report, s.kubeadmSettings(), to); cgroups.Verdict == engine.VerdictStop {
		return engine.Refused("%s", cgroups.Text).WithHint("%s", cgroups.Hint)
	}
	if _, _, err = s.programs.checksum(ctx, to, report.Arch, "kubeadm"); errors.Is(err, download.ErrNotFound) {
		return engine.Refused("there is no Kubernetes %s", to).WithHint("`snowiz upgrade %s` lists the releases", s.cluster.State.Name)
	}
	return err
}
