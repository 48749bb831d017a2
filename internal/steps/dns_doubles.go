package steps

import (
	"context"
	"errors"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/state"
)

// errOtherRun is Transient, so that the step looks again at what the other run wrote.
var errOtherRun = engine.Transient(engine.Failed("another run is writing the same records").
	WithHint("let it finish, and use one state folder for this cluster"))

// removeDoubles follows the making of rows. It takes back those that another run
// has made at the same time, and reports whether there were any.
func (in *Install) removeDoubles(ctx context.Context, r *engine.Reporter, provider dns.Provider, book *state.DNSBook) (removed bool, err error) {
	const looks = 6 // over four seconds at the real pace
	look := 0
	err = engine.Wait(ctx, r, engine.Poll{Every: 2 * in.Pace.Poll, Tries: looks}, func(ctx context.Context) error {
		rows, err := provider.List(ctx)
		if err != nil {
			return engine.Stop(err)
		}
		look++
		plan, waiting := dns.Doubles(rows, claimsOf(book.Claims), look == looks)
		removed = removed || plan.Writes()
		if _, err := in.applyPlan(ctx, r, plan, provider, book); err != nil || !waiting {
			return engine.Stop(err)
		}
		return errors.New("waiting for another run to take back its copy of a record")
	})
	return removed, err
}
