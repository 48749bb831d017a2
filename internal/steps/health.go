package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/stepid"
)

// health is the wait for a cluster that has been started.
type health struct {
	rb *Runbook

	mu        sync.Mutex
	poweredOn map[string]time.Time // by node, for those that this run has started
}

func (h *health) notePowerOn(node cluster.Node) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.poweredOn[node.Name] = time.Now()
}

// step runs after every step that powers on.
func (h *health) step() engine.Step {
	found := engine.Todo("approve the nodes' certificate requests, and wait until the cluster is healthy")
	return engine.Step{
		ID: stepid.Healthy, Title: "Cluster",
		Observe: func(context.Context) (engine.Finding, error) { return found, nil },
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			nodes, off := h.nodes(ctx)
			for _, node := range h.rb.DepartedNodes() {
				off = append(off, keysIf(node.Facts().Removing, node.Name)...)
			}
			if err := h.await(ctx, r, nodes, off == nil); err != nil {
				return err
			}
			h.rb.startedWithout = off
			if found = engine.Done("healthy"); off != nil {
				found = engine.Done("up, without %s", cluster.ShortList(off))
			}
			return nil
		},
	}
}

// nodes returns the nodes to wait for, and names those that could not be started.
func (h *health) nodes(ctx context.Context) (nodes []cluster.Node, off []string) {
	for _, vm := range switchable(h.rb) {
		switch node := vm.Node(); {
		case !node.Phase().Installed():
		case !node.First && !isRunning(ctx, vm):
			off = append(off, node.Name)
		default:
			nodes = append(nodes, node)
		}
	}
	return nodes, off
}

func isRunning(ctx context.Context, vm *machine.VM) bool {
	status, _ := vm.Status(ctx) // its own step has said what is wrong
	return status.Word == machine.Running
}

// await waits for the nodes and, if they are all that the cluster has, for its own services.
func (h *health) await(ctx context.Context, r *engine.Reporter, nodes []cluster.Node, whole bool) error {
	rb := h.rb
	client, err := rb.Kube()
	if err != nil {
		return err
	}
	var kubelets []kube.Kubelet
	for _, node := range nodes {
		kubelets = append(kubelets, node.Kubelet())
	}
	var lastApproval time.Time
	err = engine.Wait(ctx, r, engine.Poll{Every: rb.Pace.Watch, Stall: rb.StallTimeout()}, func(ctx context.Context) error {
		approved, err := client.ApprovePending(ctx, kubelets...)
		for _, name := range approved {
			r.Log("Approved the node's certificate request %s", name)
			lastApproval = time.Now()
		}
		if err != nil {
			return fmt.Errorf("waiting for the API: %w", err)
		}
		if err := h.notReady(ctx, client, nodes); err != nil {
			return err
		}
		if whole {
			if err := rb.distro.Restarted(ctx, client, h.poweredOn[rb.FirstNode().Name]); err != nil {
				return err
			}
		}
		// A kubelet asks for its serving certificate only once it has the other.
		if time.Since(lastApproval) < 6*rb.Pace.Watch {
			return errors.New("watching for further certificate requests")
		}
		return nil
	})
	if err != nil && ctx.Err() == nil {
		return engine.Failed("%w", err).WithHint("the cluster keeps running: run `snowiz start %s` again to wait longer, and see `snowiz status %[1]s`", rb.State.Name)
	}
	return err
}

// notReady names the nodes that are waited for. For a while after a start the API still tells how things were at the shutdown.
func (h *health) notReady(ctx context.Context, client *kube.Client, nodes []cluster.Node) error {
	objects, err := client.Nodes(ctx)
	if err != nil {
		return err
	}
	var waiting []string
	for _, node := range nodes {
		object := cmp.Or(objectOf(objects, node), &kube.Node{})
		beat := object.Status.Conditions.Get("Ready").LastHeartbeatTime
		if !object.Ready() || !beat.IsZero() && beat.Add(cluster.ClockSlack).Before(h.poweredOn[node.Name]) {
			waiting = append(waiting, node.Name)
		}
	}
	switch {
	case waiting == nil:
		return nil
	case len(nodes) == 1:
		return errors.New("waiting for the node to be Ready")
	}
	return fmt.Errorf("waiting for %s to be Ready", cluster.ShortList(waiting))
}

// objectOf returns a node's object, or nil. The only node of a cluster is taken to be the first, whatever name it was given.
func objectOf(objects []kube.Node, node cluster.Node) *kube.Node {
	if node.First && len(objects) == 1 {
		return &objects[0]
	}
	return kube.NodeNamed(objects, node.KubeName())
}
