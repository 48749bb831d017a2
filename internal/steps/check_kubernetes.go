package steps

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/helm"
	"snowiz/internal/kubeadm"
	"snowiz/internal/steps/addon/charts"
	"snowiz/internal/steps/addon/manifests"
)

// The least that kubeadm's own checks accept, and room for its images.
const (
	kubeadmCores  = 2
	kubeadmMemory = 1700 * answers.MiB
	kubeadmDisk   = 3 * answers.GiB
)

// kubernetesChecks returns the checks that only Kubernetes has.
func (in *Install) kubernetesChecks() []engine.Check {
	if in.Answers.IsOpenShift() {
		return nil
	}
	k, vm := in.Answers.Kubernetes, in.Answers.UsesProxmox()
	sealed, complete := in.State.Facts().Sealed(), in.complete()
	host := func(name string, unreached engine.Verdict, judge func(kubeadm.Report) engine.Outcome, keys ...string) engine.Check {
		return engine.Check{
			Name: name, Steps: []string{Seal, Host}, Keys: append(keys, "host.ssh", "host.sshConfig"), NotNeeded: vm || complete,
			Run: in.hostCheck(unreached, judge),
		}
	}
	return []engine.Check{
		host("host", engine.VerdictStop, in.judgeHost),
		host("host-size", engine.VerdictNotChecked, judgeHostSize),
		host("host-network", engine.VerdictNotChecked, in.judgeHostNetwork, "node.address", "network.pods", "network.services"),
		host("kubelet-command", engine.VerdictNotChecked, in.judgeKubeletCommand, "kubernetes.kubeletCommand"),
		host("cgroups", engine.VerdictNotChecked, func(report kubeadm.Report) engine.Outcome {
			return judgeCgroups(report, in.kubeadmSettings(), in.Answers.Cluster.Version)
		}, "cluster.version", "kubernetes.config"),
		host("cni-plugins", engine.VerdictNotChecked, func(report kubeadm.Report) engine.Outcome {
			return judgePluginDir(report, k)
		}, "kubernetes.networkChart", "kubernetes.networkManifest"),
		{Name: "size", Steps: []string{VM}, Keys: []string{"vm.cores", "vm.memory", "vm.disk"}, NotNeeded: !vm || !in.machine().MayChangeSize(), Run: in.checkKubeadmVM},
		{Name: "cloud-image", Steps: []string{CloudImage}, Keys: []string{"kubernetes.cloudImageURL"}, NotNeeded: !vm || sealed, Run: in.checkCloudImage},
		{Name: "release", Steps: []string{Tools}, Keys: []string{"cluster.version", "host.ssh"}, NotNeeded: complete, Run: in.checkKubernetesRelease},
		{
			Name: "helm", Steps: []string{PodNetwork, ClusterDNS, Charts}, Keys: []string{"kubernetes.networkChart"},
			NotNeeded: complete || len(k.Charts) == 0 && k.NetworkChart == nil, Run: in.checkHelm,
		},
		{
			Name: "kubeadm-config", Steps: []string{KubeadmConfig, PodNetwork, Manifests},
			Keys: []string{"kubernetes.config", "kubernetes.patches", "kubernetes.networkManifest"}, NotNeeded: complete, Run: in.checkKubeadmInput,
		},
	}
}

func (in *Install) checkKubeadmVM(context.Context) engine.Outcome {
	const debian = 3 * answers.GiB
	vm := in.Answers.VM
	if vm.Disk < debian+kubeadmDisk {
		return engine.VerdictStop.Say("the disk has %s; Debian, Kubernetes and its images need %s", engine.Size(vm.Disk), engine.Size(debian+kubeadmDisk)).WithHint("raise vm.disk")
	}
	return judgeNodeSize("the VM", vm.Cores, vm.Memory)
}

func (in *Install) checkKubeadmInput(context.Context) engine.Outcome {
	if _, err := in.kubeadmSettings().Render(); err != nil {
		return engine.VerdictStop.Because(err)
	}
	for _, files := range [][]answers.File{in.networkManifest(), in.Answers.Kubernetes.Manifests} {
		if _, err := manifests.Parse(files); err != nil {
			return engine.VerdictStop.Because(err)
		}
	}
	return engine.VerdictPass.Say("your configuration, patches and manifests can be read")
}

func (in *Install) checkKubernetesRelease(ctx context.Context) engine.Outcome {
	report := kubeadm.Report{Arch: "amd64"} // a VM that is yet to be made
	if in.reachable() {
		var err error
		if report, err = in.inspect(ctx); err != nil {
			return engine.VerdictNotChecked.Say("the host was not reached")
		}
	}
	version, err := in.resolveKubernetes(ctx, report)
	if unfit := in.unfitPrograms(report, version); err == nil && len(unfit) > 0 {
		_, _, err = in.programChecksum(ctx, version, report.Arch, unfit[0])
	}
	if err != nil {
		return engine.VerdictStop.Because(err)
	}
	return judgeSupport(version, time.Now())
}

func (in *Install) checkHelm(ctx context.Context) engine.Outcome {
	all := in.Answers.Kubernetes.Charts
	if network := in.Answers.Kubernetes.NetworkChart; network != nil {
		all = append([]answers.Chart{*network}, all...)
	}
	for _, c := range all {
		if _, err := charts.Release(c).Inputs(); err != nil {
			return engine.VerdictStop.Because(err).WithHint("give the path of a chart, an oci:// reference, or a name together with repo")
		}
	}
	if err := (helm.Program{Run: in.Run}).Check(ctx); err != nil {
		return engine.VerdictStop.Because(err)
	}
	return engine.VerdictPass.Say("helm is on this workstation")
}

// hostCheck makes a check from a judge of an existing host. The checks share one look at it.
func (in *Install) hostCheck(unreached engine.Verdict, judge func(kubeadm.Report) engine.Outcome) func(context.Context) engine.Outcome {
	return func(ctx context.Context) engine.Outcome {
		report, err := in.inspect(ctx)
		switch {
		case err == nil:
			return judge(report)
		case unreached == engine.VerdictNotChecked:
			return unreached.Say("the host was not reached")
		}
		return unreached.Because(err)
	}
}

func (in *Install) judgeHost(report kubeadm.Report) engine.Outcome {
	if report.System != "linux" {
		return engine.VerdictStop.Say("%s runs %s; Kubernetes needs Linux", report.Hostname, report.System)
	}
	if conflict, taken := in.taken(report); taken {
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

func (in *Install) judgeHostNetwork(report kubeadm.Report) engine.Outcome {
	address, err := in.nodeAddress(report)
	if err != nil {
		return engine.VerdictStop.Because(err)
	}
	used := report.Addresses
	if report.Cluster != "" {
		used = []netip.Addr{address} // the others include the cluster's own
	}
	for _, r := range slices.Concat(in.Answers.Network.Pods, in.Answers.Network.Services) {
		if i := slices.IndexFunc(used, r.Contains); i >= 0 {
			return engine.VerdictStop.Say("%s has the address %s, inside the cluster's range %s", report.Hostname, used[i], r).
				WithHint("set network.pods and network.services to ranges that the host does not use")
		}
	}
	return engine.VerdictPass.Say("the cluster will listen at %s", address)
}

func (in *Install) judgeKubeletCommand(report kubeadm.Report) engine.Outcome {
	if err := in.canStartKubelet(report); err != nil {
		return engine.VerdictStop.Because(err)
	}
	return engine.VerdictPass.Say("snowiz can start the kubelet")
}
