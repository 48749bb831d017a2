package machine

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"sync"

	"snowiz/internal/engine"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
	"snowiz/internal/wire"
)

// AddressChecks returns the checks, to be merged, that nothing else has a new VM's address or a shared one.
func AddressChecks(g *Group) (checks []engine.Check) {
	c := g.First().cluster
	check := func(m *VM, key string, address netip.Addr, notNeeded bool) engine.Check {
		return engine.Check{
			Name: "address", Steps: []string{stepid.Boot, stepid.Keepalived}, Keys: []string{key}, NotNeeded: notNeeded || m.node.Phase().Sealed() || c.HeldByOldBuild(address),
			Run: func(ctx context.Context) engine.Outcome { return checkAddress(ctx, m, key, address) },
		}
	}
	for _, node := range c.Nodes() {
		checks = append(checks, node.Checks(check(g.Of(node), "node.address", node.Address, !node.IsVM()))...)
	}
	shared := c.Answers.Network
	return append(checks,
		check(g.First(), "network.apiAddress", shared.APIAddress, !shared.APIAddress.IsValid()),
		check(g.First(), "network.ingressAddress", shared.IngressAddress, !shared.IngressAddress.IsValid()))
}

func checkAddress(ctx context.Context, m *VM, key string, address netip.Addr) engine.Outcome {
	if name := clusterAtAddress(m.cluster, address); name != "" {
		return engine.VerdictStop.Say("%s is the address of the cluster %s", address, name).WithHint("set %s to a free one", key)
	}
	for _, node := range m.cluster.DepartedNodes() {
		if node.Address == address {
			return engine.VerdictPass.Say("%s is free once the node %s is removed", address, node.Name)
		}
	}
	if !answersAt(ctx, m.cluster, address) {
		return engine.VerdictPass.Say("nothing answers at %s", address)
	}
	if m.node.IsVM() {
		// The check for a lost state stops the run then, with the hint that fits.
		if other, _ := m.others.findConflict(ctx, m.others.sameCluster()); other.ID != 0 {
			return engine.VerdictNotChecked.Say("%s answers, and may belong to the cluster that runs in %s", address, other)
		}
		if own, found, _ := m.findUnrecorded(ctx); found && noteOf(own.Config, addressNote) == address.String() {
			return engine.VerdictPass.Say("%s is the node's own %s", address, own)
		}
	}
	return engine.VerdictStop.Say("%s already answers, and it is not this cluster's VM", address).WithHint("set %s to a free one, or switch off the machine that has it", key)
}

// answersAt probes TCP ports, since ping needs privileges.
func answersAt(ctx context.Context, c *cluster.Cluster, address netip.Addr) bool {
	ports := []uint16{22, 80, 443, cluster.APIPort}
	found := make([]wire.Presence, len(ports))
	var wg sync.WaitGroup
	for i, port := range ports {
		wg.Go(func() { found[i] = c.Probe(ctx, address, port) })
	}
	wg.Wait()
	return slices.Max(found) != wire.Silent || slices.Contains(c.Net.LocalAddrs(), address)
}

// FreeAddress proposes an address for a further node: the next one after the first node's that the answers
// and the other clusters do not use, and at which nothing answers. It is invalid if none is found.
func FreeAddress(ctx context.Context, c *cluster.Cluster) netip.Addr {
	const tried = 13 // side by side, since some may turn out to be in use
	a := c.Answers
	used := append([]netip.Addr{a.Node.Gateway, a.Network.APIAddress, a.Network.IngressAddress}, a.Node.Nameservers...)
	for _, node := range c.Nodes() {
		used = append(used, node.Address)
	}
	for _, other := range c.State.OtherClusters() {
		used = append(used, cluster.AddressesOf(other)...)
	}
	var candidates []netip.Addr
	for next := a.Node.Address.Addr().Next(); a.Node.Address.Contains(next.Next()) && len(candidates) < tried; next = next.Next() {
		if !slices.Contains(used, next) {
			candidates = append(candidates, next)
		}
	}
	var wg sync.WaitGroup
	for i, address := range candidates {
		wg.Go(func() {
			if answersAt(ctx, c, address) {
				candidates[i] = netip.Addr{}
			}
		})
	}
	wg.Wait()
	return cmp.Or(candidates...)
}

// checkVMAddress finds a cluster of another state folder, which may be switched off.
func (ch *checker) checkVMAddress(ctx context.Context) engine.Outcome {
	if clusterAtAddress(ch.cluster, ch.node.Address) != "" {
		return engine.VerdictNotChecked.Say("another cluster of this state folder has the address")
	}
	if _, err := ch.others.findConflict(ctx, ch.others.sameAddress()); err != nil {
		return cluster.OutcomeOf(err)
	}
	return engine.VerdictPass.Say("no other cluster's VM has %s", ch.node.Address)
}

// clusterAtAddress returns the name of another cluster in the state folder that has an address, or "".
func clusterAtAddress(c *cluster.Cluster, address netip.Addr) string {
	for name, other := range c.State.OtherClusters() {
		if phase := cluster.PhaseOf(other); phase != cluster.PhaseNew && !phase.Destroyed() && slices.Contains(cluster.AddressesOf(other), address) {
			return name
		}
	}
	return ""
}
