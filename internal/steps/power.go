package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/stepid"
)

// StopSteps shut the cluster down cleanly. The error says why it cannot be stopped.
func (rb *Runbook) StopSteps() ([]engine.Step, error) {
	return []engine.Step{{
		ID: stepid.Shutdown, Title: "Shut down", Uses: []string{"proxmox"}, Observe: machine.ObservePower(rb.vm, false),
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			if end := rb.distro.FirstCertificatesExpire(); !end.IsZero() {
				r.Warn(engine.Warning{
					Text: "the first day's certificates may not have rotated yet; they expire " + cluster.LocalTime(end),
					Hint: "if the node is off then, it comes back only once its CSRs are approved: use `snowiz start`, which does that",
				})
			}
			r.Status("Waiting for the node to stop its pods, which can take minutes")
			return rb.vm.ShutDown(ctx)
		},
	}}, refuseSwitch(rb)
}

// StartSteps power the cluster on, and wait until it is healthy. The error says why it cannot be started.
func (rb *Runbook) StartSteps() ([]engine.Step, error) {
	var poweredOn time.Time
	health := engine.Todo("approve the node's CSRs, and wait until the cluster is healthy")
	return []engine.Step{{
		ID: stepid.PowerOn, Title: "Power on", Uses: []string{"proxmox"}, Observe: machine.ObservePower(rb.vm, true),
		Apply: func(ctx context.Context, _ *engine.Reporter) error {
			poweredOn = time.Now()
			return rb.vm.PowerOn(ctx)
		},
	}, {
		ID: stepid.Healthy, Title: "Cluster", Needs: []string{stepid.PowerOn},
		Observe: func(context.Context) (engine.Finding, error) { return health, nil },
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			err := awaitHealth(ctx, rb, r, poweredOn)
			if err == nil {
				health = engine.Done("healthy")
			}
			return err
		},
	}}, refuseSwitch(rb)
}

// Stop runs StopSteps.
func (rb *Runbook) Stop(ctx context.Context, req Request) error {
	return runPower(ctx, rb, req, rb.StopSteps)
}

// Start runs StartSteps.
func (rb *Runbook) Start(ctx context.Context, req Request) error {
	return runPower(ctx, rb, req, rb.StartSteps)
}

func runPower(ctx context.Context, rb *Runbook, req Request, steps func() ([]engine.Step, error)) error {
	list, err := steps()
	if err := cmp.Or(err, requireFor(req.Unavailable, list, nil)); err != nil {
		return err
	}
	return runList(ctx, rb, req, list)
}

// keepOnUntil is an hour after the first day's certificates expire, when their rotation is surely over.
func keepOnUntil(expiry time.Time) string { return cluster.LocalTime(expiry.Add(time.Hour)) }

// refuseSwitch returns why the cluster cannot be stopped or started, or nil.
func refuseSwitch(rb *Runbook) error {
	if !rb.FirstNode().IsVM() {
		return engine.Refused("%s runs on %s, whose power snowiz does not control", rb.State.Name, rb.Answers.Host.SSH).WithHint("switch that host on or off yourself")
	}
	return rb.RequireInstalled()
}

func awaitHealth(ctx context.Context, rb *Runbook, r *engine.Reporter, poweredOn time.Time) error {
	client, err := rb.Kube()
	if err != nil {
		return err
	}
	node := rb.FirstNode()
	kubelet := kube.Kubelet{Name: node.Hostname, Address: node.Address}
	kubelet.Others = slices.DeleteFunc(slices.Clone(rb.Answers.Network.Machine), func(p netip.Prefix) bool { return p.Contains(node.Address) })
	var lastApproval time.Time
	err = engine.Wait(ctx, r, engine.Poll{Every: rb.Pace.Watch, Stall: rb.StallTimeout()}, func(ctx context.Context) error {
		approved, err := client.ApprovePending(ctx, kubelet)
		for _, name := range approved {
			r.Log("Approved the node's certificate request %s", name)
			lastApproval = time.Now()
		}
		if err != nil {
			return fmt.Errorf("waiting for the API: %w", err)
		}
		if err := unhealthy(ctx, rb, client, poweredOn); err != nil {
			return err
		}
		// A kubelet asks for its serving certificate only once it has the other.
		if time.Since(lastApproval) < 6*rb.Pace.Watch {
			return errors.New("watching for further certificate requests")
		}
		return nil
	})
	if err != nil && ctx.Err() == nil {
		return engine.Failed("%w", err).WithHint("the VM keeps running: run `snowiz start` again to wait longer, and see `snowiz status`")
	}
	return err
}

// unhealthy returns what the cluster is waiting for. For a while after a start
// the API still tells how things were at the shutdown.
func unhealthy(ctx context.Context, rb *Runbook, client *kube.Client, poweredOn time.Time) error {
	nodes, err := client.Nodes(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(nodes, func(n kube.Node) bool {
		beat := n.Status.Conditions.Get("Ready").LastHeartbeatTime
		return n.Ready() && (beat.IsZero() || beat.Add(cluster.ClockSlack).After(poweredOn))
	}) {
		return errors.New("waiting for the node to be Ready")
	}
	return rb.distro.Restarted(ctx, client, poweredOn)
}
