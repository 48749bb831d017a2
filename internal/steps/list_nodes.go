package steps

import (
	"context"
	"slices"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/steps/addon/registry"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/removal"
	"snowiz/internal/steps/stepid"
)

// stepIDs returns the ID that a step has on each of some nodes.
func stepIDs(id string, nodes []cluster.Node) (ids []string) {
	for _, node := range nodes {
		ids = append(ids, node.StepID(id))
	}
	return ids
}

// waitingFor adds steps that must have ended, however they did, before a step starts.
func waitingFor(step engine.Step, after ...string) engine.Step {
	step.After = slices.Concat(step.After, after)
	return step
}

func isFurther(n cluster.Node) bool      { return !n.First }
func isControlPlane(n cluster.Node) bool { return !n.IsWorker() }

// removals returns the IDs of the steps that remove the departed nodes.
func removals(rb *Runbook) []string { return stepIDs(stepid.Remove, rb.DepartedNodes()) }

// removalSteps come before anything is made, since a new node may be given a departed one's address.
// In a rebuild they need the step that erases the first node: until then it can be called off.
func removalSteps(rb *Runbook, erasesFirst string) (list []engine.Step) {
	needs := append([]string{stepid.Preflight}, keysIf(rb.Phase().Rebuilding(), erasesFirst)...)
	for i, node := range rb.DepartedNodes() {
		uses := append(keysIf(node.IsVM(), "proxmox"), "host.sshConfig")
		// Each is drained by itself, so that a disruption budget sees one loss at a time.
		list = append(list, waitingFor(entry(rb.distro.removal(node).Step(), noGroup, uses, needs...), removals(rb)[:i]...))
	}
	return list
}

func vmRemoval(rb *Runbook, node cluster.Node, revoke func(context.Context, *kube.Client, *engine.Reporter) error) removal.Removal {
	vm := rb.vms.Of(node)
	return removal.Removal{
		Cluster: rb.Cluster, Node: node, Revoke: revoke,
		RefuseLoss: func(v kube.Volume) error { return registry.RefuseLoss(rb.Cluster, v) },
		Machine: removal.Machine{
			Owned: vm.Owned, Delete: vm.Remove, RefuseLoss: machine.Snapshots{VM: vm}.RefuseLoss,
			Stop: func(ctx context.Context, _ *engine.Reporter) error { return vm.SwitchOff(ctx) },
		},
	}
}

// furtherVMStep makes a further node's VM. In a rebuild it erases the old node, and so needs the first node's step.
func furtherVMStep(rb *Runbook, vm *machine.VM, uses []string, needs ...string) engine.Step {
	needs = slices.Concat(needs, keysIf(rb.Phase().Rebuilding(), stepid.VM))
	return entry(vm.Node().Step(machine.Step(vm)), groupProxmox, uses, needs...)
}
