package openshift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// upgrade is one upgrade. The cluster carries it out, and snowiz follows.
type upgrade struct {
	cluster      *cluster.Cluster
	client       *kube.Client
	to           kube.Release
	acknowledges []string // the keys that the user has agreed to
}

func (u upgrade) steps() []engine.Step {
	return []engine.Step{
		u.waitStep(stepid.UpgradeRequest, "Request", "ask the cluster for "+u.to.Version, "accepted", u.request, u.accepted),
		u.waitStep(stepid.Upgrade, "Upgrade", "follow the upgrade", u.to.Version, nil, u.completed, stepid.UpgradeRequest),
		u.waitStep(stepid.UpgradePools, "Nodes", "wait until every node is updated", "all updated", nil, u.poolsUpdated, stepid.Upgrade),
	}
}

// waitStep makes a step that begins something, if there is anything to begin, and polls until ready returns nil.
func (u upgrade) waitStep(id, title, todo, done string, begin func(context.Context) error, ready func(context.Context, *engine.Reporter) error, needs ...string) engine.Step {
	return engine.Step{
		ID: id, Title: title, Needs: needs,
		Observe: func(ctx context.Context) (engine.Finding, error) {
			switch why := ready(ctx, nil); {
			case why == nil:
				return engine.Done("%s", done), nil
			case kube.RequestFailed(why):
				return engine.Finding{}, why
			}
			return engine.Waiting("%s", todo), nil
		},
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			if begin != nil {
				if err := begin(ctx); err != nil {
					return err
				}
			}
			return u.wait(ctx, r, ready)
		},
	}
}

// patience is how many stall timeouts an upgrade may go without progress. The cluster itself
// calls an operator slow only after 30 minutes, and the one that reboots the nodes after 90.
const patience = 3

func (u upgrade) wait(ctx context.Context, r *engine.Reporter, ready func(context.Context, *engine.Reporter) error) error {
	err := engine.Wait(ctx, nil, engine.Poll{Every: u.cluster.Pace.Watch, Stall: patience * u.cluster.StallTimeout()}, func(ctx context.Context) error {
		why := ready(ctx, r)
		switch {
		case engine.ClassOf(why) == engine.ClassRefused, kube.IsDenied(why):
			return engine.Stop(why)
		case kube.RequestFailed(why):
			r.Status("The API does not answer, as is usual while the control plane restarts")
		}
		return why
	})
	switch {
	case err == nil || ctx.Err() != nil || kube.IsDenied(err):
		return err
	case engine.ClassOf(err) == engine.ClassRefused:
		return errors.Join(err, u.withdraw(ctx))
	}
	// The cause is kept as text only, or the whole wait would start again.
	return engine.Failed("%v", err).WithHint("`oc adm upgrade` and `oc get clusteroperators` say more. The upgrade goes on: `snowiz upgrade %s --to %s` follows it again", u.cluster.State.Name, u.to.Version)
}

func (u upgrade) request(ctx context.Context) error {
	for _, key := range u.acknowledges {
		if err := u.client.Acknowledge(ctx, key); err != nil {
			return err
		}
	}
	// The cluster would refuse the release for as long as it has not seen them.
	err := engine.Wait(ctx, nil, engine.Poll{Every: u.cluster.Pace.Watch, Limit: 4 * u.cluster.Pace.Validation}, func(ctx context.Context) error {
		version, err := u.client.ClusterVersion(ctx)
		if blocked := version.Status.Conditions.Get("Upgradeable"); u.acknowledges != nil && blocked.Reason == needsAcknowledgement {
			return errors.New(blocked.Message)
		}
		return err
	})
	if err != nil {
		return err
	}
	return u.client.RequestUpdate(ctx, u.to)
}

// withdraw takes back a request that the cluster has refused, and would try again for ever.
func (u upgrade) withdraw(ctx context.Context) error {
	if err := u.client.WithdrawUpdate(ctx); err != nil {
		return err
	}
	return u.cluster.State.Update(func(f *state.Facts) { f.Upgrade = nil })
}

// accepted finds a refusal at once: nothing else shows it, since the cluster stays healthy.
func (u upgrade) accepted(ctx context.Context, r *engine.Reporter) error {
	version, err := u.client.ClusterVersion(ctx)
	accepted := version.Status.Conditions.Get("ReleaseAccepted")
	switch {
	case err != nil, version.UpgradingTo() == u.to.Version, version.Running() == u.to.Version:
		return err
	case accepted.Status == "False" && version.Spec.DesiredUpdate.Version == u.to.Version && strings.Contains(accepted.Message, strconv.Quote(u.to.Version)):
		return engine.Refused("the cluster refuses %s (%s): %s", u.to.Version, accepted.Reason, accepted.Message).
			WithHint("nothing has begun, and snowiz has withdrawn the request; it never forces an upgrade. `snowiz upgrade %s` lists other releases", u.cluster.State.Name)
	}
	r.Status("The cluster is fetching and verifying the release")
	return errors.New("the cluster has not accepted the release yet")
}

var manifestCount = regexp.MustCompile(`(\d+) of (\d+) done`)

func (u upgrade) completed(ctx context.Context, r *engine.Reporter) error {
	version, err := u.client.ClusterVersion(ctx)
	if err != nil || version.Running() == u.to.Version && version.UpgradingTo() == "" {
		return err
	}
	e := engine.Event{Kind: engine.KindProgress, Text: cmp.Or(version.Status.Conditions.Get("Progressing").Message, "Upgrading")}
	if count := manifestCount.FindStringSubmatch(e.Text); count != nil {
		e.Done, _ = strconv.ParseInt(count[1], 10, 64)
		e.Total, _ = strconv.ParseInt(count[2], 10, 64)
		e.Unit = "manifests"
	}
	why := e.Text
	if failing := version.Status.Conditions.Get("Failing"); failing.Status == "True" || failing.Status == "Unknown" {
		e.Hint, why = failing.Message+"; that often passes by itself", why+"; "+failing.Message
	}
	r.Emit(e)
	return errors.New(why)
}

// poolsUpdated waits for the workers too. The cluster's version is complete once the control planes are.
func (u upgrade) poolsUpdated(ctx context.Context, r *engine.Reporter) error {
	if err := u.completed(ctx, nil); err != nil {
		return err
	}
	pools, err := u.client.Pools(ctx)
	for _, pool := range pools {
		if pool.Updated() {
			continue
		}
		why := fmt.Sprintf("%d of %d nodes of the pool %s are updated", pool.Status.UpdatedMachineCount, pool.Status.MachineCount, pool.Metadata.Name)
		if degraded := pool.Status.Conditions.Get("Degraded"); degraded.Status == "True" {
			why += ": " + degraded.Message
		} else if pool.Spec.Paused {
			why += ", and it is paused"
		}
		r.Status("%s", why)
		return errors.New(why)
	}
	return err
}
