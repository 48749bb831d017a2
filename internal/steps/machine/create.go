package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
)

// create makes the VM under the next free VMID. Proxmox cannot reserve an ID, so it tries again if
// somebody else takes it first.
func (p provisioner) create(ctx context.Context, r *engine.Reporter) (proxmox.VM, error) {
	const races = 10
	if vm, found, err := p.adopt(ctx); found || err != nil {
		return vm, err
	}
	for range races {
		// Whoever won the last race may be installing this very cluster.
		if _, err := p.others.findConflict(ctx, p.others.sameCluster(), p.others.sameAddress()); err != nil {
			return proxmox.VM{}, errors.Join(err, p.forgetVMID())
		}
		id, err := p.reserveVMID(ctx)
		if err != nil {
			return proxmox.VM{}, err
		}
		vm := proxmox.VM{ID: id, Node: p.node.Proxmox.Node}
		if vm.Config, err = p.withFormats(ctx, vm.Node, p.spec.newVM()); err != nil {
			return vm, err
		}
		r.Status("Creating %s", vm)
		if err := p.cluster.Proxmox().Create(ctx, vm); proxmox.IsVolumeInTheWay(err) {
			return vm, p.explainLeftoverVolume(ctx, vm, err)
		} else if err != nil && !proxmox.IsTaken(err) {
			return vm, err
		}
		// Whoever took the ID may be an earlier request of ours.
		if vm, err = p.FindAfterTasks(ctx); !errors.Is(err, proxmox.ErrNoVM) {
			return vm, err
		}
	}
	return proxmox.VM{}, fmt.Errorf("create a VM: others took the free VMID %d times running", races)
}

// reserveVMID saves a free VMID that no other node of the cluster is about to take.
func (p provisioner) reserveVMID(ctx context.Context) (int, error) {
	p.group.choosingID.Lock()
	defer p.group.choosingID.Unlock()
	var taken []int
	for _, other := range p.group.VMs {
		if other != p.VM {
			taken = append(taken, other.node.Facts().VM.ID)
		}
	}
	id, err := p.cluster.Proxmox().NextID(ctx, taken...)
	if err != nil {
		return 0, err
	}
	return id, p.node.Update(func(f *state.Node) { f.VM = state.VM{ID: id} })
}

// findUnrecorded looks for a further node's VM that was made after this state was saved.
func (m *VM) findUnrecorded(ctx context.Context) (vm proxmox.VM, found bool, err error) {
	if m.node.First {
		return vm, false, nil
	}
	search, err := m.cluster.Proxmox().Find(ctx, func(vm proxmox.VM) bool { return m.others.furtherNodeIn(vm) == m.node.Name })
	if err != nil || len(search.Found) == 0 {
		return vm, false, err
	}
	vm, err = m.readMarked(ctx, search.Found[0].ID)
	return vm, err == nil, err
}

// adopt records such a VM. One that runs from this build's disk was booted by snowiz, and so is sealed.
func (p provisioner) adopt(ctx context.Context) (proxmox.VM, bool, error) {
	vm, found, err := p.findUnrecorded(ctx)
	if !found {
		return vm, false, err
	}
	return vm, true, p.cluster.State.Update(func(f *state.Facts) {
		own := f.Node(p.node.Name)
		own.VM.ID, own.MAC = vm.ID, cmp.Or(p.node.Network.MAC, vm.Config.MAC())
		if f.Sealed() && vm.Running && hasSerial(vm.Config, p.disks.serial(systemDisk)) {
			p.node.SealIn(f)
		}
	})
}

// forgetVMID drops a VMID that was saved for a VM that is known not to exist.
func (p provisioner) forgetVMID() error {
	return p.node.Update(func(f *state.Node) {
		if !f.VM.Seen() {
			f.VM = state.VM{}
		}
	})
}

// explainLeftoverVolume names what an earlier VM of the same number left on the storage.
func (p provisioner) explainLeftoverVolume(ctx context.Context, vm proxmox.VM, cause error) error {
	storage := p.node.Proxmox.Storage
	volumes, _ := p.cluster.Proxmox().VolumesOf(ctx, vm, storage)
	// Disks take the next free name, so only a cloud-init drive can collide.
	i := slices.IndexFunc(volumes, func(id string) bool { return strings.Contains(id, "cloudinit") })
	if i < 0 {
		return engine.Failed("%w", cause).WithHint("an earlier VM %d left that volume on %s; `pvesm list %s --vmid %[1]d` on %[4]s shows it", vm.ID, storage, storage, vm.Node)
	}
	return engine.Failed("%s cannot be created: the volume %s is left over from an earlier VM of that number", vm, volumes[i]).
		WithHint("if nothing needs it, run this as root on %s, and then snowiz again: pvesm free %s", vm.Node, volumes[i])
}

// resolveRace decides between two runs that each made a VM before seeing the other's. Each looks again
// after making its own, so at least one of them sees the other VM, and deletes its own empty one. The
// run with the lower VMID first waits for the other to do so.
func (p provisioner) resolveRace(ctx context.Context, ours proxmox.VM) error {
	const polls = 60
	var other proxmox.VM
	err := engine.Wait(ctx, nil, engine.Poll{Every: p.cluster.Pace.Poll, Tries: polls}, func(ctx context.Context) (err error) {
		if other, err = p.others.findConflict(ctx, p.others.sameCluster(), p.others.sameAddress()); other.ID > ours.ID {
			return err
		}
		return engine.Stop(err)
	})
	if other.ID == 0 || ctx.Err() != nil || ours.Running || len(p.disks.addedDisks(ours)) > 0 {
		return err
	}
	if err := p.cluster.Proxmox().Destroy(ctx, ours); err != nil {
		return err
	}
	return errors.Join(err, p.forgetVMID())
}
