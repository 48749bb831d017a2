package machine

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

// Find reads this install's VM, under whichever VMID and on whichever node it is
// now. The error is proxmox.ErrNoVM only if it never existed or is seen to be gone.
func (m *VM) Find(ctx context.Context) (proxmox.VM, error) {
	saved := m.node.Facts().VM
	if saved.ID == 0 {
		return proxmox.VM{}, proxmox.ErrNoVM
	}
	vm, err := m.readMarked(ctx, saved.ID)
	hidden := errors.Is(err, proxmox.ErrHidden)
	switch {
	case hidden && !saved.Seen():
		// A token that is bound to a pool sees a VM only once it is made.
		return vm, fmt.Errorf("%w: %w", err, proxmox.ErrNoVM)
	case !saved.Seen() || !hidden && !errors.Is(err, proxmox.ErrNoVM):
		return vm, err
	}
	if moved, err := m.findMoved(ctx); !errors.Is(err, proxmox.ErrNoVM) {
		return moved, err
	}
	if elsewhere := m.RefuseOtherServer(); elsewhere != nil {
		return vm, elsewhere
	}
	if hidden {
		return vm, engine.Failed("%w", err).WithHint("give the token VM.Audit on /vms/%d again", saved.ID)
	}
	return vm, err
}

// marker returns the SMBIOS UUID of this install's VM. A restore keeps it, and a clone gets another.
func (m *VM) marker() string {
	if saved := m.node.Facts().VM; saved.Existing {
		return saved.UUID
	}
	return m.node.Marker()
}

// readMarked reads the VM with this ID, and checks that it has the marker, because Proxmox reuses IDs.
func (m *VM) readMarked(ctx context.Context, id int) (proxmox.VM, error) {
	vm, err := m.cluster.Proxmox().VM(ctx, id)
	switch {
	case errors.Is(err, proxmox.ErrNodeDown):
		return vm, nodeDown(vm)
	case err != nil:
		return vm, err
	case vm.Config.Creating():
		return vm, fmt.Errorf("%s: %w", vm, errCreating)
	case vm.Config.UUID() != m.marker():
		return vm, fmt.Errorf("%s lacks this install's marker, so %w of ours", vm, proxmox.ErrNoVM)
	}
	return vm, nil
}

func nodeDown(vm proxmox.VM) error {
	return engine.Refused("nothing is known of %s: %w", vm, proxmox.ErrNodeDown).WithHint("bring %s back into the Proxmox cluster, and run again", vm.Node)
}

// findRelated finds each VM that has this install's marker or one of its disks. It includes VMs that
// are being created or restored, whose settings cannot be read yet.
func (m *VM) findRelated(ctx context.Context) (proxmox.Search, error) {
	facts, marker, prefix := m.node.Facts(), m.node.Marker(), m.disks.serialPrefix()
	return m.cluster.Proxmox().Find(ctx, func(vm proxmox.VM) bool {
		// The user's own VM had its UUID before it had the cluster, and so have its older backups.
		marked := !facts.VM.Existing && vm.Config.UUID() == marker
		return marked || vm.Config.Creating() || vm.Config["template"] != "1" && hasSerial(vm.Config, prefix)
	})
}

// findMoved looks for the VM under other VMIDs than the saved one.
func (m *VM) findMoved(ctx context.Context) (proxmox.VM, error) {
	search, err := m.findRelated(ctx)
	if err != nil {
		return proxmox.VM{}, err
	}
	marker := m.marker()
	marked := slices.DeleteFunc(slices.Clone(search.Found), func(vm proxmox.VM) bool { return marker == "" || vm.Config.UUID() != marker || vm.Config.Creating() })
	creating := slices.IndexFunc(search.Found, func(vm proxmox.VM) bool { return vm.Config.Creating() })
	sameName := slices.IndexFunc(search.Unread, func(vm proxmox.VM) bool { return vm.Config["name"] != "" && vm.Config["name"] == m.node.VM.Name })
	switch {
	case len(marked) == 1:
		return m.readMarked(ctx, marked[0].ID)
	case len(marked) > 1:
		return marked[0], engine.Refused("%s and %s both have the cluster's marker", marked[0], marked[1]).WithHint("in Proxmox, delete the one that you do not need")
	case creating >= 0:
		vm := search.Found[creating]
		return vm, engine.Refused("%s is being created or restored, and may be the cluster's VM", vm).WithHint("run again when Proxmox has finished")
	case len(search.Found) > 0:
		vm := search.Found[0]
		return vm, engine.Refused("%s %w", vm, errOnlyCopy).
			WithHint("if it is the cluster, run this as root on %s: qm set %d --smbios1 uuid=%s; if not, delete it, or take the serial number off its disk", vm.Node, vm.ID, marker)
	case sameName >= 0:
		return search.Unread[sameName], nodeDown(search.Unread[sameName])
	}
	return proxmox.VM{}, proxmox.ErrNoVM
}

// FindAfterTasks is Find for a caller that will change the VM. It first waits for any Proxmox task
// that an earlier run started.
func (m *VM) FindAfterTasks(ctx context.Context) (vm proxmox.VM, err error) {
	id := m.node.Facts().VM.ID
	if id != 0 {
		if err := m.cluster.Proxmox().WaitForTasks(ctx, m.node.Proxmox.Node, id); err != nil {
			return vm, err
		}
	}
	const polls = 120
	err = engine.Wait(ctx, nil, engine.Poll{Every: m.cluster.Pace.Poll, Tries: polls}, func(ctx context.Context) (err error) {
		if vm, err = m.Find(ctx); errors.Is(err, errCreating) {
			return fmt.Errorf("%s is locked while it is created", vm)
		}
		return engine.Stop(err)
	})
	if err != nil || vm.ID == id {
		return vm, err
	}
	if err := m.cluster.Proxmox().WaitForTasks(ctx, vm.Node, vm.ID); err != nil {
		return vm, err
	}
	return m.readMarked(ctx, vm.ID)
}
