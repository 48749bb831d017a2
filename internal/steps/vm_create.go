package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
)

// createVM takes a free VMID. Nothing reserves one, so it may lose the race.
func (in *Install) createVM(ctx context.Context, r *engine.Reporter) (proxmox.VM, error) {
	const races = 10
	for range races {
		// Whoever won the last race may be installing this very cluster.
		if _, err := in.findRival(ctx, in.isTwin(), in.hasOurAddress()); err != nil {
			return proxmox.VM{}, errors.Join(err, in.forgetUnmadeVM())
		}
		id, err := in.Proxmox().NextID(ctx)
		if err != nil {
			return proxmox.VM{}, err
		}
		if err := in.State.Update(func(f *state.Facts) { f.VM = state.VM{ID: id} }); err != nil {
			return proxmox.VM{}, err
		}
		vm := proxmox.VM{ID: id, Node: in.Answers.Proxmox.Node, Config: in.newVM()}
		r.Status("Creating %s", vm)
		if err := in.Proxmox().Create(ctx, vm); proxmox.IsVolumeInTheWay(err) {
			return vm, in.volumeInTheWay(ctx, vm, err)
		} else if err != nil && !proxmox.IsTaken(err) {
			return vm, err
		}
		// Whoever took the ID may be an earlier request of ours.
		if vm, err = in.settledVM(ctx); !errors.Is(err, proxmox.ErrNoVM) {
			return vm, err
		}
	}
	return proxmox.VM{}, fmt.Errorf("create a VM: others took the free VMID %d times running", races)
}

// forgetUnmadeVM drops a VMID that was saved for a VM that is known not to exist.
func (in *Install) forgetUnmadeVM() error {
	return in.State.Update(func(f *state.Facts) {
		if !f.VM.Seen() {
			f.VM = state.VM{}
		}
	})
}

// volumeInTheWay names what an earlier VM of the same number left on the storage.
func (in *Install) volumeInTheWay(ctx context.Context, vm proxmox.VM, cause error) error {
	storage := in.Answers.Proxmox.Storage
	volumes, _ := in.Proxmox().VolumesOf(ctx, vm, storage)
	// Disks take the next free name, so only a cloud-init drive can collide.
	i := slices.IndexFunc(volumes, func(id string) bool { return strings.Contains(id, "cloudinit") })
	if i < 0 {
		return engine.Failed("%w", cause).WithHint("an earlier VM %d left that volume on %s; `pvesm list %s --vmid %[1]d` on %[4]s shows it", vm.ID, storage, storage, vm.Node)
	}
	return engine.Failed("%s cannot be created: the volume %s is left over from an earlier VM of that number", vm, volumes[i]).
		WithHint("if nothing needs it, run this as root on %s, and then snowiz again: pvesm free %s", vm.Node, volumes[i])
}

// A rivalry returns why another VM keeps this cluster from getting one, or nil.
type rivalry func(proxmox.VM) error

// isTwin finds a VM of this cluster that this state does not know.
func (in *Install) isTwin() rivalry {
	facts, domain := in.State.Facts(), in.Answers.Cluster.Domain()
	return func(vm proxmox.VM) error {
		if describedCluster(vm.Config) != domain || vm.Config.UUID() == facts.InstallID && vm.ID == facts.VM.ID {
			return nil
		}
		return engine.Refused("%s already runs %s, from an install that the state folder %s does not know", vm, domain, in.State.Dir).
			WithHint("bring its state back with `snowiz restore %s`, or point --state-dir at it; to start over, delete that VM in Proxmox", in.restoreSource())
	}
}

// hasOurAddress finds another cluster's VM that has this address on this network, running or not.
func (in *Install) hasOurAddress() rivalry {
	address, card, domain := in.addressText(), in.card(), in.Answers.Cluster.Domain()
	installID := in.State.Facts().InstallID
	waived := slices.Contains(in.SkipChecks, "address") || slices.Contains(in.SkipChecks, checkVMAddress)
	return func(vm proxmox.VM) error {
		other := describedCluster(vm.Config)
		if waived || other == "" || other == domain || vm.Config.UUID() == installID || address == "" || noteOf(vm.Config, addressNote) != address {
			return nil
		}
		for _, field := range []string{"bridge", "tag"} {
			if proxmox.Property(vm.Config["net0"], field) != proxmox.Property(card, field) {
				return nil
			}
		}
		return engine.Refused("%s is the address of %s, the cluster in %s", address, other, vm).WithHint("set node.address to a free one")
	}
}

// findRival returns the first VM that is a rival, with the refusal as the error.
func (in *Install) findRival(ctx context.Context, rivalries ...rivalry) (proxmox.VM, error) {
	why := func(vm proxmox.VM) error {
		for _, rivalry := range rivalries {
			if err := rivalry(vm); err != nil {
				return err
			}
		}
		return nil
	}
	search, err := in.Proxmox().Find(ctx, func(vm proxmox.VM) bool { return why(vm) != nil })
	if err != nil || len(search.Found) == 0 {
		return proxmox.VM{}, err
	}
	return search.Found[0], why(search.Found[0])
}

// refuseTwin refuses to make a second VM for a cluster whose state is lost or elsewhere.
func (in *Install) refuseTwin(ctx context.Context) error {
	_, err := in.findRival(ctx, in.isTwin())
	return err
}

// yieldToRival decides between two runs that each made a VM before seeing the
// other's. Both look once their own is whole, so at least one sees a rival, and
// it deletes its own empty VM. The lower VMID first waits for the other to do so.
func (in *Install) yieldToRival(ctx context.Context, ours proxmox.VM) error {
	const polls = 60
	var rival proxmox.VM
	err := engine.Wait(ctx, nil, engine.Poll{Every: in.Pace.Poll, Tries: polls}, func(ctx context.Context) (err error) {
		if rival, err = in.findRival(ctx, in.isTwin(), in.hasOurAddress()); rival.ID > ours.ID {
			return err
		}
		return engine.Stop(err)
	})
	if rival.ID == 0 || ctx.Err() != nil || ours.Running || len(in.addedDisks(ours)) > 0 {
		return err
	}
	if err := in.Proxmox().Destroy(ctx, ours); err != nil {
		return err
	}
	return errors.Join(err, in.forgetUnmadeVM())
}
