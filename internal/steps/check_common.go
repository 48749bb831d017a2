package steps

import (
	"context"
	"net/netip"
	"slices"
	"sync"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/wire"
)

// commonChecks are those that every distribution has.
func (in *Install) commonChecks() []engine.Check {
	facts, a := in.State.Facts(), in.Answers
	return []engine.Check{
		{
			Name: "address", Steps: []string{Boot}, Keys: []string{"node.address"}, Run: in.checkAddress,
			NotNeeded: facts.Sealed() || !a.UsesProxmox() || facts.Replacing.Answers["node.address"] == a.Node.Address.String(),
		},
		{Name: "ranges", Steps: []string{Seal}, Keys: []string{"node.address", "network.pods", "network.services"}, NotNeeded: facts.Sealed(), Run: in.checkRanges},
		{Name: "backup", Steps: []string{Backup}, Keys: []string{"backup.ssh", "backup.dir"}, NotNeeded: facts.Sealed() || a.Backup.Dir == "", Run: in.checkBackup},
	}
}

// checkAddress knocks over TCP, since ping needs privileges.
func (in *Install) checkAddress(ctx context.Context) engine.Outcome {
	if name := in.neighbourAtAddress(); name != "" {
		return engine.VerdictStop.Say("%s is the address of the cluster %s", in.address(), name).WithHint("set node.address to a free one")
	}
	ports := []uint16{22, 80, 443, apiPort}
	found := make([]wire.Presence, len(ports))
	var wg sync.WaitGroup
	for i, port := range ports {
		wg.Go(func() { found[i] = in.probe(ctx, port) })
	}
	wg.Wait()
	if slices.Max(found) != wire.Silent || slices.Contains(in.Net.LocalAddrs(), in.address()) {
		return engine.VerdictStop.Say("%s already answers, and it is not this cluster's VM", in.address()).
			WithHint("set node.address to a free one, or switch off the machine that has it")
	}
	return engine.VerdictPass.Say("nothing answers at %s", in.address())
}

// checkRanges looks at the workstation; validation has covered the node and its resolvers.
func (in *Install) checkRanges(context.Context) engine.Outcome {
	n := in.Answers.Network
	local := in.Net.LocalAddrs()
	taken := slices.Concat(n.Machine, n.Pods, n.Services)
	for _, addr := range local {
		taken = append(taken, netip.PrefixFrom(addr, addr.BitLen()))
	}
	var f faults
	for _, r := range []struct {
		key    string
		ranges []netip.Prefix
	}{{"network.pods", n.Pods}, {"network.services", n.Services}} {
		for _, prefix := range r.ranges {
			if i := slices.IndexFunc(local, prefix.Contains); i >= 0 {
				hint := "set " + r.key + " to a free range"
				if free := answers.FreeRange(prefix, 132, taken); free.IsValid() {
					taken, hint = append(taken, free), hint+", such as "+free.String()
				}
				f.Add(engine.VerdictStop, hint,
					"this workstation's address %s lies in %s (%s), so the cluster could not answer it", local[i], r.key, prefix)
			}
		}
	}
	return f.OrPass("the cluster's ranges do not hide this workstation")
}

func (in *Install) checkBackup(ctx context.Context) engine.Outcome {
	if err := in.backupPlace().Probe(ctx); err != nil {
		o := engine.VerdictStop.Because(err)
		if o.Hint == "" {
			o.Hint = "set backup.dir to a folder that can be written"
		}
		return o
	}
	return engine.VerdictPass.Say("%s can be written", in.backupPlace())
}
