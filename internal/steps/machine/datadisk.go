package machine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/steps/cluster"
)

const scsiSlots = 31

// DataDisk is a further disk of a VM. It is added after the install, because the installer wipes every disk that it sees.
type DataDisk struct {
	VM      *VM
	Role    string // its letter in the serial number
	Storage string
	Size    answers.Size
}

// GiB returns the size that the disk is given.
func (d DataDisk) GiB() int64 { return int64((d.Size + answers.GiB - 1) / answers.GiB) }

// DataDiskSize returns the size of the node's disk for volumes as it was last seen, or 0 if this build has none.
func (m *VM) DataDiskSize() int64 {
	if !m.node.Phase().Sealed() {
		return 0
	}
	return m.node.Facts().DataDisk
}

// Device returns the disk's path in the guest. It goes by the WWN, because the name
// that a serial number gives it differs between Proxmox 8 and 9.
func (d DataDisk) Device() string { return "/dev/disk/by-id/wwn-" + d.wwn() }

func (d DataDisk) serial() string { return d.VM.disks.serial(d.Role) }

// wwn is the same on every node, so that one path names the disk on all of them.
func (d DataDisk) wwn() string {
	return fmt.Sprintf("0x5%x", sha256.Sum256([]byte(d.VM.cluster.State.View().InstallID+d.VM.group.First().disks.serial(d.Role))))[:len("0x")+16]
}

// Find reads the VM, and returns the disk in it or a zero Drive. Before a change it first
// waits for Proxmox's tasks, since an earlier request may still be making the disk.
func (d DataDisk) Find(ctx context.Context, beforeChange bool) (proxmox.VM, proxmox.Drive, error) {
	read := d.VM.Find
	if beforeChange {
		read = d.VM.FindAfterTasks
	}
	vm, err := d.VM.RequireBuild(read(ctx))
	return vm, d.in(vm.Config), err
}

func (d DataDisk) in(c proxmox.Config) proxmox.Drive {
	disks := c.Disks()
	if i := slices.IndexFunc(disks, func(disk proxmox.Drive) bool { return disk.Serial == d.serial() }); i >= 0 {
		return disks[i]
	}
	return proxmox.Drive{}
}

// Refusal returns every reason why the running VM cannot take the disk, or a larger one, or nil.
func (d DataDisk) Refusal(ctx context.Context, vm proxmox.VM) error {
	reasons := d.VM.blockers(ctx, vm, vmNeed(vm, "VM.Config.Disk"), d.need())
	if d.in(vm.Config).Key == "" {
		reasons = append(reasons, refuseHotplug(vm))
	}
	return joinRefusals(reasons)
}

func (d DataDisk) need() proxmox.Need {
	return proxmox.Need{Path: "/storage/" + d.Storage, Privileges: []string{"Datastore.AllocateSpace"}}
}

func refuseHotplug(vm proxmox.VM) error {
	switch hotplug := vm.Config["hotplug"]; {
	case !strings.HasPrefix(vm.Config["scsihw"], "virtio"):
		return engine.Refused("%s has a SCSI controller for which the node has no driver", vm).WithHint("set it to VirtIO SCSI single, and restart the VM")
	case hotplug != "" && hotplug != "1" && !strings.Contains(hotplug, "disk"):
		return engine.Refused("%s does not take new disks while it runs", vm).WithHint("turn on Disk under Options > Hotplug in Proxmox")
	case freeSlot(vm) == "":
		return engine.Refused("%s has no free SCSI slot", vm).WithHint("detach one of its disks")
	}
	return nil
}

func freeSlot(vm proxmox.VM) string {
	for n := range scsiSlots {
		// The first slot stays free for the system disk that a rebuild makes.
		if slot := fmt.Sprint("scsi", n); slot != SystemDiskSlot && vm.Config[slot] == "" && vm.Pending[slot] == "" {
			return slot
		}
	}
	return ""
}

// Add plugs the disk into the first free SCSI slot. Proxmox refuses the request
// if the VM has changed since it was read, so a repeat adds no second disk.
func (d DataDisk) Add(ctx context.Context, vm proxmox.VM) error {
	change := proxmox.Config{freeSlot(vm): fmt.Sprintf("%s:%d,discard=on,serial=%s,wwn=%s", d.Storage, d.GiB(), d.serial(), d.wwn())}
	// A disk whose hot-plug failed exists as a pending change. Sending it again retries the hot-plug.
	if pending := d.in(vm.Pending); pending.Key != "" {
		change = proxmox.Config{pending.Key: vm.Pending[pending.Key]}
	} else if err := refuseHotplug(vm); err != nil {
		return err
	}
	c := d.VM.cluster
	change, err := d.VM.withFormats(ctx, vm.Node, change)
	if err == nil {
		err = c.Proxmox().Configure(ctx, vm, change)
	}
	if err != nil && strings.Contains(err.Error(), "hotplug problem") {
		return engine.Failed("%w", err).WithHint("the disk is made, and the VM gets it at its next start: run `snowiz stop %s` and `snowiz start %[1]s`, then this again", c.State.Name)
	}
	return err
}

// ReattachHint says how to give the VM the disk back, after someone has detached it.
func (d DataDisk) ReattachHint(vm proxmox.VM) string {
	volume := "VOLUME"
	if detached := vm.Config.Detached(); len(detached) == 1 {
		volume = detached[0].Volume
	}
	return fmt.Sprintf("as root on %s, `qm set %d --%s %s,discard=on,serial=%s,wwn=%s` attaches it again", vm.Node, vm.ID, freeSlot(vm), volume, d.serial(), d.wwn())
}

// checkDataDisk finds out whether a storage has room for the disk, or for its growth from the size that it has.
func (ch *checker) checkDataDisk(ctx context.Context, d DataDisk) engine.Outcome {
	st, err := ch.storage(ctx, "storage.proxmoxStorage", d.Storage, proxmox.ContentDisks)
	if err != nil {
		return cluster.OutcomeOf(err)
	}
	lacks, err := ch.cluster.Proxmox().Lacks(ctx, d.need())
	if err != nil {
		return cluster.OutcomeOf(err)
	}
	var f cluster.Faults
	if len(lacks) > 0 {
		f.Add(engine.VerdictStop, "add that to the role that the token and its user have there, under Datacenter > Permissions", "the token %s lacks %s", ch.node.Proxmox.TokenID, lacks[0])
	}
	var data, system, disks int64
	for _, m := range ch.group.Wanted() {
		if system += int64(ch.systemDiskShare(m.node, st)); m.node.RunsWorkloads() && ch.sees(m.node, st) {
			data, disks = data+max(0, int64(d.Size)-m.DataDiskSize()), disks+1
		}
	}
	need, what := data+system, "the data disk needs"
	switch {
	case disks > 1:
		what = fmt.Sprintf("the disks of %d nodes need", disks)
	case system > 0:
		what = "the system disk and the data disk need"
	}
	if free := st.Free.Int(); free < need {
		f.Add(ch.shortage(ctx, st), "lower storage.size, free some space, or choose another storage.proxmoxStorage",
			"the storage %q has %s free, and %s %s", st.Name, engine.Size(free), what, engine.Size(need))
	}
	if ch.node.VM.Existing != "" && !ch.node.Phase().Sealed() {
		if vm, err := ch.existingVM(ctx); err == nil && refuseHotplug(vm) != nil {
			f.Add(engine.VerdictStop, engine.HintOf(refuseHotplug(vm)), "%s", refuseHotplug(vm))
		}
	}
	return f.OrPass("%s has %s free", st.Name, engine.Size(st.Free.Int()))
}

// checkNesting finds out whether the VM can run VMs of its own. The API does not tell whether nesting is on, which is the default.
func (ch *checker) checkNesting(ctx context.Context) engine.Outcome {
	config, fix, err := ch.cpuSetting(ctx)
	if err != nil {
		return engine.VerdictNotChecked.Say("it needs the existing VM")
	}
	if model := config.CPUType(); model != "host" && model != "max" && !strings.Contains(config["cpu"], "+nested-virt") {
		return engine.VerdictStop.Say("the CPU type is %s, with which Virtualization cannot run VMs", model).WithHint("%s", fix)
	}
	host, err := ch.hardware(ctx)
	if err != nil {
		return cluster.OutcomeOf(err)
	}
	if flags := strings.Fields(host.CPU.Flags); !slices.Contains(flags, "vmx") && !slices.Contains(flags, "svm") {
		return engine.VerdictStop.Say("the processor of %s offers neither VT-x nor AMD-V", ch.node.Proxmox.Node).WithHint("turn it on in that machine's firmware, or choose another node")
	}
	return engine.VerdictPass.Say("the VM gets the processor's virtualization")
}

// Extras is what the add-ons ask of the machine, and is still to be done.
type Extras struct {
	Disk *DataDisk // nil if none is to be added or grown
	// NestingStep is the step that installs something which runs VMs, if there is one.
	NestingStep string
}
