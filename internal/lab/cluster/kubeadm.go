package cluster

import (
	"fmt"
	"slices"
)

// NewKubeadmNode returns the Node that a kubelet registers. It is not Ready until it has a pod network.
func NewKubeadmNode(name, version string) Object {
	return Object{
		"metadata": Object{"labels": Object{"kubernetes.io/hostname": name}},
		"status": Object{
			"conditions": []any{Condition("Ready", false, "", "cni plugin not initialized")},
			"nodeInfo":   Object{"kubeletVersion": version},
		},
	}
}

// registerKubeadmNodes gives each member whose kubelet runs a Node.
func registerKubeadmNodes(c *controlPlane) error {
	for _, m := range c.Members {
		if m.kubeletRuns() {
			c.Ensure(nodeRef(m.Name()), NewKubeadmNode(m.Name(), "v"+m.Guest.Image.Release))
			if m.Guest.Address.IsValid() {
				c.Patch(nodeRef(m.Name()), Object{"status": Object{"addresses": m.addresses()}})
			}
		}
	}
	return nil
}

// updateWorkloads stands in for a kubeadm cluster's controllers and kubelets. A DaemonSet
// runs at once on each node that is up, and other workloads as soon as one node is Ready.
func updateWorkloads(c *controlPlane) error {
	all := c.List(Ref{Resource: nodes})
	desired, running := float64(len(all)), float64(c.count(Member.kubeletRuns))
	for _, resource := range []string{"daemonsets.apps", "deployments.apps", "statefulsets.apps"} {
		for _, workload := range c.List(Ref{Resource: resource}) {
			replicas, given := Field(workload, "spec", "replicas").(float64)
			if !given {
				replicas = 1
			}
			status := Object{"observedGeneration": Field(workload, "metadata", "generation"), "replicas": replicas, "updatedReplicas": replicas}
			if resource == "daemonsets.apps" {
				status = Merge(status, Object{"desiredNumberScheduled": desired, "updatedNumberScheduled": desired, "numberAvailable": running})
			} else if slices.ContainsFunc(all, isReady) {
				status["availableReplicas"] = replicas
			}
			c.Patch(refOf(resource, workload), Object{"status": status})
		}
	}
	return nil
}

// allocateClusterIPs gives each Service an address.
func allocateClusterIPs(c *controlPlane) error {
	for _, service := range c.List(Ref{Resource: "services"}) {
		if Field(service, "spec", "clusterIPs") == nil {
			address := fmt.Sprintf("10.96.%d.%d", 1+c.Revision/250, 1+c.Revision%250)
			c.Patch(refOf("services", service), Object{"spec": Object{"clusterIPs": []any{address}}})
		}
	}
	return nil
}
