package cluster

import (
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/lab/node"
)

// Operator is a ClusterOperator at one moment.
type Operator struct {
	Name                             string
	Available, Progressing, Degraded bool
	Reason, Message                  string
}

// operatorOrder lists the operators in the order in which they become available.
const operatorOrder = `cloud-controller-manager cloud-credential config-operator network machine-approver cluster-autoscaler
	service-ca etcd dns storage insights baremetal control-plane-machine-set machine-api node-tuning
	csi-snapshot-controller kube-storage-version-migrator marketplace operator-lifecycle-manager
	operator-lifecycle-manager-catalog kube-controller-manager kube-scheduler machine-config kube-apiserver
	openshift-apiserver openshift-controller-manager operator-lifecycle-manager-packageserver openshift-samples
	image-registry ingress monitoring authentication console`

// rolledOut returns the fraction of the operators' rollout that is done.
func (c *Cluster) rolledOut() float64 {
	return min(max((c.lead.Progress-node.Rebooted)/(node.Initialized-node.Rebooted), 0), 1)
}

// Operators returns an OpenShift cluster's operators. A nil cluster has none.
func (c *Cluster) Operators() []Operator {
	if c == nil {
		return nil
	}
	return c.operators(c.count(func(m Member) bool { return m.installed() && !m.Up }))
}

// Operators goes by the Node objects, as the DaemonSets do. After a rollback those differ from the members.
func (c *controlPlane) Operators() []Operator {
	return c.operators(len(slices.DeleteFunc(c.List(Ref{Resource: nodes}), func(node Object) bool {
		m, found := c.member(Text(node, "metadata", "name"))
		return found && m.Up
	})))
}

// operators is given the number of nodes that are away.
func (c *Cluster) operators(away int) []Operator {
	onAControlPlane := func(holds func(Member) bool) bool {
		return c.count(func(m Member) bool { return m.IsControlPlane() && holds(m) }) > 0
	}
	degraded := onAControlPlane(func(m Member) bool { return m.Degraded })
	starting := onAControlPlane(func(m Member) bool { return m.Starting || m.Up && m.Guest.Expired })
	rolling := onAControlPlane(func(m Member) bool { return m.Rolling }) || c.lead.Progress < node.Complete

	names := slices.DeleteFunc(strings.Fields(operatorOrder), func(name string) bool { return slices.Contains(c.image().Disabled, name) })
	operators := make([]Operator, len(names))
	for i, name := range names {
		o := Operator{Name: name, Available: true, Reason: "AsExpected", Message: "All is well"}
		last := i >= len(names)-3
		switch {
		case degraded && name == "authentication":
			o = Operator{Name: name, Degraded: true, Reason: "OAuthServerRouteEndpointAccessibleController_SyncError",
				Message: "OAuthServerRouteEndpointAccessibleControllerDegraded: context deadline exceeded"}
		case float64(i+1) > c.rolledOut()*float64(len(names)), last && starting:
			o = Operator{Name: name, Progressing: true, Reason: "Deploying", Message: "Waiting for the deployment to roll out"}
		case rolling && (name == "kube-apiserver" || name == "authentication"):
			o.Progressing, o.Reason, o.Message = true, "NodeInstaller", "A new revision is rolling out"
		case away > 0 && (name == "dns" || name == "network"): // each has a pod on every node
			o.Progressing, o.Reason, o.Message = true, "Deploying", fmt.Sprintf("A DaemonSet is not available (awaiting %d nodes)", away)
		}
		operators[i] = o
	}
	return operators
}

// ProgressMessage returns the ClusterVersion's message during the install.
func (c *Cluster) ProgressMessage() string {
	const manifests = 860
	percent := 9 * int(c.rolledOut()*11) // in a few steps, as each one is a line of the log
	return fmt.Sprintf("Working towards %s: %d of %d done (%d%% complete)", c.image().Release, manifests*percent/100, manifests, percent)
}

func (c *Cluster) operatorAvailable(name string) bool {
	return slices.ContainsFunc(c.Operators(), func(o Operator) bool { return o.Name == name && o.Available })
}
