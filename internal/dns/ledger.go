package dns

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"snowiz/internal/engine"
)

// Ledger is what snowiz keeps on file about one server or zone: where it is, and which rows are ours.
type Ledger struct {
	URL string
	// Driver.Open fills in those of the next four that its provider has.
	Zone    string
	ZoneID  int64
	Address netip.Addr       // the API's, for when its name does not resolve
	Servers []netip.AddrPort // the DNS servers that answer for the records

	Claims []Claim
	// Unverified is set from before the first write until a restarted resolver is known to work.
	Unverified *Baseline
	// Store writes the ledger to the cluster's state.
	Store func(Ledger) error
}

// Baseline is how a resolver stood before a change.
type Baseline struct {
	Running bool
	// Worked holds the names whose query got a reply, and whether that had an address.
	Worked map[string]bool
	// Before holds our records as they were, which is what a rollback returns to.
	Before []Claim
}

// Save stores the ledger as it is now.
func (l *Ledger) Save() error { return l.Store(*l) }

// Place names the zone or the server in a message.
func (l *Ledger) Place() string { return cmp.Or(l.Zone, l.URL) }

// StillOurs returns the claims whose rows are as snowiz wrote them.
func (l *Ledger) StillOurs(rows []Row) []Claim {
	return slices.DeleteFunc(slices.Clone(l.Claims), func(c Claim) bool { _, found := c.Find(rows); return !found })
}

// Apply carries out a plan, and saves the claims around each write.
func (l *Ledger) Apply(ctx context.Context, r *engine.Reporter, provider Provider, plan Plan) (touched bool, err error) {
	return plan.Apply(ctx, provider, r, func(claims []Claim) error {
		l.Claims = claims
		return l.Save()
	})
}

// ErrOtherRun means that rows were taken back because another run made them too.
// It is Transient, so that the step looks again at what the other run wrote.
var ErrOtherRun = engine.Transient(engine.Failed("another run is writing the same records").
	WithHint("let it finish, and use one state folder for this cluster"))

// RemoveDuplicates follows Apply. If the plan made rows, it takes back those that
// another run has made at the same time, and reports whether there were any.
func (l *Ledger) RemoveDuplicates(ctx context.Context, r *engine.Reporter, provider Provider, applied Plan, poll time.Duration) (removed bool, err error) {
	if !applied.adds() {
		return false, nil
	}
	const tries = 6 // over four seconds at the real pace
	try := 0
	err = engine.Wait(ctx, r, engine.Poll{Every: 2 * poll, Tries: tries}, func(ctx context.Context) error {
		rows, err := provider.List(ctx)
		if err != nil {
			return engine.Stop(err)
		}
		try++
		plan, waiting := Duplicates(applied.wanted, rows, l.Claims, try == tries)
		removed = removed || plan.Writes()
		if _, err := l.Apply(ctx, r, provider, plan); err != nil || !waiting {
			return engine.Stop(err)
		}
		return errors.New("waiting for another run to take back its copy of a record")
	})
	return removed, err
}
