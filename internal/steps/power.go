package steps

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/steps/machine"
)

// The steps of stop and start.
const (
	Shutdown = "shutdown"
	PowerOn  = "power-on"
	Healthy  = "healthy"
)

// firstCertificates is the life of those that an OpenShift node makes as its
// install starts. They are replaced in their last third.
const firstCertificates = 24 * time.Hour

// firstExpiry returns when the first day's certificates end, or zero if that is past.
func (in *Install) firstExpiry() time.Time {
	facts := in.State.Facts()
	start := facts.Booted
	if start.IsZero() {
		start = facts.Seal.Time // a restored state is from just before the boot
	}
	if end := start.Add(firstCertificates); in.Answers.IsOpenShift() && time.Now().Before(end) {
		return end
	}
	return time.Time{}
}

// keepOnUntil is an hour past firstExpiry, for the rotation to settle.
func keepOnUntil(expiry time.Time) string { return when(expiry.Add(time.Hour)) }

// canSwitch returns why the cluster cannot be stopped or started, or nil.
func (in *Install) canSwitch() error {
	if !in.Answers.UsesProxmox() {
		return engine.Refused("%s runs on %s, whose power snowiz does not control", in.State.Name, in.Answers.Host.SSH).WithHint("switch that host on or off yourself")
	}
	return in.unfinished()
}

// StopSteps shut the cluster down cleanly.
func (in *Install) StopSteps() ([]engine.Step, error) {
	return []engine.Step{{
		ID: Shutdown, Title: "Shut down", Observe: machine.ObservePower(in.machine(), false),
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			if end := in.firstExpiry(); !end.IsZero() {
				r.Warn(engine.Warning{
					Text: "the first day's certificates may not have rotated yet; they expire " + when(end),
					Hint: "if the node is off then, it comes back only once its CSRs are approved: use `snowiz start`, which does that",
				})
			}
			r.Status("Waiting for the node to stop its pods, which can take minutes")
			return in.machine().ShutDown(ctx)
		},
	}}, in.canSwitch()
}

// StartSteps power the cluster on, and see it back to health.
func (in *Install) StartSteps() ([]engine.Step, error) {
	var poweredOn time.Time
	health := engine.Todo("approve the node's CSRs, and wait until the cluster is healthy")
	return []engine.Step{{
		ID: PowerOn, Title: "Power on", Observe: machine.ObservePower(in.machine(), true),
		Apply: func(ctx context.Context, _ *engine.Reporter) error {
			poweredOn = time.Now()
			return in.machine().PowerOn(ctx)
		},
	}, {
		ID: Healthy, Title: "Cluster", Needs: []string{PowerOn},
		Observe: func(context.Context) (engine.Finding, error) { return health, nil },
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			err := in.awaitHealth(ctx, r, poweredOn)
			if err == nil {
				health = engine.Done("healthy")
			}
			return err
		},
	}}, in.canSwitch()
}

func (in *Install) awaitHealth(ctx context.Context, r *engine.Reporter, poweredOn time.Time) error {
	client, err := in.kube()
	if err != nil {
		return err
	}
	kubelet := kube.Kubelet{Name: in.nodeName(), Address: in.address()}
	kubelet.Others = slices.DeleteFunc(slices.Clone(in.Answers.Network.Machine), func(p netip.Prefix) bool { return p.Contains(in.address()) })
	var lastApproval time.Time
	err = engine.Wait(ctx, r, engine.Poll{Every: in.Pace.Watch, Stall: in.stallTimeout()}, func(ctx context.Context) error {
		approved, err := client.ApprovePending(ctx, kubelet)
		for _, name := range approved {
			r.Log("Approved the node's certificate request %s", name)
			lastApproval = time.Now()
		}
		if err != nil {
			return fmt.Errorf("waiting for the API: %w", err)
		}
		if err := in.unhealthy(ctx, client, poweredOn); err != nil {
			return err
		}
		// A kubelet asks for its serving certificate only once it has the other.
		if time.Since(lastApproval) < 6*in.Pace.Watch {
			return errors.New("watching for further certificate requests")
		}
		return nil
	})
	if err != nil && ctx.Err() == nil {
		return engine.Failed("%w", err).WithHint("the VM keeps running: run `snowiz start` again to wait longer, and see `snowiz status`")
	}
	return err
}

// clockSlack allows for a node's clock that is behind the workstation's.
const clockSlack = 2 * time.Minute

// unhealthy returns what the cluster is waiting for. For a while after a start
// the API still tells how things were at the shutdown.
func (in *Install) unhealthy(ctx context.Context, client *kube.Client, poweredOn time.Time) error {
	nodes, err := client.Nodes(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(nodes, func(n kube.Node) bool {
		beat := n.Status.Conditions.Get("Ready").LastHeartbeatTime
		return n.Ready() && (beat.IsZero() || beat.Add(clockSlack).After(poweredOn))
	}) {
		return errors.New("waiting for the node to be Ready")
	}
	if !in.Answers.IsOpenShift() {
		return in.kubernetesRestarted(ctx, client, poweredOn)
	}
	operators, err := client.Operators(ctx)
	if waiting, _ := (sighting{operators: operators}).waitingFor(); len(waiting) > 0 {
		return errors.New("waiting for " + some(waiting))
	}
	return err
}
