package pve

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"

	"snowiz/internal/lab/world"
)

// checkedSettings returns the request's VM settings, after the checks that Proxmox makes before it starts a task.
func (c *call) checkedSettings(vm *world.VM) (map[string]string, error) {
	known, settings := declare(configParams, ""), map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(c.params)) {
		p, found := known.find(key)
		if !found {
			continue
		}
		settings[key] = c.params[key]
		if err := c.maySet(vm, key, settings[key]); err != nil {
			return nil, err
		}
		if p.Format.name == "drive" {
			if err := c.checkDrive(key, settings[key]); err != nil {
				return nil, err
			}
		}
	}
	return settings, nil
}

func (c *call) updateNow() (any, error) {
	_, outcome, err := c.update()
	c.partial = outcome != nil
	return nil, first(err, outcome)
}

func (c *call) updateInTask() (any, error) {
	vm, outcome, err := c.update()
	if err != nil {
		return nil, err
	}
	return c.vmTask("qmconfig", vm, outcome), nil
}

// update changes a VM. Its outcome is the worker's, and err is what stops it from starting.
func (c *call) update() (vm *world.VM, outcome, err error) {
	vm, err = c.vm("VM.Config.Disk", "VM.Config.CDROM", "VM.Config.CPU", "VM.Config.Memory", "VM.Config.Network",
		"VM.Config.HWType", "VM.Config.Options", "VM.Config.Cloudinit")
	if err != nil {
		return nil, nil, err
	}
	settings, err := c.checkedSettings(vm)
	if err != nil {
		return nil, nil, err
	}
	deletions := strings.FieldsFunc(c.params["delete"], isSeparator)
	for _, key := range deletions {
		if _, found := declare(configParams+" unused[n]", "").find(key); !found {
			return nil, nil, invalid("delete", "unknown option '%s'", key)
		}
		if _, both := settings[key]; both {
			return nil, nil, invalid("delete", "you can't use '-%s' and '-delete %[1]s' at the same time", key)
		}
		if err := c.maySet(vm, key, ""); err != nil {
			return nil, nil, err
		}
	}
	if len(settings)+len(deletions) == 0 {
		return nil, nil, failure("no options specified")
	}
	if err := first(c.unchanged(vm), c.unlocked(vm)); err != nil {
		return nil, nil, err
	}
	return vm, c.change(vm, settings, deletions), nil
}

func (c *call) unchanged(vm *world.VM) error {
	if digest := c.params["digest"]; digest != "" && digest != c.digest(vm) {
		return failure("checksum mismatch (file change by other user?)")
	}
	return nil
}

func isCD(key, value string) bool {
	return world.IsDrive(key) && strings.Contains(value, "media=cdrom")
}

// normalise returns a value as it will be read back, allocating what it asks for.
func (c *call) normalise(vm *world.VM, key, value string) (string, error) {
	switch p, _ := declare(configParams, "").find(key); {
	case p.Format.name == "drive":
		return c.attach(vm, key, value)
	case p.Format.name == "nic":
		card, _ := propertyString("nic").parse(value)
		random := make([]byte, 3)
		_, _ = rand.Read(random)
		mac := cmp.Or(card["macaddr"], "BC:24:11:"+strings.ReplaceAll(fmt.Sprintf("% X", random), " ", ":"))
		main := card["model"] + "=" + mac
		delete(card, "model")
		delete(card, "macaddr")
		return reprint(main, card), nil
	case key == "tags":
		tags := strings.FieldsFunc(strings.ToLower(value), isSeparator)
		slices.Sort(tags)
		return strings.Join(slices.Compact(tags), ";"), nil
	case key == "description" && value != "":
		return strings.TrimRight(value, " \t\r\n") + "\n", nil
	case key == "cipassword":
		return world.Hash(value), nil
	}
	return value, nil
}
