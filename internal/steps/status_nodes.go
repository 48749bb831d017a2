package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"snowiz/internal/kube"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
)

// NodeStatus is one node as it is now. The JSON names are a public contract.
type NodeStatus struct {
	Name        string `json:"name"`
	Role        string `json:"role"`
	Address     string `json:"address,omitempty"`
	Status      string `json:"status"`
	Version     string `json:"version,omitempty"` // the kubelet's
	VM          string `json:"vm"`
	VMID        int    `json:"vmid,omitempty"`
	ProxmoxNode string `json:"proxmoxNode,omitempty"`
	// Pending describes the changes of its VM that wait for a restart.
	Pending []string `json:"pending,omitempty"`
}

// notJoined is the status of a node of which the cluster has no object.
const notJoined = "not joined"

// machineStatuses asks for all machines at once, in the order of machine.Group.VMs.
func machineStatuses(ctx context.Context, rb *Runbook) ([]NodeStatus, error) {
	statuses, why := make([]NodeStatus, len(rb.vms.VMs)), make([]error, len(rb.vms.VMs))
	var wg sync.WaitGroup
	for i, vm := range rb.vms.VMs {
		wg.Go(func() {
			var found machine.Status
			node := vm.Node()
			found, why[i] = vm.Status(ctx)
			statuses[i] = NodeStatus{Name: node.Name, Role: string(node.Role), Status: cluster.Unknown, VM: found.Word, VMID: found.ID, ProxmoxNode: found.ProxmoxNode, Pending: found.Pending}
			if node.Address.IsValid() {
				statuses[i].Address = node.Address.String()
			}
		})
	}
	wg.Wait()
	for i, err := range why { // a cause that all share is said once
		if err != nil && slices.ContainsFunc(why[:i], func(earlier error) bool { return earlier != nil && earlier.Error() == err.Error() }) {
			why[i] = nil
		}
	}
	return statuses, errors.Join(why...)
}

// machinesStatus sums up the machines in a few words.
func machinesStatus(nodes []NodeStatus) string {
	running, vms := 0, slices.DeleteFunc(slices.Clone(nodes), func(n NodeStatus) bool { return n.ProxmoxNode == "" })
	if !slices.ContainsFunc(vms, func(n NodeStatus) bool { return n.VM != nodes[0].VM }) {
		return nodes[0].VM
	}
	for _, n := range vms {
		if n.VM == machine.Running {
			running++
		}
	}
	return fmt.Sprintf("%d of %d running", running, len(vms))
}

// addNodeObjects adds what the cluster says of each node, if it has answered.
func addNodeObjects(rb *Runbook, statuses []NodeStatus, objects []kube.Node) {
	for i, vm := range rb.vms.VMs {
		switch object, s := objectOf(objects, vm.Node()), &statuses[i]; {
		case object != nil:
			s.Status, s.Version = nodeStatus([]kube.Node{*object}), object.Status.NodeInfo.KubeletVersion
			if object.Spec.Unschedulable {
				s.Status += ", cordoned"
			}
		case objects != nil:
			s.Status = notJoined
		}
	}
}

// PendingChanges describes, a line for each node, the changes that wait for a restart.
func (rb *Runbook) PendingChanges(ctx context.Context) []string {
	ctx, cancel := context.WithTimeout(ctx, statusLimit)
	defer cancel()
	nodes, _ := machineStatuses(ctx, rb) // a VM that cannot be read has none to offer
	return pendingChanges(nodes)
}

func pendingChanges(nodes []NodeStatus) (lines []string) {
	for _, n := range nodes {
		if len(n.Pending) > 0 {
			lines = append(lines, n.Name+": "+strings.Join(n.Pending, ", "))
		}
	}
	return lines
}
