package pve

import (
	"slices"
	"time"

	"snowiz/internal/lab/node"
	"snowiz/internal/lab/world"
)

// haDelay is the least time that the HA manager takes. A real one takes seconds.
const haDelay = 200 * time.Millisecond

// requestHAState asks the HA manager to start or stop a VM. Its task ends before the VM has changed.
func (c powerAPI) requestHAState(vm *world.VM, running bool) string {
	kind := "hastop"
	if running {
		kind = "hastart"
	}
	if vm.HA.Failed {
		return c.startVMTask(kind, vm, serverError("service 'vm:%d' in error state, must be disabled and fixed first", vm.ID))
	}
	vm.HA.Running, vm.HA.Due = running, c.now.Add(haDelay+2*c.settings.TaskTime)
	return c.startVMTask(kind, vm, nil)
}

// runHA returns the world after the HA manager has acted on each request that is due.
func (s *Server) runHA() (*world.World, error) {
	due := func(vm *world.VM) bool { return vm.HA != nil && !vm.HA.Due.IsZero() && time.Now().After(vm.HA.Due) }
	w, err := s.store.Read()
	if err != nil || !slices.ContainsFunc(w.VMs, due) {
		return w, err
	}
	err = s.store.Update(func(w *world.World) error {
		for _, vm := range w.VMs {
			if !due(vm) {
				continue
			}
			c := powerAPI{&call{Server: s, w: w, now: time.Now(), node: w.Proxmox.Node(vm.Node)}}
			if vm.HA.Due = (time.Time{}); !vm.HA.Running {
				node.Stop(vm, c.now)
			} else if !vm.Running {
				vm.HA.Failed = c.powerOn(vm) != nil
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.store.Read()
}

func describeHA(ha *world.HA) object {
	switch {
	case ha == nil:
		return object{"managed": 0}
	case ha.Failed:
		return object{"managed": 1, "state": "error"}
	case ha.Running:
		return object{"managed": 1, "state": "started"}
	}
	return object{"managed": 1, "state": "stopped"}
}
