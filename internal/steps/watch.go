package steps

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
	"snowiz/internal/wire"
)

const (
	agentPort = 8090
	apiPort   = cluster.APIPort
)

func (in *Install) install() engine.Step {
	return engine.Step{
		ID: Installed, Title: "Install", Groups: []string{groupSNO}, Needs: []string{Boot},
		Observe: in.observeInstall, Apply: in.watch,
	}
}

func (in *Install) observeInstall(ctx context.Context) (engine.Finding, error) {
	facts, todo := in.State.Facts(), engine.Todo("wait for the node to install itself, which takes 40 to 60 minutes")
	if !facts.Completed.IsZero() {
		return engine.Done("%s", facts.Release.Version), nil
	}
	// An API that does not answer is the usual state of an install under way.
	if !facts.Sealed() || in.probe(ctx, apiPort) != wire.Listens {
		return todo, nil
	}
	client, err := in.kube()
	if err != nil {
		return todo, err
	}
	version, err := client.ClusterVersion(ctx)
	if kube.IsUnauthorized(err) {
		return todo, err
	}
	if !version.Installed() {
		return todo, nil
	}
	operators, err := client.Operators(ctx)
	return judgeInstall(facts.Release.Version, max(0, time.Since(version.InstalledAt())), operators, in.Pace), err
}

// watcher joins what the installer, Proxmox and the cluster say.
type watcher struct {
	*Install
	r         *engine.Reporter
	client    *kube.Client
	vm        proxmox.VM      // as last seen
	operators []kube.Operator // if the last look read them

	mu  sync.Mutex
	log openshift.Progress
}

// watch waits for as long as there is progress. The installer's output only
// explains; the cluster's own API decides.
func (in *Install) watch(ctx context.Context, r *engine.Reporter) error {
	client, err := in.kube()
	if err != nil {
		return err
	}
	w := &watcher{Install: in, r: r, client: client}
	tailCtx, stopTail := context.WithCancel(ctx)
	tailed := make(chan struct{})
	go func() {
		defer close(tailed)
		w.tail(tailCtx)
	}()
	defer func() {
		stopTail()
		<-tailed
	}()

	course := course{last: time.Now()}
	err = engine.Wait(ctx, nil, engine.Poll{Every: in.Pace.Watch}, func(ctx context.Context) error {
		seen, err := w.look(ctx)
		if err != nil || seen.version.Installed() {
			return engine.Stop(err)
		}
		course.advance(seen, time.Now(), in.Pace.Watch+in.Pace.Check)
		d := in.diagnose(seen, &course)
		if d.trouble {
			r.Warn(engine.Warning{Text: d.event.Text, Hint: d.event.Hint})
		}
		r.Emit(d.event)
		if course.idle >= in.stallTimeout() {
			return engine.Stop(in.stalled(seen, d))
		}
		return errors.New(d.event.Text)
	})
	if err != nil {
		return err
	}
	err = in.AwaitOperators(ctx, client, nil, func(text string, healthy, total int) {
		r.Emit(installEvent(openshift.Complete, text, healthy, total))
	})
	if err != nil {
		return err
	}
	select { // a moment for the installer's last lines
	case <-tailed:
	case <-time.After(in.Pace.Watch):
	}
	return in.recordComplete(ctx, r)
}

// look asks the node, and Proxmox if need be. Only the loss of the VM is an error:
// silence from anyone is something to explain.
func (w *watcher) look(ctx context.Context) (sighting, error) {
	seen := w.askNode(ctx)
	var vmErr error
	// A cluster that accepts our credentials runs, which spares Proxmox most of an hour's polls.
	if seen.vm = w.vm; seen.apiErr != nil || !w.vm.Running {
		ctx, cancel := context.WithTimeout(ctx, w.Pace.Check)
		defer cancel()
		if seen.vm, vmErr = w.machine().Find(ctx); vmErr == nil {
			w.vm = seen.vm
		}
	}
	w.mu.Lock()
	seen.log = w.log
	w.mu.Unlock()
	switch {
	case errors.Is(vmErr, proxmox.ErrNoVM):
		return seen, engine.Failed("VM %d was deleted during the install", seen.vm.ID).WithHint("install again with `snowiz rebuild %s`", w.State.Name)
	case vmErr == nil && !seen.vm.Running:
		return seen, engine.Failed("%s was stopped during the install", seen.vm).WithHint("run snowiz again to start it and carry on; its task log in Proxmox shows who stopped it")
	}
	return seen, nil
}

func (w *watcher) askNode(ctx context.Context) (seen sighting) {
	ctx, cancel := context.WithTimeout(ctx, w.Pace.Check)
	defer cancel()
	// Nobody waits for these, so they can allow for a slow link and a lost packet.
	probe := func(port uint16) wire.Presence {
		return w.Net.Probe(ctx, netip.AddrPortFrom(w.address(), port), w.Pace.Check/4)
	}
	// The list of operators is long and changes slowly, so one reading serves two looks.
	carried := w.operators
	w.operators = nil
	var wg sync.WaitGroup
	wg.Go(func() { seen.agent = probe(agentPort) })
	if seen.apiErr = errNoAnswer; probe(apiPort) == wire.Listens {
		if seen.operators = carried; carried == nil {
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
	defer os.RemoveAll(w.State.Path(state.ScratchDir, Installed))
	build := w.State.Path(state.BuildFile(w.State.Facts().Seal.Build, ""))
	direct := []string{w.address().String(), "." + w.Answers.Cluster.Domain()}
	_ = engine.Wait(ctx, nil, engine.Poll{Every: 16 * w.Pace.Watch}, func(ctx context.Context) error {
		dir, err := w.copyBuild()
		if err == nil {
			err = w.programs().WaitFor(ctx, dir, direct, func(line openshift.Line) {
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
		data, err := w.Credential(name)
		if err != nil {
			return "", err
		}
		files[name] = data
	}
	dir, err := w.State.Scratch(Installed)
	if err != nil {
		return "", err
	}
	return w.State.Path(dir), atomicfile.WriteTree(w.State.Path(dir), files)
}
