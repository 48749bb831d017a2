package machine

import (
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// diskLayout tells a VM's disks apart by their serial numbers, and describes new ones.
type diskLayout struct {
	cluster *cluster.Cluster
	node    cluster.Node
	boot    Boot
	uploads Uploads
}

const (
	// SystemDiskSlot is where a VM that snowiz made has its system disk.
	SystemDiskSlot = "scsi0"

	efiSlot    = "efidisk0"
	serialTag  = "snowiz-"
	systemDisk = "s" // its letter in the serial number
)

// serial marks a disk as this install's and this generation's, in at most
// 20 bytes. The image chooses its disk by it.
func (l diskLayout) serial(role string) string {
	return l.serialOf(role, l.cluster.State.View().Generation)
}

// sealedSerial returns the system disk's serial number in the cluster as it was last sealed.
func (l diskLayout) sealedSerial() string {
	if former := l.cluster.State.View().PreviousBuild; former != nil {
		return l.serialOf(systemDisk, former.Generation)
	}
	return l.serial(systemDisk)
}

func (l diskLayout) serialOf(role string, generation int) string {
	return fmt.Sprintf("%s%s%d", l.serialPrefix(), role, generation)
}

func (l diskLayout) serialPrefix() string {
	return fmt.Sprintf("%s%.8s", serialTag, l.node.Marker())
}

func (l diskLayout) isOurs(disk proxmox.Drive) bool {
	return strings.HasPrefix(disk.Serial, l.serialPrefix())
}

func hasSerial(c proxmox.Config, prefix string) bool {
	return slices.ContainsFunc(c.Disks(), func(disk proxmox.Drive) bool { return strings.HasPrefix(disk.Serial, prefix) })
}

// ownVolumes returns the VM's disks that are ours: those with our serial number,
// in force or pending, and the detached ones that were noted for deletion.
func (l diskLayout) ownVolumes(vm proxmox.VM) []string {
	var volumes []string
	for _, disk := range append(vm.Config.Disks(), vm.Pending.Disks()...) {
		if l.isOurs(disk) {
			volumes = append(volumes, disk.Volume)
		}
	}
	noted := append(strings.Fields(noteOf(vm.Config, discardNote)), l.node.Facts().VM.Discard...)
	for _, disk := range vm.Config.Detached() {
		if slices.Contains(noted, disk.Volume) {
			volumes = append(volumes, disk.Volume)
		}
	}
	return volumes
}

// addedDisks returns the disks that somebody else gave our VM, and that Proxmox
// would delete with it: those whose volumes are named after it.
func (l diskLayout) addedDisks(vm proxmox.VM) []proxmox.Drive {
	ours := l.ownVolumes(vm)
	return slices.DeleteFunc(slices.Concat(vm.Config.Disks(), vm.Pending.Disks(), vm.Config.Detached()), func(disk proxmox.Drive) bool {
		return slices.Contains(ours, disk.Volume) || !strings.Contains(disk.Volume, fmt.Sprintf("vm-%d-", vm.ID))
	})
}

// systemSlot returns where the system disk is or goes: in an existing VM, in the
// place of its own disk.
func (l diskLayout) systemSlot(c proxmox.Config) string {
	original := proxmox.Config(l.node.Facts().VM.Original)
	for _, disk := range c.Disks() {
		if original[disk.Key] != "" {
			return disk.Key
		}
	}
	return SystemDiskSlot
}

func (l diskLayout) sizeGiB() int64 {
	return int64((l.node.VM.Disk + answers.GiB - 1) / answers.GiB)
}

// hasFreshDisk reports whether the system disk is this generation's, as wanted.
func (l diskLayout) hasFreshDisk(c proxmox.Config) bool {
	disk := c.Drive(l.systemSlot(c))
	// An imported disk starts at the size of its image, and is then grown.
	growing := l.boot.importsDisk() && !l.node.Phase().Sealed() && disk.Size < l.sizeGiB()<<30
	return disk.Serial == l.serial(systemDisk) && (disk.Size == l.sizeGiB()<<30 || growing) && disk.Storage() == l.node.Proxmox.Storage
}

// freshDisks returns the settings that allocate empty disks. Old EFI variables
// would point at the old cluster's boot loader.
func (l diskLayout) freshDisks(slot string) proxmox.Config {
	storage := l.node.Proxmox.Storage
	disk := fmt.Sprintf("%s:%d,discard=on,serial=%s", storage, l.sizeGiB(), l.serial(systemDisk))
	if l.boot.importsDisk() {
		disk = fmt.Sprintf("%s:0,import-from=%s,discard=on,serial=%s", storage, l.uploads.Volume().ID, l.serial(systemDisk))
	}
	if l.node.VM.Existing != "" {
		return proxmox.Config{slot: disk}
	}
	return proxmox.Config{slot: disk + ",iothread=1,ssd=1", efiSlot: storage + ":1,efitype=4m,pre-enrolled-keys=0"}
}

// bootDisk returns the disk that the VM boots from, as far as its settings tell.
func (l diskLayout) bootDisk(c proxmox.Config) proxmox.Drive {
	disks := c.Disks()
	for _, key := range c.BootOrder() {
		if i := slices.IndexFunc(disks, func(d proxmox.Drive) bool { return d.Key == key }); i >= 0 {
			return disks[i]
		}
	}
	return c.Drive(l.systemSlot(c))
}

// detachments returns the changes that detach every disk of ours but the one in a slot.
func (l diskLayout) detachments(vm proxmox.VM, except string) proxmox.Config {
	changes := proxmox.Config{}
	for _, disk := range append(vm.Config.Disks(), vm.Pending.Disks()...) {
		if disk.Key != except && l.isOurs(disk) {
			changes[disk.Key] = ""
		}
	}
	return changes
}

// saveDiscards saves which volumes are to be deleted, before they are detached.
func (l diskLayout) saveDiscards(volumes []string) error {
	return l.node.Update(func(f *state.Node) { f.VM.Discard = slices.Compact(slices.Sorted(slices.Values(volumes))) })
}
