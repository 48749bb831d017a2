package records

import (
	"context"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/secret"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/wire"
)

// nodeLAN is the node's subnet, gateway and resolvers, which the checks try from the workstation.
type nodeLAN struct {
	querier      dns.Querier
	probeTimeout time.Duration
	subnet       netip.Prefix
	gateway      netip.Addr
	resolvers    []netip.AddrPort
}

func lanOf(c *cluster.Cluster) nodeLAN {
	node := c.FirstNode().Network
	return nodeLAN{querier: querier(c), probeTimeout: c.Pace.Probe, subnet: node.Address.Masked(), gateway: node.Gateway, resolvers: nameservers(c)}
}

// hasWorkstation reports whether the workstation is in the node's subnet, and so sees what the node will see.
func (l nodeLAN) hasWorkstation() bool {
	return slices.ContainsFunc(l.querier.Net.LocalAddrs(), l.subnet.Contains)
}

// gatewayAnswers tries the ports that a router usually has, since ping needs privileges. A refusal is an answer too.
func (l nodeLAN) gatewayAnswers(ctx context.Context) bool {
	if !l.gateway.IsValid() {
		return false
	}
	ports := []uint16{22, dns.Port, 80, 443}
	found := make([]wire.Presence, len(ports))
	var wg sync.WaitGroup
	for i, port := range ports {
		wg.Go(func() { found[i] = l.querier.Net.Probe(ctx, netip.AddrPortFrom(l.gateway, port), l.probeTimeout) })
	}
	wg.Wait()
	return slices.Max(found) != wire.Silent
}

func (l nodeLAN) checkGateway(ctx context.Context) engine.Outcome {
	switch {
	case l.gatewayAnswers(ctx):
		return engine.VerdictPass.Say("%s answers", l.gateway)
	case l.hasWorkstation():
		return engine.VerdictWarn.Say("the gateway %s does not answer, although this workstation is in its subnet", l.gateway).
			WithHint("correct node.gateway: with a wrong one the node cannot download its images, and the install stalls. If that router drops TCP to itself, go on")
	}
	return engine.VerdictNotChecked.Say("the gateway %s does not answer this workstation, which is outside %s", l.gateway, l.subnet)
}

// checkResolvers asks each resolver for the hosts that the node gets its images from. One of them is enough.
func (l nodeLAN) checkResolvers(ctx context.Context, hosts []string) engine.Outcome {
	records := []dns.Record{{Name: "localhost", Type: dns.A}} // with no name to find, any reply will do
	if len(hosts) > 0 {
		records = nil
	}
	for _, host := range hosts {
		records = append(records, dns.Record{Name: host, Type: dns.A}, dns.Record{Name: host, Type: dns.AAAA})
	}
	const fix = "correct node.nameservers: without a working resolver the node cannot download its images, and the install stalls"
	var silent, wrong []string
	all := l.querier.Ask(ctx, l.resolvers, records)
	for replies := range slices.Chunk(all, len(records)) {
		if err := replies.Unreached(); err != nil {
			silent = append(silent, err.Error())
		} else if len(hosts) > 0 && !slices.ContainsFunc(replies, dns.Reply.Resolves) {
			wrong = append(wrong, replies[0].Server+" has no address for "+strings.Join(hosts, " or "))
		}
	}
	// A gateway that answers shows that the workstation has a way into the node's network.
	if silent != nil && (l.hasWorkstation() || l.gatewayAnswers(ctx)) {
		wrong = append(wrong, silent...)
	}
	switch {
	case wrong != nil:
		return engine.VerdictWarn.Say("the resolver %s", strings.Join(wrong, "; ")).WithHint(fix)
	case silent != nil:
		return engine.VerdictNotChecked.Say("%s, which is outside %s", strings.Join(silent, "; "), l.subnet)
	case len(hosts) == 0:
		return engine.VerdictPass.Say("every resolver answers")
	}
	return engine.VerdictPass.Say("every resolver finds %s", strings.Join(hosts, " or "))
}

// imageHosts returns the names through which the node gets its first images: its
// proxy's, else its registries'. It is empty if an address stands in for one.
func imageHosts(proxy secret.Value, registries []string) []string {
	var urls []string
	for _, registry := range registries {
		urls = append(urls, "//"+registry)
	}
	if !proxy.IsZero() {
		urls = []string{proxy.Reveal()}
	}
	var hosts []string
	for _, text := range urls {
		u, err := url.Parse(text)
		if err != nil {
			continue
		}
		// A name without a dot is found through the node's search list, which a plain query lacks.
		if _, err := netip.ParseAddr(u.Hostname()); err == nil || !strings.Contains(u.Hostname(), ".") {
			return nil
		}
		hosts = append(hosts, dns.Canonical(u.Hostname()))
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
