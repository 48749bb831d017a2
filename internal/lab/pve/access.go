package pve

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"snowiz/internal/lab/world"
)

// token answers what the API token may do in a world.
type token struct{ w *world.World }

func (c *call) token() token { return token{c.w} }

// privileges returns what the token holds on a path. The value is the propagate
// flag, which is 0 for what comes through a pool.
func (t token) privileges(on string) map[string]int {
	saved := t.w.Proxmox.Token
	held := t.granted(saved.UserACL, on)
	if saved.Separated {
		own := t.granted(saved.TokenACL, on)
		for privilege := range held {
			if propagates, both := own[privilege]; both {
				held[privilege] &= propagates
			} else {
				delete(held, privilege)
			}
		}
	}
	gone := "VM.Monitor"
	if t.w.Proxmox.Major() < 9 {
		gone = "VM.GuestAgent."
	}
	maps.DeleteFunc(held, func(privilege string, _ int) bool { return strings.HasPrefix(privilege, gone) })
	return held
}

func (t token) granted(acl world.ACL, on string) map[string]int {
	held := map[string]int{}
	for _, pool := range t.w.Proxmox.Pools {
		member := slices.ContainsFunc(pool.Storages, func(name string) bool { return on == "/storage/"+name }) ||
			slices.ContainsFunc(t.w.VMs, func(vm *world.VM) bool { return vm.Pool == pool.Name && on == vmPath(vm.ID) })
		if member {
			for _, privilege := range acl["/pool/"+pool.Name] {
				held[privilege] = 0
			}
		}
	}
	for acl[on] == nil && on != "/" {
		on = path.Dir(on)
	}
	for _, privilege := range acl[on] {
		held[privilege] = 1
	}
	return held
}

// has reports whether the token holds any of the privileges on a path.
func (t token) has(on string, anyOf ...string) bool {
	held := t.privileges(on)
	return slices.ContainsFunc(anyOf, func(privilege string) bool { _, found := held[privilege]; return found })
}

func (t token) require(on string, anyOf ...string) error {
	if t.has(on, anyOf...) {
		return nil
	}
	return forbidden(" (" + on + ", " + strings.Join(anyOf, "|") + ")")
}

func vmPath(id int) string { return "/vms/" + strconv.Itoa(id) }

// bridgePath returns the ACL path of a bridge.
func (t token) bridgePath(name string) string {
	if bridge := t.w.Proxmox.Bridge(name); bridge != nil && bridge.Zone != "" {
		return "/sdn/zones/" + bridge.Zone + "/" + name
	}
	return "/sdn/zones/localnetwork/" + name
}

// requireToSet checks the right to give a VM's key a value, or with "" to delete it.
func (t token) requireToSet(vm *world.VM, key, value string) error {
	require := func(anyOf ...string) error {
		if vm.Pool != "" && t.has("/pool/"+vm.Pool, anyOf...) {
			return nil
		}
		return t.require(vmPath(vm.ID), anyOf...)
	}
	switch strings.TrimRight(key, "0123456789") {
	case "cores", "sockets", "vcpus", "cpu", "numa", "cpuunits":
		return require("VM.Config.CPU")
	case "memory", "balloon":
		return require("VM.Config.Memory")
	case "machine", "scsihw", "vga", "smbios", "rng", "acpi", "kvm", "tablet", "hotplug":
		return require("VM.Config.HWType")
	case "serial":
		if value == "" || value == "socket" {
			return require("VM.Config.HWType")
		}
	case "name", "description", "bios", "ostype", "agent", "onboot", "protection", "tags", "localtime", "template":
		return require("VM.Config.Options")
	case "startup":
		return firstError(require("VM.Config.Options"), t.require("/", "Sys.Modify"))
	case "ciuser", "cipassword", "citype", "ciupgrade", "sshkeys", "ipconfig", "nameserver", "searchdomain":
		return require("VM.Config.Cloudinit", "VM.Config.Network")
	case "boot", "bootdisk", "unused":
		return require("VM.Config.Disk")
	case "net":
		card := world.ParseProperties(value)
		if card["bridge"] == "" {
			return require("VM.Config.Network")
		}
		return firstError(require("VM.Config.Network"), t.require(path.Join(t.bridgePath(card["bridge"]), card["tag"]), "SDN.Use"))
	case "ide", "sata", "scsi", "virtio", "efidisk", "tpmstate":
		var errs []error
		for _, drive := range []string{vm.Config[key], value} {
			switch {
			case strings.Contains(drive, "cloudinit"):
				errs = append(errs, require("VM.Config.CDROM"), require("VM.Config.Cloudinit"))
			case strings.Contains(drive, "media=cdrom"):
				errs = append(errs, require("VM.Config.CDROM"))
			case drive != "":
				errs = append(errs, require("VM.Config.Disk"))
			}
		}
		return firstError(errs...)
	}
	return serverError("only root can set '%s' config", key)
}

// seesBridge reports whether the token has a right on the bridge, or on one of its VLANs.
func (t token) seesBridge(b *world.Bridge) bool {
	own := t.bridgePath(b.Name)
	paths := slices.AppendSeq(slices.AppendSeq([]string{own}, maps.Keys(t.w.Proxmox.Token.UserACL)), maps.Keys(t.w.Proxmox.Token.TokenACL))
	return slices.ContainsFunc(paths, func(on string) bool { return strings.HasPrefix(on+"/", own+"/") && t.has(on, "SDN.Audit", "SDN.Use") })
}
