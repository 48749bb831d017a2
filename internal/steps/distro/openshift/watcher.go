package openshift

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"strings"
	"sync"
	"time"

	"snowiz/internal/atomicfile"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/openshift"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/stepid"
	"snowiz/internal/wire"
)

// watcher joins what the installer, Proxmox and the cluster say.
type watcher struct {
	cluster   *cluster.Cluster
	machine   *machine.VM
	tools     *Tools
	r         *engine.Reporter
	client    *kube.Client
	vm        proxmox.VM      // as last seen
	operators []kube.Operator // if the last poll read them

	mu  sync.Mutex
	log openshift.Progress
}

// observe asks the node, and Proxmox if need be. Only a deleted or stopped VM is an error. Whatever
// does not answer is left to the diagnosis.
func (w *watcher) observe(ctx context.Context) (observation, error) {
	seen := w.askNode(ctx)
	var vmErr error
	// A cluster that accepts our credentials runs, which spares Proxmox most of an hour's polls.
	if seen.vm = w.vm; seen.apiErr != nil || !w.vm.Running {
		ctx, cancel := context.WithTimeout(ctx, w.cluster.Pace.Check)
		defer cancel()
		if seen.vm, vmErr = w.machine.Find(ctx); vmErr == nil {
			w.vm = seen.vm
		}
	}
	w.mu.Lock()
	seen.log = w.log
	w.mu.Unlock()
	return seen, interruption(w.machine, seen.vm, vmErr)
}

// interruption takes the results of Find, and returns an error if the VM is seen to be gone or off.
func interruption(m *machine.VM, vm proxmox.VM, err error) error {
	which := ""
	if !m.Node().First {
		which = " of " + m.Node().Name
	}
	switch {
	case errors.Is(err, proxmox.ErrNoVM):
		return engine.Failed("VM %d was deleted during the install%s", vm.ID, which).WithHint("%s", m.Node().ReinstallHint())
	case err == nil && !vm.Running:
		return engine.Failed("%s was stopped during the install%s", vm, which).WithHint("run snowiz again to start it and carry on; its task log in Proxmox shows who stopped it")
	}
	return nil
}

// readHost adds what the agent says of a host to what the log has told.
func (w *watcher) readHost(status openshift.HostStatus) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.log.ReadHost(status, time.Now())
}

func (w *watcher) askNode(ctx context.Context) (seen observation) {
	ctx, cancel := context.WithTimeout(ctx, w.cluster.Pace.Check)
	defer cancel()
	// No user waits for these probes, so they can allow for a slow link and a lost packet.
	probe := func(address netip.Addr, port uint16) wire.Presence {
		return w.cluster.Net.Probe(ctx, netip.AddrPortFrom(address, port), w.cluster.Pace.Check/4)
	}
	// The list of operators is long and changes slowly, so one reading serves two polls.
	previous := w.operators
	w.operators = nil
	var wg sync.WaitGroup
	wg.Go(func() { seen.agent = probe(w.cluster.FirstNode().Address, openshift.AgentPort) })
	if seen.apiErr = errNoAnswer; probe(w.cluster.APIAddress(), cluster.APIPort) == wire.Listens {
		if seen.operators = previous; previous == nil {
			wg.Go(func() {
				seen.operators, _ = w.client.Operators(ctx)
				w.operators = seen.operators
			})
		}
		seen.version, seen.apiErr = w.client.ClusterVersion(ctx)
	}
	wg.Wait()
	return seen
}

// tail runs the installer's watcher, and starts it again when it gives up: its
// time limits say nothing about the install.
func (w *watcher) tail(ctx context.Context) {
	defer os.RemoveAll(w.cluster.State.Path(state.ScratchDir, stepid.Install))
	build := w.cluster.State.Path(state.BuildFile(w.cluster.State.View().Seal.Build, ""))
	direct := []string{w.cluster.FirstNode().Address.String(), "." + w.cluster.Answers.Cluster.Domain()}
	_ = engine.Wait(ctx, nil, engine.Poll{Every: 16 * w.cluster.Pace.Watch}, func(ctx context.Context) error {
		dir, err := w.copyBuild()
		if err == nil {
			err = w.tools.programs().WaitFor(ctx, dir, direct, func(line openshift.Line) {
				w.mu.Lock()
				w.log.Read(line, time.Now())
				w.mu.Unlock()
				// The installer's copy is about to go, so point to the lasting files.
				line.Text = strings.ReplaceAll(line.Text, dir, build)
				showLine(w.r, line)
			})
		}
		if err != nil && ctx.Err() == nil {
			w.r.Log("openshift-install stopped watching (%v); the install goes on, and snowiz starts the watcher again", err)
		}
		return err
	})
}

// copyBuild gives the installer files of its own to rewrite.
func (w *watcher) copyBuild() (string, error) {
	files := map[string][]byte{}
	for _, name := range []string{openshift.StateFile, state.Kubeconfig, state.Password} {
		data, err := w.cluster.Credential(name)
		if err != nil {
			return "", err
		}
		files[name] = data
	}
	dir, err := w.cluster.State.Scratch(stepid.Install)
	if err != nil {
		return "", err
	}
	return w.cluster.State.Path(dir), atomicfile.WriteTree(w.cluster.State.Path(dir), files)
}
