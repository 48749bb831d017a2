package records

import (
	"context"
	"slices"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/steps/stepid"
)

// askRandomName asks the node's resolvers for a made-up name under a domain. With
// DHCP they are not among the answers, and the workstation's stands in.
func (d DNS) askRandomName(ctx context.Context, domain string) dns.Replies {
	if len(nameservers(d.cluster)) == 0 && !d.cluster.Answers.Node.DNS().FromDHCP {
		return nil
	}
	return d.askLAN(ctx, []dns.Record{{Name: "*." + domain, Type: dns.A}, {Name: "*." + domain, Type: dns.AAAA}})
}

// judgeRandomName is VerdictStop if a made-up name resolved, which shows a wildcard under domain.
func judgeRandomName(replies dns.Replies, domain string) engine.Outcome {
	if len(replies) == 0 {
		return engine.VerdictNotChecked.Say("the answers name no resolver for the node")
	}
	if found := replies.Where(dns.Reply.Resolves); len(found) > 0 {
		return engine.VerdictStop.Say("any name under %s resolves: %s answers %s with %s", domain, found[0].Server, found[0].Asked, found[0].Found())
	}
	for _, reply := range replies {
		switch {
		case reply.Err != nil:
			return engine.VerdictNotChecked.Because(reply.Err)
		case reply.Failed:
			return engine.VerdictNotChecked.Say("%s could not look up %s", reply.Server, reply.Asked)
		}
	}
	return engine.VerdictPass.Say("made-up names do not resolve")
}

func (d DNS) checkWildcard(ctx context.Context) engine.Outcome {
	if !named(d.cluster) {
		return engine.VerdictNotChecked.Say("the cluster has no name yet")
	}
	domain := d.cluster.Answers.Cluster.Domain()
	replies := d.askRandomName(ctx, domain)
	o := judgeRandomName(replies, domain)
	switch {
	case o.Verdict != engine.VerdictStop:
		return o
	case !d.needs.WildcardStallsInstall:
		o.Verdict = engine.VerdictWarn
		return o.WithHint("Kubernetes does not mind, but a mistyped name will reach that address")
	case d.publicRecordsEndWildcard(ctx, replies.Where(dns.Reply.Resolves)):
		o.Verdict = engine.VerdictWarn
		return o.WithHint("that ends once the step %s has added the cluster's records to the wildcard's zone; the node waits until then", stepid.PublicDNS)
	}
	return o.WithHint("the installer waits for ever while such a name resolves: remove the wildcard, keep it to *.apps.%s, or choose another cluster.baseDomain. "+
		"If it is in a public zone, above %[1]s, it is enough to add api.%[1]s to that zone", domain)
}

// publicRecordsEndWildcard reports whether the replies came from a wildcard of the
// public zone that the cluster's own records will cut off. In a zone, a wildcard
// does not reach below a name that has records under it.
func (d DNS) publicRecordsEndWildcard(ctx context.Context, found dns.Replies) bool {
	if !d.canReadPublicZone() {
		return false
	}
	se, err := d.public.inspect(ctx)
	domain := d.cluster.Answers.Cluster.Domain()
	if err != nil || slices.ContainsFunc(se.Rows, func(row dns.Row) bool { return row.Name == domain || dns.Below(row.Name, domain) }) {
		return false
	}
	return !slices.ContainsFunc(found, func(reply dns.Reply) bool {
		return !slices.ContainsFunc(se.Rows, func(row dns.Row) bool {
			above, wild := row.Wildcard()
			return wild && dns.Below(domain, above) && (row.Type == dns.CNAME || row.Value == reply.Addrs[0].String())
		})
	})
}
