package machine

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/steps/cluster"
)

// vmSpec turns a node's answers into Proxmox settings, and compares a VM with them.
type vmSpec struct {
	cluster *cluster.Cluster
	node    cluster.Node
	boot    Boot
	disks   diskLayout
}

// settings are those that follow the answers for all of a VM's life. An
// existing VM keeps its own.
func (s vmSpec) settings() proxmox.Config {
	n := s.node
	if n.VM.Existing != "" {
		return nil
	}
	onBoot := "0"
	if n.VM.OnBoot {
		onBoot = "1"
	}
	return proxmox.Config{
		"name": n.VM.Name, "cpu": n.VM.CPU, "cores": strconv.Itoa(n.VM.Cores), "memory": fmt.Sprint(int64(n.VM.Memory / answers.MiB)),
		"net0": s.nic(), "onboot": onBoot,
	}
}

// nic returns the network card as the answers give it.
func (s vmSpec) nic() string {
	p := s.node.Proxmox
	nic := "virtio=" + s.node.Facts().MAC + ",bridge=" + p.Bridge
	if p.VLAN != 0 {
		nic += ",tag=" + strconv.Itoa(p.VLAN)
	}
	return nic
}

// changedNIC returns the card with each field that differs between two sets of
// answers. All else stays, such as firewall, mtu and rate: Proxmox replaces a card whole.
func changedNIC(nic, was, want string) string {
	if nic == "" {
		return want
	}
	for _, field := range []string{"bridge", "tag"} {
		if value := proxmox.Property(want, field); value != proxmox.Property(was, field) {
			nic = proxmox.WithProperty(nic, field, value)
		}
	}
	if mac := (proxmox.Config{"net0": want}).MAC(); mac != (proxmox.Config{"net0": was}).MAC() {
		nic = proxmox.WithMAC(nic, mac)
	}
	return nic
}

// newVM returns all settings of a new VM, marker included, so that one request makes it. The API's
// defaults are not the web interface's, and RHCOS does not boot on them.
func (s vmSpec) newVM() proxmox.Config {
	config := proxmox.Config{
		"smbios1": "uuid=" + s.node.Marker(), "description": s.description(),
		"bios": "ovmf", "machine": "q35", "ostype": "l26", "scsihw": "virtio-scsi-single", "sockets": "1", "balloon": "0",
		"ide2": emptyDrive, "boot": "order=" + SystemDiskSlot + ";ide2",
	}
	if s.boot.importsDisk() {
		delete(config, "ide2")
		// A cloud image panics without a serial port once its disk is resized.
		config["boot"], config["serial0"] = "order="+SystemDiskSlot, "socket"
	}
	if s.boot.CloudInit != nil {
		config[cloudInitSlot] = s.node.Proxmox.Storage + ":cloudinit"
	}
	if pool := s.node.Proxmox.Pool; pool != "" {
		config["pool"] = pool
	}
	maps.Copy(config, s.settings())
	// This takes the bridge's MTU. Proxmox 9 does so by itself, but 8 gives 1500, too much for an overlay network.
	config["net0"] += ",mtu=1"
	maps.Copy(config, s.disks.freshDisks(SystemDiskSlot))
	return config
}

// changes returns the settings to send. After the seal those are only the ones
// whose answers changed: what the user altered by hand is theirs.
func (s vmSpec) changes(vm proxmox.VM) proxmox.Config {
	facts, changes, next := s.node.Facts(), s.settings(), vm.Next()
	if s.node.Phase().Sealed() && s.boot.CloudInit != nil {
		delete(changes, "name") // cloud-init would take it for a new machine, and make new host keys
	}
	maps.DeleteFunc(changes, func(key, want string) bool {
		// What a failed update left pending is sent again. Only some settings have to wait for the next start.
		waits := vm.Running && waitsForStart(key)
		return next.Has(key, want) && (waits || vm.Config.Has(key, want)) || s.node.Phase().Sealed() && facts.VM.Applied[key] == want
	})
	if want, changed := changes["net0"]; changed && s.node.Phase().Sealed() {
		changes["net0"] = changedNIC(next["net0"], facts.VM.Applied["net0"], want)
	} else if changed {
		changes["net0"] = changedNIC(next["net0"], next["net0"], want)
	}
	switch description := vm.Config["description"]; {
	case changes == nil || s.node.Phase().Sealed():
	case !strings.Contains(description, s.descriptionPrefix()+","):
		changes["description"] = s.description()
	case noteOf(vm.Config, addressNote) != s.addressText():
		changes["description"] = withNote(description, addressNote, s.addressText())
	}
	return changes
}

// unapplied reports whether the VM may yet be given one of these settings, so
// that they are worth checking.
func (s vmSpec) unapplied(keys ...string) bool {
	facts, settings := s.node.Facts(), s.settings()
	return !s.node.Phase().Sealed() || slices.ContainsFunc(keys, func(key string) bool { return facts.VM.Applied[key] != settings[key] })
}

// driftWarnings warns of each difference between the VM and the answers that snowiz leaves as it is.
func (s vmSpec) driftWarnings(vm proxmox.VM) []engine.Warning {
	var warnings []engine.Warning
	settings := s.settings()
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		switch {
		case vm.Config.Has(key, settings[key]):
		case vm.Next().Has(key, settings[key]):
			warnings = append(warnings, engine.Warning{
				Text: fmt.Sprintf("the new %s setting of %s takes effect when it next starts", key, vm),
				Hint: fmt.Sprintf("`snowiz stop %s`, then `snowiz start %[1]s`", s.cluster.State.Name),
			})
		case key == "name" && s.boot.CloudInit != nil:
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
	if node := s.node.Proxmox.Node; vm.Node != node {
		warnings = append(warnings, engine.Warning{
			Text: fmt.Sprintf("VM %d is on %s, where the answers give %s", vm.ID, vm.Node, node), Hint: "snowiz does not move a VM: migrate it, or set proxmox.node: " + vm.Node,
		})
	}
	if !vm.Running && s.node.Phase().Installed() {
		warnings = append(warnings, engine.Warning{Text: vm.String() + " is switched off", Hint: "`snowiz start " + s.cluster.State.Name + "` brings the cluster up"})
	}
	if disk := vm.Config.Drive(s.disks.systemSlot(vm.Config)); disk.Size > s.disks.sizeGiB()<<30 || disk.Storage() != s.node.Proxmox.Storage {
		warnings = append(warnings, engine.Warning{
			Text: fmt.Sprintf("the disk of %s is not the %s on %s that the answers give", vm, engine.Size(s.node.VM.Disk), s.node.Proxmox.Storage),
			Hint: "a disk cannot shrink, and snowiz does not move one: that applies at the next `snowiz rebuild`",
		})
	}
	return warnings
}
