package steps

import (
	"context"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
)

// maxSuffix is the longest domain that leaves room for the agent's made-up label within a DNS name.
const maxSuffix = 253 - len("validateNoWildcardDNS.")

// searchDomain is a domain that the node appends to names.
type searchDomain struct {
	name    string
	verdict engine.Verdict // of a wildcard under it
	fix     string
}

// searchDomains returns every domain that the node will search, or with DHCP may search.
func (in *Install) searchDomains() []searchDomain {
	a, settings := in.Answers, in.Answers.Node.DNS()
	var domains []searchDomain
	add := func(name string, verdict engine.Verdict, fix string) {
		if name = dns.Canonical(name); name != "" && !slices.ContainsFunc(domains, func(d searchDomain) bool { return d.name == name }) {
			domains = append(domains, searchDomain{name, verdict, fix})
		}
	}
	key := "node.searchDomains"
	if len(a.Node.NMState) > 0 {
		key = "node.nmstate"
	}
	for _, name := range settings.Search {
		add(name, engine.VerdictStop, "the node appends it to names, so they all resolve to that address: take it out of "+key+", or remove the wildcard")
	}
	const dhcpFix = "set node.nameservers, so that the node takes no DNS settings from DHCP; or take the domain out of the DHCP server's options, or remove the wildcard"
	if settings.FromDHCP && in.nodeLAN().hasWorkstation() && in.Net.SearchDomains != nil {
		for _, name := range in.Net.SearchDomains() {
			add(name, engine.VerdictStop, "this workstation searches that domain, so DHCP on the same subnet will most likely have the node search it too: "+dhcpFix)
		}
	}
	if settings.FromDHCP {
		likely := []string{a.Cluster.BaseDomain}
		if firewall, err := url.Parse(a.DNS.Local.URL); err == nil {
			if _, err := netip.ParseAddr(firewall.Hostname()); err != nil {
				likely = append(likely, hostDomain(firewall.Hostname()))
			}
		}
		for _, name := range likely {
			add(name, engine.VerdictWarn, "if DHCP hands out that domain, every name resolves on the node, and the install stalls: "+dhcpFix)
		}
	}
	return domains
}

// hostDomain returns a host name without its first label. NetworkManager adds that to the search list.
func hostDomain(hostname string) string {
	_, domain, _ := strings.Cut(hostname, ".")
	return domain
}

// judgeSearch tries a made-up name of the cluster's with a search domain appended, as the installer's agent does.
func (in *Install) judgeSearch(ctx context.Context, domain string) engine.Outcome {
	cluster := in.Answers.Cluster.Domain()
	if apps := "apps." + cluster; domain == apps || dns.Below(domain, apps) {
		return engine.VerdictStop.Say("any name under the search domain %s will resolve, through the cluster's own wildcard", domain)
	}
	suffix := cluster + "." + domain
	if len(suffix) > maxSuffix {
		suffix = domain
	}
	return judgeMadeUp(in.askMadeUp(ctx, suffix), domain)
}

func (in *Install) checkSearchDomains(ctx context.Context) engine.Outcome {
	if !in.named() {
		return engine.VerdictNotChecked.Say("the cluster has no name yet")
	}
	domains := in.searchDomains()
	if own, ok := in.hostnameSearchDomain(); ok {
		domains = append(domains, own)
	}
	outcomes := make([]engine.Outcome, len(domains))
	var wg sync.WaitGroup
	for i, d := range domains {
		wg.Go(func() {
			if outcomes[i] = in.judgeSearch(ctx, d.name); outcomes[i].Verdict == engine.VerdictStop {
				outcomes[i].Verdict, outcomes[i].Hint = d.verdict, d.fix
			}
		})
	}
	wg.Wait()
	for _, verdict := range []engine.Verdict{engine.VerdictStop, engine.VerdictWarn, engine.VerdictNotChecked} {
		if i := slices.IndexFunc(outcomes, func(o engine.Outcome) bool { return o.Verdict == verdict }); i >= 0 {
			return outcomes[i]
		}
	}
	var names []string
	for _, d := range domains {
		names = append(names, d.name)
	}
	slices.Sort(names)
	tried := strings.Join(slices.Compact(names), ", ")
	switch {
	case len(domains) == 0:
		return engine.VerdictPass.Say("the node has no search domain")
	case in.Answers.Node.DNS().FromDHCP && !in.nodeLAN().hasWorkstation():
		return engine.VerdictNotChecked.Say("the search domains that DHCP gives the node are not known from another subnet; there is no wildcard under %s", tried)
	}
	return engine.VerdictPass.Say("there is no wildcard under %s", tried)
}
