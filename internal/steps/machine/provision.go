package machine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
	"snowiz/internal/wire"
)

// Step returns the step that makes the VM, keeps its settings, and removes it again.
func Step(m *VM) engine.Step {
	observe, apply := provisioner{m}.observe, provisioner{m}.apply
	if m.boot.CloudInit != nil {
		setup := cloudInitSetup{provisioner{m}}
		observe, apply = setup.observe, setup.apply
	}
	return engine.Step{ID: stepid.VM, Title: "VM", Observe: observe, Apply: apply, Owns: m.Owned, Undo: m.Remove}
}

// provisioner makes a VM, or takes over the user's, and gives it this build's disks.
type provisioner struct{ *VM }

func (p provisioner) observe(ctx context.Context) (engine.Finding, error) {
	facts, n := p.node.Facts(), p.node
	if n.Proxmox.TokenSecret.IsZero() && p.node.Phase().Installed() {
		return engine.Done("VM %d, not checked", facts.VM.ID), nil
	}
	vm, err := p.Find(ctx)
	if errors.Is(err, proxmox.ErrNoVM) && !p.node.Phase().Sealed() {
		return p.observeAbsent(ctx)
	}
	if vm, err = p.RequireBuild(vm, err); err != nil {
		return cluster.AsConflict(err)
	}
	fresh, changes := p.node.Phase().Sealed() || p.disks.hasFreshDisk(vm.Config), p.spec.changes(vm)
	reasons, described := []error{p.refuseBuild(vm)}, describeChanges(vm.Next(), changes)
	disk, grows := p.growth(vm)
	switch {
	case !fresh:
		reasons = append(append(reasons, refuseProtected(vm)), p.blockers(ctx, vm)...)
		if p.node.Phase().Rebuilding() {
			_, inUse := p.copies(ctx, vm)
			reasons = append(reasons, inUse...)
		}
	case grows:
		reasons = append(reasons, p.blockers(ctx, vm, growthNeeds(vm, disk)...)...)
		described = append(described, fmt.Sprintf("the disk from %s to %s", engine.Size(disk.Size), engine.Size(n.VM.Disk)))
	case len(changes) > 0:
		reasons = append(reasons, p.blockers(ctx, vm)...)
	}
	if err := joinRefusals(reasons); err != nil {
		return cluster.AsConflict(err)
	}
	switch saved := facts.VM; {
	case !fresh && p.node.Phase().Rebuilding():
		return engine.Todo("erase the old cluster, and give %s a new disk of %s", vm, engine.Size(n.VM.Disk)), nil
	case !fresh:
		return engine.Todo("give %s a new disk of %s", vm, engine.Size(n.VM.Disk)), nil
	case len(described) > 0:
		return engine.Todo("change %s: %s", vm, strings.Join(described, ", ")), nil
	case vm.ID != saved.ID:
		return engine.Todo("record that the cluster is now in %s, and no longer in VM %d", vm, saved.ID), nil
	case len(saved.Discard) > 0 || p.leavesGrowthToUser() || saved.Claimed || !maps.Equal(saved.Applied, p.spec.settings()) || saved.Server.URL != "" && saved.Server != serverOf(n.Proxmox):
		return engine.Todo("finish setting up %s", vm), nil
	}
	return engine.Done("%s", vm).Warn(p.spec.driftWarnings(vm)...), nil
}

// observeAbsent is for a build that has no VM yet.
func (p provisioner) observeAbsent(ctx context.Context) (engine.Finding, error) {
	facts, n := p.node.Facts(), p.node
	// The old cluster may run in a VM that the token does not see.
	if p.cluster.HeldByOldBuild(n.Address) && facts.VM.Seen() && p.cluster.Probe(ctx, n.Address, cluster.APIPort) == wire.Listens {
		return cluster.AsConflict(p.errHiddenVM())
	}
	if n.VM.Existing != "" {
		if facts.VM.Existing { // the check of a first takeover does not run again
			if _, err := findClaimable(ctx, p.VM); err != nil {
				return cluster.AsConflict(err)
			}
		}
		return engine.Todo("detach and keep the disk of VM %s, and give it a new one of %s", n.VM.Existing, engine.Size(n.VM.Disk)), nil
	}
	return engine.Todo("create a VM on %s: %d cores, %s of memory, %s on %s", n.Proxmox.Node, n.VM.Cores, engine.Size(n.VM.Memory), engine.Size(n.VM.Disk), n.Proxmox.Storage), nil
}

func (p provisioner) apply(ctx context.Context, r *engine.Reporter) error {
	vm, err := p.FindAfterTasks(ctx)
	if errors.Is(err, proxmox.ErrNoVM) && !p.node.Phase().Sealed() {
		if p.node.VM.Existing != "" {
			vm, err = claimExisting(ctx, p.VM)
		} else {
			vm, err = p.create(ctx, r)
		}
	}
	if vm, err = p.RequireBuild(vm, err); err != nil {
		return err
	}
	if !p.node.Facts().VM.Seen() {
		if err := p.resolveRace(ctx, vm); err != nil {
			return err
		}
	}
	if err := p.node.Update(func(f *state.Node) { f.VM.ID = vm.ID }); err != nil {
		return err
	}
	if !p.node.Phase().Sealed() {
		if vm, err = p.replaceDisks(ctx, r, vm); err != nil {
			return err
		}
	}
	if changes := p.spec.changes(vm); len(changes) > 0 {
		if vm, err = p.configure(ctx, vm, changes); err != nil {
			return err
		}
	}
	if err := p.grow(ctx, r, vm); err != nil {
		return err
	}
	if err := p.deleteDiscarded(ctx, r, vm); err != nil {
		return err
	}
	return p.node.Update(func(f *state.Node) {
		f.VM.Applied, f.VM.Server, f.VM.Claimed = p.spec.settings(), serverOf(p.node.Proxmox), false
	})
}
