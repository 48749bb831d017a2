package steps

import (
	"context"

	"snowiz/internal/engine"
)

// ConfirmRunning returns a refusal unless an installed cluster is seen to run. The
// saved facts say only that it once did.
func (in *Install) ConfirmRunning(ctx context.Context) error {
	name := in.State.Name
	patience := engine.Poll{Tries: 1}
	if in.Answers.UsesProxmox() && !in.Answers.Proxmox.TokenSecret.IsZero() {
		switch vm, err := in.machine().FindWithBuild(ctx); {
		case isRefusal(err):
			return err
		case err != nil: // the node may still answer for itself
		case !vm.Running:
			return engine.Refused("%s is switched off", vm).
				WithHint("`snowiz start %s` brings the cluster up; to change the VM's settings while it is off, add --only vm", name)
		case in.Answers.IsOpenShift(): // its API restarts now and then
			patience = engine.Poll{Every: in.Pace.Poll, Limit: in.Pace.Check + 2*in.Pace.Stable}
		}
	}
	err := engine.Wait(ctx, nil, patience, func(ctx context.Context) error {
		err := in.reachNode(ctx)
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
	return engine.Refused("%s could not be checked: %v", in.Answers.Cluster.Domain(), err).WithHint("%s", hint)
}

// reachNode asks the node with this build's own credentials. On Kubernetes that is over
// SSH: a run can repair the control plane, and its steps then check the API.
func (in *Install) reachNode(ctx context.Context) error {
	if !in.Answers.IsOpenShift() {
		if !in.reachable() {
			return nil // the ssh step learns the host's key again first
		}
		_, err := in.inspect(ctx)
		return err
	}
	client, err := in.kube()
	if err == nil {
		_, err = client.ClusterVersion(ctx)
	}
	return err
}
