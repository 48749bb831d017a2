package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/remote"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon/ca"
	"snowiz/internal/steps/addon/kubecontext"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/snapshots"
	"snowiz/internal/steps/stepid"
)

// Snapshots returns the cluster's snapshots.
func (rb *Runbook) Snapshots() snapshots.Set {
	vms := slices.DeleteFunc(slices.Clone(rb.vms.VMs), func(vm *machine.VM) bool {
		return !vm.Node().IsVM() || !vm.Node().First && vm.Node().Facts().VM.ID == 0
	})
	return snapshots.Set{Cluster: rb.Cluster, VMs: vms}
}

// RequireSnapshots returns why the cluster can have no snapshots, or nil.
func (rb *Runbook) RequireSnapshots(req Request) error {
	if hosts := rb.NodesWhere(func(n cluster.Node) bool { return !n.IsVM() }); len(hosts) > 0 {
		return engine.Refused("the node %s is on %s, and snowiz takes snapshots only of a cluster that is all VMs", hosts[0].Name, hosts[0].Host.SSH).
			WithHint("use that machine's own means")
	}
	if !rb.Phase().Installed() {
		return rb.RequireInstalled()
	}
	return requireFor(req.Unavailable, []engine.Step{{Uses: []string{"proxmox"}}}, nil)
}

// refuseBusy returns a refusal if a change of the cluster is unfinished, so that its records would not describe it.
func (rb *Runbook) refuseBusy() error {
	facts, name := rb.State.View(), rb.State.Name
	switch {
	case facts.Revert != nil:
		return engine.Refused("a revert of %s is unfinished", name).WithHint("`snowiz snapshot revert %s %s` finishes it", facts.Revert.Snapshot, name)
	case facts.Upgrade != nil:
		return engine.Refused("an upgrade of %s is unfinished", name).WithHint("`snowiz upgrade %s --to %s` carries on with it", name, facts.Upgrade.To)
	case ca.Rotating(rb.Cluster):
		return engine.Refused("a rotation of the certificates of %s is unfinished", name).WithHint("`snowiz certs rotate %s` carries on with it", name)
	}
	for _, node := range append(rb.Nodes(), rb.DepartedNodes()...) {
		if node.Departed || !node.Phase().Installed() {
			return engine.Refused("the node %s is still being added or removed", node.Name).WithHint("`snowiz apply %s` carries on with that", remote.QuoteIfNeeded(rb.State.Path(state.AnswersFile)))
		}
	}
	return nil
}

// CreateSnapshot stops the cluster, takes a snapshot of every VM, and starts it again if it ran.
func (rb *Runbook) CreateSnapshot(ctx context.Context, req Request, name string) error {
	if err := cmp.Or(snapshots.CheckName(name), rb.RequireSnapshots(req), rb.refuseBusy(), rb.Backups.RefuseOutdated(ctx)); err != nil {
		return err
	}
	set, facts := rb.Snapshots(), rb.State.Facts()
	switch saved := facts.Snapshot(name); {
	case saved == nil || !saved.Complete:
	case saved.Restart:
		return runList(ctx, rb, req, rb.snapshotSteps(name))
	default:
		return engine.Refused("%s has a snapshot named %s already, from %s", rb.State.Name, name, cluster.LocalTime(saved.Time)).
			WithHint("choose another name, or first run `snowiz snapshot delete %s %s`", name, rb.State.Name)
	}
	running, err := set.RefuseCreate(ctx, name)
	if err != nil {
		return err
	}
	effects := keysIf(running, "shut the cluster down cleanly and start it again; it will be down for some minutes")
	if end := rb.distro.FirstCertificatesExpire(); !end.IsZero() {
		effects = append(effects, "warning: in its first 24 hours the cluster has certificates that expire "+cluster.LocalTime(end)+
			"; a revert after that starts slowly, while snowiz approves new ones. A snapshot from a day later is safer")
	}
	if running || len(effects) > 0 {
		if err := req.Confirm(ctx, fmt.Sprintf("Take the snapshot %s of %s?", name, rb.Answers.Cluster.Domain()), effects); err != nil {
			return err
		}
	}
	if _, err := rb.NoticeUpgrade(ctx, req); err != nil {
		return err
	}
	if err := set.Begin(name, rb.PinnedVersion(), running); err != nil {
		return err
	}
	return runList(ctx, rb, req, rb.snapshotSteps(name))
}

// snapshotSteps are what is left of taking a snapshot. The cluster starts again even if the snapshot fails.
func (rb *Runbook) snapshotSteps(name string) (list []engine.Step) {
	set, facts := rb.Snapshots(), rb.State.Facts()
	saved := facts.Snapshot(name)
	if !saved.Complete {
		list, _ = rb.StopSteps()
		stopped := idsOf(list)
		for _, vm := range set.VMs {
			list = append(list, entry(snapshots.TakeStep(vm, name), noGroup, nil, stopped...))
		}
		list = append(list, entry(set.SaveRecordsStep(name), noGroup, nil, idsOf(list)...))
	}
	if saved.Restart {
		taken := idsOf(list)
		start, _ := rb.StartSteps()
		for _, step := range start {
			list = append(list, waitingFor(step, taken...))
		}
		list = append(list, entry(set.RestartedStep(name), noGroup, nil, stepid.Healthy))
	}
	return rb.withBackup(list)
}

func idsOf(list []engine.Step) (ids []string) {
	for _, step := range list {
		ids = append(ids, step.ID)
	}
	return ids
}

// withBackup ends a list with the backup, however its steps end.
func (rb *Runbook) withBackup(list []engine.Step) []engine.Step {
	if rb.Answers.Backup.Dir == "" {
		return list
	}
	return append(list, waitingFor(entry(rb.Backups.FinalStep(), groupSNO, nil), idsOf(list)...))
}

// RevertSnapshot takes every VM and snowiz's records back to a snapshot, and starts the cluster.
// reopen returns the same locked cluster with its saved answers read anew.
func (rb *Runbook) RevertSnapshot(ctx context.Context, req Request, name string, reopen func() (*Runbook, Request, error)) error {
	if err := cmp.Or(rb.RequireSnapshots(req), rb.Backups.RefuseOutdated(ctx)); err != nil {
		return err
	}
	if begun := rb.State.View().Revert; begun == nil || begun.Snapshot != name || !begun.RolledBack {
		if err := rb.rollBack(ctx, req, name); err != nil {
			return err
		}
	}
	rb, req, err := reopen()
	if err != nil {
		return err
	}
	if rb.State.View().Revert.NodesLeave {
		if err := rb.removeAfterRevert(ctx, req); err != nil {
			return err
		}
		if rb, req, err = reopen(); err != nil {
			return err
		}
	}
	list, err := rb.StartSteps()
	if err != nil {
		return err
	}
	if len(rb.State.View().Merged) > 0 {
		list = append(list, entry(kubecontext.Step(rb.Cluster), noGroup, nil))
	}
	list = append(list, entry(rb.Snapshots().RevertedStep(), noGroup, nil, idsOf(list)...))
	return runList(ctx, rb, req, rb.withBackup(list))
}

// removeAfterRevert starts the cluster, and removes the nodes that could not go back with it. It is not
// healthy before that, since it may wait for a node whose VM is gone.
func (rb *Runbook) removeAfterRevert(ctx context.Context, req Request) error {
	list, err := rb.StartSteps()
	if err != nil {
		return err
	}
	for _, node := range rb.DepartedNodes() {
		list = append(list, entry(rb.distro.removal(node).Step(), noGroup, nil, stepid.Healthy))
	}
	for _, step := range rb.Steps(nil) {
		if id, _, _ := strings.Cut(step.ID, ":"); id == stepid.LocalDNS || id == stepid.Routes {
			step.Needs, step.After = append(removals(rb), stepid.Healthy), nil
			list = append(list, step)
		}
	}
	return runList(ctx, rb, req, list)
}

// rollBack is the part of a revert in which the cluster must not run.
func (rb *Runbook) rollBack(ctx context.Context, req Request, name string) error {
	set := rb.Snapshots()
	saved, err := set.Find(ctx, name)
	if err != nil {
		return err
	}
	revert, err := set.PlanRevert(ctx, saved)
	if err != nil {
		return err
	}
	if err := req.Erase(ctx, fmt.Sprintf("Revert %s to the snapshot %s?", rb.Answers.Cluster.Domain(), name), revert.Effects); err != nil {
		return err
	}
	if err := rb.State.Update(func(f *state.Facts) { f.Revert = &state.Revert{Snapshot: name} }); err != nil {
		return err
	}
	var list []engine.Step
	for _, vm := range set.VMs {
		list = append(list, snapshots.PowerOffStep(vm))
	}
	off := idsOf(list)
	for _, vm := range revert.RollsBack {
		list = append(list, entry(revert.RollbackStep(vm), noGroup, nil, off...))
	}
	if err := runList(ctx, rb, req, append(list, entry(revert.RestoreRecordsStep(req.EditAnswers), noGroup, nil, idsOf(list)...))); err != nil {
		return errors.Join(err, engine.Failed("%s stays off until every VM is rolled back", rb.State.Name).WithHint("`snowiz snapshot revert %s %s` finishes it", name, rb.State.Name))
	}
	return nil
}

// DeleteSnapshot deletes one of snowiz's snapshots from every VM.
func (rb *Runbook) DeleteSnapshot(ctx context.Context, req Request, name string) error {
	if err := cmp.Or(rb.RequireSnapshots(req), rb.RefuseHalfReverted(), rb.Backups.RefuseOutdated(ctx)); err != nil {
		return err
	}
	set := rb.Snapshots()
	saved, err := set.Find(ctx, name)
	if err := cmp.Or(err, set.RefuseDelete(ctx)); err != nil {
		return err
	}
	effects := []string{"the cluster can no longer go back to " + cluster.LocalTime(saved.Time)}
	if err := req.Confirm(ctx, fmt.Sprintf("Delete the snapshot %s of %s?", name, rb.Answers.Cluster.Domain()), effects); err != nil {
		return err
	}
	return runList(ctx, rb, req, rb.withBackup([]engine.Step{set.DeleteStep(name)}))
}

// withSnapshotsDeleted has a rebuild delete snowiz's snapshots just before it erases the first node. They would hold the old disks.
func withSnapshotsDeleted(rb *Runbook, list []engine.Step) []engine.Step {
	names, at := snapshots.Names(rb.State.View()), slices.IndexFunc(list, func(s engine.Step) bool { return s.ID == stepid.VM })
	if !rb.Phase().Rebuilding() || names == nil || at < 0 {
		return list
	}
	deletion := entry(rb.Snapshots().DeleteStep(names...), groupProxmox, []string{"proxmox"}, list[at].Needs...)
	deletion.Undo, list[at].Needs = nil, []string{deletion.ID}
	return slices.Insert(list, at, deletion)
}
