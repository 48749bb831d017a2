package steps

import (
	"context"
	"fmt"
	"slices"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/state"
)

// localDNS puts the cluster's records into the LAN's resolver, or with the
// manual provider shows and checks them.
func (in *Install) localDNS() engine.Step {
	return engine.Step{
		ID: LocalDNS, Title: "Local DNS", Groups: []string{groupOPNsense}, Needs: []string{Preflight},
		Observe: in.observeLocalDNS,
		Apply:   in.applyLocalDNS,
		Owns: func(ctx context.Context) ([]string, error) {
			return in.firewallAccount().owns(ctx, in.firewallBook().URL)
		},
		Undo: func(ctx context.Context, r *engine.Reporter) error {
			return in.firewallAccount().undo(ctx, r, in.firewallBook().URL)
		},
	}
}

func (in *Install) observeLocalDNS(ctx context.Context) (engine.Finding, error) {
	account, book := in.firewallAccount(), in.firewallBook()
	switch {
	case !in.usesFirewall():
		return account.withStale(in.observeManualDNS(ctx), book), nil
	case !in.address().IsValid():
		return engine.Todo("add %s at %s, once the host's address is known", countRecords(in.firewallRecords(nil)), book.URL), nil
	case !account.hasKey:
		return account.observeWithoutKey(ctx, book, in.firewallRecords)
	}
	f, err := in.currentFirewall(ctx)
	if err != nil {
		return engine.Finding{}, err
	}
	finding := f.observe(ctx)
	if f.alias != nil {
		book = *f.alias
	}
	return account.withStale(finding.Warn(f.remarks()...), book), nil
}

func (f *firewall) observe(ctx context.Context) engine.Finding {
	wanted := f.wanted()
	plan := f.plan(wanted)
	for _, o := range []engine.Outcome{f.readiness(), objection(plan, f.book.URL)} {
		if conflict, refused := f.in.refusal(o); refused {
			return conflict
		}
	}
	finding := engine.Todo("at %s, %s", f.book.URL, plan)
	if !plan.Writes() {
		why, warnings := f.unserved(ctx, wanted)
		switch {
		case f.book.Unverified != nil:
			finding = engine.Todo("restart Unbound at %s, and verify the last change", f.book.URL)
		case why != "":
			finding = engine.Todo("restart Unbound at %s: %s", f.book.URL, why)
		case f.alias != nil:
			return engine.Todo("note that %s is now %s", f.alias.URL, f.book.URL)
		case len(plan.Changes) > 0:
			return finding
		default:
			return engine.Done("%s at %s", countRecords(wanted), f.book.URL).Warn(warnings...)
		}
	}
	// Preflight has looked too, but it may have run out of time, and a restart is about to follow.
	if conflict, refused := f.in.refusal(f.clashes(wanted)); refused && !slices.Contains(f.in.SkipChecks, checkDNSConflict) {
		return conflict
	}
	return finding
}

// remarks warns of forwards for apps, ours or a leftover.
func (f *firewall) remarks() []engine.Warning {
	apps := "apps." + f.in.Answers.Cluster.Domain()
	if !slices.ContainsFunc(f.wanted(), func(r dns.Record) bool { return r.Name == apps || r.Name == "*."+apps }) {
		return nil
	}
	if f.in.forwardsApps() {
		return []engine.Warning{{
			Text: fmt.Sprintf("%s is forwarded to the node, so it answers only while the node is up, and a query that the node passes back can loop", apps),
			Hint: "dns.local.apps: wildcard has neither fault",
		}}
	}
	if slices.ContainsFunc(f.seen.Rows, func(row dns.Row) bool {
		ours := slices.ContainsFunc(f.book.Claims, func(c state.DNSClaim) bool { return c.ID == row.ID })
		return row.Type == dns.Forward && row.Name == apps && !row.Disabled && !ours
	}) {
		return []engine.Warning{{
			Text: fmt.Sprintf("a query forward for %s is left over at %s; the wildcard wins over it", apps, f.book.URL),
			Hint: "it can be removed under Services > Unbound DNS > Query Forwarding",
		}}
	}
	return nil
}

func (in *Install) applyLocalDNS(ctx context.Context, r *engine.Reporter) error {
	if in.usesFirewall() {
		if err := in.applyFirewall(ctx, r); err != nil {
			return err
		}
	}
	return in.firewallAccount().retire(ctx, r, in.firewallBook())
}

func (in *Install) applyFirewall(ctx context.Context, r *engine.Reporter) error {
	if !in.address().IsValid() {
		return engine.Failed("the host's address is not known yet").WithHint("set node.address, or run without --only and --skip")
	}
	f, err := in.currentFirewall(ctx)
	if err != nil {
		return err
	}
	// The rows were read anew, so the consent and the conflicts are judged anew.
	if err := f.observe(ctx).Refusal(); err != nil {
		return err
	}
	if f.alias != nil {
		if err := in.State.Update(func(facts *state.Facts) { facts.DNS.Drop(*f.alias); facts.DNS.Put(f.book) }); err != nil {
			return err
		}
	}
	wanted := f.wanted()
	plan := f.plan(wanted)
	if !plan.Writes() && f.book.Unverified == nil {
		if why, _ := f.unserved(ctx, wanted); why == "" {
			_, err := in.applyPlan(ctx, r, plan, f.client, &f.book)
			return err
		}
	}
	if err := f.change(ctx, r, plan); err != nil {
		return err
	}
	return engine.Wait(ctx, r, engine.Poll{Every: 2 * in.Pace.Poll, Tries: 8}, func(ctx context.Context) error {
		if wrong := in.querier().Ask(ctx, f.book.Servers, answerable(wanted)).Wrong(); len(wrong) > 0 {
			return engine.Failed("the records are saved, but %s", wrong).
				WithHint("check that dns.local.url names the firewall itself and not a proxy, and look for a custom Unbound file that answers for these names")
		}
		return nil
	})
}
