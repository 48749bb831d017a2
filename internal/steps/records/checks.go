package records

import (
	"context"
	"net/netip"
	"slices"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/steps/stepid"
)

// Checks returns the checks of the node's network and of the providers in use.
func (d DNS) Checks() []engine.Check {
	resolver := []string{"cluster.name", "cluster.baseDomain", "node.nameservers"}
	search := slices.Concat(resolver, []string{"node.searchDomains", "node.hostname", "node.dhcp", "node.nmstate"})
	node := d.cluster.FirstNode().Network
	install, boot := []string{stepid.LocalDNS, stepid.Image, stepid.Boot}, []string{stepid.Boot}
	installed := d.cluster.Phase().Installed() // wildcards trouble only the installer
	return append([]engine.Check{
		{Name: "dns-wildcard", Steps: install, Keys: resolver, NotNeeded: installed, Run: d.checkWildcard},
		{Name: "search-domain", Steps: install, Keys: search, NotNeeded: installed, Run: d.checkSearchDomains},
		{
			Name: "gateway", Steps: boot, Keys: []string{"node.address", "node.gateway"},
			NotNeeded: installed || !node.Gateway.IsValid() || node.DHCP,
			Run:       func(ctx context.Context) engine.Outcome { return lanOf(d.cluster).checkGateway(ctx) },
		},
		{
			Name: "resolver", Steps: boot, Keys: []string{"node.address", "node.nameservers"}, NotNeeded: installed || len(nameservers(d.cluster)) == 0,
			Run: func(ctx context.Context) engine.Outcome {
				return lanOf(d.cluster).checkResolvers(ctx, imageHosts(d.cluster.Answers.Proxy.HTTPS, d.needs.Registries))
			},
		},
		{Name: "dns-answers", Steps: []string{stepid.LocalDNS}, Keys: slices.Concat(resolver, []string{"node.address", "dns.local.provider"}), Run: d.checkAnswers},
	}, d.providerChecks()...)
}

// checkAnswers looks for DNS answers that would send clients to the wrong place.
// The step reports records that are merely missing.
func (d DNS) checkAnswers(ctx context.Context) engine.Outcome {
	if !named(d.cluster) || !d.cluster.APIAddress().Is4() {
		return engine.VerdictNotChecked.Say("the node's IPv4 address is not known yet")
	}
	records := d.wanted().onLAN()
	if d.wanted().forwardApps {
		records = d.wanted().withoutApps(records) // a query for the apps would wait for the node
	}
	for _, record := range records {
		records = append(records, dns.Record{Name: record.Name, Type: dns.AAAA})
	}
	replies := d.askLAN(ctx, records)
	if err := replies.Unreached(); err != nil {
		return engine.VerdictNotChecked.Because(err)
	}
	foreign := replies.Where(func(r dns.Reply) bool {
		return r.Record.Type == dns.AAAA && slices.ContainsFunc(r.Addrs, func(addr netip.Addr) bool {
			return !slices.ContainsFunc(d.cluster.Answers.Network.Machine, func(p netip.Prefix) bool { return p.Contains(addr) })
		})
	})
	if len(foreign) > 0 {
		return engine.VerdictWarn.Say("%s answers %s with the AAAA record %s, which is not the node; clients with IPv6 try that first",
			foreign[0].Server, foreign[0].Record.Name, foreign[0].Found()).WithHint("remove that AAAA record, or the wildcard that gives it")
	}
	wrong := replies.Wrong().Where(func(r dns.Reply) bool { return r.Record.Type == dns.A })
	if !d.local.settings().enabled() && suggestsRebindProtection(wrong) { // a resolver's own records are exempt from the protection
		hidden := wrong.Where(func(r dns.Reply) bool { return r.NoData })[0]
		return engine.VerdictWarn.Say("%s says that %s exists, but gives no address for it", hidden.Server, hidden.Record.Name).WithHint("%s", d.rebindHint())
	}
	return engine.VerdictPass.Say("no resolver gives a wrong address for the cluster's names")
}
