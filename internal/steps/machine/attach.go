package machine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
	"snowiz/internal/steps/stepid"
)

const emptyDrive = "none,media=cdrom"

// AttachStep returns the step that puts the uploaded ISO into the VM's drive.
func AttachStep(m *VM) engine.Step {
	return engine.Step{
		ID: stepid.Attach, Title: "Attach ISO",
		Observe: func(ctx context.Context) (engine.Finding, error) {
			todo := engine.Todo("put the ISO in the drive, with the disk first in the boot order")
			if m.node.Phase().Sealed() {
				return engine.Done("no longer needed"), nil
			}
			vm, err := m.Find(ctx)
			switch {
			case errors.Is(err, proxmox.ErrNoVM):
				return todo, nil
			case err != nil:
				return todo, err
			case len(attachChanges(m, vm)) == 0:
				return engine.Done("in %s", cdSlot(vm.Config)), nil
			}
			return todo, nil
		},
		Apply: func(ctx context.Context, _ *engine.Reporter) error {
			vm, err := m.FindAfterTasks(ctx)
			if err != nil {
				return err
			}
			changes := attachChanges(m, vm)
			if len(changes) == 0 {
				return nil
			}
			if vm.Running {
				return engine.Refused("%s is running, and snowiz did not start it", vm).WithHint("stop it in Proxmox, and run again")
			}
			// A new CD drive appends itself to the old boot order, so the order follows in a request of its own.
			if cd := cdSlot(vm.Config); changes[cd] != "" {
				if err := m.cluster.Proxmox().ConfigureAtOnce(ctx, vm, proxmox.Config{cd: changes[cd]}); err != nil || changes["boot"] == "" {
					return err
				}
				if vm, err = m.Find(ctx); err != nil {
					return err
				}
			}
			return m.cluster.Proxmox().ConfigureAtOnce(ctx, vm, proxmox.Config{"boot": changes["boot"]})
		},
	}
}

// attachChanges returns the settings that still differ. The disk comes first in the boot order: the
// firmware skips it while it is empty, and once it is written the ISO does not boot again.
func attachChanges(m *VM, vm proxmox.VM) proxmox.Config {
	cd, iso := cdSlot(vm.Config), m.Uploads.Volume().ID
	changes := proxmox.Config{"boot": "order=" + m.disks.systemSlot(vm.Config) + ";" + cd}
	maps.DeleteFunc(changes, func(key, want string) bool { return vm.Config.Has(key, want) && vm.Next().Has(key, want) })
	if vm.Config.Drive(cd).Volume != iso || vm.Next().Drive(cd).Volume != iso {
		changes[cd] = iso + ",media=cdrom"
	}
	return changes
}

// cdSlot returns the VM's CD drive, or a free place for one.
func cdSlot(c proxmox.Config) string {
	if drives := c.CDs(); len(drives) > 0 {
		return drives[0].Key
	}
	for _, key := range []string{"ide2", "ide0"} {
		if c[key] == "" {
			return key
		}
	}
	return "sata5"
}

// EjectISOs empties each drive that holds one of our ISOs.
func (m *VM) EjectISOs(ctx context.Context) error {
	vm, err := m.FindAfterTasks(ctx)
	if err != nil {
		return err
	}
	changes := proxmox.Config{}
	for _, cd := range vm.Config.CDs() {
		if m.Uploads.isOurs(cd.Volume) || slices.ContainsFunc(m.cluster.State.View().Volumes, func(v state.Volume) bool { return v.ID == cd.Volume }) {
			changes[cd.Key] = emptyDrive
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return m.cluster.Proxmox().Configure(ctx, vm, changes)
}
