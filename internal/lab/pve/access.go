package pve

import (
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

// loginDelay is how long Proxmox makes a failed login wait. A quick lab waits less.
const loginDelay = 3 * time.Second

func (c *call) authenticate(r *http.Request) error {
	token := c.w.Proxmox.Token
	credentials, given := strings.CutPrefix(r.Header.Get("Authorization"), "PVEAPIToken=")
	if id, secret, _ := strings.Cut(credentials, "="); given && id == token.ID && world.Hash(secret) == token.SecretHash {
		return nil
	}
	tap.Sleep(r.Context(), min(loginDelay, c.settings.InstallTime/10))
	if !given {
		return plain(http.StatusUnauthorized, "No ticket")
	}
	return plain(http.StatusUnauthorized, "Authentication failed!")
}

// privileges returns what the token holds on a path. The value is the propagate
// flag, which is 0 for what comes through a pool.
func (c *call) privileges(on string) map[string]int {
	token := c.w.Proxmox.Token
	held := c.granted(token.UserACL, on)
	if token.Separated {
		own := c.granted(token.TokenACL, on)
		for privilege := range held {
			if propagates, both := own[privilege]; both {
				held[privilege] &= propagates
			} else {
				delete(held, privilege)
			}
		}
	}
	gone := "VM.Monitor"
	if c.w.Proxmox.Major() < 9 {
		gone = "VM.GuestAgent."
	}
	maps.DeleteFunc(held, func(privilege string, _ int) bool { return strings.HasPrefix(privilege, gone) })
	return held
}

func (c *call) granted(acl world.ACL, on string) map[string]int {
	held := map[string]int{}
	for _, pool := range c.w.Proxmox.Pools {
		member := slices.ContainsFunc(pool.Storages, func(name string) bool { return on == "/storage/"+name }) ||
			slices.ContainsFunc(c.w.VMs, func(vm *world.VM) bool { return vm.Pool == pool.Name && on == vmPath(vm.ID) })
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

// may reports whether the token holds any of the privileges on a path.
func (c *call) may(on string, anyOf ...string) bool {
	held := c.privileges(on)
	return slices.ContainsFunc(anyOf, func(privilege string) bool { _, found := held[privilege]; return found })
}

func (c *call) need(on string, anyOf ...string) error {
	if c.may(on, anyOf...) {
		return nil
	}
	return forbidden(" (" + on + ", " + strings.Join(anyOf, "|") + ")")
}

func vmPath(id int) string { return "/vms/" + strconv.Itoa(id) }

// bridgePath returns where the right to use a bridge lies.
func (c *call) bridgePath(name string) string {
	if bridge := c.w.Proxmox.Bridge(name); bridge != nil && bridge.Zone != "" {
		return "/sdn/zones/" + bridge.Zone + "/" + name
	}
	return "/sdn/zones/localnetwork/" + name
}

func (c *call) permissions() (any, error) {
	if on, given := c.params["path"]; given {
		on = path.Clean("/" + on)
		return object{on: c.privileges(on)}, nil
	}
	paths := []string{"/", "/access", "/nodes", "/pool", "/sdn", "/storage", "/vms"}
	paths = slices.AppendSeq(slices.AppendSeq(paths, maps.Keys(c.w.Proxmox.Token.UserACL)), maps.Keys(c.w.Proxmox.Token.TokenACL))
	all := object{}
	for _, on := range paths {
		if held := c.privileges(on); len(held) > 0 {
			all[on] = held
		}
	}
	return all, nil
}

// maySet checks the right to give a VM's key a value, or with "" to delete it.
func (c *call) maySet(vm *world.VM, key, value string) error {
	need := func(anyOf ...string) error {
		if vm.Pool != "" && c.may("/pool/"+vm.Pool, anyOf...) {
			return nil
		}
		return c.need(vmPath(vm.ID), anyOf...)
	}
	switch strings.TrimRight(key, "0123456789") {
	case "cores", "sockets", "vcpus", "cpu", "numa", "cpuunits":
		return need("VM.Config.CPU")
	case "memory", "balloon":
		return need("VM.Config.Memory")
	case "machine", "scsihw", "vga", "smbios", "rng", "acpi", "kvm", "tablet", "hotplug":
		return need("VM.Config.HWType")
	case "serial":
		if value == "" || value == "socket" {
			return need("VM.Config.HWType")
		}
	case "name", "description", "bios", "ostype", "agent", "onboot", "protection", "tags", "localtime", "template":
		return need("VM.Config.Options")
	case "startup":
		return first(need("VM.Config.Options"), c.need("/", "Sys.Modify"))
	case "ciuser", "cipassword", "citype", "ciupgrade", "sshkeys", "ipconfig", "nameserver", "searchdomain":
		return need("VM.Config.Cloudinit", "VM.Config.Network")
	case "boot", "bootdisk", "unused":
		return need("VM.Config.Disk")
	case "net":
		card := world.ParseProperties(value)
		if card["bridge"] == "" {
			return need("VM.Config.Network")
		}
		return first(need("VM.Config.Network"), c.need(path.Join(c.bridgePath(card["bridge"]), card["tag"]), "SDN.Use"))
	case "ide", "sata", "scsi", "virtio", "efidisk", "tpmstate":
		var errs []error
		for _, drive := range []string{vm.Config[key], value} {
			switch {
			case strings.Contains(drive, "cloudinit"):
				errs = append(errs, need("VM.Config.CDROM"), need("VM.Config.Cloudinit"))
			case strings.Contains(drive, "media=cdrom"):
				errs = append(errs, need("VM.Config.CDROM"))
			case drive != "":
				errs = append(errs, need("VM.Config.Disk"))
			}
		}
		return first(errs...)
	}
	return failure("only root can set '%s' config", key)
}

// first returns the first error, since Proxmox reports one at a time.
func first(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
