package dns

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"snowiz/internal/engine"
)

// Apply makes the changes one by one, and saves the claims before and after each
// write. Killed at any point, it leaves claims from which Compare finds the rest.
// It reports whether the provider has changed, or may have.
func (p Plan) Apply(ctx context.Context, provider Provider, r *engine.Reporter, save func([]Claim) error) (touched bool, err error) {
	claims := p.claims
	store := func(changed []Claim) error {
		claims = changed
		return save(changed)
	}
	for _, c := range p.Changes {
		if err := ctx.Err(); err != nil {
			return touched, err
		}
		c.report(r)
		before, intent := claims, c.intent()
		others := slices.DeleteFunc(slices.Clone(claims), func(claim Claim) bool { return claim == c.Claim })
		if intent.Pending {
			if err := store(append(slices.Clone(others), intent)); err != nil {
				return touched, err
			}
		}
		id, err := c.write(ctx, provider, intent.ID)
		triedBefore := func(old Claim) bool { return old.Pending && old.sameSet(c.To) && old.Value == c.To.Value }
		if errors.Is(err, ErrExists) && !slices.ContainsFunc(p.claims, triedBefore) {
			// No earlier try of ours can have arrived late, so another run has just made it.
			if err := store(before); err != nil {
				return touched, err
			}
			continue
		}
		if err != nil && !engine.IsTransient(err) && ctx.Err() == nil {
			// The provider refused. Drop the pending claim, or it would match a row that the user then makes by hand.
			return touched, errors.Join(err, save(before))
		}
		touched = touched || c.Writes()
		switch {
		case err != nil:
		case c.Op == Forget, c.Op == Leave, c.Op == Remove, c.Op == Restore:
			err = store(others)
		default:
			intent.ID, intent.Pending, intent.Earlier = id, false, ""
			err = store(append(others, intent))
		}
		if err != nil {
			return touched, err
		}
	}
	return touched, nil
}

func (c Change) report(r *engine.Reporter) {
	switch label := c.Claim.Record().Label(); {
	case c.Writes():
		r.Log("%s", c)
	case c.Op == Leave:
		r.Warn(engine.Warning{
			Text: fmt.Sprintf("snowiz leaves %s, %s", label, c.whyLeft()),
			Hint: "it no longer counts as this cluster's record; delete it by hand if nothing needs it",
		})
	case c.Op == Forget && c.Row.ID == "" && !c.Claim.Pending:
		r.Log("%s is gone already", label)
	}
}

// intent returns the claim that must be saved ahead of the write, if it is Pending.
func (c Change) intent() Claim {
	claim := c.Claim
	claim.Name, claim.Type, claim.Value, claim.TTL = c.To.Name, c.To.Type, c.To.Value, c.To.TTL
	claim.ID, claim.Earlier = c.Row.ID, c.Row.Value
	claim.Pending = c.Op == Create || c.Op == Update || c.Op == Borrow
	if c.Op == Create {
		claim.ID = uuid.NewString()
	}
	if c.Op == Borrow {
		claim.Original, claim.OriginalTTL = c.Row.Value, c.Row.TTL
	}
	return claim
}

func (c Change) write(ctx context.Context, provider Provider, id string) (string, error) {
	switch c.Op {
	case Create:
		return provider.Create(ctx, c.To, id)
	case Update, Borrow:
		return id, provider.Update(ctx, Row{Record: c.To, ID: id})
	case Restore:
		return id, provider.Update(ctx, Row{Record: c.To, ID: id, Disabled: c.Row.Disabled})
	case Remove:
		return id, provider.Delete(ctx, c.Row)
	}
	return id, nil
}
