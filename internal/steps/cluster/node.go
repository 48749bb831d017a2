package cluster

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/state"
)

// APIPort is the port of every cluster's API.
const APIPort = 6443

// ClockSlack allows for a node's clock that is behind the workstation's.
const ClockSlack = 2 * time.Minute

// Node is one machine of a cluster. Its fields are as they were at the time of the call
// that returned it, and its methods read the facts anew.
type Node struct {
	Name string // snowiz's name for it; the first node has the cluster's
	Role answers.Role
	// Hostname is the name that a VM has, or that the last build gave it.
	Hostname string
	// Address is where it listens. For an existing host whose answers give none,
	// it is unset until the host step has asked the host.
	Address netip.Addr
	answers.Machine
	First    bool
	Departed bool // it is no longer in the answers, and is still to be removed

	cluster *Cluster
	index   int // of its entry under nodes
}

// IsVM reports whether the node is a Proxmox VM, and not an existing host.
func (n Node) IsVM() bool { return n.Host.SSH == "" }

// IsWorker reports whether the node runs neither the API nor etcd.
func (n Node) IsWorker() bool { return n.Role == answers.Worker }

// SSHTarget returns what ssh is given to reach the node. An existing host's
// target is the user's own, and may be an alias or lead through another address.
func (n Node) SSHTarget(vmUser string) string {
	if !n.IsVM() {
		return n.Host.SSH
	}
	return vmUser + "@" + n.Address.String()
}

// Now returns the node with what has been learnt of it since.
func (n Node) Now() Node {
	switch {
	case n.First:
		return n.cluster.FirstNode()
	case n.Departed:
		return n
	}
	return n.cluster.furtherNode(n.index)
}

// KubeName returns the name of the node's object in the cluster.
func (n Node) KubeName() string {
	if n.First {
		return cmp.Or(n.cluster.State.View().Kubeadm.NodeName, n.Now().Hostname)
	}
	return n.Hostname
}

// Kubelet returns the identity for which the node may ask for certificates.
func (n Node) Kubelet() kube.Kubelet {
	address := n.Now().Address
	others := slices.DeleteFunc(slices.Clone(n.cluster.Answers.Network.Machine), func(p netip.Prefix) bool { return p.Contains(address) })
	return kube.Kubelet{Name: n.KubeName(), Address: address, Others: others}
}

// BuildFile returns the name, within a build, of one of the node's own files.
func (n Node) BuildFile(name string) string {
	if n.First {
		return name
	}
	return state.NodeFile(n.Name, name)
}

// FindIn reads the node's object, or returns nil. One of that name with another address is
// another machine's, and is refused.
func (n Node) FindIn(ctx context.Context, client *kube.Client) (*kube.Node, error) {
	found, err := client.FindNode(ctx, n.KubeName())
	if address := n.Now().Address; found != nil && address.IsValid() && found.Address().IsValid() && found.Address() != address {
		return nil, engine.Refused("the cluster has another node named %s, at %s", n.KubeName(), found.Address()).
			WithHint("give the new one another name under nodes, or delete that Node if its machine is gone")
	}
	return found, err
}

// ObserveJoined is the finding of a node that has been part of the cluster. Whatever has become of it since only warns.
func (n Node) ObserveJoined(ctx context.Context, client *kube.Client) (engine.Finding, error) {
	found, err := client.FindNode(ctx, n.KubeName())
	switch {
	case err != nil:
		return engine.Finding{}, err
	case found == nil:
		return engine.Done("joined earlier").Warn(engine.Warning{
			Text: "the cluster no longer has the node " + n.KubeName(), Hint: "restart its machine, and it registers again; or " + n.ReinstallHint(),
		}), nil
	case !found.Ready():
		return engine.Done("joined earlier").Warn(engine.Warning{
			Text: "the node " + n.KubeName() + " is not Ready", Hint: "`snowiz status " + n.cluster.State.Name + "` shows whether its machine runs",
		}), nil
	}
	return engine.Done("Ready at %s", n.Now().Address), nil
}
