package records

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/state"
)

// owns lists what undo would do, judged by the provider's rows as they are now.
// Beside an error it lists the saved records, which are then the user's to clear.
func (s scope) owns(ctx context.Context) ([]string, error) {
	var lines []string
	var reasons []error
	for _, t := range s.targets() {
		work, place := undoLines(t), nameOf(t)
		if s.inUse(t) {
			switch planned, err := s.planClear(ctx, t); {
			case errors.Is(err, dns.ErrNoZone):
				work = []string{"forget the records of the missing zone"}
			case err != nil:
				// Not wrapped: the reads have been retried, and a Transient error would start them again.
				reasons = append(reasons, engine.Failed("%s", err.Error()).WithHint("%s", engine.HintOf(err)))
			default:
				work = planned
			}
		} else {
			place += ", if it can still be reached"
		}
		for _, line := range work {
			lines = append(lines, line+" at "+place)
		}
	}
	return lines, errors.Join(reasons...)
}

// planClear says what clear would do, or why it would fail. It changes nothing.
// Records that are gone already get no line.
func (s scope) planClear(ctx context.Context, t state.DNSTarget) ([]string, error) {
	se, err := s.open(ctx, nil, t, "remove the records at "+nameOf(t))
	if err != nil {
		return nil, err
	}
	defer se.Close(ctx)
	if err = se.mayWrite(ctx); err == nil && se.Resolver != nil {
		err = se.Resolver.CanRemove(ctx, se.plan)
	}
	if err != nil {
		return nil, err
	}
	var lines []string
	for _, c := range se.plan.Changes {
		switch {
		case c.Op == dns.Leave:
			lines = append(lines, c.String()+",")
		case c.Writes():
			lines = append(lines, se.driver.UndoLines([]dns.Claim{c.Claim}, false)...)
		}
	}
	return append(lines, se.driver.UndoLines(nil, t.Unverified != nil)...), nil
}

// undo clears every target, and fails if it cannot clear the one in use. What it
// cannot clear elsewhere it names and keeps on record. A second destroy tries
// once more, names it again and forgets it, since the server may never come back.
func (s scope) undo(ctx context.Context, r *engine.Reporter) error {
	if !slices.ContainsFunc(s.targets(), s.inUse) && s.settings().enabled() && !s.cluster.Phase().Destroyed() {
		// Nothing of ours is there, so a provider that cannot be read holds nothing up.
		if se, err := s.open(ctx, nil, s.current(), "list the records"); err == nil {
			se.Close(ctx)
			se.warnOfUnclaimed(r)
		}
	}
	for _, t := range s.targets() {
		t = s.saved(t) // clearing an earlier target may have marked this one as replaced
		left, err := s.clear(ctx, r, t)
		if err == nil {
			continue
		}
		zoneIsGone := errors.Is(err, dns.ErrNoZone)
		if ctx.Err() != nil || s.inUse(left) && !zoneIsGone {
			return err
		}
		warning := leftBehind(left, err.Error())
		forget := zoneIsGone || s.cluster.Phase().Destroyed()
		if forget {
			warning.Hint += "; snowiz no longer keeps track of them"
		} else {
			warning.Hint += fmt.Sprintf("; `snowiz destroy %s` tries once more, and then forgets them", s.cluster.State.Name)
		}
		r.Warn(warning)
		left.Abandoned, left.Replaced = true, left.Replaced || s.replaces(left)
		err = s.cluster.State.Update(func(f *state.Facts) {
			if f.DNS.Drop(left); !forget {
				f.DNS.Put(left)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// warnOfUnclaimed names the cluster's records that stay because snowiz did not make them.
func (se *session) warnOfUnclaimed(r *engine.Reporter) {
	if !se.scope.inUse(se.target()) {
		return
	}
	wanted := se.scope.wanted(nil)
	var left []string
	for _, row := range se.Rows {
		claimed := slices.ContainsFunc(se.plan.Changes, func(c dns.Change) bool { return c.Row.ID == row.ID })
		if !claimed && !row.Disabled && slices.Contains(dns.Values(wanted, row.Record), row.Value) {
			left = append(left, fmt.Sprintf("%s (%s)", row.Label(), row.Value))
		}
	}
	if left != nil {
		r.Warn(engine.Warning{
			Text: fmt.Sprintf("snowiz leaves %s at %s, which this install did not make", strings.Join(left, ", "), se.ledger.Place()),
			Hint: "delete by hand whatever nothing else needs",
		})
	}
}

// Left says, from the saved facts, how to clear by hand each record that is still on record.
func Left(facts state.DNS) []string {
	var lines []string
	for _, t := range facts.Targets {
		for _, line := range undoLines(t) {
			lines = append(lines, line+" at "+nameOf(t))
		}
	}
	return lines
}
