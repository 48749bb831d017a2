package dns

import (
	"context"
	"slices"
	"strings"

	"snowiz/internal/engine"
)

// Verify has the saved rows take effect, and rolls ours back if that breaks the resolver.
func (g Guard) Verify(ctx context.Context, r *engine.Reporter) error {
	broken, err := g.restart(ctx, r)
	switch {
	case broken == "" && err != nil:
		return err
	case broken == "":
		return g.markVerified(nil)
	}
	r.Log("%s; rolling back", broken)
	var stillBroken string
	if err = g.rollBack(ctx, r); err == nil {
		stillBroken, err = g.restart(ctx, r)
	}
	log := g.LogHint
	if g.UsualCause != "" && stillBroken == "" {
		log += "; the usual one is " + g.UsualCause
	}
	switch {
	case err != nil:
		// Not wrapped: a Transient error would start another try at the step, on a broken resolver.
		return engine.Failed("%s after the change, and the rollback failed: %s", broken, err.Error()).
			WithHint("run the same command again at once to finish it, or do this by hand at %s: %s",
				g.Ledger.Address, strings.Join(g.Driver.UndoLines(g.Ledger.Claims, true), ", "))
	case stillBroken != "":
		return g.markVerified(engine.Failed("%s, even after snowiz rolled its change back: the network has no DNS from %s", stillBroken, g.Ledger.Address).
			WithHint("the restart also applied any edit that was saved earlier; %s", log))
	}
	return g.markVerified(engine.Failed("%s after the change; %w, and %s answers again", broken, ErrRolledBack, g.program()).
		WithHint("%s", log))
}

// rollBack puts our rows back as they were before the change. A state file that
// cannot be written, as on a full disk, does not stop it: the resolver comes first.
func (g Guard) rollBack(ctx context.Context, r *engine.Reporter) error {
	ctx, cancel := g.uninterrupted(ctx)
	defer cancel()
	var before []Record
	for _, claim := range g.Ledger.Unverified.Before {
		before = append(before, claim.Record())
	}
	save := func(claims []Claim) error { //nolint:unparam // Apply stops at an error, and a rollback must not.
		g.Ledger.Claims = claims
		_ = g.Ledger.Save() // markVerified saves it again, and reports a failure
		return nil
	}
	return engine.Retry(ctx, engine.Poll{Every: 16 * g.Config.Net.Pause, Tries: 4}, func(ctx context.Context) error {
		rows, err := g.Provider.List(ctx)
		if err != nil {
			return err
		}
		// After a kill the rollback may come much later, and a row may be somebody else's by then.
		plan := Compare(before, rows, g.Ledger.Claims)
		plan.Changes = slices.DeleteFunc(plan.Changes, func(c Change) bool { return c.Op == Borrow })
		_, err = plan.Apply(ctx, g.Provider, r, save)
		return err
	})
}
