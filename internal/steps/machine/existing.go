package machine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// FindExisting reads the VM that vm.existing names.
func (m *VM) FindExisting(ctx context.Context) (proxmox.VM, error) {
	name := m.node.VM.Existing
	id, err := strconv.Atoi(name)
	if err != nil {
		search, err := m.cluster.Proxmox().Find(ctx, func(vm proxmox.VM) bool { return vm.Config["name"] == name })
		if err != nil {
			return proxmox.VM{}, err
		}
		named := search.Found
		if len(named) != 1 {
			return proxmox.VM{}, engine.Refused("vm.existing: the token sees %d VMs named %q", len(named), name).WithHint("give the VMID instead")
		}
		id = named[0].ID
	}
	vm, err := m.cluster.Proxmox().VM(ctx, id)
	if errors.Is(err, proxmox.ErrNodeDown) {
		return vm, nodeDown(vm)
	}
	if errors.Is(err, proxmox.ErrNoVM) || errors.Is(err, proxmox.ErrHidden) {
		return vm, engine.Refused("vm.existing: %v", err).WithHint("name a VM that the token may use, or leave vm.existing out to have one made")
	}
	return vm, err
}

// refuseExisting returns all that keeps an existing VM from being installed into.
func refuseExisting(m *VM, vm proxmox.VM) error {
	var found, fixes []string
	note := func(bad bool, fix, format string, args ...any) {
		if bad {
			found, fixes = append(found, fmt.Sprintf(format, args...)), append(fixes, fix)
		}
	}
	c, n := vm.Config, m.node
	disks := c.Disks()
	note(vm.Running, "stop it", "is running")
	note(c["protection"] == "1", "turn off Protection under its Options", "is protected")
	note(c["lock"] != "", "wait until it is unlocked", "is locked (%s)", c["lock"])
	note(len(vm.Pending) > 0, "revert them, or start and stop it once", "has pending changes (%s)", cluster.ShortList(slices.Sorted(maps.Keys(vm.Pending))))
	note(c["template"] == "1", "name a clone of it", "is a template")
	note(vm.Node != n.Proxmox.Node, "set proxmox.node: "+vm.Node, "is not on %s", n.Proxmox.Node)
	note(slices.ContainsFunc(disks, func(d proxmox.Drive) bool { return strings.HasPrefix(d.Serial, serialTag) }),
		"bring that cluster's state back with `snowiz restore "+cluster.RestoreSource(m.cluster.Answers.Backup)+"`, or detach the disk", "has the disk of a snowiz cluster that this state does not know")
	note(len(disks) != 1, "leave it exactly one disk", "has %d disks, and the installer wipes every disk that it sees", len(disks))
	note(len(c.PassedThrough()) > 0, "remove them until the install is done", "has host devices that may be storage (%s)", cluster.ShortList(c.PassedThrough()))
	note(c.MAC() == "", "add a network device as net0", "has no net0")
	note(n.Network.MAC != "" && c.MAC() != "" && n.Network.MAC != c.MAC(), "leave node.mac out", "has the MAC %s, not %s", c.MAC(), n.Network.MAC)
	note(len(disks) == 1 && strings.HasPrefix(disks[0].Key, "scsi") && !strings.HasPrefix(c["scsihw"], "virtio"),
		"set its SCSI controller to VirtIO SCSI single", "has a SCSI controller for which the node has no driver")
	if found == nil {
		return nil
	}
	return engine.Refused("%s %s", vm, strings.Join(found, "; it ")).WithHint("%s", strings.Join(fixes, "; "))
}

func describeTakeover(vm proxmox.VM) string {
	return fmt.Sprintf("snowiz will install into %s (%s): its disk %s is detached and kept, and it gets a new one", vm, vm.Config["name"], vm.Config.Disks()[0].Volume)
}

// claimExisting saves what is about to change in the user's VM, so that
// destroy can give it back as it was.
func claimExisting(ctx context.Context, m *VM) (proxmox.VM, error) {
	vm, err := findClaimable(ctx, m)
	if err != nil {
		return vm, err
	}
	if !m.cluster.Yes {
		return vm, engine.Refused("%s", describeTakeover(vm)).WithHint("confirm with --yes")
	}
	original := map[string]string{}
	for _, key := range []string{vm.Config.Disks()[0].Key, cdSlot(vm.Config), "boot", "bootdisk"} {
		original[key] = vm.Config[key]
	}
	return vm, m.node.Update(func(f *state.Node) {
		f.VM, f.MAC = state.VM{ID: vm.ID, Existing: true, UUID: vm.Config.UUID(), Original: original, Claimed: true, Server: serverOf(m.node.Proxmox)}, vm.Config.MAC()
	})
}

// findClaimable reads vm.existing, and refuses one that cannot be taken over.
func findClaimable(ctx context.Context, m *VM) (proxmox.VM, error) {
	vm, err := m.FindExisting(ctx)
	if err != nil {
		return vm, err
	}
	return vm, refuseExisting(m, vm)
}
