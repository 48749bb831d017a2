package pve

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"snowiz/internal/lab/world"
)

// storageAPI lists storages, and receives and deletes their files.
type storageAPI struct{ *call }

func (c storageAPI) auditedStorage() (*world.Storage, error) {
	return c.storage(c.params["storage"], "Datastore.Audit", "Datastore.AllocateSpace")
}

func (c storageAPI) describeStorage(s *world.Storage) object {
	free := c.freeSpace(s, c.node.Name)
	return object{
		"storage": s.Name, "type": s.Type, "content": strings.Join(s.Content, ","), "shared": boolToInt(s.Shared),
		"enabled": boolToInt(!s.Disabled), "active": boolToInt(!s.Disabled), "total": s.Total, "avail": free, "used": s.Total - free,
	}
}

func (c storageAPI) storages() (any, error) {
	list := []object{}
	for _, s := range c.w.Proxmox.Storages {
		lacks := func(content string) bool { return !slices.Contains(s.Content, content) }
		switch {
		case !c.token().has("/storage/"+s.Name, "Datastore.Audit", "Datastore.AllocateSpace"):
		case c.params["storage"] != "" && c.params["storage"] != s.Name, s.Disabled && c.params["enabled"] == "1":
		case !slices.ContainsFunc(strings.FieldsFunc(c.params["content"], isSeparator), lacks):
			list = append(list, c.describeStorage(s))
		}
	}
	return list, nil
}

// storageIndex is not in the excerpt of the published schema. It follows pve-storage's API2/Storage/Config.pm.
const storageIndex = "/storage"

func (c storageAPI) storageSettings() (any, error) {
	list := []object{}
	for _, s := range c.w.Proxmox.Storages {
		if c.token().has("/storage/"+s.Name, "Datastore.Audit", "Datastore.AllocateSpace") && cmp.Or(c.params["type"], s.Type) == s.Type {
			entry := object{"storage": s.Name, "type": s.Type, "content": strings.Join(s.Content, ",")}
			if s.Sparse {
				entry["sparse"] = 1
			}
			list = append(list, entry)
		}
	}
	return list, nil
}

func (c storageAPI) storageStatus() (any, error) {
	s, err := c.auditedStorage()
	if err != nil {
		return nil, err
	}
	return c.describeStorage(s), nil
}

func (c storageAPI) describeFile(iso *world.ISO) object {
	_, name, _ := strings.Cut(iso.Volume, ":")
	size := iso.Size
	if c.now.Before(iso.CopyEnds) {
		size /= 2 // the copy is not atomic
	}
	return object{"volid": iso.Volume, "content": path.Dir(name), "format": strings.TrimPrefix(path.Ext(name), "."), "size": size, "ctime": iso.CopyEnds.Unix()}
}

func (c storageAPI) content() (any, error) {
	s, err := c.auditedStorage()
	if err != nil {
		return nil, err
	}
	list := []object{}
	for _, iso := range c.w.ISOs {
		if onStorage(s, c.node.Name, iso.Volume, iso.Node) {
			list = append(list, c.describeFile(iso))
		}
	}
	for _, vm := range c.w.VMs {
		for _, disk := range vm.Disks {
			if onStorage(s, c.node.Name, disk.Volume, vm.Node) && c.token().has(vmPath(vm.ID), "VM.Config.Disk") {
				list = append(list, object{"volid": disk.Volume, "content": "images", "format": "raw", "size": disk.Size, "vmid": vm.ID})
			}
		}
	}
	for _, volume := range c.w.Proxmox.Orphans {
		var id int
		_, name, _ := strings.Cut(volume, "vm-")
		if _, err := fmt.Sscanf(name, "%d-", &id); err == nil && strings.HasPrefix(volume, s.Name+":") && c.token().has(vmPath(id), "VM.Config.Disk") {
			list = append(list, object{"volid": volume, "content": "images", "format": "raw", "size": 4 * world.MiB, "vmid": id})
		}
	}
	return slices.DeleteFunc(list, func(entry object) bool {
		content, _ := entry["content"].(string)
		return !slices.Contains(s.Content, content) || c.params["content"] != "" && content != c.params["content"] ||
			c.params["vmid"] != "" && entry["vmid"] != c.integer("vmid")
	}), nil
}

// volumeID returns the volume in the path, which may leave out its storage.
func (c storageAPI) volumeID() string {
	if volume := c.params["volume"]; strings.Contains(volume, ":") {
		return volume
	}
	return c.params["storage"] + ":" + c.params["volume"]
}

func (c storageAPI) volume() (any, error) {
	if _, err := c.auditedStorage(); err != nil {
		return nil, err
	}
	iso := c.w.ISO(c.node.Name, c.volumeID())
	if iso == nil {
		return nil, serverError("volume_size_info on '%s' failed - no format", c.volumeID())
	}
	size := c.describeFile(iso)["size"]
	return object{"path": "/var/lib/vz/template/iso/" + path.Base(iso.Volume), "format": "raw", "size": size, "used": size}, nil
}

func (c storageAPI) deleteVolume() (any, error) {
	s, err := c.storage(c.params["storage"], "Datastore.Allocate")
	if err != nil {
		return nil, err
	}
	iso := c.w.ISO(c.node.Name, c.volumeID())
	c.w.ISOs = slices.DeleteFunc(c.w.ISOs, func(other *world.ISO) bool { return other == iso })
	for _, vm := range c.w.VMs {
		vm.Disks = slices.DeleteFunc(vm.Disks, func(d *world.Disk) bool { return d.Volume == c.volumeID() })
	}
	upid := c.startTask(c.node.Name, "imgdel", s.Name, nil) // a file that is already gone only warns
	if c.params["delay"] != "" {
		return nil, nil // it ended within the delay
	}
	return upid, nil
}
