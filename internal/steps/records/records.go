// Package records owns a cluster's DNS records at any provider: the steps that
// write and remove them, and the checks of the network's DNS. It knows no
// distribution, and its table of drivers is all that it knows of providers.
package records

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// Needs is what a cluster asks of DNS. Its distribution decides that.
type Needs struct {
	// InternalAPI asks for the name api-int on the LAN.
	InternalAPI bool
	// Apps lists the names below apps that are in use, in full. One may be the wildcard.
	// If there are any, a provider gets the wildcard.
	Apps []string
	// Local and Public are further records for the two providers to hold. Several may share a name.
	Local, Public []dns.Record
	// WildcardStallsInstall means that the node does not install while a made-up
	// name resolves under the cluster's domain or under a domain that it searches.
	WildcardStallsInstall bool
	// Registries lists where the node pulls its first images from, each as HOST[:PORT][/PATH].
	Registries []string
}

// DNS makes the steps and checks of one cluster's DNS.
type DNS struct {
	cluster       *cluster.Cluster
	needs         Needs
	local, public scope
}

// New returns the DNS of a cluster.
func New(c *cluster.Cluster, needs Needs) DNS {
	of := func(name state.DNSScope) scope { return scope{name: name, cluster: c, needs: needs, logins: &logins{}} }
	return DNS{cluster: c, needs: needs, local: of(state.LocalDNS), public: of(state.PublicDNS)}
}

// LocalStep puts the cluster's records into the LAN's resolver, or with the
// manual provider shows and checks them.
func (d DNS) LocalStep(needs ...string) engine.Step {
	step := d.local.step(d.observeManual)
	step.ID, step.Title, step.Needs = stepid.LocalDNS, "Local DNS", needs
	step.Groups = []string{"opnsense"} // the name that --only and --skip have always taken, whatever the provider
	return step
}

// PublicStep points the API's and the apps' names on the internet at the user's proxy.
func (d DNS) PublicStep(needs ...string) engine.Step {
	step := d.public.step(d.observeManualPublic)
	step.ID, step.Title, step.Needs = stepid.PublicDNS, "Public DNS", needs
	step.Groups = []string{"dns"}
	return step
}

func (d DNS) wanted() wanted { return wantedBy(d.cluster, d.needs) }

func querier(c *cluster.Cluster) dns.Querier {
	return dns.Querier{Net: c.Net, Timeout: 2 * c.Pace.Probe}
}

// nameservers returns the first node's resolvers, as far as the answers name them.
func nameservers(c *cluster.Cluster) []netip.AddrPort {
	var servers []netip.AddrPort
	for _, addr := range c.FirstNode().Network.DNS().Servers {
		servers = append(servers, netip.AddrPortFrom(addr, dns.Port))
	}
	return servers
}

// named reports whether the cluster has its name. The wizard runs checks before it has.
func named(c *cluster.Cluster) bool {
	return c.Answers.Cluster.Name != "" && c.Answers.Cluster.BaseDomain != ""
}

// withoutForwards returns the records that a query can verify. A forward answers only while the node is up.
func withoutForwards(records []dns.Record) []dns.Record {
	return slices.DeleteFunc(slices.Clone(records), func(r dns.Record) bool { return r.Type == dns.Forward })
}

// recordLines returns records ready to copy, each on a new line.
func recordLines(records []dns.Record) string {
	var lines strings.Builder
	for _, record := range records {
		lines.WriteString("\n  " + record.String())
	}
	return lines.String()
}

func countRecords(records []dns.Record) string {
	if len(records) == 1 {
		return "1 record"
	}
	return fmt.Sprintf("%d records", len(records))
}
