package node

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"snowiz/internal/lab/world"
)

const (
	// faultLength is the shortest install in which a client has time to notice a fault.
	faultLength = 2 * time.Second

	// The first certificates last a day and are replaced before it ends; later ones last a month.
	firstRotation = 20 * time.Hour
	firstLifetime = 24 * time.Hour
	lifetime      = 30 * 24 * time.Hour
)

// Start powers a VM on, and boots the first device in its order that holds a system.
func Start(w *world.World, vm *world.VM, s world.Settings, now time.Time) {
	if vm.Guest != nil { // it was switched off by an edit of the world, as by a power cut
		vm.Running = true
		Stop(vm, now)
	}
	vm.Running, vm.Guest, vm.RolledBack = true, nil, false
	fresh := &world.Guest{Born: now, Origin: now, Length: s.InstallTime}
	if s.Fault != "" {
		fresh.Length = max(fresh.Length, faultLength)
	}
	for _, device := range bootOrder(vm) {
		volume := world.ParseProperties(vm.Config[device])[""]
		switch disk, iso := vm.Disk(volume), w.ISO(vm.Node, volume); {
		case disk != nil && disk.System != nil:
			vm.Guest, disk.System = resume(disk.System, s, now), nil
			vm.Guest.Unreachable = cmp.Or(hardwareProblem(w, vm, vm.Guest.Image), linkProblem(w, vm))
		case disk != nil && disk.Cloud:
			fresh.Disk = volume
			vm.Guest = bootCloud(w, vm, fresh)
		case iso != nil && iso.Image != nil && !now.Before(iso.CopyEnds):
			fresh.Image = iso.Image.For(macOf(vm))
			vm.Guest = bootAgent(w, vm, fresh, device)
		case iso != nil, disk != nil && disk.Foreign:
			// It boots a system that the lab does not simulate.
		default:
			continue
		}
		return
	}
}

// Stop powers a VM off, and applies its pending changes. An install survives if
// it had reached the disk.
func Stop(vm *world.VM, now time.Time) {
	if g := vm.Guest; g != nil && g.Image != nil {
		if disk := vm.Disk(g.Disk); disk != nil && (Of(vm, "", now).Progress >= Written || !g.Resumed.IsZero()) {
			g.Stopped, g.ISOFirst, disk.System = now, false, g
		}
	}
	maps.Copy(vm.Config, vm.Pending)
	maps.DeleteFunc(vm.Config, func(_, value string) bool { return value == "" })
	vm.Running, vm.Guest, vm.Pending = false, nil, nil
}

func resume(g *world.Guest, s world.Settings, now time.Time) *world.Guest {
	_, rebooted := rebootOf(g)
	progress := max(fraction(g, g.Stopped.Sub(g.Origin)), rebooted)
	if progress >= Complete {
		g.Length = s.InstallTime // a start takes its time from this run
	} else {
		g.Origin = g.Origin.Add(now.Sub(TimeOf(g, progress)))
	}
	if TimeOf(g, Complete).After(now) && progress >= Complete {
		g.Origin = now.Add(-g.Length)
	}
	g.Expired = g.Expired || now.Sub(g.Stopped) > lifetime ||
		g.Stopped.Sub(g.Born) < firstRotation && now.Sub(g.Born) > firstLifetime
	g.Stopped, g.Resumed = time.Time{}, now
	return g
}

func bootOrder(vm *world.VM) []string {
	return strings.Split(world.ParseProperties(vm.Config["boot"])["order"], ";")
}

func bootCloud(w *world.World, vm *world.VM, g *world.Guest) *world.Guest {
	prefix, _ := netip.ParsePrefix(world.ParseProperties(vm.Config["ipconfig0"])["ip"])
	g.Address, g.Unreachable = prefix.Addr(), linkProblem(w, vm)
	if lease, found := w.Network.Leases[macOf(vm)]; found && !prefix.IsValid() {
		g.Address = lease
	}
	seen := slices.ContainsFunc(drives(vm), func(key string) bool {
		hidden := strings.HasPrefix(key, "ide") && vm.Config["bios"] == "ovmf" && strings.Contains(vm.Config["machine"], "q35")
		return strings.Contains(vm.Config[key], "cloudinit") && !hidden
	})
	switch {
	case !seen:
		g.Unreachable = "cloud-init finds no drive"
	case vm.Config["serial0"] == "" && vm.Disk(g.Disk).Size > CloudImageSize:
		g.Unreachable = "the kernel panics on a resized image without a serial port"
	}
	return g
}

// CloudImageSize is the size of the disk inside the Debian cloud image.
const CloudImageSize = 3 * world.GiB

// NextEvent returns the function that finds the next change that time or a fault has caused in a VM.
func NextEvent(fault world.Fault) world.NextEvent {
	const stoppedAt, deletedAt = 0.6, 0.3
	return func(w *world.World) func() {
		now := time.Now()
		for i, vm := range w.VMs {
			g := vm.Guest
			if g == nil || g.Image == nil {
				continue
			}
			switch s := Of(vm, "", now); {
			case fault == world.VMStopped && !g.Interrupted && s.Progress >= stoppedAt:
				return func() { g.Interrupted = true; Stop(vm, TimeOf(g, stoppedAt)) }
			case fault == world.VMDeleted && s.Progress >= deletedAt:
				return func() { w.VMs = slices.Delete(w.VMs, i, i+1) }
			case g.Unreachable == "" && s.Progress < Written && g.Resumed.IsZero() && !isoAttached(w, vm, g.Image):
				return func() { g.Unreachable = "the ISO was taken away before the disk was written" }
			case g.Waiting && release(w, fault, g.Image, now) != nil:
				return release(w, fault, g.Image, now)
			case g.Offline != "" && pullProblem(w, g) == "":
				return func() {
					g.Offline, g.Failed, g.Origin = "", validate(w, vm, g), g.Origin.Add(now.Sub(TimeOf(g, s.Progress)))
				}
			case len(g.Failed) > 0 && s.Progress >= Validating && len(validate(w, vm, g)) == 0:
				return func() { g.Failed, g.Origin = nil, g.Origin.Add(now.Sub(TimeOf(g, Validating))) }
			}
		}
		return nil
	}
}

// isoAttached reports whether one of the VM's drives still holds the image. QEMU keeps
// a deleted file open, so that does no harm.
func isoAttached(w *world.World, vm *world.VM, image *world.Image) bool {
	return slices.ContainsFunc(drives(vm), func(key string) bool {
		volume := world.ParseProperties(vm.Config[key])[""]
		iso := w.ISO(vm.Node, volume)
		return strings.Contains(volume, ":iso/") && (iso == nil || iso.Image != nil && iso.Image.ID == image.ID)
	})
}

// drives returns the keys of the VM's drives, in order.
func drives(vm *world.VM) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(vm.Config)), func(key string) bool { return !world.IsDrive(key) })
}
