package steps

import (
	"cmp"
	"context"
	"slices"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/stepid"
)

// StopSteps shut the cluster down cleanly: the workers, and then all control planes at
// once. The error says why it cannot be stopped.
func (rb *Runbook) StopSteps() (list []engine.Step, err error) {
	for _, vm := range switchable(rb) {
		node := vm.Node()
		step := node.Step(engine.Step{
			ID: stepid.Shutdown, Title: "Shut down", Uses: []string{"proxmox"}, Observe: machine.ObservePower(vm, false),
			Apply: func(ctx context.Context, r *engine.Reporter) error {
				r.Status("Waiting for the node to stop its pods, which can take minutes")
				return vm.ShutDown(ctx)
			},
		})
		list = append(list, waitingFor(step, keysIf(!node.IsWorker(), powerSteps(rb, stepid.Shutdown, answers.Worker)...)...))
	}
	return engine.Sort(list), refuseSwitch(rb)
}

// switchable returns the VMs that hold the cluster, those of departed nodes too.
func switchable(rb *Runbook) []*machine.VM {
	return slices.DeleteFunc(slices.Clone(rb.vms.VMs), func(vm *machine.VM) bool {
		node := vm.Node()
		return !node.First && (!node.IsVM() || !node.Phase().Sealed() || node.Facts().Removing)
	})
}

// powerSteps returns the IDs that a step has on the switchable nodes of a role.
func powerSteps(rb *Runbook, id string, role answers.Role) (ids []string) {
	for _, vm := range switchable(rb) {
		ids = append(ids, keysIf(vm.Node().Role == role, vm.Node().StepID(id))...)
	}
	return ids
}

// StartSteps power the cluster on, all control planes at once, and wait until it is healthy.
// The error says why it cannot be started.
func (rb *Runbook) StartSteps() (list []engine.Step, err error) {
	planes, workers := powerSteps(rb, stepid.PowerOn, answers.ControlPlane), powerSteps(rb, stepid.PowerOn, answers.Worker)
	started := &health{rb: rb, poweredOn: map[string]time.Time{}}
	for _, vm := range switchable(rb) {
		step := vm.Node().Step(engine.Step{
			ID: stepid.PowerOn, Title: "Power on", Uses: []string{"proxmox"}, Observe: machine.ObservePower(vm, true),
			Apply: func(ctx context.Context, _ *engine.Reporter) error {
				started.notePowerOn(vm.Node())
				return vm.PowerOn(ctx)
			},
		})
		list = append(list, waitingFor(step, keysIf(vm.Node().IsWorker(), planes...)...))
	}
	return engine.Sort(append(list, waitingFor(entry(started.step(), noGroup, nil, planes...), workers...))), refuseSwitch(rb)
}

// Stop runs StopSteps. It first asks if this is a bad time: in the first day only on a terminal, and during an upgrade always.
func (rb *Runbook) Stop(ctx context.Context, req Request) error {
	list, err := planPower(ctx, rb, req, rb.StopSteps)
	if err != nil {
		return err
	}
	var warnings []string
	if end := rb.distro.FirstCertificatesExpire(); !end.IsZero() {
		warnings = append(warnings, "the first day's certificates may not have rotated yet; they expire "+cluster.LocalTime(end)+
			". If the cluster is off then, only `snowiz start "+rb.State.Name+"` brings it back, by approving its nodes' certificate requests")
	}
	switch question, upgrade := "Stop "+rb.Answers.Cluster.Domain()+" now?", rb.State.View().Upgrade; {
	case upgrade != nil:
		warnings = append(warnings, "the upgrade to "+upgrade.To+" is unfinished, and a node that is stopped in the middle of it may not start")
		if err := req.Confirm(ctx, question, warnings); err != nil {
			return err
		}
	case warnings != nil:
		if stop, err := req.Offer(ctx, question, warnings, true); !stop {
			return cmp.Or[error](err, engine.Refused("not confirmed, so nothing was changed"))
		}
	}
	return runList(ctx, rb, req, list)
}

// Restart stops the cluster and starts it again, in one run.
func (rb *Runbook) Restart(ctx context.Context, req Request) error {
	return runPower(ctx, rb, req, func() ([]engine.Step, error) {
		list, err := rb.StopSteps()
		stopped := idsOf(list)
		start, _ := rb.StartSteps()
		for _, step := range start {
			list = append(list, waitingFor(step, stopped...))
		}
		return list, err
	})
}

// StartOutcome says how a start that did not fail has left the cluster.
func (rb *Runbook) StartOutcome() string {
	if rb.startedWithout != nil {
		return "is up, without " + cluster.ShortList(rb.startedWithout)
	}
	return "is up and healthy"
}

// Start runs StartSteps.
func (rb *Runbook) Start(ctx context.Context, req Request) error {
	return runPower(ctx, rb, req, rb.StartSteps)
}

func runPower(ctx context.Context, rb *Runbook, req Request, steps func() ([]engine.Step, error)) error {
	list, err := planPower(ctx, rb, req, steps)
	if err != nil {
		return err
	}
	return runList(ctx, rb, req, list)
}

// planPower returns the steps, or every reason to refuse them. Of several VMs, all are looked at before one is switched.
func planPower(ctx context.Context, rb *Runbook, req Request, steps func() ([]engine.Step, error)) ([]engine.Step, error) {
	list, err := steps()
	if err := cmp.Or(err, requireFor(req.Unavailable, list, nil)); err != nil || len(switchable(rb)) == 1 {
		return list, err
	}
	err = refuseConflicts(ctx, list)
	return list, cmp.Or(ctx.Err(), err)
}

// keepOnUntil is an hour after the first day's certificates expire, when their rotation is surely over.
func keepOnUntil(expiry time.Time) string { return cluster.LocalTime(expiry.Add(time.Hour)) }

// refuseSwitch returns why the cluster cannot be stopped or started, or nil.
func refuseSwitch(rb *Runbook) error {
	if hosts := rb.NodesWhere(func(n cluster.Node) bool { return !n.IsVM() && !n.IsWorker() }); len(hosts) > 0 {
		return engine.Refused("%s runs on %s, whose power snowiz does not control", rb.State.Name, hosts[0].Host.SSH).WithHint("switch that host on or off yourself")
	}
	return rb.RequireInstalled()
}
