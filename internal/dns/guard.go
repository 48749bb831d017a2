package dns

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"snowiz/internal/engine"
)

// Guard changes the resolver that a network depends on, and takes a change back that breaks it.
type Guard struct {
	Driver   Driver
	Config   Config
	Ledger   *Ledger
	Provider Provider
	Rows     []Row // as they were before the change

	WasStopped bool
	// Restart has the resolver load what was written. It is nil if the resolver does that by itself.
	Restart func(context.Context) error
	// Stopped, if set, asks the provider's API whether the resolver is down.
	Stopped func(context.Context) (bool, error)
	// LogHint says where to find out why it stopped. UsualCause may be empty.
	LogHint, UsualCause string
}

func (g Guard) program() string { return g.Driver.Guarded.Program }

// Change writes a plan's rows, restarts the resolver once if need be, and makes sure that it survived.
func (g Guard) Change(ctx context.Context, r *engine.Reporter, plan Plan) error {
	fresh := g.Ledger.Unverified == nil
	if fresh {
		g.Ledger.Unverified = g.baseline(ctx)
	}
	if err := ctx.Err(); err != nil {
		return err // the baseline's queries were cut short
	}
	if err := g.Ledger.Save(); err != nil {
		return err
	}
	touched, err := g.Ledger.Apply(ctx, r, g.Provider, plan)
	duplicated := false
	if err == nil {
		duplicated, err = g.Ledger.RemoveDuplicates(ctx, r, g.Provider, plan, g.Config.Poll)
	}
	switch {
	case err != nil && fresh && !touched:
		return g.markVerified(err)
	case engine.IsTransient(err) && ctx.Err() == nil:
		// The write may still be on its way. The next try lists the rows again, and then restarts.
		return err
	}
	if err = errors.Join(err, g.Verify(ctx, r)); err == nil && duplicated {
		return ErrOtherRun
	}
	return err
}

// markVerified saves that no restart is left to verify, and returns the result.
func (g Guard) markVerified(result error) error {
	g.Ledger.Unverified = nil
	return errors.Join(result, g.Ledger.Save())
}

// baseline notes what works now, so that only a real regression is rolled back.
func (g Guard) baseline(ctx context.Context) *Baseline {
	before := &Baseline{Running: !g.WasStopped, Worked: map[string]bool{}}
	for _, claim := range g.Ledger.Claims {
		if row, found := claim.Find(g.Rows); found && !row.Disabled {
			claim.Value = row.Value
			before.Before = append(before.Before, claim)
		}
	}
	if !before.Running {
		return before
	}
	// The resolver answers these by itself, so trouble further upstream is not blamed on the change.
	probes := []Record{{Name: "localhost", Type: A}}
	if server, err := url.Parse(g.Ledger.URL); err == nil {
		if _, err := netip.ParseAddr(server.Hostname()); err != nil {
			probes = append(probes, Record{Name: server.Hostname(), Type: A})
		}
	}
	if i := slices.IndexFunc(g.Rows, func(row Row) bool {
		ours := row.Name == g.Config.Domain || Below(row.Name, g.Config.Domain) || slices.ContainsFunc(g.Ledger.Claims, func(c Claim) bool { return c.ID == row.ID })
		return row.Type == A && !row.Disabled && !ours
	}); i >= 0 {
		probes = append(probes, g.Rows[i].Record)
	}
	if g.Ledger.Zone != "" { // a server that only holds zones refuses the others
		probes = append(probes, Record{Name: g.Ledger.Zone, Type: A})
	}
	for _, reply := range g.Config.Querier.Ask(ctx, g.Ledger.Servers, probes) {
		if reply.Err == nil && !reply.Failed {
			before.Worked[reply.Record.Name] = reply.Resolves()
		}
	}
	return before
}

// uninterrupted returns a context that no signal cancels, for work on which the
// whole network depends. Each part of that work gets a time limit of its own.
func (g Guard) uninterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 10*g.Config.Net.Timeout)
}

// restart has the change take effect, and describes what worked before and now does not, or returns "".
// The error is the API's: the resolver may not have been restarted, or its state is unknown.
func (g Guard) restart(ctx context.Context, r *engine.Reporter) (broken string, err error) {
	ctx, cancel := g.uninterrupted(ctx)
	defer cancel()
	if g.Restart != nil {
		r.Status("restarting %s", g.program())
		// Whether a restart took place cannot be read back, and a second one changes nothing.
		err = engine.Retry(ctx, engine.Poll{Every: 16 * g.Config.Net.Pause, Tries: 3}, g.Restart)
	}
	if !g.Ledger.Unverified.Running {
		return "", err
	}
	// The pauses between these tries add up to 32 polls, which at the real pace are seconds.
	waited := engine.Wait(ctx, r, engine.Poll{Every: 4 * g.Config.Poll, Tries: 12}, func(ctx context.Context) (unknown error) {
		stopped := false
		if g.Stopped != nil {
			stopped, unknown = g.Stopped(ctx)
		}
		if broken = g.program() + " stopped"; !stopped {
			broken = g.regression(ctx)
		}
		if broken != "" {
			return fmt.Errorf("waiting for %s to start, for up to %s", g.program(), (32 * g.Config.Poll).Round(100*time.Millisecond))
		}
		return engine.Stop(unknown)
	})
	if broken != "" {
		return broken, err
	}
	return "", errors.Join(err, waited)
}

// regression names a query that worked before the change and fails now, or returns "".
func (g Guard) regression(ctx context.Context) string {
	worked := g.Ledger.Unverified.Worked
	var probes []Record
	for _, name := range slices.Sorted(maps.Keys(worked)) {
		probes = append(probes, Record{Name: name, Type: A})
	}
	for _, reply := range g.Config.Querier.Ask(ctx, g.Ledger.Servers, probes) {
		if reply.Err != nil || reply.Failed || worked[reply.Record.Name] && !reply.Resolves() {
			return fmt.Sprintf("%s no longer answers for %s", g.program(), reply.Record.Name)
		}
	}
	return ""
}
