package steps

import (
	"context"
	"net/netip"
	"slices"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/steps/machine"
)

// commonChecks are those that every distribution has.
func (in *Install) commonChecks() []engine.Check {
	facts := in.State.Facts()
	return []engine.Check{
		machine.AddressCheck(in.machine()),
		{Name: "ranges", Steps: []string{Seal}, Keys: []string{"node.address", "network.pods", "network.services"}, NotNeeded: facts.Sealed(), Run: in.checkRanges},
		in.Backups().WritableCheck(),
	}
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
