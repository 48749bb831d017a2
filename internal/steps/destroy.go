package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/snapshots"
	"snowiz/internal/steps/stepid"
)

// DestroySteps returns the steps of the install that made something, each with the answers that its Undo uses.
func (rb *Runbook) DestroySteps() []engine.Step {
	facts := rb.State.Facts()
	uploads := keysIf(len(facts.Volumes) > 0, "proxmox")
	uses := map[string][]string{
		stepid.Upload:     uploads,
		stepid.CloudImage: uploads,
		stepid.LocalDNS:   keysIf(len(facts.DNS.In(state.LocalDNS)) > 0, "dns.local"),
		stepid.PublicDNS:  keysIf(len(facts.DNS.In(state.PublicDNS)) > 0, "dns.public"),
		stepid.ACME:       {"dns.public"},
		stepid.Host:       {"host.sshConfig"},
		stepid.Registry:   {"host.sshConfig"},
	}
	for _, vm := range rb.vms.VMs {
		node := vm.Node()
		uses[node.StepID(stepid.VM)] = keysIf(node.Facts().VM.ID != 0 || !node.First && len(vm.Uploads.Recorded()) > 0, "proxmox")
		uses[node.StepID(stepid.Host)] = uses[stepid.Host]
	}
	var list []engine.Step
	for _, s := range engine.Sort(rb.Steps(nil)) {
		// A further node's uploads go with its VM, or with the first node's.
		if base := engine.BaseID(s.ID); s.Undo != nil && (s.Node == "" || base == stepid.VM || base == stepid.Host) {
			list = append(list, engine.Step{ID: s.ID, Title: s.Title, Groups: s.Groups, Node: s.Node, Uses: uses[s.ID], Owns: s.Owns, Undo: s.Undo})
		}
	}
	if facts.VM.Existing && len(facts.Snapshots) > 0 { // that VM stays, and they would keep its disks from being deleted
		list = append(list, rb.Snapshots().DeleteStep(snapshots.Names(facts)...))
	}
	for _, node := range rb.DepartedNodes() {
		m := rb.distro.removal(node).Machine
		step := entry(engine.Step{ID: stepid.VM, Title: "VM", Owns: m.Owned, Undo: m.Delete}, groupProxmox, uses[node.StepID(stepid.VM)])
		if !node.IsVM() {
			step = entry(engine.Step{ID: stepid.Host, Title: "Host", Owns: m.Owned, Undo: m.Stop}, groupKubeadm, uses[stepid.Host])
		}
		list = append(list, node.Step(step))
	}
	return list
}

// Destroy removes all that the install of a locked cluster made. It changes nothing unless every part can go.
func (rb *Runbook) Destroy(ctx context.Context, req Request) (Teardown, error) {
	teardown, refusal := planDestroy(ctx, rb, req)
	erasure, stale := checkErasure(ctx, rb)
	if err := cmp.Or(stale, refusal); err != nil { // an outdated state explains the other reasons
		return teardown, err
	}
	domain, notes := rb.Answers.Cluster.Domain(), erasure.Notes
	teardown.NewerInstall = erasure.NewerInstall
	if teardown.KeepsCluster() {
		notes = append(notes, machineStays)
	}
	if lines := teardown.actions(); len(lines) > 0 {
		for _, line := range teardown.Left() {
			lines = append(lines, "left to you: "+line)
		}
		teardown.Effects = slices.Concat(notes, lines)
	}
	if req.DryRun {
		return teardown, nil
	}
	if teardown.Effects != nil {
		if err := req.Erase(ctx, "Destroy "+domain+"?", teardown.Effects); err != nil {
			return teardown, err
		}
	}
	if err := teardown.begin(); err != nil {
		return teardown, fmt.Errorf("this destroy removed nothing: %w", err)
	}
	list := teardown.steps()
	err := req.Watch(ctx, Job{Steps: engine.Removable(list), Work: func(ctx context.Context, stream *engine.Stream) error {
		return engine.Undo(ctx, list, stream, rb.Net.Pause)
	}})
	if err != nil {
		hint := "run `snowiz destroy " + rb.State.Name + "` again"
		if failed, ok := errors.AsType[*engine.StepError](err); ok && !userCanLift(failed.Step, failed) {
			hint += "; or " + skipHint(rb.State.Name, req.Skip, failed.Step)
		}
		// This comes first to set the exit code: a late refusal is a failure, since something may have changed.
		return teardown, errors.Join(engine.Failed("%s is only partly destroyed; its credentials are kept", domain).WithHint("%s", hint), err)
	}
	if err := teardown.finish(); err != nil {
		return teardown, fmt.Errorf("%s is destroyed, but its state folder is not cleaned up yet: %w", domain, err)
	}
	return teardown, nil
}

// planDestroy works out what a destroy would do, or returns every reason to refuse it.
func planDestroy(ctx context.Context, rb *Runbook, req Request) (Teardown, error) {
	list, name := rb.DestroySteps(), rb.State.Name
	selected, err := engine.Select(engine.Removable(list), nil, req.Skip)
	if err != nil {
		return Teardown{}, err
	}
	if err := requireFor(req.Unavailable, list, selected); err != nil {
		stuck := slices.DeleteFunc(slices.Sorted(maps.Keys(selected)), func(id string) bool {
			return requireFor(req.Unavailable, list, engine.Selection{id: true}) == nil
		})
		return Teardown{}, engine.Invalid("%w", err).WithHint("nothing was changed; %s", skipHint(name, req.Skip, stuck...))
	}
	// An interrupted run may have left the resolver stopped, and then no name resolves.
	if !req.DryRun && selected[stepid.LocalDNS] && rb.State.View().DNS.Unverified() {
		err := req.Watch(ctx, Job{Work: func(ctx context.Context, stream *engine.Stream) error {
			return rb.dns.RecoverResolver(ctx, stream.Reporter(stepid.LocalDNS))
		}})
		if err != nil {
			return Teardown{}, errors.Join(err, engine.Failed("nothing was removed").WithHint("%s", skipHint(name, req.Skip, stepid.LocalDNS)))
		}
	}
	rb.State.Hold()
	if err := refuseOrphans(ctx, rb); err != nil {
		return Teardown{}, err
	}
	plan, err := engine.PlanUndo(ctx, list, rb.Net.Pause)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return Teardown{}, err
	}
	teardown := newTeardown(rb.State, plan, selected, req.Skip)
	return teardown, teardown.refusal()
}

// refuseOrphans keeps a destroy from passing over a VM, or deleting credentials,
// whose facts were lost: their cluster may well run.
// A run saves a build's release or ID before its files, so files without either mean lost facts.
func refuseOrphans(ctx context.Context, rb *Runbook) error {
	facts := rb.State.Facts()
	if facts.VM.ID == 0 && !rb.Phase().Destroyed() && rb.FirstNode().IsVM() {
		// With nothing of its own on Proxmox, a destroy does not depend on reaching it.
		if err := rb.vms.First().RefuseDuplicate(ctx); cluster.IsRefusal(err) {
			return err
		}
	}
	if len(rb.State.Builds()) == 0 || facts.Release.Version != "" || facts.Build.ID != "" || rb.Phase() != cluster.PhaseNew {
		return nil
	}
	builds := rb.State.Path(state.BuildsDir)
	return engine.Refused("%s holds credentials that %s does not know, so their cluster cannot be found; nothing was changed", builds, state.FactsFile).
		WithHint("bring the state back with `%s`; or remove the cluster by hand, and then %s", rb.RestoreCommand(), builds)
}
