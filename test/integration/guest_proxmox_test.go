//go:build integration

package integration

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"snowiz/internal/lab"
	labnode "snowiz/internal/lab/node"
	"snowiz/internal/lab/world"
)

// hypervisor is the lab's Proxmox on a real address, with QEMU behind the VM that snowiz makes.
type hypervisor struct {
	*lab.Lab
	dir  string // QEMU's files
	qemu *qemu  // nil while the VM is off
}

func startHypervisor(t *testing.T, dir string) *hypervisor {
	l, err := lab.Open(lab.Options{Dir: filepath.Join(dir, "lab"), InstallTime: time.Second, RealGuests: true})
	noError(t, err)
	h := &hypervisor{Lab: l, dir: dir}
	api := netip.MustParseAddrPort(lanProxmox + ":8006")
	inner, err := l.Loopback("tcp", api)
	noError(t, err)
	listener, err := net.Listen("tcp", api.String())
	noError(t, err)

	var group sync.WaitGroup
	group.Go(func() { forwardConnections(listener, inner) })
	group.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(200 * time.Millisecond) {
			if err := h.syncPower(t.Context()); err != nil && t.Context().Err() == nil {
				t.Errorf("run the VM: %v", err)
				return
			}
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		group.Wait()
		if h.qemu != nil {
			h.qemu.cutPower()
		}
		_ = l.Close()
	})
	return h
}

func forwardConnections(listener net.Listener, target string) {
	for from, err := listener.Accept(); err == nil; from, err = listener.Accept() {
		to, err := net.Dial("tcp", target)
		if err != nil {
			_ = from.Close()
			continue
		}
		go func() { _, _ = io.Copy(to, from); _ = to.Close() }()
		go func() { _, _ = io.Copy(from, to); _ = from.Close() }()
	}
}

// syncPower keeps QEMU's and the lab's power state of the VM the same.
func (h *hypervisor) syncPower(ctx context.Context) error {
	w, err := h.World()
	if err != nil {
		return err
	}
	vm := ownVM(w)
	switch on := vm != nil && vm.Running; {
	case on && h.qemu == nil:
		h.qemu, err = startQEMU(ctx, h.dir, vm)
	case h.qemu == nil:
	case !on:
		h.qemu.cutPower()
		h.qemu = nil
	case h.qemu.exited():
		if h.qemu.err != nil {
			return fmt.Errorf("QEMU: %w: %s", h.qemu.err, &h.qemu.stderr)
		}
		h.qemu = nil
		err = h.Update(reportPowerOff)
	case shutdownTask(w) != nil:
		err = h.qemu.pressPowerButton()
	}
	return err
}

// reportPowerOff tells the lab that the guest has switched itself off.
func reportPowerOff(w *world.World) {
	labnode.Stop(ownVM(w), time.Now())
	if task := shutdownTask(w); task != nil {
		task.End, task.Result = time.Now(), "OK"
	}
}

// ownVM returns the VM that was not there before snowiz, or nil.
func ownVM(w *world.World) *world.VM {
	for _, vm := range w.VMs {
		if !vm.Foreign {
			return vm
		}
	}
	return nil
}

// shutdownTask returns the task that waits for the guest to go off, or nil.
func shutdownTask(w *world.World) *world.Task {
	for _, task := range w.Proxmox.Tasks {
		if task.Type == "qmshutdown" && time.Now().Before(task.End) {
			return task
		}
	}
	return nil
}
