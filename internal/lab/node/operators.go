package node

import (
	"fmt"
	"slices"
	"strings"
)

// Operator is a ClusterOperator at one moment.
type Operator struct {
	Name                             string
	Available, Progressing, Degraded bool
	Reason, Message                  string
}

// rollout lists the operators in the order in which they become available.
const rollout = `cloud-controller-manager cloud-credential config-operator network machine-approver cluster-autoscaler
	service-ca etcd dns storage insights baremetal control-plane-machine-set machine-api node-tuning
	csi-snapshot-controller kube-storage-version-migrator marketplace operator-lifecycle-manager
	operator-lifecycle-manager-catalog kube-controller-manager kube-scheduler machine-config kube-apiserver
	openshift-apiserver openshift-controller-manager operator-lifecycle-manager-packageserver openshift-samples
	image-registry ingress monitoring authentication console`

// rolledOut returns the share of the operators' rollout that is done.
func (s Status) rolledOut() float64 {
	return min(max((s.Progress-Rebooted)/(Initialized-Rebooted), 0), 1)
}

// Operators returns the cluster's operators.
func (s Status) Operators() []Operator {
	if s.Guest == nil || s.Guest.Image == nil {
		return nil
	}
	names := slices.DeleteFunc(strings.Fields(rollout), func(name string) bool { return slices.Contains(s.Guest.Image.Disabled, name) })
	operators := make([]Operator, len(names))
	for i, name := range names {
		o := Operator{Name: name, Available: true, Reason: "AsExpected", Message: "All is well"}
		last := i >= len(names)-3
		switch {
		case s.Degraded && name == "authentication":
			o = Operator{Name: name, Degraded: true, Reason: "OAuthServerRouteEndpointAccessibleController_SyncError",
				Message: "OAuthServerRouteEndpointAccessibleControllerDegraded: context deadline exceeded"}
		case float64(i+1) > s.rolledOut()*float64(len(names)), last && (s.Settling || s.Guest.Expired):
			o = Operator{Name: name, Progressing: true, Reason: "Deploying", Message: "Waiting for the deployment to roll out"}
		case (s.Progress < Complete || s.Rolling) && (name == "kube-apiserver" || name == "authentication"):
			o.Progressing, o.Reason, o.Message = true, "NodeInstaller", "A new revision is rolling out"
		}
		operators[i] = o
	}
	return operators
}

// Working returns the ClusterVersion's message during the install.
func (s Status) Working() string {
	const manifests = 860
	percent := 9 * int(s.rolledOut()*11) // in a few steps, as each one is a line of the log
	return fmt.Sprintf("Working towards %s: %d of %d done (%d%% complete)", s.Guest.Image.Release, manifests*percent/100, manifests, percent)
}
