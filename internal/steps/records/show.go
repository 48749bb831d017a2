package records

import (
	"context"
	"slices"
	"sync"

	"snowiz/internal/answers"
	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// Entry is a record that the cluster needs, and whether it is there. The JSON names are a public contract.
type Entry struct {
	Name   string         `json:"name"`
	Type   string         `json:"type"`
	Value  string         `json:"value"`
	Scope  state.DNSScope `json:"scope"`
	Status string         `json:"status"`           // there, missing, wrong or unknown
	Detail string         `json:"detail,omitempty"` // the wrong answer, or why there is none
}

// Wanted returns the records that clients on the LAN need, and those for the internet.
func (d DNS) Wanted() (local, public []dns.Record, err error) {
	if !d.cluster.APIAddress().IsValid() {
		return nil, nil, engine.Failed("the host's address is not known yet").WithHint("set node.address, or install first")
	}
	if local = d.wanted().onLAN(); d.local.settings().enabled() {
		local = distinct(append(local, d.wanted().nodes...))
	}
	if d.cluster.Answers.DNS.Public.Provider != answers.ProviderNone {
		public = d.public.wanted(nil)
	}
	return local, public, nil
}

// Entries asks the node's resolvers, and the public zone's own servers, for those records. It needs no secret.
func (d DNS) Entries(ctx context.Context) ([]Entry, error) {
	local, public, err := d.Wanted()
	if err != nil {
		return nil, err
	}
	var outside dns.Replies
	var wg sync.WaitGroup
	wg.Go(func() { outside = d.askZone(ctx, public) })
	inside := d.askLAN(ctx, local)
	wg.Wait()
	return append(entriesOf(state.LocalDNS, local, inside), entriesOf(state.PublicDNS, public, outside)...), ctx.Err()
}

func entriesOf(scope state.DNSScope, records []dns.Record, all dns.Replies) (entries []Entry) {
	for _, record := range records {
		entry := Entry{Name: record.Name, Type: record.Type, Value: record.Value, Scope: scope, Status: "there"}
		replies := all.Where(func(r dns.Reply) bool { return r.Record == record })
		switch wrong := replies.Wrong(); {
		case replies.Unreached() != nil:
			entry.Status, entry.Detail = cluster.Unknown, replies.Unreached().Error()
		case slices.ContainsFunc(wrong, dns.Reply.Resolves):
			entry.Status, entry.Detail = "wrong", wrong.Where(dns.Reply.Resolves).String()
		case len(wrong) > 0:
			entry.Status = "missing"
		}
		entries = append(entries, entry)
	}
	return entries
}

// askZone asks the public zone's own servers: those on file, or else those that the node's resolvers name.
func (d DNS) askZone(ctx context.Context, records []dns.Record) dns.Replies {
	if len(records) == 0 {
		return nil
	}
	targets := d.public.targets()
	if i := slices.IndexFunc(targets, d.public.inUse); i >= 0 {
		return d.public.ask(ctx, targets[i], records)
	}
	q := querier(d.cluster)
	return q.Ask(ctx, q.NameServers(ctx, nameservers(d.cluster), d.cluster.Answers.Cluster.Domain()), records).Authoritative()
}

// observeManualPublic never holds up the install.
func (d DNS) observeManualPublic(ctx context.Context) engine.Finding {
	records := d.public.wanted(nil)
	if d.cluster.Answers.DNS.Public.Provider != answers.ProviderManual || len(records) == 0 {
		return engine.Unwanted("not asked for")
	}
	replies := d.askZone(ctx, records)
	if err := replies.Unreached(); err != nil {
		return engine.Done("manual, not checked").Warn(engine.Warning{
			Text: "the public records were not checked: " + err.Error(), Hint: "your public zone needs:" + recordLines(records),
		})
	}
	if wrong := replies.Wrong(); len(wrong) > 0 {
		return engine.Done("manual; %d of %s still to add", len(wrong.Records()), countRecords(records)).
			Warn(engine.Warning{Text: wrong.String(), Hint: "add these to your public zone:" + recordLines(wrong.Records())})
	}
	return engine.Done("manual; %s in place", countRecords(records))
}

// ManualChecks show the wizard's review which records the user has yet to add. In a run, the steps do that.
func (d DNS) ManualChecks() (checks []engine.Check) {
	add := func(name, provider string, observe func(context.Context) engine.Finding) {
		if provider != answers.ProviderManual || !named(d.cluster) {
			return
		}
		checks = append(checks, engine.Check{Name: name, Run: func(ctx context.Context) engine.Outcome {
			if found := observe(ctx); len(found.Warnings) > 0 {
				o := engine.VerdictWarn.Say("DNS is %s", found.Why).WithHint("%s", found.Warnings[0].Hint)
				o.Recheck = true
				return o
			}
			return engine.VerdictPass.Say("the records are there")
		}})
	}
	add("local-records", d.cluster.Answers.DNS.Local.Provider, d.observeManual)
	add("public-records", d.cluster.Answers.DNS.Public.Provider, d.observeManualPublic)
	return checks
}
