package steps

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/state"
)

// askLAN asks the node's resolvers for the cluster's records. An existing host's
// are not among the answers, so the workstation's stands in.
func (in *Install) askLAN(ctx context.Context, records []dns.Record) dns.Replies {
	if len(in.nameservers()) == 0 {
		return in.querier().AskWorkstation(ctx, records)
	}
	return in.querier().Ask(ctx, in.nameservers(), records)
}

// observeManualDNS never holds up the install: the node does not need these records, only its users do.
func (in *Install) observeManualDNS(ctx context.Context) engine.Finding {
	records := in.lanRecords()
	if !in.address().IsValid() {
		return engine.Done("manual; the records are shown once the host's address is known")
	}
	replies := in.askLAN(ctx, records)
	if err := replies.Unreached(); err != nil {
		return engine.Done("manual, not checked").Warn(engine.Warning{
			Text: "the cluster's records were not checked: " + err.Error(),
			Hint: "the network's resolver needs:" + recordLines(records),
		})
	}
	if wrong := replies.Wrong(); len(wrong) > 0 {
		return engine.Done("manual; %d of %s still to add", len(wrong.Records()), countRecords(records)).Warn(in.lacking(wrong))
	}
	return engine.Done("manual; %s in place", countRecords(records))
}

// lacking words wrong replies, with the records ready to copy.
func (in *Install) lacking(wrong dns.Replies) engine.Warning {
	hint := "add these to the network's resolver:" + recordLines(wrong.Records())
	if looksRebound(wrong) {
		hint += "\n" + in.rebindHint()
	}
	return engine.Warning{Text: wrong.String(), Hint: hint}
}

// looksRebound reports the trace of rebind protection: the name exists, and its private address is gone.
func looksRebound(wrong dns.Replies) bool {
	return slices.ContainsFunc(wrong, func(r dns.Reply) bool { return r.Emptied })
}

func (in *Install) rebindHint() string {
	return fmt.Sprintf("if the records are in public DNS, the resolver's rebind protection hides their private address: exempt %s from it "+
		"(Unbound: private-domain; dnsmasq and Pi-hole: rebind-domain-ok)", in.Answers.Cluster.Domain())
}

// dnsAdvice checks, after the install, that the network and this workstation can find the cluster.
func (in *Install) dnsAdvice(ctx context.Context) []engine.Warning {
	if !in.address().IsValid() {
		return nil
	}
	records := in.lanRecords()
	var lan dns.Replies
	var wg sync.WaitGroup
	wg.Go(func() { lan = in.querier().Ask(ctx, in.nameservers(), records) })
	// Only the node itself uses api-int.
	internal := func(r dns.Record) bool { return r.Name == internalAPIPrefix+in.Answers.Cluster.Domain() }
	here := in.querier().AskWorkstation(ctx, slices.DeleteFunc(slices.Clone(records), internal))
	wg.Wait()

	var advice []engine.Warning
	if wrong := lan.Wrong(); len(wrong) > 0 {
		warning := in.lacking(wrong)
		if in.forwardsApps() && len(in.withoutApps(wrong.Records())) == 0 {
			warning.Hint = "the firewall forwards these queries to port 53 of the node: allow that, or set dns.local.apps: wildcard and run snowiz again"
		}
		// The step has seen the firewall answer for api.
		if in.usesFirewall() && len(in.firewallAccount().books()) > 0 && slices.Contains(wrong.Records(), records[0]) {
			warning.Hint = "OPNsense has the records, but this server of node.nameservers does not seem to ask it. The cluster does not mind; clients must use OPNsense, or a resolver that forwards to it"
		}
		advice = append(advice, warning)
	}
	public := in.Answers.DNS.Public.Address
	lost := here.Where(func(r dns.Reply) bool {
		viaProxy := in.usesPublicDNS() && slices.Equal(r.Addrs, []netip.Addr{public})
		return !r.Right() && !viaProxy && !slices.Contains(lan.Wrong().Records(), r.Record)
	})
	if len(lost) > 0 {
		advice = append(advice, engine.Warning{
			Text: fmt.Sprintf("%s, so programs here cannot reach the cluster by name", lost),
			Hint: "use the network's resolver on this workstation (a VPN or DNS over HTTPS may bypass it), or give this one the records:" + recordLines(lost.Records()),
		})
	}
	return advice
}

// dnsStatus says in a word whether the records answer; the error has the details. It needs no secret.
func (in *Install) dnsStatus(ctx context.Context) (string, error) {
	if !in.address().IsValid() {
		return Unknown, errors.New("the host's address is not known yet")
	}
	var public dns.Replies
	var wg sync.WaitGroup
	books := in.publicAccount().books()
	if i := slices.IndexFunc(books, func(b state.DNSBook) bool { return b.URL == in.publicBook().URL && !b.Abandoned }); i >= 0 {
		wg.Go(func() { public = in.askZone(ctx, books[i]) })
	}
	lan := in.askLAN(ctx, in.lanRecords())
	wg.Wait()
	if wrong := slices.Concat(lan, public).Wrong(); len(wrong) > 0 {
		return "wrong", fmt.Errorf("%s", wrong)
	}
	if err := lan.Unreached(); err != nil {
		return Unknown, err
	}
	if err := public.Unreached(); public != nil && err != nil {
		return "ok", fmt.Errorf("the public records were not checked: %w", err)
	}
	return "ok", nil
}
