package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/kubeadm"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// HostStep marks the machine as this build's, and prepares its kernel.
func HostStep(s *Session) engine.Step {
	step := engine.Step{
		ID: stepid.Host, Title: "Host",
		Observe: hostSetup{s}.observe, Apply: s.changeNode(hostSetup{s}.prepare),
	}
	if !s.node.IsVM() {
		step.Owns, step.Undo = s.OwnedCluster, s.Reset
	}
	return step
}

// hostSetup takes the machine over for this build.
type hostSetup struct{ *Session }

func (h hostSetup) observe(ctx context.Context) (engine.Finding, error) {
	if !h.SSH.Reachable() {
		return engine.Todo("prepare the VM's kernel"), nil
	}
	report, err := h.inspect(ctx)
	if conflict, taken := h.foreignCluster(report); taken || err != nil {
		return conflict, err
	}
	facts := h.cluster.State.Facts()
	work := report.KernelWork
	if h.node.Facts().VM.Grown {
		work = append(slices.Clone(work), "grow the file system")
	}
	switch {
	case report.Owner == kubeadm.Owner{} && h.node.Phase().Installed():
		return engine.Conflict("the cluster is no longer on %s", report.Hostname).
			WithHint("check that host.ssh names the right machine, or %s", h.node.ReinstallHint()), nil
	case report.Owner == kubeadm.Owner{}:
		work = append([]string{"mark " + report.Hostname + " as this cluster's"}, work...)
	case report.Owner != h.owner():
		work = append([]string{"reset the earlier cluster on " + report.Hostname}, work...)
	case facts.Kubeadm.NodeName == "" || h.node.Phase().Rebuilding() || !h.node.Phase().Sealed():
		work = append([]string{"record the node's name and address"}, work...)
	}
	if len(work) > 0 {
		return engine.Todo("%s", strings.Join(work, ", ")), nil
	}
	return engine.Done("%s at %s", h.node.KubeName(), h.node.Now().Address), nil
}

// foreignCluster finds a cluster on the machine that this run must leave alone.
func (s *Session) foreignCluster(report kubeadm.Report) (conflict engine.Finding, taken bool) {
	facts, owner := s.cluster.State.Facts(), report.Owner
	switch {
	case owner == kubeadm.Owner{} && report.Cluster == "":
		return conflict, false
	case owner == kubeadm.Owner{}:
		return engine.Conflict("%s already has a cluster that snowiz did not make: %s", report.Hostname, report.Cluster).
			WithHint("choose another host, or remove that cluster yourself"), true
	case owner.Install != facts.InstallID:
		return engine.Conflict("%s has the cluster %s, from another snowiz install", report.Hostname, owner.Domain).
			WithHint("if it is yours, bring its state back with `snowiz restore %s`, or run `kubeadm reset` there", cluster.RestoreSource(s.cluster.Answers.Backup)), true
	case !s.node.First && owner.Domain != s.owner().Domain && owner.Build == facts.Seal.Build:
		return engine.Conflict("%s is already this cluster's node %s", report.Hostname, owner.Domain).WithHint("give each node a machine of its own, in host.ssh"), true
	// An outdated state is found on the first node, whose step the others need.
	case s.node.First && owner.Build != facts.Seal.Build && !s.cluster.Phase().Rebuilding():
		return engine.Conflict("%s has the build %s of this cluster, of which this state knows nothing", report.Hostname, owner.Build).
			WithHint("bring that build back with `%s`, or replace it with `snowiz rebuild`", s.cluster.RestoreCommand()), true
	}
	return conflict, false
}

func (h hostSetup) prepare(ctx context.Context, node kubeadm.Node, seen kubeadm.Report) error {
	address, err := h.nodeAddress(seen)
	if err != nil {
		return err
	}
	if seen.Owner != node.Owner {
		if err := h.node.Update(func(f *state.Node) { f.Marked = !h.node.IsVM() }); err != nil {
			return err
		}
		if seen.Owner.Install == node.Owner.Install {
			if err := resetNode(ctx, node, seen); err != nil {
				return err
			}
		}
		if h.node.IsVM() {
			node.Log.Status("Waiting for cloud-init to finish")
			if err := node.AwaitFirstBoot(ctx); err != nil {
				return err
			}
		}
		if err := node.Claim(ctx); err != nil {
			return err
		}
	}
	if err := node.PrepareKernel(ctx, h.sysctls()); err != nil {
		return err
	}
	if err := h.growFileSystem(ctx, node); err != nil {
		return err
	}
	if !h.node.First {
		return h.cluster.State.Update(func(f *state.Facts) {
			f.Node(h.node.Name).Address = address
			h.node.SealIn(f)
		})
	}
	name := cmp.Or(h.cluster.Answers.Node.Hostname, seen.NodeName(h.cluster.Answers.Kubernetes.DNSDomain))
	if h.node.IsVM() {
		name = h.cluster.Answers.NodeName() // the guest knows only the VM's name, and the Proxmox host's domain
	}
	return h.cluster.State.Update(func(f *state.Facts) {
		f.Replacing = state.Seal{}
		if f.Kubeadm.NodeName == "" {
			f.Kubeadm = state.Kubeadm{NodeName: name, Address: address.String(), SharedEndpoint: true}
		}
	})
}

// growFileSystem follows a disk that the vm step has grown. A system that snowiz cannot grow only warns.
func (h hostSetup) growFileSystem(ctx context.Context, node kubeadm.Node) error {
	if !h.node.Facts().VM.Grown {
		return nil
	}
	if err := node.GrowFileSystem(ctx); engine.IsTransient(err) || ctx.Err() != nil {
		return err
	} else if err != nil {
		node.Log.Warn(engine.Warning{
			Text: fmt.Sprintf("the disk has grown, but its file system has not: %v", err),
			Hint: fmt.Sprintf("run `snowiz ssh %s --node %s`, and extend the partition and the file system there", h.cluster.State.Name, h.node.Name),
		})
	}
	return h.node.Update(func(f *state.Node) { f.VM.Grown = false })
}

// nodeAddress returns the address that was answered or, failing that, the
// machine's first in the family of the pod network.
func (s *Session) nodeAddress(report kubeadm.Report) (netip.Addr, error) {
	wanted := s.node.Network.Address.Addr()
	if s.node.Phase().Sealed() {
		wanted = s.node.Now().Address // before the seal, the saved address may be an earlier build's
	}
	i := slices.IndexFunc(report.Addresses, func(a netip.Addr) bool {
		return a == wanted || !wanted.IsValid() && a.Is4() == s.cluster.Answers.Network.Pods[0].Addr().Is4()
	})
	switch {
	case i >= 0:
		return report.Addresses[i], nil
	case wanted.IsValid():
		return wanted, engine.Refused("%s does not have the address %s, only %v", report.Hostname, wanted, report.Addresses).
			WithHint("give it that address, or correct node.address")
	}
	return wanted, engine.Refused("%s has no address in the family of %s", report.Hostname, s.cluster.Answers.Network.Pods[0]).
		WithHint("give it one, or change network.pods and network.services")
}

// OwnedCluster lists the cluster on an existing host, if this install made it.
func (s *Session) OwnedCluster(ctx context.Context) ([]string, error) {
	facts := s.cluster.State.Facts()
	if !s.node.Phase().Built() && !s.node.Facts().Marked {
		return nil, nil
	}
	report, err := s.inspect(ctx)
	if err != nil || report.Owner.Install != facts.InstallID || !s.node.First && !strings.HasPrefix(report.Owner.Domain, s.node.Name+".") {
		return nil, err
	}
	if s.node.IsWorker() {
		return []string{"reset the node on " + s.node.Host.SSH + ", with its workloads"}, nil
	}
	return []string{"reset the cluster on " + s.node.Host.SSH + ", with its workloads and etcd's data"}, nil
}

// Reset removes what OwnedCluster lists.
func (s *Session) Reset(ctx context.Context, r *engine.Reporter) error {
	if owned, err := s.OwnedCluster(ctx); len(owned) == 0 {
		return err
	}
	return s.changeNode(resetNode)(ctx, r)
}

// resetNode removes the build that was seen on the node.
func resetNode(ctx context.Context, node kubeadm.Node, seen kubeadm.Report) error {
	node.Owner = seen.Owner
	return node.Reset(ctx)
}
