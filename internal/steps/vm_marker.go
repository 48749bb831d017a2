package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
)

var (
	// errCreating is a VM that shows no marker yet, and may or may not be ours.
	errCreating = fmt.Errorf("it is still being created: %w", proxmox.ErrNoVM)
	// errOnlyCopy means that the VM is gone, and that one without its marker has its disk.
	errOnlyCopy = errors.New("has the cluster's disk, but lacks this install's marker")
)

// ourVM reads this install's VM, under whichever VMID and on whichever node it is
// now. The error is proxmox.ErrNoVM only if it never existed or is seen to be gone.
func (in *Install) ourVM(ctx context.Context) (proxmox.VM, error) {
	saved := in.State.Facts().VM
	if saved.ID == 0 {
		return proxmox.VM{}, proxmox.ErrNoVM
	}
	vm, err := in.markedVM(ctx, saved.ID)
	hidden := errors.Is(err, proxmox.ErrHidden)
	switch {
	case hidden && !saved.Seen():
		// A token that is bound to a pool sees a VM only once it is made.
		return vm, fmt.Errorf("%w: %w", err, proxmox.ErrNoVM)
	case !saved.Seen() || !hidden && !errors.Is(err, proxmox.ErrNoVM):
		return vm, err
	}
	if moved, err := in.findMoved(ctx); !errors.Is(err, proxmox.ErrNoVM) {
		return moved, err
	}
	if elsewhere := in.otherProxmox(); elsewhere != nil {
		return vm, elsewhere
	}
	if hidden {
		return vm, engine.Failed("%w", err).WithHint("give the token VM.Audit on /vms/%d again", saved.ID)
	}
	return vm, err
}

// marker returns the SMBIOS UUID of this install's VM. A restore keeps it, and a clone gets another.
func (in *Install) marker() string {
	if facts := in.State.Facts(); facts.VM.Existing {
		return facts.VM.UUID
	}
	return in.State.Facts().InstallID
}

// markedVM reads the VM with this ID if it has the marker: IDs are reused.
func (in *Install) markedVM(ctx context.Context, id int) (proxmox.VM, error) {
	vm, err := in.Proxmox().VM(ctx, id)
	switch {
	case errors.Is(err, proxmox.ErrNodeDown):
		return vm, nodeDown(vm)
	case err != nil:
		return vm, err
	case vm.Config.Creating():
		return vm, fmt.Errorf("%s: %w", vm, errCreating)
	case vm.Config.UUID() != in.marker():
		return vm, fmt.Errorf("%s lacks this install's marker, so %w of ours", vm, proxmox.ErrNoVM)
	}
	return vm, nil
}

func nodeDown(vm proxmox.VM) error {
	return engine.Refused("nothing is known of %s: %w", vm, proxmox.ErrNodeDown).WithHint("bring %s back into the Proxmox cluster, and run again", vm.Node)
}

// lookalikes finds each VM that has this install's marker or one of its disks, or
// that is being made or restored and may turn out to.
func (in *Install) lookalikes(ctx context.Context) (proxmox.Search, error) {
	facts, prefix := in.State.Facts(), in.serialPrefix()
	return in.Proxmox().Find(ctx, func(vm proxmox.VM) bool {
		// The user's own VM had its UUID before it had the cluster, and so have its older backups.
		marked := !facts.VM.Existing && vm.Config.UUID() == facts.InstallID
		return marked || vm.Config.Creating() || vm.Config["template"] != "1" && hasSerial(vm.Config, prefix)
	})
}

// findMoved looks for the VM under other VMIDs than the saved one.
func (in *Install) findMoved(ctx context.Context) (proxmox.VM, error) {
	search, err := in.lookalikes(ctx)
	if err != nil {
		return proxmox.VM{}, err
	}
	marker := in.marker()
	marked := slices.DeleteFunc(slices.Clone(search.Found), func(vm proxmox.VM) bool { return marker == "" || vm.Config.UUID() != marker || vm.Config.Creating() })
	creating := slices.IndexFunc(search.Found, func(vm proxmox.VM) bool { return vm.Config.Creating() })
	namesake := slices.IndexFunc(search.Unread, func(vm proxmox.VM) bool { return vm.Config["name"] != "" && vm.Config["name"] == in.Answers.VM.Name })
	switch {
	case len(marked) == 1:
		return in.markedVM(ctx, marked[0].ID)
	case len(marked) > 1:
		return marked[0], engine.Refused("%s and %s both have the cluster's marker", marked[0], marked[1]).WithHint("in Proxmox, delete the one that you do not need")
	case creating >= 0:
		vm := search.Found[creating]
		return vm, engine.Refused("%s is being created or restored, and may be the cluster's VM", vm).WithHint("run again when Proxmox has finished")
	case len(search.Found) > 0:
		vm := search.Found[0]
		return vm, engine.Refused("%s %w", vm, errOnlyCopy).
			WithHint("if it is the cluster, run this as root on %s: qm set %d --smbios1 uuid=%s; if not, delete it, or take the serial number off its disk", vm.Node, vm.ID, marker)
	case namesake >= 0:
		return search.Unread[namesake], nodeDown(search.Unread[namesake])
	}
	return proxmox.VM{}, proxmox.ErrNoVM
}

// settledVM is ourVM for those who will act on it: it first lets any change
// end that an earlier run set going.
func (in *Install) settledVM(ctx context.Context) (vm proxmox.VM, err error) {
	id := in.State.Facts().VM.ID
	if id != 0 {
		if err := in.Proxmox().WaitForTasks(ctx, in.Answers.Proxmox.Node, id); err != nil {
			return vm, err
		}
	}
	const polls = 120
	err = engine.Wait(ctx, nil, engine.Poll{Every: in.Pace.Poll, Tries: polls}, func(ctx context.Context) (err error) {
		if vm, err = in.ourVM(ctx); errors.Is(err, errCreating) {
			return fmt.Errorf("%s is locked while it is created", vm)
		}
		return engine.Stop(err)
	})
	if err != nil || vm.ID == id {
		return vm, err
	}
	if err := in.Proxmox().WaitForTasks(ctx, vm.Node, vm.ID); err != nil {
		return vm, err
	}
	return in.markedVM(ctx, vm.ID)
}
