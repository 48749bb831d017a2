package rig

import (
	"slices"
	"strings"

	"snowiz/internal/lab/cluster"
	"snowiz/internal/lab/world"
)

// Entries for the answer nodes. The workers and the third control plane are on the lab's other Proxmox node.
const (
	ControlPlanes = "{name: cp2, role: control-plane, address: 192.0.2.51}, {name: cp3, role: control-plane, address: 192.0.2.52, proxmoxNode: pve2}"
	Worker1       = "{name: w1, address: 192.0.2.53, memory: 8GiB, proxmoxNode: pve2}"
	Worker2       = "{name: w2, address: 192.0.2.54, memory: 8GiB, proxmoxNode: pve2}"
)

// Nodes returns the pair for Answer that lists these further nodes.
func Nodes(entries ...string) []string {
	if entries == nil {
		return []string{"nodes", ""}
	}
	return []string{"nodes", "[" + strings.Join(entries, ", ") + "]"}
}

// ThreeControlPlanes returns the pairs for Answer that ask for three of OpenShift's, and for these workers.
func ThreeControlPlanes(workers ...string) []string {
	return append(Nodes(append([]string{ControlPlanes}, workers...)...), "network.apiAddress", "192.0.2.60", "network.ingressAddress", "192.0.2.61")
}

// ThreeKubernetesControlPlanes is ThreeControlPlanes for plain Kubernetes.
func ThreeKubernetesControlPlanes(workers ...string) []string {
	return slices.Concat(Kubernetes(), ThreeControlPlanes(workers...), []string{"network.ingressAddress", ""})
}

// VMOf returns the VM of a further node, or for the cluster's own name that of the first. It is nil if there is none.
func VMOf(w *world.World, node string) *world.VM {
	for _, vm := range w.VMs {
		if name := vm.Config["name"]; !vm.Foreign && (name == node || strings.HasSuffix(name, "-"+node)) {
			return vm
		}
	}
	return nil
}

// ReadyNodes returns the short names of the nodes that the cluster has as Ready and not cordoned, in order.
func (r *Rig) ReadyNodes() (names []string) {
	r.T.Helper()
	for _, node := range r.Objects().List(Ref("nodes")) {
		conditions, _ := cluster.Field(node, "status", "conditions").([]any)
		if cluster.Field(node, "spec", "unschedulable") != true && slices.ContainsFunc(conditions, func(entry any) bool {
			condition, _ := entry.(cluster.Object)
			return condition["type"] == "Ready" && condition["status"] == "True"
		}) {
			name, _, _ := strings.Cut(cluster.Text(node, "metadata", "name"), ".")
			names = append(names, name)
		}
	}
	return names
}

// Release returns the one that the cluster runs: OpenShift's newest that is complete, or that of all Kubernetes' kubelets, with spaces between any that differ.
func (r *Rig) Release() string {
	r.T.Helper()
	history, _ := cluster.Field(r.Object("clusterversions.config.openshift.io//version"), "status", "history").([]any)
	for _, entry := range history {
		if update, _ := entry.(cluster.Object); update["state"] == "Completed" {
			return cluster.Text(update, "version")
		}
	}
	var versions []string
	for _, node := range r.Objects().List(Ref("nodes")) {
		versions = append(versions, strings.TrimPrefix(cluster.Text(node, "status", "nodeInfo", "kubeletVersion"), "v"))
	}
	slices.Sort(versions)
	return strings.Join(slices.Compact(versions), " ")
}
