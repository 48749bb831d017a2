package pve

import (
	"crypto/sha1"
	"encoding/hex"
	"strings"

	"snowiz/internal/lab/world"
)

// These are the lookups that the handlers of several resources share.

// vm returns the VM in the path, if the token holds one of the privileges on it.
func (c *call) vm(anyOf ...string) (*world.VM, error) {
	id := c.integer("vmid")
	if err := c.token().require(vmPath(id), anyOf...); err != nil {
		return nil, err
	}
	if c.params["skiplock"] == "1" {
		return nil, invalid("skiplock", "Only root may use this option.")
	}
	vm := c.w.VM(id)
	if vm == nil || vm.Node != c.node.Name {
		return nil, serverError("Configuration file 'nodes/%s/qemu-server/%d.conf' does not exist", c.node.Name, id)
	}
	return vm, nil
}

// visibleConfig returns the VM's configuration, which is only a lock while it is being created.
func (c *call) visibleConfig(vm *world.VM) map[string]string {
	if c.now.Before(vm.Created) {
		return map[string]string{"lock": "create"}
	}
	return vm.Config
}

func (c *call) checkUnlocked(vm *world.VM) error {
	if lock := c.visibleConfig(vm)["lock"]; lock != "" {
		return serverError("VM is locked (%s)", lock)
	}
	return nil
}

// digest covers the whole configuration file, with its pending section.
func (c *call) digest(vm *world.VM) string {
	sum := sha1.Sum([]byte(formatProperties("", c.visibleConfig(vm)) + formatProperties("[PENDING]", vm.Pending)))
	return hex.EncodeToString(sum[:])
}

func (c *call) checkDigest(vm *world.VM) error {
	if digest := c.params["digest"]; digest != "" && digest != c.digest(vm) {
		return serverError("checksum mismatch (file change by other user?)")
	}
	return nil
}

// storage returns a usable storage, if the token holds one of the privileges on it.
func (c *call) storage(name string, anyOf ...string) (*world.Storage, error) {
	if err := c.token().require("/storage/"+name, anyOf...); err != nil {
		return nil, err
	}
	switch s := c.w.Proxmox.Storage(name); {
	case s == nil:
		return nil, serverError("storage '%s' does not exist", name)
	case s.Disabled:
		return nil, serverError("storage '%s' is disabled", name)
	default:
		return s, nil
	}
}

// onStorage reports whether a node sees a volume of another node on a storage.
func onStorage(s *world.Storage, node, volume, volumeNode string) bool {
	return strings.HasPrefix(volume, s.Name+":") && (s.Shared || node == volumeNode)
}

func (c *call) freeSpace(s *world.Storage, node string) int64 {
	free := s.Free
	for _, iso := range c.w.ISOs {
		if !iso.Foreign && onStorage(s, node, iso.Volume, iso.Node) {
			free -= iso.Size
		}
	}
	for _, vm := range c.w.VMs {
		for _, disk := range vm.Disks {
			if !disk.Foreign && onStorage(s, node, disk.Volume, vm.Node) {
				free -= disk.Size
			}
		}
	}
	return max(free, 0)
}
