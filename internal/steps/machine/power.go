package machine

import (
	"context"
	"errors"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// BootStep returns the step that starts a sealed build for the first time.
func BootStep(m *VM) engine.Step {
	return engine.Step{
		ID: stepid.Boot, Title: "Boot",
		Observe: func(ctx context.Context) (engine.Finding, error) {
			todo := engine.Todo("start the VM")
			if m.node.Phase().Installed() {
				return engine.Done("installed"), nil
			}
			if !m.node.Phase().Sealed() {
				return todo, nil
			}
			vm, err := m.FindWithBuild(ctx)
			if err == nil {
				err = m.refuseBuild(vm)
			}
			if err != nil {
				return cluster.AsConflict(err)
			}
			if !vm.Running {
				return todo, nil
			}
			return engine.Done("running"), nil
		},
		Apply: func(ctx context.Context, _ *engine.Reporter) error {
			// --only can select this step and leave out the seal.
			if !m.cluster.Phase().Sealed() {
				return engine.Failed("needs the step %s, which is not done", stepid.Seal).WithHint("run again without --only and --skip")
			}
			err := m.cluster.State.Update(func(f *state.Facts) {
				if f.Booted.IsZero() {
					f.Booted = time.Now()
				}
				if !m.node.First {
					m.node.SealIn(f)
				}
			})
			if err != nil {
				return err
			}
			return m.PowerOn(ctx)
		},
	}
}

// ShutDown stops the VM cleanly, if at this moment it is ours and holds this build.
func (m *VM) ShutDown(ctx context.Context) error {
	vm, err := m.RequireBuild(m.FindAfterTasks(ctx))
	if err != nil || !vm.Running {
		return err
	}
	return m.cluster.Proxmox().Shutdown(ctx, vm)
}

// PowerOn starts the VM, if at this moment it is ours and holds this build.
func (m *VM) PowerOn(ctx context.Context) error {
	vm, err := m.RequireBuild(m.FindAfterTasks(ctx))
	if err != nil || vm.Running {
		return err
	}
	if err := m.wipeRisk(vm, ""); err != nil {
		return err
	}
	err = m.cluster.Proxmox().Start(ctx, vm)
	if _, failed := errors.AsType[*proxmox.TaskError](err); failed {
		return &engine.Problem{Class: engine.ClassFailed, Err: err, Hint: "fix that in Proxmox, or in the vm and proxmox answers, and run again"}
	}
	return err
}

// ObservePower returns the Observe of a step that switches the VM on or off.
func ObservePower(m *VM, on bool) func(context.Context) (engine.Finding, error) {
	return func(ctx context.Context) (engine.Finding, error) {
		switch vm, err := m.findSwitchable(ctx, on); {
		case errors.Is(err, proxmox.ErrNoVM) && !m.node.First: // the others can do without it
			return engine.Done("gone").Warn(engine.Warning{Text: err.Error(), Hint: engine.HintOf(err)}), nil
		case on && !m.node.First && cluster.IsRefusal(err): // a dead Proxmox node must not keep the rest off
			return engine.Done("not started").Warn(engine.Warning{Text: err.Error(), Hint: engine.HintOf(err)}), nil
		case err != nil:
			return cluster.AsConflict(err)
		case on && vm.Running:
			return engine.Done("%s is running", vm), nil
		case on:
			return engine.Todo("start %s", vm), nil
		case vm.Running:
			return engine.Todo("shut down %s", vm), nil
		default:
			return engine.Done("%s is off", vm), nil
		}
	}
}

// SwitchOff stops the VM at once, if it is ours and still there.
func (m *VM) SwitchOff(ctx context.Context) error {
	vm, err := remover{m}.target(ctx)
	if err == nil {
		_, err = m.powerOff(ctx, vm)
	}
	if errors.Is(err, proxmox.ErrNoVM) {
		return nil
	}
	return err
}
