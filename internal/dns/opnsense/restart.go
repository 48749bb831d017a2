package opnsense

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
)

// Change writes a plan's rows, restarts Unbound once, and makes sure that it survived.
func (u *unbound) Change(ctx context.Context, r *engine.Reporter, plan dns.Plan) error {
	fresh := u.ledger.Unverified == nil
	if fresh {
		u.ledger.Unverified = u.baseline(ctx)
	}
	if err := ctx.Err(); err != nil {
		return err // the baseline's queries were cut short
	}
	if err := u.ledger.Save(); err != nil {
		return err
	}
	touched, err := u.ledger.Apply(ctx, r, u.client, plan)
	duplicated := false
	if err == nil {
		duplicated, err = u.ledger.RemoveDuplicates(ctx, r, u.client, plan, u.config.Poll)
	}
	switch {
	case err != nil && fresh && !touched:
		return u.markVerified(err)
	case engine.IsTransient(err) && ctx.Err() == nil:
		// The write may still be on its way. The next try lists the rows again, and then restarts.
		return err
	}
	if err = errors.Join(err, u.restartOrRollBack(ctx, r)); err == nil && duplicated {
		return dns.ErrOtherRun
	}
	return err
}

// markVerified saves that no restart is left to verify, and returns the result.
func (u *unbound) markVerified(result error) error {
	u.ledger.Unverified = nil
	return errors.Join(result, u.ledger.Save())
}

// baseline notes what works now, so that only a real regression is rolled back.
func (u *unbound) baseline(ctx context.Context) *dns.Baseline {
	before := &dns.Baseline{Running: u.seen.Status != Stopped && u.seen.Status != Disabled, Worked: map[string]bool{}}
	for _, claim := range u.ledger.Claims {
		if row, found := claim.Find(u.seen.Rows); found && !row.Disabled {
			claim.Value = row.Value
			before.Before = append(before.Before, claim)
		}
	}
	if !before.Running {
		return before
	}
	// Unbound answers these by itself, so trouble further upstream is not blamed on the change.
	probes := []dns.Record{{Name: "localhost", Type: dns.A}}
	if firewall, err := url.Parse(u.ledger.URL); err == nil {
		if _, err := netip.ParseAddr(firewall.Hostname()); err != nil {
			probes = append(probes, dns.Record{Name: firewall.Hostname(), Type: dns.A})
		}
	}
	if i := slices.IndexFunc(u.seen.Rows, func(row dns.Row) bool {
		ours := row.Name == u.config.Domain || dns.Below(row.Name, u.config.Domain) || u.claimed(row)
		return row.Type == dns.A && !row.Disabled && !ours
	}); i >= 0 {
		probes = append(probes, u.seen.Rows[i].Record)
	}
	for _, reply := range u.config.Querier.Ask(ctx, u.ledger.Servers, probes) {
		if reply.Err == nil && !reply.Failed {
			before.Worked[reply.Record.Name] = reply.Resolves()
		}
	}
	return before
}

// uninterrupted returns a context that no signal cancels, for work on which the
// whole network depends. Each part of that work gets a time limit of its own.
func (u *unbound) uninterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 10*u.config.Net.Timeout)
}

// restart reconfigures Unbound, and describes what worked before and now does not, or returns "".
// The error is the API's: Unbound may not have been restarted, or its state is unknown.
func (u *unbound) restart(ctx context.Context, r *engine.Reporter) (broken string, err error) {
	ctx, cancel := u.uninterrupted(ctx)
	defer cancel()
	r.Status("restarting Unbound")
	// Whether a reconfigure took place cannot be read back, and a second one changes nothing.
	err = engine.Retry(ctx, engine.Poll{Every: 16 * u.config.Net.Pause, Tries: 3}, u.client.Reconfigure)
	if !u.ledger.Unverified.Running {
		return "", err
	}
	// OPNsense starts Unbound in the background, and calls it stopped until it is up.
	// The pauses between these tries add up to 32 polls, which at the real pace are seconds.
	waited := engine.Wait(ctx, r, engine.Poll{Every: 4 * u.config.Poll, Tries: 12}, func(ctx context.Context) error {
		status, unknown := u.client.Status(ctx)
		if broken = "Unbound stopped"; status != Stopped {
			broken = u.regression(ctx)
		}
		if broken != "" {
			return fmt.Errorf("waiting for Unbound to start, for up to %s", (32 * u.config.Poll).Round(100*time.Millisecond))
		}
		return engine.Stop(unknown)
	})
	if broken != "" {
		return broken, err
	}
	return "", errors.Join(err, waited)
}

// regression names a query that worked before the change and fails now, or returns "".
func (u *unbound) regression(ctx context.Context) string {
	worked := u.ledger.Unverified.Worked
	var probes []dns.Record
	for _, name := range slices.Sorted(maps.Keys(worked)) {
		probes = append(probes, dns.Record{Name: name, Type: dns.A})
	}
	for _, reply := range u.config.Querier.Ask(ctx, u.ledger.Servers, probes) {
		if reply.Err != nil || reply.Failed || worked[reply.Record.Name] && !reply.Resolves() {
			return fmt.Sprintf("Unbound no longer answers for %s", reply.Record.Name)
		}
	}
	return ""
}
