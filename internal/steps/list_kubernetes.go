package steps

import (
	"slices"

	"snowiz/internal/engine"
	"snowiz/internal/steps/addon/charts"
	"snowiz/internal/steps/addon/manifests"
	"snowiz/internal/steps/distro/kubernetes"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/stepid"
)

// kubernetesVMSteps make a VM, and prepare it for kubeadm.
func kubernetesVMSteps(rb *Runbook, preflight engine.Step, s *kubernetes.Session) []engine.Step {
	keys := keysInUse(rb)
	return []engine.Step{
		entry(preflight, noGroup, keys.cluster),
		entry(kubernetes.KeysStep(s), groupProxmox+" "+groupKubeadm, keys.all, stepid.Preflight),
		entry(kubernetes.CloudImageStep(s), groupProxmox, keys.all, stepid.Keys),
		entry(machine.Step(rb.vm), groupProxmox, keys.all, stepid.CloudImage),
		entry(rb.dns.LocalStep(), groupOPNsense, slices.Concat(keys.cluster, keys.localDNS), stepid.Preflight),
		entry(rb.dns.PublicStep(), groupDNS, slices.Concat(keys.cluster, keys.publicDNS), stepid.Preflight),
		entry(kubernetes.SealStep(s), groupKubeadm, keys.all, stepid.VM),
		entry(rb.Backups.Step(), groupSNO, keys.all, stepid.Seal),
		entry(machine.BootStep(rb.vm), groupSNO, keys.all, stepid.Backup),
		entry(kubernetes.SSHStep(s), groupKubeadm, keys.all, stepid.Boot),
		entry(kubernetes.HostStep(s), groupKubeadm, keys.all, stepid.Seal, stepid.SSH),
	}
}

// kubernetesHostSteps prepare an existing host. The local records wait for the host step, which learns the address.
func kubernetesHostSteps(rb *Runbook, preflight engine.Step, s *kubernetes.Session) []engine.Step {
	keys := keysInUse(rb)
	return []engine.Step{
		entry(preflight, noGroup, keys.cluster),
		entry(kubernetes.KeysStep(s), groupProxmox+" "+groupKubeadm, keys.all, stepid.Preflight),
		entry(kubernetes.SealStep(s), groupKubeadm, keys.all, stepid.Keys),
		entry(rb.Backups.Step(), groupSNO, keys.all, stepid.Seal),
		entry(kubernetes.HostStep(s), groupKubeadm, keys.all, stepid.Seal, stepid.Backup),
		entry(rb.dns.LocalStep(), groupOPNsense, slices.Concat(keys.cluster, keys.localDNS), stepid.Host),
		entry(rb.dns.PublicStep(), groupDNS, slices.Concat(keys.cluster, keys.publicDNS), stepid.Preflight),
	}
}

// kubeadmSteps take a prepared machine to a cluster.
func kubeadmSteps(rb *Runbook, s *kubernetes.Session) []engine.Step {
	keys, k := keysInUse(rb), rb.Answers.Kubernetes
	steps := chain{needs: []string{stepid.Host}}
	steps.add(kubernetes.ToolsStep(s), groupKubeadm, keys.cluster)
	for _, step := range []engine.Step{
		kubernetes.ContainerdStep(s),
		kubernetes.ConfigStep(s),
		kubernetes.CertsStep(s),
		kubernetes.KubeconfigsStep(s),
		kubernetes.ControlPlaneStep(s),
		kubernetes.APIStep(s),
		kubernetes.UploadConfigStep(s),
		kubernetes.BootstrapTokenStep(s),
		kubernetes.KubeProxyStep(s),
		kubernetes.PodNetworkStep(s),
		kubernetes.ClusterDNSStep(s),
		charts.Step(rb.Cluster, stepid.Charts, "Charts", charts.ExceptDNS(k.Charts), charts.WaitUntilReady),
		manifests.Step(rb.Cluster, stepid.Manifests, "Manifests", k.Manifests),
		kubernetes.KubectlStep(s),
		kubernetes.CleanupStep(s),
	} {
		steps.add(step, groupKubeadm, keys.all)
	}
	return steps.list
}
