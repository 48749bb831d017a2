package registry

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/stepid"
)

const (
	diskRole  = "r" // its letter in the serial number
	scsiSlots = 31
)

// Disk is a further disk of a VM, which holds the registry's images.
type Disk struct {
	Cluster *cluster.Cluster
	VM      *machine.VM
}

// Device returns the disk's path in the guest. It goes by the WWN, because the name
// that a serial number gives it differs between Proxmox 8 and 9.
func (d Disk) Device() string { return "/dev/disk/by-id/wwn-" + d.wwn() }

func (d Disk) wwn() string {
	return fmt.Sprintf("0x5%x", sha256.Sum256([]byte(d.Cluster.State.Facts().InstallID+d.VM.DiskSerial(diskRole))))[:len("0x")+16]
}

// Step adds the disk. It must come after the install, because the installer wipes every disk that it sees.
func (d Disk) Step() engine.Step {
	c := d.Cluster
	return addon.Step(c, stepid.RegistryDisk, "Registry disk", func(ctx context.Context, r *addon.Reconciler) (string, error) {
		storage := c.Answers.Proxmox.Storage
		gib := int64((c.Answers.Registry.Size + answers.GiB - 1) / answers.GiB)
		what := fmt.Sprintf("add a disk of %d GiB on %s to the VM", gib, storage)
		read := d.VM.Find
		switch {
		case r.Applying():
			read = d.VM.FindAfterTasks // an earlier request may still be making the disk
		case !c.Phase().Installed():
			return "", addon.Pending(what)
		case Deployed(c) && c.Answers.Proxmox.TokenSecret.IsZero():
			return "not checked", nil
		}
		vm, err := d.VM.RequireBuild(read(ctx))
		if err != nil {
			return "", err
		}
		serial, disks := d.VM.DiskSerial(diskRole), vm.Config.Disks()
		if i := slices.IndexFunc(disks, func(d proxmox.Drive) bool { return d.Serial == serial }); i >= 0 {
			if disks[i].Size != gib<<30 {
				r.Warn("grow it in Proxmox and its file system on the node, or set registry.size back",
					"the registry's disk keeps its size of %s", engine.Size(disks[i].Size))
			}
			return fmt.Sprintf("%s as %s", engine.Size(disks[i].Size), disks[i].Key), nil
		}
		return "", r.Change(what, func() error {
			// A disk whose hot-plug failed exists as a pending change. Sending it again retries the hot-plug.
			for _, disk := range vm.Pending.Disks() {
				if disk.Serial == serial {
					return d.plug(ctx, vm, disk.Key, vm.Pending[disk.Key])
				}
			}
			return d.add(ctx, vm, fmt.Sprintf("%s:%d,discard=on,serial=%s,wwn=%s", storage, gib, serial, d.wwn()))
		})
	})
}

// add plugs a disk into the first free SCSI slot. Proxmox refuses the
// request if the VM has changed since it was read, so a repeat adds no second disk.
func (d Disk) add(ctx context.Context, vm proxmox.VM, disk string) error {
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
			return d.plug(ctx, vm, slot, disk)
		}
	}
	return engine.Refused("%s has no free SCSI slot", vm).WithHint("free one, or name a registry.storageClass")
}

func (d Disk) plug(ctx context.Context, vm proxmox.VM, slot, disk string) error {
	err := d.Cluster.Proxmox().Configure(ctx, vm, proxmox.Config{slot: disk})
	if err != nil && strings.Contains(err.Error(), "hotplug problem") {
		return engine.Failed("%w", err).WithHint("the disk is made, and the VM gets it at its next start: run `snowiz stop %s` and `snowiz start %[1]s`, then this again", d.Cluster.State.Name)
	}
	return err
}
