package steps

import (
	"context"
	"errors"
	"maps"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
)

const emptyDrive = "none,media=cdrom"

func (in *Install) attach() engine.Step {
	return engine.Step{
		ID: Attach, Title: "Attach", Groups: []string{groupSNO}, Needs: []string{VM, Upload},
		Observe: func(ctx context.Context) (engine.Finding, error) {
			todo := engine.Todo("put the ISO in the drive, with the disk first in the boot order")
			if in.State.Facts().Sealed() {
				return engine.Done("sealed"), nil
			}
			vm, err := in.ourVM(ctx)
			switch {
			case errors.Is(err, proxmox.ErrNoVM):
				return todo, nil
			case err != nil:
				return todo, err
			case len(in.attachment(vm)) == 0:
				return engine.Done("in %s", cdSlot(vm.Config)), nil
			}
			return todo, nil
		},
		Apply: func(ctx context.Context, _ *engine.Reporter) error {
			vm, err := in.settledVM(ctx)
			if err != nil {
				return err
			}
			changes := in.attachment(vm)
			if len(changes) == 0 {
				return nil
			}
			if vm.Running {
				return engine.Refused("%s is running, and snowiz did not start it", vm).WithHint("stop it in Proxmox, and run again")
			}
			// A new CD drive appends itself to the old boot order, so the order follows in a request of its own.
			if cd := cdSlot(vm.Config); changes[cd] != "" {
				if err := in.Proxmox().ConfigureAtOnce(ctx, vm, proxmox.Config{cd: changes[cd]}); err != nil || changes["boot"] == "" {
					return err
				}
				if vm, err = in.ourVM(ctx); err != nil {
					return err
				}
			}
			return in.Proxmox().ConfigureAtOnce(ctx, vm, proxmox.Config{"boot": changes["boot"]})
		},
	}
}

// attachment returns the settings that still differ. The empty disk is passed
// over at first boot; once written it wins, and the ISO does not boot again.
func (in *Install) attachment(vm proxmox.VM) proxmox.Config {
	cd, iso := cdSlot(vm.Config), in.isoVolume().ID
	changes := proxmox.Config{"boot": "order=" + in.diskSlot(vm.Config) + ";" + cd}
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
