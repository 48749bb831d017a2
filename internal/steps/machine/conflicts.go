package machine

import (
	"context"
	"fmt"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/steps/cluster"
)

// otherVMs searches Proxmox for a VM that keeps this cluster from getting one.
type otherVMs struct {
	cluster *cluster.Cluster
	spec    vmSpec
}

// A conflictRule returns why another VM keeps this cluster from getting one, or nil.
type conflictRule func(proxmox.VM) error

// sameCluster finds a VM of this cluster that this state does not know.
func (o otherVMs) sameCluster() conflictRule {
	domain := o.cluster.Answers.Cluster.Domain()
	return func(vm proxmox.VM) error {
		// The first node's VM may be made at the same moment, so the facts are read for each VM.
		facts := o.cluster.State.View()
		first := vm.Config.UUID() == facts.InstallID && (vm.ID == facts.VM.ID || !o.spec.node.First && facts.VM.ID != 0)
		if describedCluster(vm.Config) != domain || first || o.furtherNodeIn(vm) != "" {
			return nil
		}
		return engine.Refused("%s already runs %s, from an install that the state folder %s does not know", vm, domain, o.cluster.State.Dir).
			WithHint("bring its state back with `%s`, or point --state-dir at it; to start over, delete that cluster's VMs in Proxmox, "+
				"and any DNS records that its install made, since a new install would use them and never remove them", o.cluster.RestoreCommand())
	}
}

// furtherNodeIn returns the name of this install's further node that a VM was made for, or "".
func (o otherVMs) furtherNodeIn(vm proxmox.VM) string {
	if name := noteOf(vm.Config, nodeNote); name != "" && vm.Config.UUID() == cluster.NodeMarker(o.cluster.State.View().InstallID, name) {
		return name
	}
	return ""
}

// unknownNode finds a VM of this install that was made since this state was saved.
func (o otherVMs) unknownNode() conflictRule {
	return func(vm proxmox.VM) error {
		name, facts := o.furtherNodeIn(vm), o.cluster.State.View()
		if known := facts.Node(name); name == "" || known != nil && known.VM.ID != 0 {
			return nil
		}
		return engine.Refused("%s is the cluster's node %s, which was added since this state was saved", vm, name).
			WithHint("bring the newest state back with `%s`; or list that node under nodes and apply the answers; or delete the VM in Proxmox", o.cluster.RestoreCommand())
	}
}

// sameAddress finds another cluster's VM that has this address on this network, running or not.
func (o otherVMs) sameAddress() conflictRule {
	address, nic, domain := o.spec.addressText(), o.spec.nic(), o.cluster.Answers.Cluster.Domain()
	installID := o.cluster.State.View().InstallID
	waived := o.cluster.Skips("address") || o.cluster.Skips(checkVMAddress)
	return func(vm proxmox.VM) error {
		other := describedCluster(vm.Config)
		if waived || other == "" || other == domain || vm.Config.UUID() == installID || address == "" || noteOf(vm.Config, addressNote) != address {
			return nil
		}
		for _, field := range []string{"bridge", "tag"} {
			if proxmox.Property(vm.Config["net0"], field) != proxmox.Property(nic, field) {
				return nil
			}
		}
		return engine.Refused("%s is the address of %s, the cluster in %s", address, other, vm).WithHint("set node.address to a free one")
	}
}

// findConflict returns the first VM that breaks a rule, with the refusal as the error.
func (o otherVMs) findConflict(ctx context.Context, rules ...conflictRule) (proxmox.VM, error) {
	why := func(vm proxmox.VM) error {
		for _, rule := range rules {
			if err := rule(vm); err != nil {
				return err
			}
		}
		return nil
	}
	search, err := o.cluster.Proxmox().Find(ctx, func(vm proxmox.VM) bool { return why(vm) != nil })
	if err != nil || len(search.Found) == 0 {
		return proxmox.VM{}, err
	}
	var further []string
	for _, vm := range search.Found[1:] {
		further = append(further, vm.String())
	}
	if err = why(search.Found[0]); further != nil {
		err = fmt.Errorf("%w; see also %s", err, strings.Join(further, ", "))
	}
	return search.Found[0], err
}

// refuseDuplicate refuses to make a second VM for a cluster whose state is lost or elsewhere.
func (o otherVMs) refuseDuplicate(ctx context.Context) error {
	_, err := o.findConflict(ctx, o.sameCluster())
	return err
}

// RefuseDuplicate returns a refusal if a VM that this state does not know already runs the cluster.
func (m *VM) RefuseDuplicate(ctx context.Context) error { return m.others.refuseDuplicate(ctx) }
