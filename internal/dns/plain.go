package dns

import (
	"context"

	"snowiz/internal/engine"
)

// PlainResolver is the Resolver of a server on which no combination of records clashes, and that needs no restart.
type PlainResolver struct {
	Guard
	Ready engine.Outcome
}

// Readiness implements Resolver.
func (p PlainResolver) Readiness() engine.Outcome { return p.Ready }

// Clashes implements Resolver.
func (p PlainResolver) Clashes([]Record) engine.Outcome {
	return engine.VerdictPass.Say("nothing at %s is in the way", p.Ledger.Place())
}

// Serves implements Resolver. Such a server serves what it has saved.
func (PlainResolver) Serves(Record) bool { return true }

// CanRemove implements Resolver.
func (PlainResolver) CanRemove(context.Context, Plan) error { return nil }

// RecoverBy returns the Guarded.Recover of a driver whose Resolver is a PlainResolver.
func RecoverBy(open func(context.Context, Config, *Ledger) (Connection, error)) func(context.Context, *engine.Reporter, Config, *Ledger) error {
	return func(ctx context.Context, r *engine.Reporter, config Config, ledger *Ledger) error {
		connection, err := open(ctx, config, ledger)
		if err != nil {
			return err
		}
		defer connection.Close(ctx)
		return connection.Resolver.Change(ctx, r, Plan{})
	}
}
