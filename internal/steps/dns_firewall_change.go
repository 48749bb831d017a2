package steps

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"snowiz/internal/dns"
	"snowiz/internal/dns/opnsense"
	"snowiz/internal/engine"
	"snowiz/internal/state"
)

// errRolledBack means that a change broke the resolver, which works again without it.
var errRolledBack = errors.New("snowiz took its change back, and Unbound answers again")

// SettleResolver finishes a change of the firewall that a killed run left
// unverified, and rolls it back if it broke the resolver. It comes before
// anything else, because without the resolver no other name may resolve.
func (in *Install) SettleResolver(ctx context.Context, r *engine.Reporter) error {
	account := in.firewallAccount()
	for _, book := range account.books() {
		current := book.SamePlace(in.firewallBook())
		if book.Unverified == nil || book.Abandoned && !current {
			continue
		}
		err := account.missingKey("verify the last change of the resolver at " + book.URL)
		if account.hasKey {
			r.Log("verifying the last change of the resolver at %s", book.URL)
			var f *firewall
			if f, err = in.connectFirewall(ctx, book); err == nil {
				err = f.settle(ctx, r)
			}
		}
		switch {
		case err == nil:
		case errors.Is(err, errRolledBack) || !current:
			r.Warn(engine.Warning{Text: err.Error(), Hint: engine.HintOf(err)})
		default:
			return err
		}
	}
	return nil
}

// change writes a plan's rows, restarts Unbound once, and makes sure that it survived.
func (f *firewall) change(ctx context.Context, r *engine.Reporter, plan dns.Plan) error {
	fresh := f.book.Unverified == nil
	if fresh {
		f.book.Unverified = f.baseline(ctx)
	}
	if err := ctx.Err(); err != nil {
		return err // the baseline's queries were cut short
	}
	if err := f.in.saveBook(f.book); err != nil {
		return err
	}
	touched, err := f.in.applyPlan(ctx, r, plan, f.client, &f.book)
	doubled := false
	if err == nil && plan.Adds() {
		doubled, err = f.in.removeDoubles(ctx, r, f.client, &f.book)
	}
	switch {
	case err != nil && fresh && !touched:
		f.book.Unverified = nil
		return errors.Join(err, f.in.saveBook(f.book))
	case engine.IsTransient(err) && ctx.Err() == nil:
		// The write may still be on its way. The next try lists the rows again, and then settles.
		return err
	}
	if err = errors.Join(err, f.settle(ctx, r)); err == nil && doubled {
		return errOtherRun
	}
	return err
}

// baseline notes what works now, so that only a real regression is rolled back.
func (f *firewall) baseline(ctx context.Context) *state.ResolverChange {
	before := &state.ResolverChange{Running: f.seen.Status != opnsense.Stopped && f.seen.Status != opnsense.Disabled, Worked: map[string]bool{}}
	for _, claim := range f.book.Claims {
		if row, found := dns.Claim(claim).Find(f.seen.Rows); found && !row.Disabled {
			claim.Value = row.Value
			before.Before = append(before.Before, claim)
		}
	}
	if !before.Running {
		return before
	}
	// Unbound answers these by itself, so trouble further upstream is not blamed on the change.
	probes := []dns.Record{{Name: "localhost", Type: dns.A}}
	if u, err := url.Parse(f.book.URL); err == nil {
		if _, err := netip.ParseAddr(u.Hostname()); err != nil {
			probes = append(probes, dns.Record{Name: u.Hostname(), Type: dns.A})
		}
	}
	domain := f.in.Answers.Cluster.Domain()
	if i := slices.IndexFunc(f.seen.Rows, func(row dns.Row) bool {
		ours := row.Name == domain || dns.Below(row.Name, domain) || slices.ContainsFunc(f.book.Claims, func(c state.DNSClaim) bool { return c.ID == row.ID })
		return row.Type == dns.A && !row.Disabled && !ours
	}); i >= 0 {
		probes = append(probes, f.seen.Rows[i].Record)
	}
	for _, reply := range f.in.querier().Ask(ctx, f.book.Servers, probes) {
		if reply.Err == nil && !reply.Failed {
			before.Worked[reply.Record.Name] = reply.Resolves()
		}
	}
	return before
}

// uninterrupted returns a context that no signal cancels, for work on which the
// whole network depends. Each part of that work gets a time limit of its own.
func (f *firewall) uninterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 10*f.in.Net.Timeout)
}

// settle applies the saved rows, and rolls back if that breaks the resolver.
func (f *firewall) settle(ctx context.Context, r *engine.Reporter) error {
	harm, err := f.restart(ctx, r)
	switch {
	case harm == "" && err != nil:
		return err
	case harm == "":
		return f.settled(nil)
	}
	r.Log("%s; rolling back", harm)
	var still string
	if err = f.rollBack(ctx, r); err == nil {
		still, err = f.restart(ctx, r)
	}
	const log = "Services > Unbound DNS > Log File names the cause"
	switch {
	case err != nil:
		// Not wrapped: another try at the step must not start on a broken resolver.
		return engine.Failed("%s after the change, and the rollback failed: %s", harm, err.Error()).
			WithHint("run snowiz again at once to finish it, or do this by hand at https://%s: %s", f.book.Address, strings.Join(undoLines(f.book), ", "))
	case still != "":
		return f.settled(engine.Failed("%s, even with snowiz's change taken back: the network has no DNS from %s", still, f.book.Address).
			WithHint("the restart also applied any edit that was saved earlier; %s", log))
	}
	return f.settled(engine.Failed("%s after the change; %w", harm, errRolledBack).
		WithHint("%s; the usual one is another record below a wildcard, perhaps in a custom configuration file", log))
}

// rollBack puts our rows back as they were before the change. A state file that
// cannot be written, as on a full disk, does not stop it: the resolver comes first.
func (f *firewall) rollBack(ctx context.Context, r *engine.Reporter) error {
	ctx, cancel := f.uninterrupted(ctx)
	defer cancel()
	var before []dns.Record
	for _, claim := range claimsOf(f.book.Unverified.Before) {
		before = append(before, claim.Record())
	}
	save := func(claims []dns.Claim) error {
		f.book.Claims = savedClaims(claims)
		_ = f.in.saveBook(f.book) // settled saves it again, and reports a failure
		return nil
	}
	return engine.Retry(ctx, engine.Poll{Every: 16 * f.in.Net.Pause, Tries: 4}, func(ctx context.Context) (err error) {
		if f.seen.Rows, err = f.client.List(ctx); err == nil {
			// After a kill the rollback may come much later, and a row may be somebody else's by then.
			plan := f.plan(before)
			plan.Changes = slices.DeleteFunc(plan.Changes, func(c dns.Change) bool { return c.Op == dns.Borrow })
			_, err = plan.Apply(ctx, f.client, r, save)
		}
		return err
	})
}

// settled records that nothing is left to verify, and returns the result.
func (f *firewall) settled(result error) error {
	f.book.Unverified = nil
	return errors.Join(result, f.in.saveBook(f.book))
}

// restart reconfigures Unbound, and returns what worked before and now does not, or "".
// The error is the API's: Unbound may not have been restarted, or its state is unknown.
func (f *firewall) restart(ctx context.Context, r *engine.Reporter) (harm string, err error) {
	ctx, cancel := f.uninterrupted(ctx)
	defer cancel()
	r.Status("restarting Unbound")
	// Whether a reconfigure took place cannot be read back, and a second one changes nothing.
	err = engine.Retry(ctx, engine.Poll{Every: 16 * f.in.Net.Pause, Tries: 3}, f.client.Reconfigure)
	if !f.book.Unverified.Running {
		return "", err
	}
	// OPNsense starts Unbound in the background, and calls it stopped until it is up.
	// At the real pace, the pauses between these tries add up to 32 seconds.
	waited := engine.Wait(ctx, r, engine.Poll{Every: 4 * f.in.Pace.Poll, Tries: 12}, func(ctx context.Context) error {
		status, unknown := f.client.Status(ctx)
		if harm = "Unbound stopped"; status != opnsense.Stopped {
			harm = f.regression(ctx)
		}
		if harm != "" {
			return errors.New("waiting for Unbound to start, for up to half a minute")
		}
		return engine.Stop(unknown)
	})
	if harm != "" {
		return harm, err
	}
	return "", errors.Join(err, waited)
}

// regression names a query that worked before the change and fails now, or "".
func (f *firewall) regression(ctx context.Context) string {
	worked := f.book.Unverified.Worked
	var probes []dns.Record
	for _, name := range slices.Sorted(maps.Keys(worked)) {
		probes = append(probes, dns.Record{Name: name, Type: dns.A})
	}
	for _, reply := range f.in.querier().Ask(ctx, f.book.Servers, probes) {
		if reply.Err != nil || reply.Failed || worked[reply.Record.Name] && !reply.Resolves() {
			return fmt.Sprintf("Unbound no longer answers for %s", reply.Record.Name)
		}
	}
	return ""
}

// planClearFirewall returns what clearFirewall would do, or why it would fail.
func (in *Install) planClearFirewall(ctx context.Context, book state.DNSBook) (dns.Plan, error) {
	f, err := in.inspectFirewall(ctx, book)
	if err != nil {
		return dns.Plan{}, err
	}
	plan := f.plan(nil)
	i := slices.IndexFunc(plan.Changes, dns.Change.Writes)
	if i < 0 {
		return plan, nil
	}
	// The restart would also apply an edit that somebody saved and that stops Unbound.
	if clashes := f.clashes(nil); clashes.Verdict == engine.VerdictStop && f.seen.Status == opnsense.Running {
		return plan, engine.Refused("removing the records restarts Unbound, and %s", clashes.Text).
			WithHint("remove or disable that under Services > Unbound DNS > Overrides")
	}
	return plan, f.client.TryWrite(ctx, plan.Changes[i].Row)
}

// clearFirewall takes a book's rows off its firewall.
func (in *Install) clearFirewall(ctx context.Context, r *engine.Reporter, book state.DNSBook) error {
	f, err := in.inspectFirewall(ctx, book)
	if err != nil {
		return err
	}
	plan := f.plan(nil)
	if plan.Writes() || book.Unverified != nil {
		return f.change(ctx, r, plan)
	}
	_, err = in.applyPlan(ctx, r, plan, f.client, &f.book)
	return err
}
