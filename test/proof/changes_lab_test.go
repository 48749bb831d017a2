package proof

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"snowiz/internal/lab/node"
	"snowiz/internal/lab/world"
	"snowiz/test/rig"
)

// inLab is a change to the world.
func inLab(name string, change func(*world.World)) move {
	return move{name, func(a *audit) { a.Stage(change) }}
}

// onVM is a change to the VM that has snowiz's disks, if there is one.
func onVM(name string, change func(*audit, *world.World, *world.VM)) move {
	return move{name, func(a *audit) {
		a.Stage(func(w *world.World) {
			if i := slices.IndexFunc(w.VMs, func(vm *world.VM) bool { return len(ownDisks(vm)) > 0 }); i >= 0 {
				change(a, w, w.VMs[i])
			}
		})
	}}
}

func setting(name, key, value string) move {
	return onVM(name, func(_ *audit, _ *world.World, vm *world.VM) { vm.Config[key] = value })
}

func vmChanges() []move {
	return []move{
		setting("protect the VM", "protection", "1"),
		setting("lock the VM for a backup", "lock", "backup"),
		setting("rename the VM", "name", "renamed"),
		setting("replace the VM's notes", "description", "Mine."),
		onVM("put the VM under HA", func(_ *audit, _ *world.World, vm *world.VM) { vm.HA = &world.HA{} }),
		onVM("take a snapshot of the VM", func(_ *audit, _ *world.World, vm *world.VM) { vm.TakeSnapshot("mine") }),
		onVM("power the VM off", func(_ *audit, _ *world.World, vm *world.VM) { node.Stop(vm, time.Now()) }),
		onVM("migrate the VM to pve2", func(_ *audit, _ *world.World, vm *world.VM) { vm.Node = "pve2" }),
		onVM("delete the VM", func(_ *audit, w *world.World, vm *world.VM) { deleteVM(w, vm) }),
		onVM("delete the VM, and give its ID to another", func(_ *audit, w *world.World, vm *world.VM) {
			deleteVM(w, vm)
			w.VMs = append(w.VMs, stranger(vm.ID, map[string]string{"name": "stranger"}))
		}),
		onVM("clone the VM", func(_ *audit, w *world.World, vm *world.VM) {
			w.VMs = append(w.VMs, stranger(freeID(w), map[string]string{"name": vm.Config["name"], "description": vm.Config["description"]}))
		}),
		onVM("restore the VM under another ID, and delete the first", func(_ *audit, w *world.World, vm *world.VM) {
			if !vm.Foreign {
				renumber(vm, freeID(w))
			}
		}),
		onVM("add a data disk to the VM", func(_ *audit, _ *world.World, vm *world.VM) {
			if volume := fmt.Sprintf("local-lvm:vm-%d-disk-9", vm.ID); vm.Disk(volume) == nil {
				vm.Config["scsi7"] = volume + ",size=500G"
				vm.Disks = append(vm.Disks, &world.Disk{Volume: volume, Size: 500 * world.GiB, Foreign: true})
			}
		}),
		onVM("give the network card a firewall and a rate limit", func(a *audit, _ *world.World, vm *world.VM) {
			if a.userEdits == nil {
				a.userEdits = []string{"firewall=1", "rate=50"}
				vm.Config["net0"] += "," + strings.Join(a.userEdits, ",")
			}
		}),
		onVM("roll the lent VM back to its owner's disk, and start it", func(a *audit, _ *world.World, vm *world.VM) {
			if vm.Foreign {
				*vm, a.vmTakenBack = *world.Seed().VMs[1], true
				vm.Running = true
			}
		}),
		inLab("delete snowiz's ISOs", func(w *world.World) {
			w.ISOs = slices.DeleteFunc(w.ISOs, func(iso *world.ISO) bool { return !iso.Foreign })
		}),
		inLab("let two months pass", func(w *world.World) { w.Pass(60 * 24 * time.Hour) }),
	}
}

// nodeChanges edit the answers for further nodes, or change a worker's VM.
func nodeChanges() []move {
	withWorkers := func(name string, workers ...string) move {
		return move{name, func(a *audit) {
			if a.threeControlPlanes() {
				a.Answer(rig.ThreeControlPlanes(workers...)...)
			} else {
				a.Answer(rig.Nodes(workers...)...)
			}
		}}
	}
	onWorker := func(name string, change func(*world.World, *world.VM)) move {
		return inLab(name, func(w *world.World) {
			if vm := rig.VMOf(w, "w1"); vm != nil {
				change(w, vm)
			}
		})
	}
	return []move{
		withWorkers("ask for two workers", rig.Worker1, rig.Worker2),
		withWorkers("ask for one worker", rig.Worker1),
		withWorkers("ask for no worker"),
		onWorker("power the worker off", func(_ *world.World, vm *world.VM) { node.Stop(vm, time.Now()) }),
		onWorker("delete the worker's VM", deleteVM),
		onWorker("delete the worker's snapshots", func(_ *world.World, vm *world.VM) {
			vm.Snapshots = slices.DeleteFunc(vm.Snapshots, func(s *world.Snapshot) bool { return s.Name == snapshotName })
		}),
	}
}

func deleteVM(w *world.World, vm *world.VM) {
	w.VMs = slices.DeleteFunc(w.VMs, func(other *world.VM) bool { return other == vm })
}

func freeID(w *world.World) int {
	id := 200
	for w.VM(id) != nil {
		id++
	}
	return id
}

// stranger returns a VM of somebody else's, with one disk.
func stranger(id int, settings map[string]string) *world.VM {
	volume := fmt.Sprintf("local-lvm:vm-%d-disk-0", id)
	maps.Copy(settings, map[string]string{
		"scsi0": volume + ",size=32G", "boot": "order=scsi0", "smbios1": fmt.Sprintf("uuid=0f0f0f0f-41b8-4c55-9a0e-%012d", id),
	})
	return &world.VM{ID: id, Node: "pve1", Config: settings, Foreign: true, Disks: []*world.Disk{{Volume: volume, Size: 32 * world.GiB, Foreign: true}}}
}

// renumber gives a VM and its volumes another ID, as restoring a Proxmox backup does.
func renumber(vm *world.VM, id int) {
	rename := strings.NewReplacer(fmt.Sprintf("vm-%d-", vm.ID), fmt.Sprintf("vm-%d-", id)).Replace
	vm.ID = id
	for key, value := range vm.Config {
		vm.Config[key] = rename(value)
	}
	guests := []*world.Guest{vm.Guest}
	for _, disk := range vm.Disks {
		disk.Volume, guests = rename(disk.Volume), append(guests, disk.System)
	}
	for _, guest := range guests {
		if guest != nil {
			guest.Disk = rename(guest.Disk)
		}
	}
}

func accessChanges() []move {
	privilege := func(name string) move {
		return inLab("take "+name+" from the token", func(w *world.World) { w.Proxmox.Token.Revoke(name) })
	}
	return []move{
		inLab("revoke the Proxmox token", func(w *world.World) { w.Proxmox.Token.SecretHash = "revoked" }),
		inLab("revoke the firewall's key", func(w *world.World) { w.OPNsense.KeyHash = "revoked" }),
		inLab("revoke the public DNS key", func(w *world.World) { w.DME.KeyHash = "revoked" }),
		inLab("change the other DNS providers' secrets", func(w *world.World) {
			w.PiHole.PasswordHash, w.AdGuard.PasswordHash, w.Cloudflare.TokenHash = "revoked", "revoked", "revoked"
		}),
		inLab("cut pve2 off from the Proxmox cluster", func(w *world.World) { w.Proxmox.Node("pve2").Offline = true }),
		privilege("VM.Allocate"), privilege("VM.Audit"), privilege("VM.PowerMgmt"), privilege("Datastore.Allocate"), privilege("VM.Snapshot"),
	}
}

func recordChanges() (moves []move) {
	const domain = cluster + "." + world.Domain
	onRecord := func(name string, kind world.RecordKind, change func(*audit, *world.World, *world.Record)) {
		moves = append(moves, move{fmt.Sprintf(name, kind), func(a *audit) {
			a.Stage(func(w *world.World) {
				if i := slices.IndexFunc(w.Records, func(r *world.Record) bool { return r.Kind == kind && r.Name() == "api."+domain }); i >= 0 {
					change(a, w, w.Records[i])
				}
			})
			a.Check(a.Reconfigure())
		}})
	}
	for _, kind := range []world.RecordKind{world.Override, world.Public, world.Cloudflare, world.BIND, world.Rewrite} {
		onRecord("point the API's %s record elsewhere", kind, func(a *audit, _ *world.World, r *world.Record) {
			r.Value, r.Foreign = "192.0.2.77", true
			delete(a.lent, r.ID)
		})
		onRecord("delete the API's %s record", kind, func(_ *audit, w *world.World, r *world.Record) {
			w.Records = slices.DeleteFunc(w.Records, func(other *world.Record) bool { return other == r })
		})
	}
	return append(moves, inLab("add lines of one's own to Pi-hole", func(w *world.World) {
		w.PiHole.Hosts, w.PiHole.Lines = append(w.PiHole.Hosts, "192.0.2.21 git."+domain), append(w.PiHole.Lines, "# "+domain)
	}), move{"add a record of one's own under the cluster's domain", func(a *audit) {
		a.Stage(func(w *world.World) {
			if id := "7c1e52aa-90d3-4f6b-8c21-0000000000aa"; w.Record(world.Override, id) == nil {
				w.Records = append(w.Records, &world.Record{Kind: world.Override, ID: id, Host: "git", Domain: domain, Type: "A", Value: "192.0.2.21", Foreign: true})
			}
		})
		a.Check(a.Reconfigure())
	}})
}
