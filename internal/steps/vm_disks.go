package steps

import (
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/proxmox"
)

const (
	ownDiskSlot = "scsi0"
	efiSlot     = "efidisk0"
	serialMark  = "snowiz-"
	systemDisk  = "s" // its letter in the serial number
)

// diskSerial marks a disk as this install's and this generation's, in at most
// 20 bytes. The image chooses its disk by it.
func (in *Install) diskSerial(role string) string {
	return in.serialOf(role, in.State.Facts().Generation)
}

// bootedSerial returns the system disk's serial number in the cluster as it was last sealed.
func (in *Install) bootedSerial() string {
	if former := in.State.Facts().PreviousBuild; former != nil {
		return in.serialOf(systemDisk, former.Generation)
	}
	return in.diskSerial(systemDisk)
}

func (in *Install) serialOf(role string, generation int) string {
	return fmt.Sprintf("%s%s%d", in.serialPrefix(), role, generation)
}

func (in *Install) serialPrefix() string {
	return fmt.Sprintf("%s%.8s", serialMark, in.State.Facts().InstallID)
}

func (in *Install) isOurs(disk proxmox.Drive) bool {
	return strings.HasPrefix(disk.Serial, in.serialPrefix())
}

func hasSerial(c proxmox.Config, prefix string) bool {
	return slices.ContainsFunc(c.Disks(), func(disk proxmox.Drive) bool { return strings.HasPrefix(disk.Serial, prefix) })
}

// ownVolumes returns the VM's disks that are ours: those with our serial number,
// in force or pending, and the detached ones that were noted for deletion.
func (in *Install) ownVolumes(vm proxmox.VM) []string {
	var volumes []string
	for _, disk := range append(vm.Config.Disks(), vm.Pending.Disks()...) {
		if in.isOurs(disk) {
			volumes = append(volumes, disk.Volume)
		}
	}
	noted := append(strings.Fields(noteOf(vm.Config, discardNote)), in.State.Facts().VM.Discard...)
	for _, disk := range vm.Config.Detached() {
		if slices.Contains(noted, disk.Volume) {
			volumes = append(volumes, disk.Volume)
		}
	}
	return volumes
}

// addedDisks returns the disks that somebody else gave our VM, and that Proxmox
// would delete with it: those whose volumes are named after it.
func (in *Install) addedDisks(vm proxmox.VM) []proxmox.Drive {
	ours := in.ownVolumes(vm)
	return slices.DeleteFunc(slices.Concat(vm.Config.Disks(), vm.Pending.Disks(), vm.Config.Detached()), func(disk proxmox.Drive) bool {
		return slices.Contains(ours, disk.Volume) || !strings.Contains(disk.Volume, fmt.Sprintf("vm-%d-", vm.ID))
	})
}

// diskSlot returns where the system disk is or goes: in an existing VM, in the
// place of its own disk.
func (in *Install) diskSlot(c proxmox.Config) string {
	original := proxmox.Config(in.State.Facts().VM.Original)
	for _, disk := range c.Disks() {
		if original[disk.Key] != "" {
			return disk.Key
		}
	}
	return ownDiskSlot
}

func (in *Install) diskGiB() int64 {
	return int64((in.Answers.VM.Disk + answers.GiB - 1) / answers.GiB)
}

// hasFreshDisk reports whether the system disk is this generation's, as wanted.
func (in *Install) hasFreshDisk(c proxmox.Config) bool {
	disk := c.Drive(in.diskSlot(c))
	// An imported disk starts at the size of its image, and is then grown.
	growing := !in.Answers.IsOpenShift() && !in.State.Facts().Sealed() && disk.Size < in.diskGiB()<<30
	return disk.Serial == in.diskSerial(systemDisk) && (disk.Size == in.diskGiB()<<30 || growing) && disk.Storage() == in.Answers.Proxmox.Storage
}

// freshDisks returns the settings that allocate empty disks. Old EFI variables
// would point at the old cluster's boot loader.
func (in *Install) freshDisks(slot string) proxmox.Config {
	storage := in.Answers.Proxmox.Storage
	disk := fmt.Sprintf("%s:%d,discard=on,serial=%s", storage, in.diskGiB(), in.diskSerial(systemDisk))
	if !in.Answers.IsOpenShift() {
		disk = fmt.Sprintf("%s:0,import-from=%s,discard=on,serial=%s", storage, in.cloudVolume().ID, in.diskSerial(systemDisk))
	}
	if in.Answers.VM.Existing != "" {
		return proxmox.Config{slot: disk}
	}
	return proxmox.Config{slot: disk + ",iothread=1,ssd=1", efiSlot: storage + ":1,efitype=4m,pre-enrolled-keys=0"}
}
