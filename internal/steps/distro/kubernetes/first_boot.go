package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kubeadm"
	"snowiz/internal/proxmox"
	"snowiz/internal/steps/stepid"
)

// SSHStep waits for a new VM's SSH server, and records its host key.
func SSHStep(s *Session) engine.Step {
	return engine.Step{
		ID: stepid.SSH, Title: "SSH",
		Observe: func(ctx context.Context) (engine.Finding, error) {
			todo := engine.Todo("wait for the VM, and record its host key")
			if !s.SSH.KnowsHostKey() {
				return todo, nil
			}
			_, err := s.inspect(ctx)
			switch {
			case err == nil:
				return engine.Done("%s", s.SSH.Target()), nil
			case !s.node.Phase().Installed():
				return todo, nil // it may still be starting, which is what Apply waits for
			}
			if vm, vmErr := s.vm.Find(ctx); vmErr == nil && !vm.Running {
				return engine.Conflict("%s is off", vm).WithHint("switch it on with `snowiz start %s`", s.cluster.State.Name), nil
			}
			return todo, err
		},
		Apply: firstBoot{s}.wait,
	}
}

// firstBoot waits for a VM that has just been started.
type firstBoot struct{ *Session }

func (b firstBoot) wait(ctx context.Context, r *engine.Reporter) error {
	host, err := b.SSH.FirstContact()
	if err != nil {
		return err
	}
	p, start := b.node.Proxmox, time.Now()
	hint := fmt.Sprintf("check that the bridge %s (VLAN %d) carries %s, and that this workstation reaches it; the VM's serial console is at %s",
		p.Bridge, p.VLAN, b.node.Network.Address.Masked(), p.URL)
	err = engine.Wait(ctx, r, engine.Poll{Every: 2 * b.cluster.Pace.Poll, Stall: b.cluster.StallTimeout()}, func(ctx context.Context) error {
		_, unreached := kubeadm.Node{Host: host}.Inspect(ctx, nil)
		if unreached == nil {
			return nil
		}
		switch vm, err := b.vm.Find(ctx); {
		case errors.Is(err, proxmox.ErrNoVM):
			return engine.Stop(engine.Refused("%s is gone (%v)", b.vm, err).WithHint("%s", b.node.ReinstallHint()))
		case err == nil && !vm.Running:
			return engine.Stop(engine.Refused("%s was stopped", vm).WithHint("run snowiz again to start it"))
		}
		if time.Since(start) >= b.cluster.Pace.Silence && !b.SSH.KnowsHostKey() {
			r.Warn(engine.Warning{Text: fmt.Sprintf("nothing answers at %s after %s; a slow VM may still be starting", b.node.Address, b.cluster.Pace.Silence), Hint: hint})
		}
		return fmt.Errorf("waiting for the VM: %w", unreached)
	})
	if err == nil || engine.ClassOf(err) == engine.ClassRefused || b.SSH.KnowsHostKey() {
		return err
	}
	return engine.Failed("%v", err).WithHint("%s", hint)
}
