package steps

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/kubeadm"
	"snowiz/internal/state"
)

// host marks the machine as this build's, and prepares its kernel.
func (in *Install) host(after string) engine.Step {
	step := engine.Step{
		ID: Host, Title: "Host", Groups: []string{groupKubeadm}, Needs: []string{Seal, after},
		Observe: in.observeHost, Apply: in.changeNode(in.prepareHost),
	}
	if !in.Answers.UsesProxmox() {
		step.Owns = in.ownedCluster
		step.Undo = func(ctx context.Context, r *engine.Reporter) error {
			if owned, err := in.ownedCluster(ctx); len(owned) == 0 {
				return err
			}
			return in.changeNode(resetNode)(ctx, r)
		}
	}
	return step
}

func (in *Install) observeHost(ctx context.Context) (engine.Finding, error) {
	if !in.reachable() {
		return engine.Todo("prepare the VM's kernel"), nil
	}
	report, err := in.inspect(ctx)
	if conflict, taken := in.taken(report); taken || err != nil {
		return conflict, err
	}
	facts := in.State.Facts()
	work := report.KernelWork
	switch {
	case report.Owner == kubeadm.Owner{} && in.complete():
		return engine.Conflict("the cluster is no longer on %s", report.Hostname).
			WithHint("check that host.ssh names the right machine, or install again with `snowiz rebuild`"), nil
	case report.Owner == kubeadm.Owner{}:
		work = append([]string{"mark " + report.Hostname + " as this cluster's"}, work...)
	case report.Owner != in.owner():
		work = append([]string{"reset the earlier cluster on " + report.Hostname}, work...)
	case facts.Kubeadm.NodeName == "" || facts.Replacing.Build != "":
		work = append([]string{"record the node's name and address"}, work...)
	}
	if len(work) > 0 {
		return engine.Todo("%s", strings.Join(work, ", ")), nil
	}
	return engine.Done("%s at %s", facts.Kubeadm.NodeName, in.address()), nil
}

// taken finds a cluster on the machine that this run must leave alone.
func (in *Install) taken(report kubeadm.Report) (conflict engine.Finding, taken bool) {
	facts, owner := in.State.Facts(), report.Owner
	switch {
	case owner == kubeadm.Owner{} && report.Cluster == "":
		return conflict, false
	case owner == kubeadm.Owner{}:
		return engine.Conflict("%s already has a cluster that snowiz did not make: %s", report.Hostname, report.Cluster).
			WithHint("choose another host, or remove that cluster yourself"), true
	case owner.Install != facts.InstallID:
		return engine.Conflict("%s has the cluster %s, from another snowiz install", report.Hostname, owner.Domain).
			WithHint("if it is yours, bring its state back with `snowiz restore %s`, or run `kubeadm reset` there", in.restoreSource()), true
	case owner.Build != facts.Seal.Build && facts.Replacing.Build == "":
		return engine.Conflict("%s has the build %s of this cluster, of which this state knows nothing", report.Hostname, owner.Build).
			WithHint("bring that build back with `%s`, or replace it with `snowiz rebuild`", in.restoreCommand()), true
	}
	return conflict, false
}

func (in *Install) prepareHost(ctx context.Context, node kubeadm.Node, seen kubeadm.Report) error {
	address, err := in.nodeAddress(seen)
	if err != nil {
		return err
	}
	if seen.Owner != node.Owner {
		if seen.Owner.Install == node.Owner.Install {
			if err := resetNode(ctx, node, seen); err != nil {
				return err
			}
		}
		if in.Answers.UsesProxmox() {
			node.Log.Status("Waiting for cloud-init to finish")
			if err := node.AwaitFirstBoot(ctx); err != nil {
				return err
			}
		}
		if err := node.Claim(ctx); err != nil {
			return err
		}
	}
	if err := node.PrepareKernel(ctx, in.sysctls()); err != nil {
		return err
	}
	name := cmp.Or(in.Answers.Node.Hostname, seen.NodeName(in.Answers.Kubernetes.DNSDomain))
	if in.Answers.UsesProxmox() {
		name = in.Answers.NodeName() // the guest knows only the VM's name, and the Proxmox host's domain
	}
	return in.State.Update(func(f *state.Facts) {
		f.Replacing = state.Seal{}
		if f.Kubeadm.NodeName == "" {
			f.Kubeadm = state.Kubeadm{NodeName: name, Address: address.String(), SharedEndpoint: true}
		}
	})
}

// nodeAddress returns the address that was answered or, failing that, the
// machine's first in the family of the pod network.
func (in *Install) nodeAddress(report kubeadm.Report) (netip.Addr, error) {
	wanted := in.Answers.Node.Address.Addr()
	if in.State.Facts().Sealed() {
		wanted = in.address() // an earlier build's does not bind a new one
	}
	i := slices.IndexFunc(report.Addresses, func(a netip.Addr) bool {
		return a == wanted || !wanted.IsValid() && a.Is4() == in.Answers.Network.Pods[0].Addr().Is4()
	})
	switch {
	case i >= 0:
		return report.Addresses[i], nil
	case wanted.IsValid():
		return wanted, engine.Refused("%s does not have the address %s, only %v", report.Hostname, wanted, report.Addresses).
			WithHint("give it that address, or correct node.address")
	}
	return wanted, engine.Refused("%s has no address in the family of %s", report.Hostname, in.Answers.Network.Pods[0]).
		WithHint("give it one, or change network.pods and network.services")
}

// ownedCluster lists the cluster on an existing host, if this install made it.
func (in *Install) ownedCluster(ctx context.Context) ([]string, error) {
	facts := in.State.Facts()
	if !facts.Sealed() && facts.Replacing.Build == "" {
		return nil, nil
	}
	report, err := in.inspect(ctx)
	if err != nil || report.Owner.Install != facts.InstallID {
		return nil, err
	}
	return []string{"reset the cluster on " + in.Answers.Host.SSH + ", with its workloads and etcd's data"}, nil
}

// resetNode removes the build that was seen on the node.
func resetNode(ctx context.Context, node kubeadm.Node, seen kubeadm.Report) error {
	node.Owner = seen.Owner
	return node.Reset(ctx)
}
