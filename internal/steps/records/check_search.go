package records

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
func (d DNS) searchDomains() []searchDomain {
	a, settings := d.cluster.Answers, d.cluster.Answers.Node.DNS()
	var domains []searchDomain
	add := func(name string, verdict engine.Verdict, fix string) {
		if name = dns.Canonical(name); name != "" && !slices.ContainsFunc(domains, func(known searchDomain) bool { return known.name == name }) {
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
	if settings.FromDHCP && lanOf(d.cluster).hasWorkstation() && d.cluster.Net.SearchDomains != nil {
		for _, name := range d.cluster.Net.SearchDomains() {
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
func (d DNS) judgeSearch(ctx context.Context, domain string) engine.Outcome {
	if apps := d.wanted().appsDomain(); domain == apps || dns.Below(domain, apps) {
		return engine.VerdictStop.Say("any name under the search domain %s will resolve, through the cluster's own wildcard", domain)
	}
	suffix := d.cluster.Answers.Cluster.Domain() + "." + domain
	if len(suffix) > maxSuffix {
		suffix = domain
	}
	return judgeRandomName(d.askRandomName(ctx, suffix), domain)
}

func (d DNS) checkSearchDomains(ctx context.Context) engine.Outcome {
	if !named(d.cluster) {
		return engine.VerdictNotChecked.Say("the cluster has no name yet")
	}
	domains := d.searchDomains()
	if own, ok := d.hostnameSearchDomain(); ok {
		domains = append(domains, own)
	}
	outcomes := make([]engine.Outcome, len(domains))
	var wg sync.WaitGroup
	for i, domain := range domains {
		wg.Go(func() {
			if outcomes[i] = d.judgeSearch(ctx, domain.name); outcomes[i].Verdict == engine.VerdictStop {
				outcomes[i].Verdict, outcomes[i].Hint = domain.verdict, domain.fix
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
	for _, domain := range domains {
		names = append(names, domain.name)
	}
	slices.Sort(names)
	tried := strings.Join(slices.Compact(names), ", ")
	switch {
	case len(domains) == 0:
		return engine.VerdictPass.Say("the node has no search domain")
	case d.cluster.Answers.Node.DNS().FromDHCP && !lanOf(d.cluster).hasWorkstation():
		return engine.VerdictNotChecked.Say("the search domains that DHCP gives the node are not known from another subnet; there is no wildcard under %s", tried)
	}
	return engine.VerdictPass.Say("there is no wildcard under %s", tried)
}
