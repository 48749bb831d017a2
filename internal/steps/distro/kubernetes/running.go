package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/kubeadm"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// Reach asks the running node something, with this build's own credentials. It uses
// SSH, because a run can repair the control plane, and its steps then check the API.
func (d Distribution) Reach(ctx context.Context) error {
	if !d.SSH.Reachable() {
		return nil // the ssh step learns the host's key again first
	}
	_, err := d.inspect(ctx)
	return err
}

// Restarted returns nil once the cluster's own pods have started since the boot, and otherwise
// which has not. Until the kubelet reports, the API shows the node and every pod as Ready, from before the shutdown.
func (d Distribution) Restarted(ctx context.Context, client *kube.Client, poweredOn time.Time) error {
	for _, node := range d.cluster.NodesWhere(func(n cluster.Node) bool { return n.IsVM() && n.Phase().Installed() }) {
		d.Of(node).report.Store(nil) // it may be from before the shutdown
		if err := client.SystemPodsReadySince(ctx, node.KubeName(), bootTime(ctx, d.Of(node).inspect, poweredOn)); err != nil {
			return err
		}
	}
	return nil
}

// bootTime returns when the node booted, by its own clock, which is the one that dates its containers.
// If the node cannot be asked, it estimates that from poweredOn, which is zero for a VM that was already on.
func bootTime(ctx context.Context, inspect func(context.Context) (kubeadm.Report, error), poweredOn time.Time) time.Time {
	if report, err := inspect(ctx); err == nil && !report.Booted.IsZero() {
		return report.Booted
	}
	return poweredOn.Add(-cluster.ClockSlack)
}

// Version returns the first kubelet's version, which stands for the cluster's.
func (d Distribution) Version(_ context.Context, _ *kube.Client, nodes []kube.Node) (cluster.Version, error) {
	if len(nodes) == 0 {
		return cluster.Version{Running: cluster.Unknown}, nil
	}
	return cluster.Version{Running: cmp.Or(kube.NodeNamed(nodes, d.node.KubeName()), &nodes[0]).Status.NodeInfo.KubeletVersion}, nil
}

// FirstCertificatesExpire is zero: kubeadm's certificates last a year.
func (d Distribution) FirstCertificatesExpire() time.Time { return time.Time{} }

// Console is zero: Kubernetes has none.
func (d Distribution) Console() (cluster.Console, error) { return cluster.Console{}, nil }

// Render fails, since no installer is given any files.
func (d Distribution) Render() (map[string][]byte, error) {
	return nil, engine.Invalid("the kubernetes distribution has no installer files").WithHint("`snowiz plan` shows what its install would do")
}

// Usage says how to reach the node and join another. It names the token's file, and never the token.
func (d Distribution) Usage() (usage cluster.Usage) {
	folder := d.cluster.State
	path := func(name string) string { return folder.Path(state.BuildFile(folder.View().Seal.Build, name)) }
	if d.cluster.FirstNode().IsVM() {
		command := fmt.Sprintf("ssh -i %q -o UserKnownHostsFile=%q %s", path(state.SSHKey), path(state.KnownHosts), d.SSH.Target())
		usage.Access = append(usage.Access, cluster.Row{Label: "SSH", Value: command})
	}
	if access, err := d.access(); err == nil {
		usage.Access = append(usage.Access, cluster.Row{Label: "Join a node", Value: "sudo " + access.JoinCommand()}, cluster.Row{Label: "Token", Value: path(state.BootstrapToken)})
	}
	usage.Notes = []string{"To add a node, list it under nodes in the answers and run again. The token, for joining one by hand, lasts a day."}
	return usage
}

// RunningVersion returns the version of the first node's kubelet, which stands for the cluster's.
func (d Distribution) RunningVersion(ctx context.Context) (string, error) {
	if !d.SSH.Reachable() {
		return "", nil
	}
	report, err := d.inspect(ctx)
	return report.Programs["kubelet"], err
}

// FetchClient returns "": snowiz puts kubectl on the nodes, and not on the workstation.
func (d Distribution) FetchClient(context.Context, *engine.Reporter) (string, error) { return "", nil }

// Shell returns the arguments with which ssh reaches a node.
func (d Distribution) Shell(node cluster.Node) ([]string, error) {
	host, err := d.Of(node).SSH.Host()
	return append(host.Options, "--", host.Target), err
}

// Prefetch downloads the programs that a VM would get.
func (d Distribution) Prefetch(ctx context.Context) error {
	version, err := d.programs.resolve(ctx, kubeadm.Report{})
	if err != nil || !d.node.IsVM() {
		return err
	}
	for _, name := range d.toInstall(kubeadm.Report{}, version) {
		address, sum, err := d.programs.checksum(ctx, version, "amd64", name)
		if err == nil {
			_, err = d.programs.fetchVerified(ctx, nil, address, sum, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
