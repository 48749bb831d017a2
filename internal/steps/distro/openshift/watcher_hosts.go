package openshift

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/openshift"
	"snowiz/internal/proxmox"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/wire"
)

// sshPort is where any running node answers, from the ISO or from its disk.
const sshPort = 22

// host is what is known of one node of several, while one ISO installs them all.
type host struct {
	machine *machine.VM
	vm      proxmox.VM
	status  openshift.HostStatus // as the agent last gave it; zero until the node has registered

	up, joined, ready bool
	// lastHeard is when it last answered, and unlisted since when it has while the agent did not list it.
	lastHeard, unlisted time.Time
}

// hostWatcher follows each node. It has none if the ISO installs only one.
type hostWatcher struct {
	cluster *cluster.Cluster
	client  *kube.Client
	agent   *openshift.Agent // nil if the release gives no token for it
	hosts   []host
}

func watchHosts(c *cluster.Cluster, vms *machine.Group, client *kube.Client) *hostWatcher {
	w := &hostWatcher{cluster: c, client: client}
	if all := vms.Where(cluster.Node.InFirstImage); len(all) > 1 {
		saved, _ := c.Credential(openshift.StateFile) // the installer's watcher reports its loss
		w.agent = openshift.NewAgent(c.Net, c.FirstNode().Address, saved)
		for _, vm := range all {
			w.hosts = append(w.hosts, host{machine: vm, lastHeard: time.Now()})
		}
	}
	return w
}

// observe asks the agent, the cluster and each node. Only a deleted or stopped VM is an error.
func (w *hostWatcher) observe(ctx context.Context, seen observation, report func(openshift.HostStatus)) ([]host, error) {
	if w.hosts == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, w.cluster.Pace.Check)
	defer cancel()
	var listed []openshift.HostStatus
	if w.agent != nil && seen.agent == wire.Listens {
		listed, _ = w.agent.Hosts(ctx)
	}
	var nodes []kube.Node
	if seen.apiErr == nil {
		nodes, _ = w.client.Nodes(ctx)
	}
	var wg sync.WaitGroup
	errs := make([]error, len(w.hosts))
	for i := range w.hosts {
		h := &w.hosts[i]
		node := h.machine.Node().Now()
		if at := slices.IndexFunc(listed, func(s openshift.HostStatus) bool { return s.Hostname == node.Hostname }); at >= 0 {
			h.status = listed[at]
			report(h.status)
		}
		if object := kube.NodeNamed(nodes, node.KubeName()); object != nil {
			h.joined, h.ready = true, object.Ready()
		}
		wg.Go(func() { errs[i] = w.ask(ctx, h, listed != nil) })
	}
	wg.Wait()
	return slices.Clone(w.hosts), errors.Join(errs...)
}

// ask probes a node, and asks Proxmox about one that is silent.
func (w *hostWatcher) ask(ctx context.Context, h *host, agentAnswers bool) error {
	h.up = w.cluster.Net.Probe(ctx, netip.AddrPortFrom(h.machine.Node().Address, sshPort), w.cluster.Pace.Check/4) != wire.Silent
	if !h.up || !agentAnswers || h.status.Status != "" {
		h.unlisted = time.Time{}
	} else if h.unlisted.IsZero() {
		h.unlisted = time.Now()
	}
	if h.up {
		if h.lastHeard = time.Now(); h.vm.ID != 0 {
			return nil
		}
	}
	vm, err := h.machine.Find(ctx)
	if err == nil {
		h.vm = vm
	}
	return interruption(h.machine, vm, err)
}

// event returns the node's row.
func (h host) event() engine.Event {
	text := "Booting"
	switch stage := h.status.Progress.Stage; {
	case h.ready:
		text = "Ready"
	case h.joined:
		text = "Joined, not Ready yet"
	case stage != "":
		text = stage
	case strings.HasPrefix(h.status.Status, "preparing"):
		text = "Preparing"
	case h.status.Status == "known":
		text = "Waiting for the other nodes"
	case h.status.Status != "":
		text = "Being validated"
	case h.up:
		text = "Up"
	}
	return engine.Event{Kind: engine.KindProgress, Node: h.machine.Node().Name, Text: text}
}

// progress returns a figure that rises as the nodes get on.
func progress(hosts []host) (figure int) {
	for _, h := range hosts {
		for _, reached := range []bool{h.status.Status != "", h.joined, h.ready} {
			if reached {
				figure++
			}
		}
		figure += h.status.Progress.Percent
	}
	return figure
}
