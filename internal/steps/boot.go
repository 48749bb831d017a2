package steps

import (
	"context"
	"errors"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
)

func (in *Install) boot() engine.Step {
	return engine.Step{
		ID: Boot, Title: "Boot", Groups: []string{groupSNO}, Needs: []string{Backup},
		Observe: func(ctx context.Context) (engine.Finding, error) {
			todo := engine.Todo("start the VM")
			facts := in.State.Facts()
			if !facts.Completed.IsZero() {
				return engine.Done("installed"), nil
			}
			if !facts.Sealed() {
				return todo, nil
			}
			vm, err := in.clusterVM(ctx)
			if err == nil {
				err = in.obstacle(vm)
			}
			if err != nil {
				return asConflict(err)
			}
			if !vm.Running {
				return todo, nil
			}
			return engine.Done("running"), nil
		},
		Apply: func(ctx context.Context, _ *engine.Reporter) error {
			// --only can select this step and leave out the seal.
			if !in.State.Facts().Sealed() {
				return engine.Failed("needs the step %s, which is not done", Seal).WithHint("run again without --only and --skip")
			}
			err := in.State.Update(func(f *state.Facts) {
				if f.Booted.IsZero() {
					f.Booted = time.Now()
				}
			})
			if err != nil {
				return err
			}
			return in.powerOn(ctx)
		},
	}
}

// shutDown stops the VM cleanly, if at this moment it is ours and holds this build.
func (in *Install) shutDown(ctx context.Context) error {
	vm, err := in.holdingBuild(in.settledVM(ctx))
	if err != nil || !vm.Running {
		return err
	}
	return in.Proxmox().Shutdown(ctx, vm)
}

// powerOn starts the VM, if at this moment it is ours and holds this build.
func (in *Install) powerOn(ctx context.Context) error {
	vm, err := in.holdingBuild(in.settledVM(ctx))
	if err != nil || vm.Running {
		return err
	}
	if err := in.wipeRisk(vm, ""); err != nil {
		return err
	}
	err = in.Proxmox().Start(ctx, vm)
	if _, failed := errors.AsType[*proxmox.TaskError](err); failed {
		return &engine.Problem{Class: engine.ClassFailed, Err: err, Hint: "fix that in Proxmox, or in the vm and proxmox answers, and run again"}
	}
	return err
}
