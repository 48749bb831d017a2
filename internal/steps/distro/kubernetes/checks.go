package kubernetes

import (
	"context"
	"net/netip"
	"path"
	"slices"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/helm"
	"snowiz/internal/kubeadm"
	"snowiz/internal/steps/addon/charts"
	"snowiz/internal/steps/addon/manifests"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// The least that kubeadm's own checks accept, and room for its images.
const (
	kubeadmCores  = 2
	kubeadmMemory = 1700 * answers.MiB
	kubeadmDisk   = 3 * answers.GiB
)

// Checks returns the checks that only Kubernetes has.
func (d Distribution) Checks() (checks []engine.Check) {
	for _, node := range d.cluster.Nodes() {
		checks = append(checks, node.Checks(checker{d.Of(node)}.ofNode()...)...)
	}
	return append(checks, checker{d.Session}.ofCluster()...)
}

// checker runs those checks for one node.
type checker struct{ *Session }

func (ch checker) ofNode() []engine.Check {
	k, vm, complete := ch.cluster.Answers.Kubernetes, ch.node.IsVM(), ch.node.Phase().Installed()
	host := func(name string, unreached engine.Verdict, judge func(kubeadm.Report) engine.Outcome, keys ...string) engine.Check {
		return engine.Check{
			Name: name, Steps: []string{stepid.Seal, stepid.Host}, Keys: append(keys, "host.ssh", "host.sshConfig"), NotNeeded: vm || complete,
			Run: ch.hostCheck(unreached, judge),
		}
	}
	return []engine.Check{
		host("host", engine.VerdictStop, ch.judgeHost),
		host("host-size", engine.VerdictNotChecked, judgeHostSize),
		host("host-network", engine.VerdictNotChecked, ch.judgeHostNetwork, "node.address", "network.pods", "network.services", "network.apiAddress"),
		host("kubelet-command", engine.VerdictNotChecked, ch.judgeKubeletCommand, "kubernetes.kubeletCommand"),
		host("cgroups", engine.VerdictNotChecked, func(report kubeadm.Report) engine.Outcome {
			return judgeCgroups(report, ch.kubeadmSettings(), ch.cluster.Answers.Cluster.Version)
		}, "cluster.version", "kubernetes.config"),
		host("cni-plugins", engine.VerdictNotChecked, func(report kubeadm.Report) engine.Outcome {
			return judgePluginDir(report, k)
		}, "kubernetes.networkChart", "kubernetes.networkManifest"),
		{Name: "size", Steps: []string{stepid.VM}, Keys: []string{"vm.cores", "vm.memory", "vm.disk"}, NotNeeded: !vm || !ch.vm.MayChangeSize(), Run: ch.checkVMSize},
	}
}

func (ch checker) ofCluster() []engine.Check {
	k, complete := ch.cluster.Answers.Kubernetes, ch.cluster.Phase().Installed()
	unbooted := ch.cluster.NodesWhere(func(n cluster.Node) bool { return n.IsVM() && !n.Phase().Sealed() })
	return []engine.Check{
		{Name: "cloud-image", Steps: []string{stepid.CloudImage}, Keys: []string{"kubernetes.cloudImageURL"}, NotNeeded: len(unbooted) == 0, Run: ch.checkCloudImage},
		{Name: "release", Steps: []string{stepid.Tools}, Keys: []string{"cluster.version", "host.ssh"}, NotNeeded: complete, Run: ch.checkRelease},
		{
			Name: "helm", Steps: []string{stepid.PodNetwork, stepid.ClusterDNS, stepid.Charts}, Keys: []string{"kubernetes.networkChart"},
			NotNeeded: complete || len(k.Charts) == 0 && k.NetworkChart == nil, Run: ch.checkHelm,
		},
		{
			Name: "kubeadm-config", Steps: []string{stepid.KubeadmConfig, stepid.PodNetwork, stepid.Manifests},
			Keys: []string{"kubernetes.config", "kubernetes.patches", "kubernetes.networkManifest"}, NotNeeded: complete, Run: ch.checkKubeadmInput,
		},
	}
}

func (ch checker) checkVMSize(context.Context) engine.Outcome {
	const debian = 3 * answers.GiB
	vm := ch.node.VM
	if vm.Disk < debian+kubeadmDisk {
		return engine.VerdictStop.Say("the disk has %s; Debian, Kubernetes and its images need %s", engine.Size(vm.Disk), engine.Size(debian+kubeadmDisk)).WithHint("raise vm.disk")
	}
	return judgeNodeSize("the VM", vm.Cores, vm.Memory)
}

func (ch checker) checkKubeadmInput(context.Context) engine.Outcome {
	if _, err := ch.kubeadmSettings().Render(); err != nil {
		return engine.VerdictStop.Because(err)
	}
	for _, files := range [][]answers.File{ch.networkManifest(), ch.cluster.Answers.Kubernetes.Manifests} {
		if _, err := manifests.Parse(files); err != nil {
			return engine.VerdictStop.Because(err)
		}
	}
	return engine.VerdictPass.Say("your configuration, patches and manifests can be read")
}

func (ch checker) checkRelease(ctx context.Context) engine.Outcome {
	report := kubeadm.Report{Arch: "amd64"} // a VM that is yet to be made
	if ch.SSH.Reachable() {
		var err error
		if report, err = ch.inspect(ctx); err != nil {
			return engine.VerdictNotChecked.Say("the host was not reached")
		}
	}
	version, err := ch.programs.resolve(ctx, report)
	if missing := ch.toInstall(report, version); err == nil && len(missing) > 0 {
		_, _, err = ch.programs.checksum(ctx, version, report.Arch, missing[0])
	}
	if err != nil {
		return engine.VerdictStop.Because(err)
	}
	return judgeSupport(version, time.Now())
}

func (ch checker) checkHelm(ctx context.Context) engine.Outcome {
	all := ch.cluster.Answers.Kubernetes.Charts
	if network := ch.cluster.Answers.Kubernetes.NetworkChart; network != nil {
		all = append([]answers.Chart{*network}, all...)
	}
	for _, c := range all {
		if _, err := charts.Release(c).Inputs(); err != nil {
			return engine.VerdictStop.Because(err).WithHint("give the path of a chart, an oci:// reference, or a name together with repo")
		}
	}
	if err := (helm.Program{Run: ch.cluster.Run}).Check(ctx); err != nil {
		return engine.VerdictStop.Because(err)
	}
	return engine.VerdictPass.Say("helm is on this workstation")
}

// hostCheck makes a check from a function that judges an existing host. The checks share one inspection.
func (ch checker) hostCheck(unreached engine.Verdict, judge func(kubeadm.Report) engine.Outcome) func(context.Context) engine.Outcome {
	return func(ctx context.Context) engine.Outcome {
		report, err := ch.inspect(ctx)
		switch {
		case err == nil:
			return judge(report)
		case unreached == engine.VerdictNotChecked:
			return unreached.Say("the host was not reached")
		}
		return unreached.Because(err)
	}
}

func (ch checker) judgeHost(report kubeadm.Report) engine.Outcome {
	if report.System != "linux" {
		return engine.VerdictStop.Say("%s runs %s; Kubernetes needs Linux", report.Hostname, report.System)
	}
	if conflict, taken := ch.foreignCluster(report); taken {
		return engine.VerdictStop.Say("%s", conflict.Why).WithHint("%s", conflict.Hint)
	}
	if found := judgeContainerd(report); found.Status == engine.StatusConflict {
		return engine.VerdictStop.Say("%s", found.Why).WithHint("%s", found.Hint)
	}
	return engine.VerdictPass.Say("%s can be root on %s, which has nobody else's cluster", report.Account, report.Hostname)
}

func judgeHostSize(report kubeadm.Report) engine.Outcome {
	if free := answers.Size(report.Disk); free < kubeadmDisk && report.Cluster == "" {
		return engine.VerdictStop.Say("%s has %s free under /var/lib; Kubernetes and its images need %s", report.Hostname, engine.Size(free), engine.Size(kubeadmDisk)).
			WithHint("free some room there")
	}
	return judgeNodeSize(report.Hostname, report.Cores, answers.Size(report.Memory))
}

func judgeNodeSize(machine string, cores int, memory answers.Size) engine.Outcome {
	if cores < kubeadmCores || memory < kubeadmMemory {
		return engine.VerdictStop.Say("%s has %d cores and %s of memory; kubeadm needs %d and %s", machine, cores, engine.Size(memory), kubeadmCores, kubeadmMemory).
			WithHint("give it more; or skip this check, and list NumCPU or Mem under nodeRegistration.ignorePreflightErrors in kubernetes.config")
	}
	return engine.VerdictPass.Say("%d cores, %s", cores, engine.Size(memory))
}

func (ch checker) judgeHostNetwork(report kubeadm.Report) engine.Outcome {
	address, err := ch.nodeAddress(report)
	if err != nil {
		return engine.VerdictStop.Because(err)
	}
	used := report.Addresses
	if report.Cluster != "" {
		used = []netip.Addr{address} // the others include the cluster's own
	}
	for _, r := range slices.Concat(ch.cluster.Answers.Network.Pods, ch.cluster.Answers.Network.Services) {
		if i := slices.IndexFunc(used, r.Contains); i >= 0 {
			return engine.VerdictStop.Say("%s has the address %s, inside the cluster's range %s", report.Hostname, used[i], r).
				WithHint("set network.pods and network.services to ranges that the host does not use")
		}
	}
	if !ch.node.IsWorker() && ch.cluster.Answers.HasSeveralControlPlanes() {
		if err := ch.refuseKeepalived(report); err != nil {
			return engine.VerdictStop.Because(err)
		}
	}
	if first := ch.cluster.FirstNode().Address; !ch.node.First && first.IsValid() && UsesBridge(ch.cluster) && report.InterfaceOn(first) == "" {
		return engine.VerdictStop.Say("%s is not in the subnet of the first node, %s, and the built-in pod network cannot cross a router", report.Hostname, first).
			WithHint("choose a host in that subnet, or install with kubernetes.networkManifest or kubernetes.networkChart")
	}
	return engine.VerdictPass.Say("the cluster will listen at %s", address)
}

func (ch checker) judgeKubeletCommand(report kubeadm.Report) engine.Outcome {
	if err := ch.canStartKubelet(report); err != nil {
		return engine.VerdictStop.Because(err)
	}
	return engine.VerdictPass.Say("snowiz can start the kubelet")
}

func (ch checker) checkCloudImage(ctx context.Context) engine.Outcome {
	if _, err := cloudChecksum(ctx, ch.Session); err != nil {
		return engine.VerdictStop.Because(err)
	}
	return engine.VerdictPass.Say("%s is there, with its checksum", path.Base(ch.cluster.Answers.Kubernetes.CloudImageURL))
}
