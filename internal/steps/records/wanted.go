package records

import (
	"net/netip"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/dns"
	"snowiz/internal/steps/cluster"
)

// wanted works out the records that a cluster should have. An address that is
// not known yet gives records without a value.
type wanted struct {
	Needs
	domain       string
	api, ingress netip.Addr
	nodes        []dns.Record
	forwardApps  bool // the local provider gets a query forward in place of the wildcard
	proxy        netip.Addr
	publicTTL    int
}

func wantedBy(c *cluster.Cluster, needs Needs) wanted {
	a := c.Answers
	local, _ := driverOf(a.DNS.Local.Provider)
	w := wanted{
		Needs: needs, domain: a.Cluster.Domain(), api: c.APIAddress(), ingress: c.IngressAddress(),
		forwardApps: a.DNS.Local.Apps == answers.AppsForward && slices.Contains(local.Types, dns.Forward),
		proxy:       a.DNS.Public.Address, publicTTL: a.DNS.Public.TTL,
	}
	// A departed node keeps its record until it is removed.
	for _, node := range append(c.Nodes(), c.DepartedNodes()...) {
		name := node.Hostname
		if !node.First && !node.Address.IsValid() {
			continue
		}
		if node.First {
			name = a.NodeName() // the record keeps the long name when ChooseHostname has shortened it
		}
		if !strings.Contains(name, ".") {
			name = dns.Join(name, w.domain)
		}
		w.nodes = append(w.nodes, address(dns.Canonical(name), node.Address))
	}
	return w
}

func address(name string, addr netip.Addr) dns.Record {
	if !addr.IsValid() {
		return dns.Record{Name: name, Type: dns.A}
	}
	return dns.Address(name, addr)
}

func (w wanted) apiName() string         { return "api." + w.domain }
func (w wanted) internalAPIName() string { return "api-int." + w.domain }
func (w wanted) appsDomain() string      { return "apps." + w.domain }
func (w wanted) wildcardName() string    { return "*." + w.appsDomain() }

// onLAN returns the records without which the cluster cannot be used. The API's is first.
func (w wanted) onLAN() []dns.Record {
	records := []dns.Record{address(w.apiName(), w.api)}
	if w.InternalAPI {
		records = append(records, address(w.internalAPIName(), w.api))
	}
	for _, name := range w.Apps {
		records = append(records, address(name, w.ingress))
	}
	return records
}

// local returns what the local provider should hold. A name that it holds already
// stays even if the cluster does not need it, since the user may have come to rely on it.
// The nodes are first, because some providers give an address's PTR record to its first row.
func (w wanted) local(held []dns.Claim) []dns.Record {
	records := append(slices.Clone(w.nodes), address(w.apiName(), w.api))
	if w.InternalAPI || holds(held, w.internalAPIName()) {
		records = append(records, address(w.internalAPIName(), w.api))
	}
	if len(w.Apps) > 0 || holds(held, w.wildcardName()) {
		apps := address(w.wildcardName(), w.ingress)
		if w.forwardApps {
			apps.Name, apps.Type = w.appsDomain(), dns.Forward
		}
		records = append(records, apps)
	}
	return distinct(append(records, w.Local...))
}

// public is local for the zone on the internet, where the names point to the user's proxy.
func (w wanted) public(held []dns.Claim) []dns.Record {
	var records []dns.Record
	if w.proxy.IsValid() {
		records = append(records, dns.Address(w.apiName(), w.proxy))
	}
	if w.proxy.IsValid() && (len(w.Apps) > 0 || holds(held, w.wildcardName())) {
		records = append(records, dns.Address(w.wildcardName(), w.proxy))
	}
	records = append(records, w.Public...)
	for i := range records {
		if records[i].TTL == 0 {
			records[i].TTL = w.publicTTL
		}
	}
	return distinct(records)
}

// withoutApps leaves out the records below apps.
func (w wanted) withoutApps(records []dns.Record) []dns.Record {
	return slices.DeleteFunc(slices.Clone(records), func(r dns.Record) bool { return dns.Below(r.Name, w.appsDomain()) })
}

// holds reports whether an address record or a forward of ours answers for the name.
func holds(claims []dns.Claim, name string) bool {
	return slices.ContainsFunc(claims, func(c dns.Claim) bool {
		return c.Name == name && c.Record().IsAddress() || c.Type == dns.Forward && "*."+c.Name == name
	})
}

// distinct keeps the first record of each name, type and value.
func distinct(records []dns.Record) []dns.Record {
	var kept []dns.Record
	for _, r := range records {
		if !slices.Contains(dns.Values(kept, r), r.Value) {
			kept = append(kept, r)
		}
	}
	return kept
}
