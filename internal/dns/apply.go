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
	l := ledger{claims: p.claims, save: save}
	for _, c := range p.Changes {
		if err := ctx.Err(); err != nil {
			return touched, err
		}
		c.announce(r)
		before, intent := l.claims, c.intent()
		if intent.Pending {
			if err := l.put(intent); err != nil {
				return touched, err
			}
		}
		id, err := c.write(ctx, provider, intent.ID)
		if errors.Is(err, ErrExists) && !slices.ContainsFunc(p.claims, func(old Claim) bool { return old.Pending && old.covers(c.To) }) {
			// No earlier try of ours can have arrived late, so another run has just made it.
			l.claims = before
			if err := save(before); err != nil {
				return touched, err
			}
			continue
		}
		if err != nil && !engine.IsTransient(err) && ctx.Err() == nil {
			// The provider said no. A claim left behind would take a row that the user then makes by hand.
			return touched, errors.Join(err, save(before))
		}
		touched = touched || c.Writes()
		switch {
		case err != nil:
		case c.Op == Forget, c.Op == Leave, c.Op == Remove, c.Op == Restore:
			err = l.drop(c.Claim)
		default:
			intent.ID, intent.Pending, intent.Earlier = id, false, ""
			err = l.put(intent)
		}
		if err != nil {
			return touched, err
		}
	}
	return touched, nil
}

func (c Change) announce(r *engine.Reporter) {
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

// ledger holds at most one claim for each name and type.
type ledger struct {
	claims []Claim
	save   func([]Claim) error
}

func (l *ledger) without(claim Claim) []Claim {
	return slices.DeleteFunc(slices.Clone(l.claims), func(c Claim) bool { return c.covers(claim.Record()) })
}

func (l *ledger) put(claim Claim) error {
	l.claims = append(l.without(claim), claim)
	return l.save(l.claims)
}

func (l *ledger) drop(claim Claim) error {
	l.claims = l.without(claim)
	return l.save(l.claims)
}
