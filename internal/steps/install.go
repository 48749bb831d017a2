package steps

import (
	"context"

	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// Result is how an install or a rebuild ended, if it did not fail.
type Result struct {
	// ClusterChecked means that the run has looked at the cluster itself, and so may say that it runs.
	ClusterChecked bool
}

// Install runs, or resumes, the install of a locked cluster.
func (rb *Runbook) Install(ctx context.Context, req Request) (Result, error) {
	rb.State.Hold()
	calledOff, err := rb.callOffRebuild(ctx, &req)
	if err != nil {
		return Result{}, err
	}
	return rb.runInstall(ctx, req, calledOff)
}

// runInstall runs the selected steps. The caller holds the facts: neither they
// nor the answers are saved until the gate opens.
func (rb *Runbook) runInstall(ctx context.Context, req Request, calledOffRebuild bool) (Result, error) {
	s, err := rb.scopeOf(req)
	if err != nil {
		return Result{}, err
	}
	if !s.selected.HasAny(stepid.Backup, stepid.FinalBackup) { // those steps find a stale folder themselves
		if _, err := rb.Backups.RefuseStale(ctx); err != nil {
			return Result{}, err
		}
	}
	result := Result{ClusterChecked: s.selected.HasAny(stepid.Install, stepid.API)}
	stopSharing := rb.ShareReads()
	defer stopSharing()
	// A rebuild may have switched the VM off, and start works only once the call-off
	// is saved. So a run that calls one off looks at the cluster last, not first.
	g := &gate{selected: s.selected, observeFirst: rb.State.View().Started() && !calledOffRebuild, limit: rb.Pace.Check, open: func() error {
		defer stopSharing()
		if err := req.SaveAnswers(); err != nil {
			return err
		}
		if err := rb.State.Commit(); err != nil || !result.ClusterChecked || calledOffRebuild {
			return err
		}
		_, err := rb.NoticeUpgrade(ctx, req)
		return err
	}}
	if result.ClusterChecked && rb.Phase().Installed() && !calledOffRebuild {
		g.require = rb.confirmRunning
	}
	err = rb.State.Update(func(f *state.Facts) {
		// This run takes over from a revert that has rolled every VM back, so the next one must begin anew.
		if f.Demo = req.Demo; f.Revert != nil && f.Revert.RolledBack {
			f.Revert = nil
		}
	})
	if err != nil {
		return result, err
	}
	if err := rb.EnsureIdentity(); err != nil {
		return result, err
	}
	list := g.guard(rb.Steps(s.checks))
	return result, req.Watch(ctx, Job{Steps: list, Leave: rb.installGoesOn, Work: func(ctx context.Context, stream *engine.Stream) error {
		stream.Reporter(stepid.Preflight).Warn(s.warnings...)
		// A resolver that an interrupted run may have left stopped comes before the checks, which need it.
		if rb.State.View().DNS.Unverified() {
			if err := rb.State.Commit(); err != nil {
				return err
			}
			if err := rb.dns.RecoverResolver(ctx, stream.Reporter(stepid.LocalDNS)); err != nil {
				return err
			}
		}
		if !s.selected[stepid.Preflight] {
			if err := g.pass(ctx, list); err != nil {
				return err
			}
		}
		err := engine.Run(ctx, list, stream, engine.Options{Selected: s.selected, Parallel: req.Parallel, Pause: rb.Net.Pause})
		if err == nil && result.ClusterChecked && calledOffRebuild {
			return rb.confirmRunning(ctx)
		}
		return err
	}})
}

// installGoesOn says what would go on if the user left now. Only OpenShift's nodes install themselves.
func (rb *Runbook) installGoesOn() string {
	if rb.distro.hasOperators && rb.Phase() == cluster.PhaseSealed && !rb.State.View().Booted.IsZero() {
		return "the install goes on"
	}
	return ""
}

// confirmRunning returns a refusal unless an installed cluster is seen to run. The
// saved facts say only that it once did.
func (rb *Runbook) confirmRunning(ctx context.Context) error {
	name := rb.State.Name
	poll := engine.Poll{Tries: 1}
	if rb.FirstNode().IsVM() && !rb.Answers.Proxmox.TokenSecret.IsZero() {
		switch vm, err := rb.vms.First().FindWithBuild(ctx); {
		case cluster.IsRefusal(err):
			return err
		case err != nil: // the node may still answer for itself
		// The other control planes of OpenShift can do without the first. Kubernetes' steps work on it.
		case !vm.Running && (!rb.distro.hasOperators || !rb.Answers.HasSeveralControlPlanes() || rb.distro.Reach(ctx) != nil):
			return engine.Refused("%s is switched off", vm).
				WithHint("`snowiz start %s` brings the cluster up; to change the VM's settings while it is off, add --only vm", name)
		case rb.distro.hasOperators: // its API restarts now and then
			poll = engine.Poll{Every: rb.Pace.Poll, Limit: rb.Pace.Check + 2*rb.Pace.Stable}
		}
	}
	err := engine.Wait(ctx, nil, poll, func(ctx context.Context) error {
		err := rb.distro.Reach(ctx)
		if engine.IsOutage(err) || engine.IsTransient(err) {
			return err
		}
		return engine.Stop(err)
	})
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	hint := engine.HintOf(err)
	if hint == "" {
		hint = "`snowiz status " + name + "` shows what answers; if the cluster is off, `snowiz start " + name + "` brings it up"
	}
	// The cause is kept as text, or the engine would wait for the API to come back.
	return engine.Refused("%s could not be checked: %v", rb.Answers.Cluster.Domain(), err).WithHint("%s", hint)
}
