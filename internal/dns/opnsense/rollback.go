package opnsense

import (
	"context"
	"slices"
	"strings"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
)

// restartOrRollBack restarts Unbound with the saved rows, and rolls ours back if that breaks it.
func (u *unbound) restartOrRollBack(ctx context.Context, r *engine.Reporter) error {
	broken, err := u.restart(ctx, r)
	switch {
	case broken == "" && err != nil:
		return err
	case broken == "":
		return u.markVerified(nil)
	}
	r.Log("%s; rolling back", broken)
	var stillBroken string
	if err = u.rollBack(ctx, r); err == nil {
		stillBroken, err = u.restart(ctx, r)
	}
	const log = "Services > Unbound DNS > Log File names the cause"
	switch {
	case err != nil:
		// Not wrapped: a Transient error would start another try at the step, on a broken resolver.
		return engine.Failed("%s after the change, and the rollback failed: %s", broken, err.Error()).
			WithHint("run snowiz again at once to finish it, or do this by hand at https://%s: %s",
				u.ledger.Address, strings.Join(Driver().UndoLines(u.ledger.Claims, true), ", "))
	case stillBroken != "":
		return u.markVerified(engine.Failed("%s, even with snowiz's change taken back: the network has no DNS from %s", stillBroken, u.ledger.Address).
			WithHint("the restart also applied any edit that was saved earlier; %s", log))
	}
	return u.markVerified(engine.Failed("%s after the change; %w, and Unbound answers again", broken, dns.ErrRolledBack).
		WithHint("%s; the usual one is another record below a wildcard, perhaps in a custom configuration file", log))
}

// rollBack puts our rows back as they were before the change. A state file that
// cannot be written, as on a full disk, does not stop it: the resolver comes first.
func (u *unbound) rollBack(ctx context.Context, r *engine.Reporter) error {
	ctx, cancel := u.uninterrupted(ctx)
	defer cancel()
	var before []dns.Record
	for _, claim := range u.ledger.Unverified.Before {
		before = append(before, claim.Record())
	}
	save := func(claims []dns.Claim) error { //nolint:unparam // Apply stops at an error, and a rollback must not.
		u.ledger.Claims = claims
		_ = u.ledger.Save() // markVerified saves it again, and reports a failure
		return nil
	}
	return engine.Retry(ctx, engine.Poll{Every: 16 * u.config.Net.Pause, Tries: 4}, func(ctx context.Context) error {
		rows, err := u.client.List(ctx)
		if err != nil {
			return err
		}
		// After a kill the rollback may come much later, and a row may be somebody else's by then.
		plan := dns.Compare(before, rows, u.ledger.Claims)
		plan.Changes = slices.DeleteFunc(plan.Changes, func(c dns.Change) bool { return c.Op == dns.Borrow })
		_, err = plan.Apply(ctx, u.client, r, save)
		return err
	})
}
