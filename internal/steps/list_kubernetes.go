package steps

import (
	"slices"

	"snowiz/internal/engine"
	"snowiz/internal/steps/addon/charts"
	"snowiz/internal/steps/addon/manifests"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/distro/kubernetes"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/stepid"
)

// kubernetesSteps is the kubeadm install. The first node's steps make the cluster, and the others then join it.
func kubernetesSteps(rb *Runbook, preflight engine.Step, k kubernetes.Distribution) []engine.Step {
	machineSteps, erases := kubernetesVMSteps, stepid.VM
	if !rb.FirstNode().IsVM() {
		machineSteps, erases = kubernetesHostSteps, stepid.Host
	}
	list := machineSteps(rb, preflight, k.Session)
	list = slices.Concat(list[:1], removalSteps(rb, erases), list[1:])
	for _, node := range rb.NodesWhere(isFurther) {
		list = append(list, prepareNodeSteps(rb, node, k)...)
	}
	return engine.Sort(append(list, kubeadmSteps(rb, k)...))
}

// kubernetesVMSteps make a VM, and prepare it for kubeadm.
func kubernetesVMSteps(rb *Runbook, preflight engine.Step, s *kubernetes.Session) []engine.Step {
	keys := keysInUse(rb)
	return []engine.Step{
		entry(preflight, noGroup, keys.cluster),
		entry(kubernetes.KeysStep(s), groupProxmox+" "+groupKubeadm, keys.all, stepid.Preflight),
		entry(kubernetes.CloudImageStep(s), groupProxmox, keys.all, stepid.Keys),
		entry(machine.Step(rb.vms.First()), groupProxmox, keys.all, stepid.CloudImage),
		kubernetesDNSStep(rb, stepid.Preflight),
		entry(rb.dns.PublicStep(), groupDNS, slices.Concat(keys.cluster, keys.publicDNS), stepid.Preflight),
		waitingFor(entry(kubernetes.SealStep(s), groupKubeadm, keys.all, stepid.VM), oldMachines(rb)...),
		entry(rb.Backups.Step(), groupSNO, keys.all, stepid.Seal),
		entry(machine.BootStep(rb.vms.First()), groupSNO, keys.all, stepid.Backup),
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
		kubernetesDNSStep(rb, stepid.Host),
		entry(rb.dns.PublicStep(), groupDNS, slices.Concat(keys.cluster, keys.publicDNS), stepid.Preflight),
	}
}

// oldMachines returns the steps that end an old cluster's further VMs, which must not run beside the new one.
func oldMachines(rb *Runbook) []string {
	return keysIf(rb.Phase().Rebuilding(), append(removals(rb), stepIDs(stepid.VM, rb.NodesWhere(func(n cluster.Node) bool { return !n.First && n.IsVM() }))...)...)
}

// kubernetesDNSStep waits for the steps that learn a host's address, or give one up.
func kubernetesDNSStep(rb *Runbook, needs string) engine.Step {
	keys, hosts := keysInUse(rb), rb.NodesWhere(func(n cluster.Node) bool { return !n.First && !n.IsVM() })
	return waitingFor(entry(rb.dns.LocalStep(), groupOPNsense, slices.Concat(keys.cluster, keys.localDNS), needs), append(removals(rb), stepIDs(stepid.Host, hosts)...)...)
}

// prepareNodeSteps make a further node ready to join, side by side with the first.
func prepareNodeSteps(rb *Runbook, node cluster.Node, k kubernetes.Distribution) (list []engine.Step) {
	keys, s, vm, id := keysInUse(rb), k.Of(node), rb.vms.Of(node), node.StepID
	hostNeeds := []string{stepid.Host}
	if node.IsVM() {
		uploader := vm.Uploads.Uploader()
		if uploader.Name == node.Name { // a shared storage has the file after the first upload
			list = append(list, entry(node.Step(kubernetes.CloudImageStep(s)), groupProxmox, keys.all, stepid.CloudImage))
		}
		list = append(list,
			furtherVMStep(rb, vm, keys.all, uploader.StepID(stepid.CloudImage)),
			entry(node.Step(machine.BootStep(vm)), groupSNO, keys.all, append(removals(rb), stepid.Backup, id(stepid.VM))...),
			entry(node.Step(kubernetes.SSHStep(s)), groupKubeadm, keys.all, id(stepid.Boot)))
		hostNeeds = append(hostNeeds, id(stepid.SSH))
	}
	return append(list,
		entry(node.Step(kubernetes.HostStep(s)), groupKubeadm, keys.all, append(hostNeeds, removals(rb)...)...),
		entry(node.Step(kubernetes.ToolsStep(s)), groupKubeadm, keys.cluster, id(stepid.Host), stepid.Tools),
		entry(node.Step(kubernetes.ContainerdStep(s)), groupKubeadm, keys.all, id(stepid.Tools)))
}

// kubeadmSteps take the prepared machines to a cluster.
func kubeadmSteps(rb *Runbook, k kubernetes.Distribution) []engine.Step {
	keys, wanted, s := keysInUse(rb), rb.Answers.Kubernetes, k.Session
	steps := chain{needs: []string{stepid.Host}}
	add := func(list ...engine.Step) {
		for _, step := range list {
			steps.add(step, groupKubeadm, keys.all)
		}
	}
	steps.add(kubernetes.ToolsStep(s), groupKubeadm, keys.cluster)
	add(kubernetes.ContainerdStep(s))
	if rb.Answers.HasSeveralControlPlanes() { // it needs their addresses, and no old cluster may hold the shared one
		steps.needs = append(steps.needs, stepIDs(stepid.Host, rb.NodesWhere(isControlPlane)[1:])...)
		add(kubernetes.KeepalivedStep(s))
	}
	add(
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
	)
	joins, planes := joinSteps(rb, k)
	steps.list, steps.needs = append(steps.list, joins...), append(steps.needs, planes...)
	// A worker that fails holds up nothing. The charts only give it its chance, since their pods may need it.
	for _, join := range joins {
		steps.after = append(steps.after, join.ID)
	}
	add(
		charts.Step(rb.Cluster, stepid.Charts, "Charts", charts.ExceptDNS(wanted.Charts), charts.WaitUntilReady),
		manifests.Step(rb.Cluster, stepid.Manifests, "Manifests", wanted.Manifests),
		kubernetes.KubectlStep(s),
		kubernetes.CleanupStep(s),
	)
	return steps.list
}

// joinSteps join the further nodes, and route between all. Planes are the steps that the further control planes end with.
func joinSteps(rb *Runbook, k kubernetes.Distribution) (list []engine.Step, planes []string) {
	uses, further := keysInUse(rb).all, rb.NodesWhere(isFurther)
	for _, node := range further {
		s, id := k.Of(node), node.StepID
		// Control planes join one at a time, since each changes etcd's majority.
		needs := slices.Concat([]string{stepid.ClusterDNS, id(stepid.Containerd)}, keysIf(!node.IsWorker(), planes...))
		join := entry(node.Step(kubernetes.JoinStep(s, k.Session)), groupKubeadm, uses, needs...)
		if node.IsWorker() { // the API may pause while etcd grows
			join = waitingFor(join, stepIDs(stepid.Join, rb.NodesWhere(isControlPlane)[1:])...)
		}
		list = append(list, join, entry(node.Step(kubernetes.PodNetworkStep(s)), groupKubeadm, uses, id(stepid.Join)))
		if !node.IsWorker() {
			list = append(list, entry(node.Step(kubernetes.KeepalivedStep(s)), groupKubeadm, uses, id(stepid.Join)))
			planes = append(planes, id(stepid.PodNetwork), id(stepid.Keepalived))
		}
	}
	if kubernetes.NeedsRoutes(rb.Cluster) {
		for _, node := range rb.Nodes() {
			routes := entry(node.Step(kubernetes.RoutesStep(k.Of(node))), groupKubeadm, uses, node.StepID(stepid.PodNetwork))
			list = append(list, waitingFor(routes, append(removals(rb), stepIDs(stepid.PodNetwork, further)...)...))
		}
	}
	return list, planes
}
