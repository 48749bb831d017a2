package machine

import (
	"context"
	"net/netip"
	"slices"
	"sync"

	"snowiz/internal/engine"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
	"snowiz/internal/wire"
)

// AddressCheck returns the check that nothing else has a new VM's address.
func AddressCheck(m *VM) engine.Check {
	rebuildKeepsIt := m.cluster.State.Facts().Replacing.Answers["node.address"] == m.node.Network.Address.String()
	return engine.Check{
		Name: "address", Steps: []string{stepid.Boot}, Keys: []string{"node.address"},
		NotNeeded: m.cluster.Phase().Sealed() || !m.node.IsVM() || rebuildKeepsIt,
		Run:       func(ctx context.Context) engine.Outcome { return checkAddress(ctx, m) },
	}
}

// checkAddress probes TCP ports, since ping needs privileges.
func checkAddress(ctx context.Context, m *VM) engine.Outcome {
	if name := clusterAtAddress(m); name != "" {
		return engine.VerdictStop.Say("%s is the address of the cluster %s", m.node.Address, name).WithHint("set node.address to a free one")
	}
	ports := []uint16{22, 80, 443, cluster.APIPort}
	found := make([]wire.Presence, len(ports))
	var wg sync.WaitGroup
	for i, port := range ports {
		wg.Go(func() { found[i] = m.cluster.Probe(ctx, m.node.Address, port) })
	}
	wg.Wait()
	if slices.Max(found) != wire.Silent || slices.Contains(m.cluster.Net.LocalAddrs(), m.node.Address) {
		// The check for a lost state stops the run then, with the hint that fits.
		if other, _ := m.others.findConflict(ctx, m.others.sameCluster()); other.ID != 0 {
			return engine.VerdictNotChecked.Say("%s answers, and may be %s, which runs this cluster", m.node.Address, other)
		}
		return engine.VerdictStop.Say("%s already answers, and it is not this cluster's VM", m.node.Address).
			WithHint("set node.address to a free one, or switch off the machine that has it")
	}
	return engine.VerdictPass.Say("nothing answers at %s", m.node.Address)
}

// checkVMAddress finds a cluster of another state folder, which may be switched off.
func (ch *checker) checkVMAddress(ctx context.Context) engine.Outcome {
	if clusterAtAddress(ch.VM) != "" {
		return engine.VerdictNotChecked.Say("another cluster of this state folder has the address")
	}
	if _, err := ch.others.findConflict(ctx, ch.others.sameAddress()); err != nil {
		return cluster.OutcomeOf(err)
	}
	return engine.VerdictPass.Say("no other cluster's VM has %s", ch.node.Address)
}

// clusterAtAddress returns the name of another cluster in the state folder that has this one's address, or "".
func clusterAtAddress(m *VM) string {
	for name, other := range m.cluster.State.OtherClusters() {
		phase := cluster.PhaseOf(other)
		for _, address := range []string{other.Seal.Answers["node.address"], other.Replacing.Answers["node.address"], other.Address} {
			if taken, _ := netip.ParsePrefix(address); taken.IsValid() && taken.Addr() == m.node.Address && phase != cluster.PhaseNew && !phase.Destroyed() {
				return name
			}
		}
	}
	return ""
}
