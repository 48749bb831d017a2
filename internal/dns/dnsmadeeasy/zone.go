package dnsmadeeasy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
)

// ErrNoZone means that the account has no such zone.
var ErrNoZone = fmt.Errorf("the DNS Made Easy account has %w", dns.ErrNoZone)

// Domain describes a zone of the account.
type Domain struct {
	ID          int64
	Name        string
	NameServers []NameServer
	// VanityNameServers are the account's own names for those servers.
	VanityNameServers []NameServer
	// DelegateNameServers are the servers that the parent zone names.
	DelegateNameServers []string
}

// NameServer is one of the service's servers.
type NameServer struct{ FQDN, IPv4 string }

// Find returns the account's closest zone at or above name.
func (c *Client) Find(ctx context.Context, name string) (Domain, error) {
	candidates := dns.Parents(name)
	domains, errs := make([]Domain, len(candidates)), make([]error, len(candidates))
	var wg sync.WaitGroup
	for i, candidate := range candidates {
		wg.Go(func() {
			errs[i] = c.call(ctx, http.MethodGet, "/dns/managed/name?domainname="+url.QueryEscape(candidate), nil, &domains[i])
		})
	}
	wg.Wait()
	if i := slices.IndexFunc(errs, func(err error) bool { return !errors.Is(err, errNotFound) }); i >= 0 {
		domains[i].Name = candidates[i]
		return domains[i], errs[i]
	}
	return Domain{}, engine.Failed("%w named %s", ErrNoZone, strings.Join(candidates, " or ")).
		WithHint("add the zone there, or check cluster.baseDomain, dns.public.key and dns.public.url")
}

// Servers returns the addresses of the zone's own name servers.
func (d Domain) Servers() []netip.AddrPort {
	var servers []netip.AddrPort
	for _, ns := range d.NameServers {
		if addr, err := netip.ParseAddr(ns.IPv4); err == nil {
			servers = append(servers, netip.AddrPortFrom(addr, dns.Port))
		}
	}
	return servers
}

// ForeignServers returns the servers that the zone is delegated to and that are not
// this account's. Resolvers ask those, and they lack what snowiz writes.
func (d Domain) ForeignServers() []string {
	var foreign []string
	own := slices.Concat(d.NameServers, d.VanityNameServers)
	for _, name := range d.DelegateNameServers {
		name = dns.Canonical(name)
		if !slices.ContainsFunc(own, func(ns NameServer) bool { return dns.Canonical(ns.FQDN) == name }) {
			foreign = append(foreign, name)
		}
	}
	return foreign
}
