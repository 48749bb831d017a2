package openshift

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/state"
	"snowiz/internal/steps/stepid"
	"snowiz/internal/wire"
)

// requestLife is how long the cluster keeps a certificate request that it has answered.
const requestLife = time.Hour

// JoinStep returns the step that approves the worker's two certificate requests, and waits until it is Ready.
func (w Worker) JoinStep() engine.Step {
	const todo = "approve the node's two certificate requests, and wait until it is Ready"
	return engine.Step{
		ID: stepid.Join, Title: "Join",
		Observe: w.cluster.ObserveAPI(todo, func(ctx context.Context, client *kube.Client) (engine.Finding, error) {
			if !w.node.Phase().Installed() {
				return engine.Todo(todo), nil
			}
			return w.node.ObserveJoined(ctx, client)
		}),
		Apply: w.join,
	}
}

func (w Worker) join(ctx context.Context, r *engine.Reporter) error {
	client, err := w.cluster.Kube()
	if err != nil {
		return err
	}
	var hint string
	heard := time.Now()
	err = engine.Wait(ctx, r, engine.Poll{Every: w.cluster.Pace.Watch, Stall: w.cluster.StallTimeout()}, func(ctx context.Context) error {
		registered, why := w.admit(ctx, client, r)
		if hint = "`oc describe node " + w.node.KubeName() + "` says more"; registered || why != nil {
			return why
		}
		vm, err := w.vm.Find(ctx)
		if gone := interruption(w.vm, vm, err); gone != nil {
			return engine.Stop(gone)
		}
		console := w.cluster.Proxmox().ConsoleURL(vm)
		if w.cluster.Probe(ctx, w.node.Address, sshPort) != wire.Silent {
			heard = time.Now()
			hint = fmt.Sprintf("the node's DNS servers must resolve api-int.%s, and it must reach port 22623 there and the release registry; its console is at %s", w.cluster.Answers.Cluster.Domain(), console)
			return fmt.Errorf("%s is up, and installs itself", w.node.Name)
		}
		cause, fix := explainSilence(w.node, vm, console)
		if hint = fix; time.Since(heard) >= w.cluster.Pace.Silence {
			r.Warn(engine.Warning{Text: w.node.Name + ": " + cause, Hint: fix})
		}
		return fmt.Errorf("waiting for %s to answer at %s", w.node.Name, w.node.Address)
	})
	switch {
	case err == nil:
		return w.node.Update(func(f *state.Node) { f.Joined = true })
	case ctx.Err() != nil, engine.HintOf(err) != "" && !engine.IsTransient(err):
		return err
	}
	return engine.Failed("%v", err).WithHint("%s. The VM keeps running: run again to wait longer; or %s", hint, w.node.ReinstallHint())
}

// admit approves what the worker has asked for. Once it has registered, the error says what it still lacks.
func (w Worker) admit(ctx context.Context, client *kube.Client, r *engine.Reporter) (registered bool, why error) {
	approved, err := client.ApprovePending(ctx, w.node.Kubelet())
	for _, name := range approved {
		r.Log("Approved the certificate request %s", name)
	}
	if err != nil {
		return false, err
	}
	node, err := client.FindNode(ctx, w.node.KubeName())
	switch {
	case node == nil:
		return false, err
	case !node.Ready():
		return true, fmt.Errorf("%s has registered, and is not Ready yet", w.node.Name)
	}
	// A node is Ready before it has this certificate, without which its pods' logs cannot be read.
	if served, err := client.ServingApproved(ctx, w.node.Kubelet()); err != nil || served || time.Since(node.Metadata.CreationTimestamp) > requestLife {
		return true, err
	}
	return true, fmt.Errorf("%s is Ready; waiting for its second certificate request", w.node.Name)
}

// CleanupStep returns the step that ejects and deletes the worker's ISO.
func (w Worker) CleanupStep() engine.Step {
	return engine.Step{
		ID: stepid.Tidy, Title: "Clean up",
		Observe: func(ctx context.Context) (engine.Finding, error) {
			if w.cluster.State.Has(w.isoFile()) || !w.node.Phase().Installed() {
				return isoStillThere(), nil
			}
			return observeDeleted(ctx, w.vm)
		},
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			if err := w.vm.EjectISOs(ctx); err != nil {
				return err
			}
			if err := w.cluster.State.RemoveOwn(filepath.Dir(w.isoFile())); err != nil {
				return err
			}
			return w.vm.Uploads.DeleteAll(ctx, r)
		},
	}
}
