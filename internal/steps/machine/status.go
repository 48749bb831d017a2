package machine

import (
	"context"
	"errors"
	"fmt"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/steps/cluster"
)

// Missing is the status of a VM that is gone.
const Missing = "missing"

// Status says in a word how the VM is. It corrects id if the VM was restored under another VMID.
func (m *VM) Status(ctx context.Context, id *int) (string, error) {
	if !m.node.IsVM() {
		return "own host", nil
	}
	if m.node.Proxmox.TokenSecret.IsZero() {
		return cluster.Unknown, errors.New("proxmox.tokenSecret is not available")
	}
	vm, err := m.FindWithBuild(ctx)
	if hint := engine.HintOf(err); cluster.IsRefusal(err) && hint != "" {
		err = fmt.Errorf("%w; %s", err, hint)
	}
	switch otherBuild := errors.Is(err, errOtherBuild); {
	case errors.Is(err, proxmox.ErrNoVM):
		return Missing, err
	case otherBuild && !m.disks.isOurs(m.disks.bootDisk(vm.Config)):
		return "other disk", err
	case err != nil && !otherBuild:
		return cluster.Unknown, err
	}
	*id = vm.ID
	if vm.Running {
		return "running", err
	}
	return "stopped", err
}

// Build compares the VM's system disk with the sealed build's.
func (m *VM) Build(ctx context.Context) cluster.MachineBuild {
	vm, err := m.Find(ctx)
	switch disk := vm.Config.Drive(m.disks.systemSlot(vm.Config)); {
	case errors.Is(err, proxmox.ErrNoVM):
		return cluster.NoMachine
	case err != nil, !m.disks.isOurs(disk):
		return cluster.UnknownBuild
	case disk.Serial == m.disks.serial(systemDisk):
		return cluster.ThisBuild
	}
	return cluster.AnotherBuild
}

// HasSystemDisk reports whether the VM exists, and still has the system disk of a generation.
func (m *VM) HasSystemDisk(ctx context.Context, generation int) (bool, error) {
	vm, err := m.FindAfterTasks(ctx)
	if errors.Is(err, proxmox.ErrNoVM) {
		return false, nil
	}
	return err == nil && vm.Config.Drive(m.disks.systemSlot(vm.Config)).Serial == m.disks.serialOf(systemDisk, generation), err
}
