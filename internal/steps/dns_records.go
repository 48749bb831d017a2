package steps

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/dns"
)

// nodeRecord points a name at the node. It has no value while the address is unknown.
func (in *Install) nodeRecord(name string) dns.Record {
	if !in.address().IsValid() {
		return dns.Record{Name: name, Type: dns.A}
	}
	return dns.Address(name, in.address())
}

// The cluster's names, before its domain.
const (
	apiPrefix         = "api."
	internalAPIPrefix = "api-int."
	appsPrefix        = "*.apps."
)

// lanRecords returns the records without which the cluster cannot be used. The API's is first.
func (in *Install) lanRecords() []dns.Record {
	domain := in.Answers.Cluster.Domain()
	names := []string{apiPrefix + domain, internalAPIPrefix + domain, appsPrefix + domain}
	if !in.Answers.IsOpenShift() {
		names = append(names[:1], namesUnderApps(in.Answers)...)
	}
	var records []dns.Record
	for _, name := range names {
		records = append(records, in.nodeRecord(name))
	}
	return records
}

// namesUnderApps returns the names below apps that the registry and the certificates have.
func namesUnderApps(a *answers.Answers) []string {
	var names []string
	if a.Registry.Enabled {
		names = append(names, a.Registry.Hostname)
	}
	for _, c := range a.Certificates {
		names = append(names, c.Hostnames...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !dns.Below(name, "apps."+a.Cluster.Domain()) })
}

// providerNames returns those of the names that a provider should hold. OpenShift
// uses them all. Kubernetes uses api, and the wildcard if it has a name under apps.
// It also keeps any name that it holds already, on which its user may have come to rely.
func (in *Install) providerNames(held []dns.Claim, prefixes ...string) []string {
	var names []string
	for _, prefix := range prefixes {
		name := prefix + in.Answers.Cluster.Domain()
		used := in.Answers.IsOpenShift() || prefix == apiPrefix || prefix == appsPrefix && len(namesUnderApps(in.Answers)) > 0
		if used || slices.ContainsFunc(held, func(c dns.Claim) bool { return c.Name == name || c.Type == dns.Forward && "*."+c.Name == name }) {
			names = append(names, name)
		}
	}
	return names
}

// nodeFQDN returns the node's full name. A bare host name goes under the cluster's domain.
func (in *Install) nodeFQDN() string {
	name := in.Answers.NodeName()
	if !strings.Contains(name, ".") {
		return dns.Join(name, in.Answers.Cluster.Domain())
	}
	return dns.Canonical(name)
}

// firewallRecords returns what OPNsense should hold. The node's row is first,
// because before 26.1.3 the first row of an address gets its PTR record.
func (in *Install) firewallRecords(held []dns.Claim) []dns.Record {
	records := []dns.Record{in.nodeRecord(in.nodeFQDN())}
	for _, name := range in.providerNames(held, apiPrefix, internalAPIPrefix, appsPrefix) {
		record := in.nodeRecord(name)
		if domain, wild := record.Wildcard(); wild && in.forwardsApps() {
			record.Name, record.Type = domain, dns.Forward
		}
		if !slices.Contains(records, record) {
			records = append(records, record)
		}
	}
	return records
}

// publicRecords returns what the zone on the internet should hold.
func (in *Install) publicRecords(held []dns.Claim) []dns.Record {
	var records []dns.Record
	for _, name := range in.providerNames(held, apiPrefix, appsPrefix) {
		record := dns.Address(name, in.Answers.DNS.Public.Address)
		record.TTL = in.Answers.DNS.Public.TTL
		records = append(records, record)
	}
	return records
}

func (in *Install) usesFirewall() bool {
	return in.Answers.DNS.Local.Provider == answers.ProviderOPNsense
}

func (in *Install) usesPublicDNS() bool {
	return in.Answers.DNS.Public.Provider == answers.ProviderDNSMadeEasy
}

func (in *Install) forwardsApps() bool {
	return in.usesFirewall() && in.Answers.DNS.Local.Apps == answers.AppsForward
}

// withoutApps leaves out the records below apps.
func (in *Install) withoutApps(records []dns.Record) []dns.Record {
	return slices.DeleteFunc(slices.Clone(records), func(r dns.Record) bool { return dns.Below(r.Name, "apps."+in.Answers.Cluster.Domain()) })
}

// answerable leaves out a forward, which answers only while the node is up.
func answerable(records []dns.Record) []dns.Record {
	return slices.DeleteFunc(slices.Clone(records), func(r dns.Record) bool { return r.Type == dns.Forward })
}

func (in *Install) querier() dns.Querier {
	return dns.Querier{Net: in.Net, Patience: 2 * in.Pace.Probe}
}

// nameservers returns the node's resolvers.
func (in *Install) nameservers() []netip.AddrPort {
	var servers []netip.AddrPort
	for _, addr := range in.Answers.Node.DNS().Servers {
		servers = append(servers, netip.AddrPortFrom(addr, dns.Port))
	}
	return servers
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
