package steps

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
)

// settings are those that follow the answers for all of a VM's life. An
// existing VM keeps its own.
func (in *Install) settings() proxmox.Config {
	a := in.Answers
	if a.VM.Existing != "" {
		return nil
	}
	onBoot := "0"
	if a.VM.OnBoot {
		onBoot = "1"
	}
	return proxmox.Config{
		"name": a.VM.Name, "cpu": a.VM.CPU, "cores": strconv.Itoa(a.VM.Cores), "memory": fmt.Sprint(int64(a.VM.Memory / answers.MiB)),
		"net0": in.card(), "onboot": onBoot,
	}
}

// card returns the network card as the answers give it.
func (in *Install) card() string {
	p := in.Answers.Proxmox
	card := "virtio=" + in.State.Facts().MAC + ",bridge=" + p.Bridge
	if p.VLAN != 0 {
		card += ",tag=" + strconv.Itoa(p.VLAN)
	}
	return card
}

// changedCard returns the card with each field that differs between two sets of
// answers. All else stays, such as firewall, mtu and rate: Proxmox replaces a card whole.
func changedCard(card, was, want string) string {
	if card == "" {
		return want
	}
	for _, field := range []string{"bridge", "tag"} {
		if value := proxmox.Property(want, field); value != proxmox.Property(was, field) {
			card = proxmox.WithProperty(card, field, value)
		}
	}
	if mac := (proxmox.Config{"net0": want}).MAC(); mac != (proxmox.Config{"net0": was}).MAC() {
		card = proxmox.WithMAC(card, mac)
	}
	return card
}

// newVM is the whole VM in one request, marker included. The API's defaults
// are not the web interface's, and RHCOS does not boot on them.
func (in *Install) newVM() proxmox.Config {
	config := proxmox.Config{
		"smbios1": "uuid=" + in.State.Facts().InstallID, "description": in.description(),
		"bios": "ovmf", "machine": "q35", "ostype": "l26", "scsihw": "virtio-scsi-single", "sockets": "1", "balloon": "0",
		"ide2": emptyDrive, "boot": "order=" + ownDiskSlot + ";ide2",
	}
	if !in.Answers.IsOpenShift() {
		delete(config, "ide2")
		maps.Copy(config, in.cloudHardware())
	}
	if pool := in.Answers.Proxmox.Pool; pool != "" {
		config["pool"] = pool
	}
	maps.Copy(config, in.settings())
	// This takes the bridge's MTU. Proxmox 9 does so by itself, but 8 gives 1500, too much for an overlay network.
	config["net0"] += ",mtu=1"
	maps.Copy(config, in.freshDisks(ownDiskSlot))
	return config
}

// changes returns the settings to send. After the seal those are only the ones
// whose answers changed: what the user altered by hand is theirs.
func (in *Install) changes(vm proxmox.VM) proxmox.Config {
	facts, changes, next := in.State.Facts(), in.settings(), vm.Next()
	if facts.Sealed() && !in.Answers.IsOpenShift() {
		delete(changes, "name") // cloud-init would take it for a new machine, and make new host keys
	}
	maps.DeleteFunc(changes, func(key, want string) bool {
		// What a failed update left pending is sent again. Only some settings have to wait for the next start.
		waits := vm.Running && slices.Contains([]string{"cpu", "cores", "memory"}, key)
		return next.Has(key, want) && (waits || vm.Config.Has(key, want)) || facts.Sealed() && facts.VM.Applied[key] == want
	})
	if want, changed := changes["net0"]; changed && facts.Sealed() {
		changes["net0"] = changedCard(next["net0"], facts.VM.Applied["net0"], want)
	} else if changed {
		changes["net0"] = changedCard(next["net0"], next["net0"], want)
	}
	switch description := vm.Config["description"]; {
	case changes == nil || facts.Sealed():
	case !strings.Contains(description, in.descriptionLead()+","):
		changes["description"] = in.description()
	case noteOf(vm.Config, addressNote) != in.addressText():
		changes["description"] = withNote(description, addressNote, in.addressText())
	}
	return changes
}

// unapplied reports whether the VM may yet be given one of these settings, so
// that they are worth checking.
func (in *Install) unapplied(keys ...string) bool {
	facts, settings := in.State.Facts(), in.settings()
	return !facts.Sealed() || slices.ContainsFunc(keys, func(key string) bool { return facts.VM.Applied[key] != settings[key] })
}

// altered warns of each way in which a VM differs from the answers, and stays so.
func (in *Install) altered(vm proxmox.VM) []engine.Warning {
	var warnings []engine.Warning
	settings := in.settings()
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		switch {
		case vm.Config.Has(key, settings[key]):
		case vm.Next().Has(key, settings[key]):
			warnings = append(warnings, engine.Warning{
				Text: fmt.Sprintf("the new %s setting of %s takes effect when it next starts", key, vm),
				Hint: fmt.Sprintf("`snowiz stop %s`, then `snowiz start %[1]s`", in.State.Name),
			})
		case key == "name" && !in.Answers.IsOpenShift():
			warnings = append(warnings, engine.Warning{
				Text: fmt.Sprintf("%s stays named %q, not %q: a new name would give it new SSH host keys", vm, vm.Config[key], settings[key]),
				Hint: "vm.name applies at the next `snowiz rebuild`",
			})
		default:
			warnings = append(warnings, engine.Warning{
				Text: fmt.Sprintf("%s was altered: %s is %q, where the answers give %q", vm, key, vm.Config[key], settings[key]),
				Hint: "snowiz leaves it so; change the answers to match, or set it back in Proxmox",
			})
		}
	}
	if node := in.Answers.Proxmox.Node; vm.Node != node {
		warnings = append(warnings, engine.Warning{
			Text: fmt.Sprintf("VM %d is on %s, where the answers give %s", vm.ID, vm.Node, node), Hint: "snowiz does not move a VM: migrate it, or set proxmox.node: " + vm.Node,
		})
	}
	if !vm.Running && !in.State.Facts().Completed.IsZero() {
		warnings = append(warnings, engine.Warning{Text: vm.String() + " is switched off", Hint: "`snowiz start " + in.State.Name + "` brings the cluster up"})
	}
	if !in.hasFreshDisk(vm.Config) {
		warnings = append(warnings, engine.Warning{
			Text: fmt.Sprintf("the disk of %s is not the %s on %s that the answers give", vm, engine.Size(in.Answers.VM.Disk), in.Answers.Proxmox.Storage),
			Hint: "a new size or storage applies at the next `snowiz rebuild`",
		})
	}
	return warnings
}
