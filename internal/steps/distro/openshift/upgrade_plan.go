package openshift

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/openshift"
	"snowiz/internal/steps/cluster"
)

// PlanUpgrade checks an upgrade to a release or a stream. To see the next stream's releases it has to switch the channel.
func (d *Distribution) PlanUpgrade(ctx context.Context, to string) (plan cluster.UpgradePlan, err error) {
	client, err := d.cluster.Kube()
	if err != nil {
		return plan, err
	}
	u, target := upgrade{cluster: d.cluster, client: client}, openshift.Version(to)
	version, err := u.read(ctx)
	if err != nil {
		return plan, err
	}
	plan.From = version.Running()
	if begun := u.underWay(version); begun != "" {
		if !target.Admits(openshift.Version(begun)) {
			return plan, engine.Refused("%s is being upgraded to %s", d.cluster.State.Name, begun).WithHint("`snowiz upgrade %s --to %s` follows that to its end", d.cluster.State.Name, begun)
		}
		u.to = kube.Release{Version: begun, Image: version.Spec.DesiredUpdate.Image}
		plan.To, plan.Resumed, plan.Steps = begun, true, u.steps()
		return plan, nil
	}
	if saved := d.cluster.State.View().Upgrade; saved != nil && saved.To == to && openshift.Version(plan.From).NewerThan(target) {
		return plan, nil // the cluster has gone further since snowiz stopped following it
	}
	if err := d.cluster.RefuseJump(plan.From, to); err != nil || to == plan.From {
		return plan, err
	}
	if err := u.refuseUnhealthy(ctx, version); err != nil {
		return plan, err
	}
	if target.Stream() != openshift.Version(plan.From).Stream() {
		if plan.Questions, u.acknowledges, err = u.acknowledgements(ctx, version); err != nil {
			return plan, err
		}
	}
	update, err := u.find(ctx, version, target, &plan)
	if err != nil || update.Version == "" {
		return plan, err
	}
	if !update.Recommended {
		plan.Questions = append(plan.Questions, cluster.Question{Text: update.Version + " is not recommended for this cluster. Accept its known risks?", Lines: update.Risks})
	}
	downtime := "restart the nodes one at a time"
	if !d.cluster.Answers.HasSeveralControlPlanes() {
		downtime = "restart the control plane, which takes the API and its workloads down meanwhile"
	}
	u.to = kube.Release{Version: update.Version, Image: update.Image}
	plan.To, plan.Steps, plan.Effects = update.Version, u.steps(), append(plan.Effects, downtime, "take an hour or more; you can quit and come back")
	return plan, nil
}

// read rides out a restart of the API, if an upgrade is on record that would explain it.
func (u upgrade) read(ctx context.Context) (version kube.ClusterVersion, err error) {
	poll := engine.Poll{Tries: 1}
	if u.cluster.State.View().Upgrade != nil {
		poll = engine.Poll{Every: u.cluster.Pace.Watch, Limit: u.cluster.StallTimeout()}
	}
	err = engine.Retry(ctx, poll, func(ctx context.Context) error {
		version, err = u.client.ClusterVersion(ctx)
		return err
	})
	return version, err
}

// underWay returns the release of an upgrade that has been asked for and not followed to its end, or "".
func (u upgrade) underWay(version kube.ClusterVersion) string {
	if saved := u.cluster.State.View().Upgrade; saved != nil && version.UpgradingTo() == "" && version.Spec.DesiredUpdate.Version == saved.To {
		return saved.To
	}
	return version.UpgradingTo()
}

// refuseUnhealthy refuses what oc would, and also a pool that an upgrade would leave behind.
func (u upgrade) refuseUnhealthy(ctx context.Context, version kube.ClusterVersion) error {
	for _, kind := range []string{"Invalid", "Failing", "Progressing"} {
		if c := version.Status.Conditions.Get(kind); c.Status == "True" {
			return engine.Refused("the cluster reports %s: %s", kind, c.Message).WithHint("`oc get clusteroperators` says why; upgrade once that is over")
		}
	}
	nodes, err := u.client.Nodes(ctx)
	if err := cmp.Or(err, u.cluster.RefuseUnready(nodes)); err != nil {
		return err
	}
	operators, err := u.client.Operators(ctx)
	if unhealthy, _ := cluster.UnhealthyOperators(operators); len(unhealthy) > 0 {
		return engine.Refused("these operators are not healthy: %s", cluster.ShortList(unhealthy)).WithHint("`oc get clusteroperators` says why; upgrade once they are")
	} else if err != nil {
		return err
	}
	pools, err := u.client.Pools(ctx)
	for _, pool := range pools {
		if name := pool.Metadata.Name; pool.Spec.Paused {
			return engine.Refused("the pool %s is paused, so its nodes would not be upgraded", name).WithHint("resume it: `oc patch mcp/%s --type merge -p '{\"spec\":{\"paused\":false}}'`", name)
		} else if !pool.Updated() {
			return engine.Refused("the nodes of the pool %s are still being updated", name).WithHint("`oc get mcp` shows how far they are; upgrade once that is over")
		}
	}
	return err
}

// acknowledgements returns what must be agreed to before the next stream, and refuses if something else blocks it.
func (u upgrade) acknowledgements(ctx context.Context, version kube.ClusterVersion) (questions []cluster.Question, keys []string, err error) {
	if blocked := version.Status.Conditions.Get("Upgradeable"); blocked.Status == "False" && blocked.Reason != needsAcknowledgement {
		return nil, nil, engine.Refused("the cluster refuses a minor upgrade (Upgradeable=False, %s): %s", blocked.Reason, blocked.Message).
			WithHint("put right what it names, such as by updating that operator, or by giving the acknowledgement with oc if it is one of several reasons; patch releases are not blocked")
	}
	gates, err := u.client.Unacknowledged(ctx, string(openshift.Version(version.Running()).Stream()))
	keys = slices.Sorted(maps.Keys(gates))
	for _, key := range keys {
		questions = append(questions, cluster.Question{Text: "Acknowledge " + key + "?", Lines: []string{gates[key]}})
	}
	return questions, keys, err
}

// find returns the release on offer. It is zero if the target is the cluster's own stream, and has nothing newer.
func (u upgrade) find(ctx context.Context, version kube.ClusterVersion, target openshift.Version, plan *cluster.UpgradePlan) (update cluster.Update, err error) {
	present, channel, poll := version.Spec.Channel, channelFor(version, target.Stream()), engine.Poll{Tries: 1}
	if channel == "" {
		return update, engine.Refused("%s is in no channel that leads to %s yet", plan.From, target.Stream()).
			WithHint("upgrade within its own stream first, which `snowiz upgrade %s` lists; a cluster without a channel needs `oc adm upgrade channel`", u.cluster.State.Name)
	}
	if channel != present {
		plan.Cancel = func(ctx context.Context) error { return u.client.SetChannel(ctx, present) }
		plan.Effects = append(plan.Effects, "follow the channel "+channel+" from now on")
		if err := u.client.SetChannel(ctx, channel); err != nil {
			return update, err
		}
		poll = engine.Poll{Every: u.cluster.Pace.Watch, Limit: u.cluster.Pace.Validation} // the old channel's list lingers
	}
	var updates []cluster.Update
	err = engine.Wait(ctx, nil, poll, func(ctx context.Context) error {
		now, err := u.client.ClusterVersion(ctx)
		if err != nil {
			return err
		}
		if retrieved := now.Status.Conditions.Get("RetrievedUpdates"); retrieved.Status != "True" {
			return engine.Refused("the cluster cannot list updates: %s", retrieved.Message).WithHint("it must reach its update service; `oc adm upgrade` says more")
		}
		if updates = updatesOf(now); channel != present && !slices.ContainsFunc(updates, func(u cluster.Update) bool { return openshift.Version(u.Version).Stream() == target.Stream() }) {
			return engine.Refused("the channel %s offers no release of %s", channel, target.Stream()).WithHint("upgrade to the newest release of %s first", openshift.Version(plan.From).Stream())
		}
		return nil
	})
	update, found := choose(updates, target)
	if err != nil || found || target.Admits(openshift.Version(plan.From)) {
		return update, err
	}
	offered := []string{}
	for _, each := range updates {
		offered = append(offered, each.Version)
	}
	return update, engine.Refused("the channel %s does not offer %s", channel, target).WithHint("it offers: %s", cmp.Or(strings.Join(offered, ", "), "nothing"))
}
