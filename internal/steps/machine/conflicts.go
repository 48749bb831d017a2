package machine

import (
	"context"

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
	facts, domain := o.cluster.State.Facts(), o.cluster.Answers.Cluster.Domain()
	return func(vm proxmox.VM) error {
		if describedCluster(vm.Config) != domain || vm.Config.UUID() == facts.InstallID && vm.ID == facts.VM.ID {
			return nil
		}
		return engine.Refused("%s already runs %s, from an install that the state folder %s does not know", vm, domain, o.cluster.State.Dir).
			WithHint("bring its state back with `snowiz restore %s`, or point --state-dir at it; to start over, delete that VM in Proxmox, "+
				"and any DNS records that its install made, since a new install would use them and never remove them", cluster.RestoreSource(o.cluster.Answers.Backup))
	}
}

// sameAddress finds another cluster's VM that has this address on this network, running or not.
func (o otherVMs) sameAddress() conflictRule {
	address, nic, domain := o.spec.addressText(), o.spec.nic(), o.cluster.Answers.Cluster.Domain()
	installID := o.cluster.State.Facts().InstallID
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
	return search.Found[0], why(search.Found[0])
}

// refuseDuplicate refuses to make a second VM for a cluster whose state is lost or elsewhere.
func (o otherVMs) refuseDuplicate(ctx context.Context) error {
	_, err := o.findConflict(ctx, o.sameCluster())
	return err
}

// RefuseDuplicate returns a refusal if a VM that this state does not know already runs the cluster.
func (m *VM) RefuseDuplicate(ctx context.Context) error { return m.others.refuseDuplicate(ctx) }
