package steps

import (
	"context"
	"errors"
	"net/netip"
	"slices"

	"golang.org/x/sync/singleflight"

	"snowiz/internal/dns"
	"snowiz/internal/dns/dnsmadeeasy"
	"snowiz/internal/engine"
)

// checkDNSConflict is also heeded by the step: skipping it lets a clash through to the rollback.
const checkDNSConflict = "dns-conflict"

// dnsChecks returns the checks of the resolvers and of the DNS providers in use.
func (in *Install) dnsChecks() []engine.Check {
	names := []string{"cluster.name", "cluster.baseDomain"}
	resolver := slices.Concat(names, []string{"node.nameservers"})
	search := slices.Concat(resolver, []string{"node.searchDomains", "node.hostname", "node.dhcp", "node.nmstate"})
	node := in.Answers.Node
	access := []string{"dns.local.url", "dns.local.key", "dns.local.secret"}
	local, install := []string{LocalDNS}, []string{LocalDNS, Image, Boot}
	complete := !in.State.Facts().Completed.IsZero() // wildcards trouble only the installer
	var shared singleflight.Group                    // the firewall's two checks run together, on one reading
	return []engine.Check{
		{Name: "dns-wildcard", Steps: install, Keys: resolver, NotNeeded: complete, Run: in.checkWildcard},
		{Name: "search-domain", Steps: install, Keys: search, NotNeeded: complete, Run: in.checkSearchDomains},
		{
			Name: "gateway", Steps: []string{Boot}, Keys: []string{"node.address", "node.gateway"},
			NotNeeded: complete || !node.Gateway.IsValid() || node.DHCP,
			Run:       func(ctx context.Context) engine.Outcome { return in.nodeLAN().checkGateway(ctx) },
		},
		{
			Name: "resolver", Steps: []string{Boot}, Keys: []string{"node.address", "node.nameservers"}, NotNeeded: complete || len(in.nameservers()) == 0,
			Run: func(ctx context.Context) engine.Outcome {
				return in.nodeLAN().checkResolvers(ctx, imageHosts(in.Answers))
			},
		},
		{Name: "dns-answers", Steps: local, Keys: slices.Concat(resolver, []string{"node.address", "dns.local.provider"}), Run: in.checkAnswers},
		{Name: "opnsense", Steps: local, Keys: access, NotNeeded: !in.usesFirewall(), Run: in.firewallCheck(&shared, engine.VerdictStop, (*firewall).readiness)},
		{
			Name: checkDNSConflict, Steps: local, Keys: slices.Concat(names, access, []string{"node.address", "dns.local.apps"}),
			NotNeeded: !in.usesFirewall(), Run: in.firewallCheck(&shared, engine.VerdictNotChecked, (*firewall).conflicts),
		},
		{
			Name: "public-dns", Steps: []string{PublicDNS}, Keys: slices.Concat(names, []string{"dns.public.key", "dns.public.secret", "dns.public.address"}),
			NotNeeded: !in.usesPublicDNS(), Run: in.checkPublicZone,
		},
	}
}

func (in *Install) named() bool {
	return in.Answers.Cluster.Name != "" && in.Answers.Cluster.BaseDomain != ""
}

// checkAnswers looks for answers that would lead clients astray. Records that are
// merely missing are the step's business.
func (in *Install) checkAnswers(ctx context.Context) engine.Outcome {
	if !in.named() || !in.address().Is4() {
		return engine.VerdictNotChecked.Say("the node's IPv4 address is not known yet")
	}
	records := in.lanRecords()
	if in.forwardsApps() {
		records = in.withoutApps(records) // a query for the apps would wait for the node
	}
	for _, record := range records {
		records = append(records, dns.Record{Name: record.Name, Type: dns.AAAA})
	}
	replies := in.askLAN(ctx, records)
	if err := replies.Unreached(); err != nil {
		return engine.VerdictNotChecked.Because(err)
	}
	astray := replies.Where(func(r dns.Reply) bool {
		return r.Record.Type == dns.AAAA && slices.ContainsFunc(r.Addrs, func(addr netip.Addr) bool {
			return !slices.ContainsFunc(in.Answers.Network.Machine, func(p netip.Prefix) bool { return p.Contains(addr) })
		})
	})
	if len(astray) > 0 {
		return engine.VerdictWarn.Say("%s answers %s with the AAAA record %s, which is not the node; clients with IPv6 try that first",
			astray[0].Server, astray[0].Record.Name, astray[0].Found()).WithHint("remove that AAAA record, or the wildcard that gives it")
	}
	wrong := replies.Wrong().Where(func(r dns.Reply) bool { return r.Record.Type == dns.A })
	if !in.usesFirewall() && looksRebound(wrong) { // overrides are exempt from the protection
		hidden := wrong.Where(func(r dns.Reply) bool { return r.Emptied })[0]
		return engine.VerdictWarn.Say("%s says that %s exists, but gives no address for it", hidden.Server, hidden.Record.Name).WithHint("%s", in.rebindHint())
	}
	return engine.VerdictPass.Say("no answer leads clients astray")
}

// firewallCheck makes a check from a judgement of the firewall. A firewall that cannot be read gets the given verdict.
func (in *Install) firewallCheck(shared *singleflight.Group, unreadable engine.Verdict, judge func(*firewall) engine.Outcome) func(context.Context) engine.Outcome {
	return func(ctx context.Context) engine.Outcome {
		if in.Answers.DNS.Local.URL == "" || !in.firewallAccount().hasKey {
			return engine.VerdictNotChecked.Say("dns.local.url, dns.local.key or dns.local.secret is not available")
		}
		f, err, _ := shared.Do("", func() (any, error) { return in.currentFirewall(ctx) })
		switch {
		case err == nil:
			return judge(f.(*firewall))
		case ctx.Err() != nil:
			return engine.VerdictNotChecked.Say("%s did not answer in time", in.Answers.DNS.Local.URL)
		case unreadable == engine.VerdictNotChecked:
			return unreadable.Say("OPNsense could not be read")
		}
		return unreadable.Because(err)
	}
}

// conflicts judges what the firewall already holds against the wanted records.
func (f *firewall) conflicts() engine.Outcome {
	if !f.in.named() {
		return engine.VerdictNotChecked.Say("the cluster has no name yet")
	}
	wanted := f.wanted()
	plan, clashes := f.plan(wanted), f.clashes(wanted)
	if !f.in.address().IsValid() {
		return clashes // the step judges the values, once it has the address
	}
	objected := objection(plan, f.book.URL)
	switch {
	case clashes.Verdict == engine.VerdictPass:
		return objected
	case objected.Verdict == engine.VerdictStop:
		clashes.Text += "; " + objected.Text
	case !plan.Writes():
		clashes.Verdict = engine.VerdictWarn // snowiz has no reason to restart Unbound
	}
	return clashes
}

func (in *Install) checkPublicZone(ctx context.Context) engine.Outcome {
	if !in.named() || !in.publicAccount().hasKey || !in.Answers.DNS.Public.Address.IsValid() {
		return engine.VerdictNotChecked.Say("dns.public.key, dns.public.secret or dns.public.address is not available")
	}
	z, err := in.readPublicZone(ctx, nil)
	switch {
	case err != nil && ctx.Err() != nil, errors.Is(err, dnsmadeeasy.ErrRateLimit):
		return engine.VerdictNotChecked.Because(err)
	case err != nil:
		return engine.VerdictStop.Because(err)
	}
	o := objection(z.plan, z.book.Zone)
	if o.Verdict == engine.VerdictPass && len(z.warnings) > 0 {
		return engine.VerdictWarn.Say("%s", z.warnings[0].Text).WithHint("%s", z.warnings[0].Hint)
	}
	return o
}
