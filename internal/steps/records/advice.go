package records

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/steps/cluster"
)

// askLAN asks the node's resolvers for the cluster's records. An existing host's
// are not among the answers, so the workstation's stands in.
func (d DNS) askLAN(ctx context.Context, records []dns.Record) dns.Replies {
	if len(nameservers(d.cluster)) == 0 {
		return querier(d.cluster).AskWorkstation(ctx, records)
	}
	return querier(d.cluster).Ask(ctx, nameservers(d.cluster), records)
}

// observeManual never holds up the install: the node does not need these records, only its users do.
func (d DNS) observeManual(ctx context.Context) engine.Finding {
	records := d.wanted().onLAN()
	if !d.cluster.APIAddress().IsValid() {
		return engine.Done("manual; the records are shown once the host's address is known")
	}
	replies := d.askLAN(ctx, records)
	if err := replies.Unreached(); err != nil {
		return engine.Done("manual, not checked").Warn(engine.Warning{
			Text: "the cluster's records were not checked: " + err.Error(),
			Hint: "the network's resolver needs:" + recordLines(records),
		})
	}
	if wrong := replies.Wrong(); len(wrong) > 0 {
		return engine.Done("manual; %d of %s still to add", len(wrong.Records()), countRecords(records)).Warn(d.missingRecords(wrong))
	}
	return engine.Done("manual; %s in place", countRecords(records))
}

// missingRecords describes wrong replies, with the records ready to copy.
func (d DNS) missingRecords(wrong dns.Replies) engine.Warning {
	hint := "add these to the network's resolver:" + recordLines(wrong.Records())
	if suggestsRebindProtection(wrong) {
		hint += "\n" + d.rebindHint()
	}
	return engine.Warning{Text: wrong.String(), Hint: hint}
}

// suggestsRebindProtection looks for the sign of rebind protection: the name exists, and its private address is gone.
func suggestsRebindProtection(wrong dns.Replies) bool {
	return slices.ContainsFunc(wrong, func(r dns.Reply) bool { return r.NoData })
}

func (d DNS) rebindHint() string {
	return fmt.Sprintf("if the records are in public DNS, the resolver's rebind protection hides their private address: exempt %s from it "+
		"(Unbound: private-domain; dnsmasq and Pi-hole: rebind-domain-ok)", d.cluster.Answers.Cluster.Domain())
}

// Advice checks, after the install, that the network and this workstation can find the cluster.
func (d DNS) Advice(ctx context.Context) []engine.Warning {
	if !d.cluster.APIAddress().IsValid() {
		return nil
	}
	records := d.wanted().onLAN()
	var lan dns.Replies
	var wg sync.WaitGroup
	wg.Go(func() { lan = querier(d.cluster).Ask(ctx, nameservers(d.cluster), records) })
	// Only the node itself uses api-int.
	internal := func(r dns.Record) bool { return r.Name == d.wanted().internalAPIName() }
	here := querier(d.cluster).AskWorkstation(ctx, slices.DeleteFunc(slices.Clone(records), internal))
	wg.Wait()

	var advice []engine.Warning
	if wrong := lan.Wrong(); len(wrong) > 0 {
		warning := d.missingRecords(wrong)
		if d.wanted().forwardApps && len(d.wanted().withoutApps(wrong.Records())) == 0 {
			warning.Hint = "the firewall forwards these queries to port 53 of the node: allow that, or set dns.local.apps: wildcard and apply the answers again"
		}
		// The step has seen the provider answer for api.
		if driver, ok := driverOf(d.local.settings().provider); ok && len(d.local.targets()) > 0 && slices.Contains(wrong.Records(), records[0]) {
			warning.Hint = fmt.Sprintf("%s has the records, but this server of node.nameservers does not seem to ask it. "+
				"The cluster does not mind; clients must use %[1]s, or a resolver that forwards to it", driver.Title)
		}
		advice = append(advice, warning)
	}
	public := d.cluster.Answers.DNS.Public.Address
	unresolved := here.Where(func(r dns.Reply) bool {
		viaProxy := slices.Equal(r.Addrs, []netip.Addr{public})
		return !r.Right() && !viaProxy && !slices.Contains(lan.Wrong().Records(), r.Record)
	})
	if len(unresolved) > 0 {
		advice = append(advice, engine.Warning{
			Text: fmt.Sprintf("%s, so programs here cannot reach the cluster by name", unresolved),
			Hint: "use the network's resolver on this workstation (a VPN or DNS over HTTPS may bypass it), or give this one the records:" + recordLines(unresolved.Records()),
		})
	}
	return advice
}

// Status says in a word whether the records answer; the error has the details. It needs no secret.
func (d DNS) Status(ctx context.Context) (string, error) {
	if !d.cluster.APIAddress().IsValid() {
		return cluster.Unknown, errors.New("the host's address is not known yet")
	}
	var public dns.Replies
	var wg sync.WaitGroup
	targets := d.public.targets()
	if i := slices.IndexFunc(targets, d.public.inUse); i >= 0 && len(d.public.wanted(nil)) > 0 {
		wg.Go(func() { public = d.public.ask(ctx, targets[i], d.public.wanted(nil)) })
	}
	records := d.wanted().onLAN()
	if len(d.cluster.Answers.Nodes) > 0 && d.local.settings().enabled() {
		records = distinct(append(records, d.wanted().nodes...))
	}
	lan := d.askLAN(ctx, records)
	wg.Wait()
	if wrong := slices.Concat(lan, public).Wrong(); len(wrong) > 0 {
		return "wrong", fmt.Errorf("%s", wrong)
	}
	if err := lan.Unreached(); err != nil {
		return cluster.Unknown, err
	}
	if err := public.Unreached(); public != nil && err != nil {
		return "ok", fmt.Errorf("the public records were not checked: %w", err)
	}
	return "ok", nil
}
