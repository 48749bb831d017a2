package steps

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon/kubecontext"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// UpgradeRequest is what `upgrade --to` is given.
type UpgradeRequest struct {
	To string // a release or a stream
	// Snapshot names one to take first. Without it, one is offered.
	Snapshot string
}

// Offer returns what the cluster can be upgraded to.
func (rb *Runbook) Offer(ctx context.Context) (cluster.Offer, error) {
	if err := rb.RequireInstalled(); err != nil {
		return cluster.Offer{}, err
	}
	offer, err := rb.distro.Offer(ctx)
	if begun := rb.State.View().Upgrade; begun != nil {
		offer.UpgradingTo = begun.To
	}
	return offer, rb.explainSilence(err)
}

// explainSilence gives a hint to the error of an API that does not answer.
func (rb *Runbook) explainSilence(err error) error {
	if !engine.IsTransient(err) {
		return err
	}
	return engine.Failed("the cluster does not answer: %v", err).WithHint("if it is off, `snowiz start %s` brings it up", rb.State.Name)
}

// Upgrade takes the cluster to another release, or carries on with that. It reports whether there was anything to do.
func (rb *Runbook) Upgrade(ctx context.Context, req Request, wanted UpgradeRequest) (upgraded bool, err error) {
	uses := []engine.Step{{Uses: []string{"host.sshConfig", "kubernetes.config", "kubernetes.patches"}}}
	if err := cmp.Or(rb.RequireInstalled(), requireFor(req.Unavailable, uses, nil), rb.Backups.RefuseOutdated(ctx)); err != nil {
		return false, err
	}
	if rb.State.View().Upgrade == nil {
		if err := rb.finishSnapshot(ctx, req); err != nil {
			return false, err
		}
	}
	plan, err := rb.distro.PlanUpgrade(ctx, strings.TrimPrefix(wanted.To, "v"))
	if err == nil && plan.Steps == nil {
		// An upgrade that is still on record never began, or another has overtaken it.
		if err = rb.State.Update(func(f *state.Facts) { f.Upgrade = nil }); err == nil {
			_, err = rb.NoticeUpgrade(ctx, req)
		}
		return false, err
	}
	if err == nil && !plan.Resumed {
		err = rb.agreeToUpgrade(ctx, req, plan, wanted.Snapshot)
	}
	if err != nil {
		if plan.Cancel != nil {
			cancelling, stop := context.WithTimeout(context.WithoutCancel(ctx), rb.Pace.Check)
			defer stop()
			_ = plan.Cancel(cancelling) // another channel changes only what is on offer
		}
		return false, rb.explainSilence(err)
	}
	err = rb.State.Update(func(f *state.Facts) {
		if f.Upgrade == nil || f.Upgrade.To != plan.To {
			f.Upgrade = &state.Upgrade{To: plan.To}
		}
	})
	if err != nil {
		return false, err
	}
	list := rb.upgradeSteps(req, plan)
	leave := func() string { return strings.Join(keysIf(rb.distro.hasOperators, "the upgrade goes on"), "") }
	return true, req.Watch(ctx, Job{Steps: list, Leave: leave, Work: func(ctx context.Context, stream *engine.Stream) error {
		return engine.Run(ctx, list, stream, engine.Options{Parallel: req.Parallel, Pause: rb.Net.Pause})
	}})
}

// finishSnapshot carries on with a snapshot that has left the cluster off, as the one before an upgrade may have.
func (rb *Runbook) finishSnapshot(ctx context.Context, req Request) error {
	for _, saved := range rb.State.View().Snapshots {
		if saved.Restart {
			return rb.CreateSnapshot(ctx, req, saved.Name)
		}
	}
	return rb.refuseBusy()
}

func (rb *Runbook) agreeToUpgrade(ctx context.Context, req Request, plan cluster.UpgradePlan, snapshot string) error {
	// The cluster calls a node Ready for a while after its VM has stopped.
	machines, _ := machineStatuses(ctx, rb)
	if i := slices.IndexFunc(machines, NodeStatus.IsOff); i >= 0 {
		return engine.Refused("the VM of %s is %s, and an upgrade needs every node", machines[i].Name, machines[i].VM).
			WithHint("`snowiz start %s` starts what is off, and `snowiz status %[1]s` says more", rb.State.Name)
	}
	for _, q := range plan.Questions {
		if err := req.Confirm(ctx, q.Text, q.Lines); err != nil {
			return err
		}
	}
	question := fmt.Sprintf("Upgrade %s from %s to %s?", rb.Answers.Cluster.Domain(), plan.From, plan.To)
	if err := req.Confirm(ctx, question, append(plan.Effects, "there is no downgrade: only a snapshot leads back")); err != nil {
		return err
	}
	if snapshot == "" {
		var err error
		if snapshot, err = rb.offerSnapshot(ctx, req, plan); err != nil || snapshot == "" {
			return err
		}
		req.Confirm = func(context.Context, string, []string) error { return nil } // the offer has said it all
	}
	facts := rb.State.Facts()
	if saved := facts.Snapshot(snapshot); saved != nil && saved.Complete && saved.Version == plan.From {
		req.Note(fmt.Sprintf("The snapshot %s is there already, from %s.", snapshot, cluster.LocalTime(saved.Time)))
		return nil
	}
	return rb.CreateSnapshot(ctx, req, snapshot)
}

// offerSnapshot returns the name of the snapshot that the user wants first, or "".
func (rb *Runbook) offerSnapshot(ctx context.Context, req Request, plan cluster.UpgradePlan) (string, error) {
	facts, base := rb.State.Facts(), "before-"+strings.ReplaceAll(plan.To, ".", "-")
	name := base
	for n := 2; facts.Snapshot(name) != nil; n++ {
		name = fmt.Sprintf("%s_%d", base, n)
	}
	refusal := rb.RequireSnapshots(req)
	if refusal == nil {
		_, refusal = rb.Snapshots().RefuseCreate(ctx, name)
	}
	if refusal != nil {
		req.Note(fmt.Sprintf("No snapshot can be taken first: %v", refusal))
		return "", ctx.Err()
	}
	wanted, err := req.Offer(ctx, "Take the snapshot "+name+" first?", []string{"the cluster will be down for some minutes, and can then go back to " + plan.From}, false)
	if !wanted && err == nil {
		req.Note("No snapshot is taken first; --snapshot NAME takes one without asking.")
	}
	if !wanted {
		name = ""
	}
	return name, err
}

// upgradeSteps adds to a distribution's steps those that make snowiz's own records follow.
func (rb *Runbook) upgradeSteps(req Request, plan cluster.UpgradePlan) []engine.Step {
	list := slices.Clone(plan.Steps)
	if len(rb.State.View().Merged) > 0 {
		list = append(list, entry(kubecontext.Step(rb.Cluster), noGroup, nil, list[len(list)-1].ID))
	}
	return rb.withBackup(append(list, engine.Step{
		ID: stepid.UpgradeRecords, Title: "Saved state", Needs: idsOf(plan.Steps),
		Observe: func(context.Context) (engine.Finding, error) {
			if rb.State.View().Upgrade != nil {
				return engine.Todo("update the saved answers and the cached oc"), nil
			}
			return engine.Done("%s", plan.To), nil
		},
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			if err := rb.recordVersion(req, plan.To); err != nil {
				return err
			}
			if _, err := rb.distro.FetchClient(ctx, r); err != nil && ctx.Err() == nil {
				r.Warn(engine.Warning{Text: "the matching oc was not downloaded: " + err.Error(), Hint: "`snowiz env " + rb.State.Name + "` tries again"})
			}
			return cmp.Or(ctx.Err(), rb.State.Update(func(f *state.Facts) { f.Upgrade = nil }))
		},
	}))
}
