package steps

import (
	"context"
	"errors"
	"fmt"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kubeadm"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
)

// firstContact waits for a new VM's SSH server. Proxmox can neither set nor tell
// a guest's host key, so the first one seen is trusted, for this build only.
func (in *Install) firstContact() engine.Step {
	return engine.Step{
		ID: FirstContact, Title: "SSH", Groups: []string{groupKubeadm}, Needs: []string{Boot},
		Observe: func(ctx context.Context) (engine.Finding, error) {
			todo := engine.Todo("wait for the VM, and record its host key")
			if !in.knowsHostKey() {
				return todo, nil
			}
			_, err := in.inspect(ctx)
			switch {
			case err == nil:
				return engine.Done("%s@%s", in.Answers.Kubernetes.User, in.address()), nil
			case !in.complete():
				return todo, nil // it may still be starting, which is what Apply waits for
			}
			if vm, vmErr := in.machine().Find(ctx); vmErr == nil && !vm.Running {
				return engine.Conflict("%s is off", vm).WithHint("switch it on with `snowiz start %s`", in.State.Name), nil
			}
			return todo, err
		},
		Apply: in.awaitVM,
	}
}

func (in *Install) knowsHostKey() bool {
	known, _ := in.Credential(state.KnownHosts)
	return in.State.Facts().Sealed() && len(known) > 0
}

func (in *Install) awaitVM(ctx context.Context, r *engine.Reporter) error {
	if !in.hasBuildFile(state.KnownHosts) { // ssh would make it readable by others
		if err := in.State.WriteFile(state.BuildFile(in.State.Facts().Seal.Build, state.KnownHosts), nil); err != nil {
			return err
		}
	}
	host, err := in.vmHost(true)
	if err != nil {
		return err
	}
	p, start := in.Answers.Proxmox, time.Now()
	hint := fmt.Sprintf("check that the bridge %s (VLAN %d) carries %s, and that this workstation reaches it; the VM's serial console is at %s",
		p.Bridge, p.VLAN, in.Answers.Node.Address.Masked(), p.URL)
	err = engine.Wait(ctx, r, engine.Poll{Every: 2 * in.Pace.Poll, Stall: in.stallTimeout()}, func(ctx context.Context) error {
		_, silence := kubeadm.Node{Host: host}.Inspect(ctx, nil)
		if silence == nil {
			return nil
		}
		switch vm, err := in.machine().Find(ctx); {
		case errors.Is(err, proxmox.ErrNoVM):
			return engine.Stop(engine.Refused("the cluster's VM is gone (%v)", err).WithHint("install again with `snowiz rebuild`"))
		case err == nil && !vm.Running:
			return engine.Stop(engine.Refused("%s was stopped", vm).WithHint("run snowiz again to start it"))
		}
		if time.Since(start) >= in.Pace.Silence && !in.knowsHostKey() {
			r.Warn(engine.Warning{Text: fmt.Sprintf("nothing answers at %s after %s; a slow VM may still be starting", in.address(), in.Pace.Silence), Hint: hint})
		}
		return fmt.Errorf("waiting for the VM: %w", silence)
	})
	if err == nil || engine.ClassOf(err) == engine.ClassRefused || in.knowsHostKey() {
		return err
	}
	return engine.Failed("%v", err).WithHint("%s", hint)
}
