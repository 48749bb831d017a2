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
func (c configAPI) checkedSettings(vm *world.VM) (map[string]string, error) {
	known, settings := parseParams(configParams, ""), map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(c.params)) {
		p, found := known.find(key)
		if !found {
			continue
		}
		settings[key] = c.params[key]
		if err := c.token().requireToSet(vm, key, settings[key]); err != nil {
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

func (c configAPI) updateNow() (any, error) {
	_, outcome, err := c.update()
	c.partial = outcome != nil
	return nil, firstError(err, outcome)
}

func (c configAPI) updateInTask() (any, error) {
	vm, outcome, err := c.update()
	if err != nil {
		return nil, err
	}
	return c.startVMTask("qmconfig", vm, outcome), nil
}

// update changes a VM. outcome is the error of the task's worker, and err one that keeps the task from starting.
func (c configAPI) update() (vm *world.VM, outcome, err error) {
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
		if _, found := parseParams(configParams+" unused[n]", "").find(key); !found {
			return nil, nil, invalid("delete", "unknown option '%s'", key)
		}
		if _, both := settings[key]; both {
			return nil, nil, invalid("delete", "you can't use '-%s' and '-delete %[1]s' at the same time", key)
		}
		if err := c.token().requireToSet(vm, key, ""); err != nil {
			return nil, nil, err
		}
	}
	if len(settings)+len(deletions) == 0 {
		return nil, nil, serverError("no options specified")
	}
	if err := firstError(c.checkDigest(vm), c.checkUnlocked(vm)); err != nil {
		return nil, nil, err
	}
	return vm, c.applyUpdate(vm, settings, deletions), nil
}

func isCD(key, value string) bool {
	return world.IsDrive(key) && strings.Contains(value, "media=cdrom")
}

// normalize returns a value as it will be read back, allocating what it asks for.
func (c configAPI) normalize(vm *world.VM, key, value string) (string, error) {
	switch p, _ := parseParams(configParams, "").find(key); {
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
		return formatProperties(main, card), nil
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
