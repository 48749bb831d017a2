package steps

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
	"snowiz/internal/wire"
)

func (in *Install) vm() engine.Step {
	return engine.Step{
		ID: VM, Title: "VM", Groups: []string{groupProxmox}, Needs: []string{Preflight},
		Observe: in.observeVM, Apply: in.applyVM, Owns: in.ownedVM, Undo: in.removeVM,
	}
}

func (in *Install) observeVM(ctx context.Context) (engine.Finding, error) {
	facts, a := in.State.Facts(), in.Answers
	if a.Proxmox.TokenSecret.IsZero() && !facts.Completed.IsZero() {
		return engine.Done("VM %d, not checked", facts.VM.ID), nil
	}
	vm, err := in.ourVM(ctx)
	if errors.Is(err, proxmox.ErrNoVM) && !facts.Sealed() {
		return in.observeAbsentVM(ctx)
	}
	if vm, err = in.holdingBuild(vm, err); err != nil {
		return asConflict(err)
	}
	fresh, changes := facts.Sealed() || in.hasFreshDisk(vm.Config), in.changes(vm)
	reasons := []error{in.obstacle(vm)}
	switch {
	case !fresh:
		reasons = append(append(reasons, protection(vm)), in.blockers(ctx, vm)...)
		if facts.Replacing.Build != "" {
			_, inUse := in.copies(ctx, vm)
			reasons = append(reasons, inUse...)
		}
	case len(changes) > 0:
		reasons = append(reasons, in.blockers(ctx, vm)...)
	}
	if err := together(reasons); err != nil {
		return asConflict(err)
	}
	switch saved := facts.VM; {
	case !fresh && facts.Replacing.Build != "":
		return engine.Todo("erase the old cluster, and give %s a new disk of %s", vm, engine.Size(a.VM.Disk)), nil
	case !fresh:
		return engine.Todo("give %s a new disk of %s", vm, engine.Size(a.VM.Disk)), nil
	case len(changes) > 0:
		return engine.Todo("change %s of %s", strings.Join(slices.Sorted(maps.Keys(changes)), ", "), vm), nil
	case vm.ID != saved.ID:
		return engine.Todo("record that the cluster is now in %s, and no longer in VM %d", vm, saved.ID), nil
	case len(saved.Discard) > 0 || saved.Claimed || !maps.Equal(saved.Applied, in.settings()) || saved.Server.URL != "" && saved.Server != serverOf(a):
		return engine.Todo("finish setting up %s", vm), nil
	}
	return engine.Done("%s", vm).Warn(in.altered(vm)...), nil
}

// observeAbsentVM is for a build that has no VM yet.
func (in *Install) observeAbsentVM(ctx context.Context) (engine.Finding, error) {
	facts, a := in.State.Facts(), in.Answers
	// The old cluster may run in a VM that the token does not see.
	if facts.Replacing.Answers["node.address"] == a.Node.Address.String() && facts.VM.Seen() && in.probe(ctx, apiPort) == wire.Listens {
		return asConflict(in.runsUnseen())
	}
	if a.VM.Existing != "" {
		return engine.Todo("detach and keep the disk of VM %s, and give it a new one of %s", a.VM.Existing, engine.Size(a.VM.Disk)), nil
	}
	return engine.Todo("create a VM on %s: %d cores, %s of memory, %s on %s", a.Proxmox.Node, a.VM.Cores, engine.Size(a.VM.Memory), engine.Size(a.VM.Disk), a.Proxmox.Storage), nil
}

func (in *Install) runsUnseen() error {
	return engine.Refused("the token sees no VM of this cluster, but a cluster still answers at %s", in.address()).
		WithHint("if the VM was moved or restored, give the token its rights on it; otherwise switch off the machine that has that address")
}

func (in *Install) applyVM(ctx context.Context, r *engine.Reporter) error {
	vm, err := in.settledVM(ctx)
	if errors.Is(err, proxmox.ErrNoVM) && !in.State.Facts().Sealed() {
		if in.Answers.VM.Existing != "" {
			vm, err = in.claimExisting(ctx)
		} else {
			vm, err = in.createVM(ctx, r)
		}
	}
	if vm, err = in.holdingBuild(vm, err); err != nil {
		return err
	}
	if !in.State.Facts().VM.Seen() {
		if err := in.yieldToRival(ctx, vm); err != nil {
			return err
		}
	}
	if err := in.State.Update(func(f *state.Facts) { f.VM.ID = vm.ID }); err != nil {
		return err
	}
	if !in.State.Facts().Sealed() {
		if vm, err = in.replaceDisks(ctx, r, vm); err != nil {
			return err
		}
	}
	if changes := in.changes(vm); len(changes) > 0 {
		if vm, err = in.configure(ctx, vm, changes); err != nil {
			return err
		}
	}
	if err := in.deleteDiscarded(ctx, r, vm); err != nil {
		return err
	}
	return in.State.Update(func(f *state.Facts) {
		f.VM.Applied, f.VM.Server, f.VM.Claimed = in.settings(), serverOf(in.Answers), false
	})
}

// configure changes the VM and reads it back.
func (in *Install) configure(ctx context.Context, vm proxmox.VM, changes proxmox.Config) (proxmox.VM, error) {
	if err := in.Proxmox().Configure(ctx, vm, changes); err != nil {
		return vm, err
	}
	return in.ourVM(ctx)
}

// powerOff pulls the plug if the VM runs, and reads it back.
func (in *Install) powerOff(ctx context.Context, vm proxmox.VM) (proxmox.VM, error) {
	if !vm.Running {
		return vm, nil
	}
	if err := in.Proxmox().PowerOff(ctx, vm); err != nil {
		return vm, err
	}
	return in.ourVM(ctx)
}
