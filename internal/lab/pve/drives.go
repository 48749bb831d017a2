package pve

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"snowiz/internal/lab/node"
	"snowiz/internal/lab/world"
)

// parseNewDisk reads "storage:GiB", the request for a new disk.
func parseNewDisk(file string) (size int64, isNew bool) {
	_, name, _ := strings.Cut(file, ":")
	gib, err := strconv.ParseFloat(name, 64)
	return int64(gib * float64(world.GiB)), err == nil
}

func (c configAPI) checkDrive(key, value string) error {
	drive, _ := propertyString("drive").parse(value)
	file, source := drive["file"], drive["import-from"]
	name, rest, isVolume := strings.Cut(file, ":")
	size, isNew := parseNewDisk(file)
	switch {
	case file == "none" || file == "cdrom":
		return nil
	case !isVolume || strings.HasPrefix(file, "/") || strings.HasPrefix(source, "/"):
		return serverError("Only root can pass arbitrary filesystem paths.")
	case strings.HasPrefix(rest, "iso/") && drive["media"] != "cdrom":
		return invalid(key, "explicit 'media=cdrom' is required for iso images")
	case source != "" && (!isNew || size != 0):
		return invalid(key, "'import-from' requires special syntax - use <storage ID>:0,import-from=<source>")
	case strings.Contains(source, ":iso/"):
		return invalid(key, "%s has wrong type 'iso' - needs to be 'images' or 'import'", source)
	case !isNew && rest != "cloudinit":
		_, err := c.storage(name, "Datastore.AllocateSpace", "Datastore.Audit")
		return err
	}
	storage, err := c.storage(name, "Datastore.AllocateSpace")
	if err == nil && !slices.Contains(storage.Content, "images") {
		return invalid("storage", "storage '%s' does not support vm images", name)
	}
	if from, _, _ := strings.Cut(source, ":"); err == nil && source != "" {
		_, err = c.storage(from, "Datastore.AllocateSpace", "Datastore.Audit")
	}
	return err
}

// attach returns a drive's setting, after making the disk that it asks for.
func (c configAPI) attach(vm *world.VM, key, value string) (string, error) {
	drive, _ := propertyString("drive").parse(value)
	file := drive["file"]
	if _, isNew := parseNewDisk(file); isNew || strings.HasSuffix(file, ":cloudinit") {
		disk, err := c.allocate(vm, key, drive)
		if err != nil {
			return "", err
		}
		file = disk.Volume
	}
	switch disk, iso := vm.Disk(file), c.w.ISO(vm.Node, file); {
	case strings.HasSuffix(file, "cloudinit") && disk != nil:
		drive["media"] = "cdrom"
	case disk != nil:
		drive["size"] = formatSize(disk.Size)
		maps.DeleteFunc(vm.Config, func(key, value string) bool { return strings.HasPrefix(key, "unused") && value == file })
	case iso != nil:
		drive["size"] = formatSize(iso.Size)
	case file != "none" && file != "cdrom":
		return "", serverError("volume %s does not exist", file)
	}
	delete(drive, "file")
	delete(drive, "import-from")
	delete(drive, "format")
	return formatProperties(file, drive), nil
}

func (c configAPI) allocate(vm *world.VM, key string, drive map[string]string) (*world.Disk, error) {
	name, rest, _ := strings.Cut(drive["file"], ":")
	storage, disk := c.w.Proxmox.Storage(name), &world.Disk{}
	disk.Size, _ = parseNewDisk(drive["file"])
	switch source := c.w.ISO(vm.Node, drive["import-from"]); {
	case rest == "cloudinit" || !world.IsDrive(key):
		disk.Size = 4 * world.MiB
	case drive["import-from"] == "":
	case source == nil:
		return nil, serverError("cannot import from '%s' - volume does not exist", drive["import-from"])
	case !source.Cloud || c.now.Before(source.CopyEnds):
		return nil, serverError("cannot import from '%s' - could not get size", source.Volume)
	default:
		disk.Size, disk.Cloud, disk.Debian = node.CloudImageSize, true, &world.Image{ID: uuid.NewString()}
		disk.Source = source.File
	}
	if !isThin(storage) && disk.Size > c.freeSpace(storage, vm.Node) {
		return nil, serverError("cannot create a volume on '%s': insufficient free space", name)
	}
	pattern := fmt.Sprintf("%s:vm-%d-disk-%%d", name, vm.ID)
	if format := cmp.Or(drive["format"], "raw"); storage.Type == "dir" || storage.Type == "nfs" {
		pattern = fmt.Sprintf("%s:%d/vm-%[2]d-disk-%%d.%s", name, vm.ID, format)
	} else if format != "raw" {
		return nil, serverError("unsupported format '%s'", format)
	}
	for n := 0; disk.Volume == "" || vm.Disk(disk.Volume) != nil || slices.Contains(c.w.Proxmox.Orphans, disk.Volume); n++ {
		disk.Volume = fmt.Sprintf(pattern, n)
	}
	if rest == "cloudinit" {
		if disk.Volume = fmt.Sprintf("%s:vm-%d-cloudinit", name, vm.ID); vm.Disk(disk.Volume) != nil {
			return nil, serverError("%s - cloud-init drive is already attached", key)
		}
		if slices.Contains(c.w.Proxmox.Orphans, disk.Volume) {
			return nil, serverError(`lvcreate 'pve/vm-%d-cloudinit' error:   Logical Volume "vm-%[1]d-cloudinit" already exists in volume group "pve"`, vm.ID)
		}
	}
	vm.Disks = append(vm.Disks, disk)
	return disk, nil
}

// isThin reports whether a storage lets its disks promise more than it has.
func isThin(s *world.Storage) bool { return s.Type != "lvm" && (s.Type != "zfspool" || s.Sparse) }

func (c configAPI) resize() (any, error) {
	vm, err := c.vm("VM.Config.Disk")
	if err != nil {
		return nil, err
	}
	key, text := c.params["disk"], c.params["size"]
	if !matches(`\+?\d+(\.\d+)?[KMGT]?`, text) {
		return nil, invalid("size", "value does not match the regex pattern")
	}
	amount, _ := strconv.ParseFloat(strings.TrimRight(text, "KMGT"), 64)
	size := int64(amount * float64(int64(1)<<(10*(strings.IndexByte("KMGT", text[len(text)-1])+1))))
	drive := world.ParseProperties(vm.Config[key])
	disk := vm.Disk(drive[""])
	if disk == nil {
		return c.startVMTask("resize", vm, serverError("disk '%s' does not exist", key)), nil
	}
	if text[0] == '+' {
		size += disk.Size
	}
	storage, _, _ := strings.Cut(disk.Volume, ":")
	err = firstError(c.checkDigest(vm), c.checkUnlocked(vm), c.token().require("/storage/"+storage, "Datastore.AllocateSpace"))
	if err == nil && size < disk.Size {
		err = serverError("shrinking disks is not supported")
	}
	if err == nil {
		disk.Size, drive["size"] = size, formatSize(size)
		delete(drive, "")
		vm.Config[key] = formatProperties(disk.Volume, drive)
	}
	return c.startVMTask("resize", vm, err), nil
}

// formatSize uses the largest unit that divides the size.
func formatSize(size int64) string {
	unit := ""
	for _, next := range []string{"K", "M", "G", "T"} {
		if size == 0 || size%1024 != 0 {
			break
		}
		size, unit = size/1024, next
	}
	return strconv.FormatInt(size, 10) + unit
}
