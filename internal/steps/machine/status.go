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

// The statuses of a VM that is ours.
const (
	Running = "running"
	Stopped = "stopped"
)

// Status is a VM as it is now.
type Status struct {
	Word string
	// ID and ProxmoxNode are the saved ones, unless the VM was found.
	ID          int
	ProxmoxNode string
	// Pending describes the changes that wait for its next start.
	Pending []string
}

// Status reads the VM. The error says what is wrong with it, or why that is unknown.
func (m *VM) Status(ctx context.Context) (s Status, err error) {
	switch s = (Status{ID: m.node.Facts().VM.ID, ProxmoxNode: m.node.Proxmox.Node}); {
	case !m.node.IsVM():
		return Status{Word: "own host"}, nil
	case m.node.Proxmox.TokenSecret.IsZero():
		s.Word, err = cluster.Unknown, errors.New("proxmox.tokenSecret is not available")
	case s.ID == 0 && !m.node.Phase().Sealed():
		s.Word = "not made yet"
	default:
		s.Word, err = m.readStatus(ctx, &s)
	}
	return s, err
}

func (m *VM) readStatus(ctx context.Context, s *Status) (string, error) {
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
	s.ID, s.ProxmoxNode, s.Pending = vm.ID, vm.Node, pendingChanges(vm)
	if vm.Running {
		return Running, err
	}
	return Stopped, err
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
