package steps

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/steps/machine"
)

const (
	registryDiskRole = "r" // its letter in the serial number
	scsiSlots        = 31
)

func (in *Install) wantsRegistryDisk() bool {
	return in.Answers.Registry.Enabled && in.Answers.Registry.StorageClass == "" && in.Answers.IsOpenShift()
}

// registryWWN names the registry's disk in the guest. The name that a serial
// number gives it differs between Proxmox 8 and 9.
func (in *Install) registryWWN() string {
	return fmt.Sprintf("0x5%x", sha256.Sum256([]byte(in.State.Facts().InstallID+in.machine().DiskSerial(registryDiskRole))))[:len("0x")+16]
}

// registryDisk comes after the install, because the installer wipes every disk that it sees.
func (in *Install) registryDisk() engine.Step {
	return in.sweepStep(RegistryDisk, "Registry disk", func(s *sweep, ctx context.Context) (string, error) {
		facts, storage := s.State.Facts(), s.Answers.Proxmox.Storage
		gib := int64((s.Answers.Registry.Size + answers.GiB - 1) / answers.GiB)
		what := fmt.Sprintf("add a disk of %d GiB on %s to the VM", gib, storage)
		read := s.machine().Find
		switch {
		case s.applying:
			read = s.machine().FindAfterTasks // an earlier request may still be making the disk
		case facts.Completed.IsZero():
			return "", gap(what)
		case facts.PKI.Registry && s.Answers.Proxmox.TokenSecret.IsZero():
			return "not checked", nil
		}
		vm, err := s.machine().RequireBuild(read(ctx))
		if err != nil {
			return "", err
		}
		serial, disks := s.machine().DiskSerial(registryDiskRole), vm.Config.Disks()
		if i := slices.IndexFunc(disks, func(d proxmox.Drive) bool { return d.Serial == serial }); i >= 0 {
			if disks[i].Size != gib<<30 {
				s.warn("grow it in Proxmox and its file system on the node, or set registry.size back",
					"the registry's disk keeps its size of %s", engine.Size(disks[i].Size))
			}
			return fmt.Sprintf("%s as %s", engine.Size(disks[i].Size), disks[i].Key), nil
		}
		return "", s.change(what, func() error {
			// A disk whose hot-plug failed is made, and pending. Sending it again tries the plug again.
			for _, disk := range vm.Pending.Disks() {
				if disk.Serial == serial {
					return s.plugDisk(ctx, vm, disk.Key, vm.Pending[disk.Key])
				}
			}
			return s.addDisk(ctx, vm, fmt.Sprintf("%s:%d,discard=on,serial=%s,wwn=%s", storage, gib, serial, s.registryWWN()))
		})
	})
}

// addDisk plugs a disk into the first free SCSI slot. Proxmox refuses the
// request if the VM has changed since it was read, so a repeat adds no second disk.
func (s *sweep) addDisk(ctx context.Context, vm proxmox.VM, disk string) error {
	if !strings.HasPrefix(vm.Config["scsihw"], "virtio") {
		return engine.Refused("%s has a SCSI controller for which the node has no driver", vm).
			WithHint("set it to VirtIO SCSI single and restart the VM, or name a registry.storageClass")
	}
	if hotplug := vm.Config["hotplug"]; hotplug != "" && hotplug != "1" && !strings.Contains(hotplug, "disk") {
		return engine.Refused("%s does not take new disks while it runs", vm).WithHint("turn on Disk under Options > Hotplug in Proxmox")
	}
	for n := range scsiSlots {
		// The first slot stays free for the system disk that a rebuild makes.
		if slot := fmt.Sprint("scsi", n); slot != machine.SystemDiskSlot && vm.Config[slot] == "" && vm.Pending[slot] == "" {
			return s.plugDisk(ctx, vm, slot, disk)
		}
	}
	return engine.Refused("%s has no free SCSI slot", vm).WithHint("free one, or name a registry.storageClass")
}

func (in *Install) plugDisk(ctx context.Context, vm proxmox.VM, slot, disk string) error {
	err := in.Proxmox().Configure(ctx, vm, proxmox.Config{slot: disk})
	if err != nil && strings.Contains(err.Error(), "hotplug problem") {
		return engine.Failed("%w", err).WithHint("the disk is made, and the VM gets it at its next start: run `snowiz stop %s` and `snowiz start %[1]s`, then this again", in.State.Name)
	}
	return err
}
