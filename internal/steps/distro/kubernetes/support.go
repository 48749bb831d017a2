package kubernetes

import (
	"slices"
	"strings"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/kubeadm"
)

// judgeSupport warns of a release that upstream no longer supports, or that is newer than snowiz.
func judgeSupport(version string, now time.Time) engine.Outcome {
	switch lastDay, known := kubeadm.EndOfLife(version); {
	case !known:
		return engine.VerdictWarn.Say("Kubernetes %s is newer than this snowiz knows", version).
			WithHint("upstream plans to refuse containerd 1.x, which Debian 13 has, from 1.38 on: set cluster.version to %s, or use a host with containerd 2", answers.KubernetesStream)
	case now.After(lastDay.AddDate(0, 0, 1)):
		return engine.VerdictWarn.Say("Kubernetes %s has had no security fixes since %s", version, lastDay.Format(time.DateOnly)).
			WithHint("set cluster.version to a stream that kubernetes.io/releases lists as supported; the newest that this snowiz knows is %s", answers.KubernetesStream)
	}
	return engine.VerdictPass.Say("Kubernetes %s", version)
}

// judgeCgroups stops an install whose kubelet would refuse the host.
func judgeCgroups(report kubeadm.Report, settings kubeadm.Settings, version string) engine.Outcome {
	config, _ := settings.Render() // a mistake in it is another check's to report
	if report.CgroupV1 && kubeadm.RefusesCgroupV1(version) && !config.AllowsCgroupV1 {
		return engine.VerdictStop.Say("%s uses cgroup v1, which Kubernetes %s refuses", report.Hostname, version).
			WithHint("boot it with systemd.unified_cgroup_hierarchy=1; or, in kubernetes.config, set the kubelet's failCgroupV1 to false and list SystemVerification under nodeRegistration.ignorePreflightErrors")
	}
	return engine.VerdictPass.Say("Kubernetes %s accepts the host's cgroups", version)
}

// standardPluginDir is where Flannel, Calico and Cilium put their CNI plugins.
const standardPluginDir = "/opt/cni/bin"

// judgePluginDir stops an install whose own pod network would put its plugin where containerd does not look.
func judgePluginDir(report kubeadm.Report, k answers.Kubeadm) engine.Outcome {
	network := string(k.NetworkManifest)
	if k.NetworkChart != nil {
		network += string(k.NetworkChart.Values)
	}
	// A network whose settings name one of containerd's folders is taken to use it.
	found := func(dir string) bool { return dir == standardPluginDir || strings.Contains(network, dir) }
	dirs := strings.Join(report.PluginDirs, ", ")
	if k.NetworkManifest == nil && k.NetworkChart == nil || slices.ContainsFunc(report.PluginDirs, found) {
		return engine.VerdictPass.Say("containerd looks for CNI plugins in %s", dirs)
	}
	return engine.VerdictStop.Say("containerd on %s looks for CNI plugins only in %s, and pod networks put theirs in %s", report.Hostname, dirs, standardPluginDir).
		WithHint("set bin_dir = %q in the cni section of /etc/containerd/config.toml, and restart containerd; or give your pod network that other folder", standardPluginDir)
}
