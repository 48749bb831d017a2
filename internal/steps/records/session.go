package records

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/state"
)

// session is one target as it was just read, and the plan for it. Every provider,
// local or public, goes through its rules of ownership, consent and verification.
type session struct {
	scope scope
	access
	dns.Connection
	wanted []dns.Record
	plan   dns.Plan
	// renamed is this same server as it was saved under an earlier URL, if it was.
	renamed *state.DNSTarget
}

// open reads a target, and plans the removal of our records. Waits are reported to r, if it is set. The caller closes the session.
func (s scope) open(ctx context.Context, r *engine.Reporter, t state.DNSTarget, purpose string) (*session, error) {
	a, err := s.access(t, purpose)
	if err != nil {
		return nil, err
	}
	a.config.Report = r
	var connection dns.Connection
	err = s.logins.try(a.base, func() (err error) {
		connection, err = a.driver.Open(ctx, a.config, a.ledger)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &session{scope: s, access: a, Connection: connection, plan: dns.Compare(nil, connection.Rows, a.ledger.Claims)}, nil
}

// openCurrent reads the target that the answers name, and plans the wanted records.
func (s scope) openCurrent(ctx context.Context, r *engine.Reporter) (*session, error) {
	se, err := s.open(ctx, r, s.current(), "write the records")
	if err != nil {
		return nil, err
	}
	saved := s.saved(se.target())
	if len(saved.Claims) == 0 && se.driver.UniqueIDs {
		for _, old := range s.stale(saved) {
			if old.Provider == saved.Provider && slices.ContainsFunc(old.Claims, se.hasRowOf) {
				se.renamed, saved = &old, old
			}
		}
	}
	kept := ledgerOf(saved)
	se.ledger.Claims, se.ledger.Unverified = kept.Claims, kept.Unverified
	se.wanted = s.wanted(se.ledger.StillOurs(se.Rows))
	se.plan = dns.Compare(se.wanted, se.Rows, se.ledger.Claims)
	if zone := se.ledger.Zone; zone != "" {
		se.plan.Obstacles = append(se.plan.Obstacles, dns.Delegations(zone, se.wanted, se.Rows)...)
		for _, want := range se.wanted {
			if want.Name != zone && !dns.Below(want.Name, zone) {
				se.plan.Obstacles = append(se.plan.Obstacles, want.Name+" is outside the zone")
			}
		}
	}
	for _, want := range se.wanted {
		if !slices.Contains(se.driver.Types, want.Type) {
			se.Close(ctx)
			return nil, engine.Invalid("%s needs a record of type %s, which snowiz cannot write to %s", want.Name, want.Type, se.driver.Title).
				WithHint("choose another %s.provider", s.section())
		}
	}
	return se, nil
}

// inspect is openCurrent for a check. It also finds out whether the planned writes would be allowed, and closes the session.
func (s scope) inspect(ctx context.Context) (*session, error) {
	se, err := s.openCurrent(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer se.Close(ctx)
	return se, se.mayWrite(ctx)
}

// mayWrite returns why the provider would refuse the plan, as far as it tells beforehand.
func (se *session) mayWrite(ctx context.Context) error {
	var records []dns.Record
	for _, c := range se.plan.Changes {
		if c.Writes() {
			records = append(records, cmp.Or(c.To, c.Row.Record))
		}
	}
	if se.CanWrite == nil || records == nil {
		return nil
	}
	return engine.Retry(ctx, engine.Poll{Every: 16 * se.config.Net.Pause, Tries: 3}, func(ctx context.Context) error { return se.CanWrite(ctx, records) })
}

// visible returns the wanted records that a query can show.
func (se *session) visible() []dns.Record {
	return slices.DeleteFunc(slices.Clone(se.wanted), func(want dns.Record) bool {
		return slices.ContainsFunc(se.Rows, func(row dns.Row) bool { return row.Masked && row.SameSet(want) })
	})
}

// firstWarning turns a pass into a warning, if there is one.
func (se *session) firstWarning(o engine.Outcome) engine.Outcome {
	if warnings := se.warnings(); o.Verdict == engine.VerdictPass && len(warnings) > 0 {
		return engine.VerdictWarn.Say("%s", warnings[0].Text).WithHint("%s", warnings[0].Hint)
	}
	return o
}

func (se *session) hasRowOf(c state.DNSClaim) bool {
	return slices.ContainsFunc(se.Rows, func(row dns.Row) bool { return row.ID == c.ID })
}

// readiness judges whether the provider can take records.
func (se *session) readiness() engine.Outcome {
	if se.Resolver != nil {
		return se.Resolver.Readiness()
	}
	return engine.VerdictPass.Say("the key works at %s", se.ledger.Place())
}

// clashes judges whether the provider's resolver would survive a restart with the wanted records.
func (se *session) clashes() engine.Outcome {
	if se.Resolver != nil {
		return se.Resolver.Clashes(se.wanted)
	}
	return engine.VerdictPass.Say("nothing at %s is in the way", se.ledger.Place())
}

// ownership judges the plan against other people's records: VerdictStop if no
// consent would help, VerdictAsk if it needs consent, else VerdictPass.
func (se *session) ownership() engine.Outcome {
	place := se.ledger.Place()
	if len(se.plan.Obstacles) > 0 {
		return engine.VerdictStop.Say("at %s, %s", place, strings.Join(se.plan.Obstacles, "; ")).
			WithHint("remove or correct that there, or choose another cluster.name")
	}
	if asked := se.plan.NeedsConsent(); asked.Writes() {
		return engine.VerdictAsk.Say("at %s, snowiz would %s; that needs your consent", place, asked).
			WithHint("confirm with --yes; `snowiz destroy` restores the old value of a record that snowiz did not make")
	}
	return engine.VerdictPass.Say("nothing at %s is in the way", place)
}

// conflict turns an outcome into the step's Conflict, unless it passes or the user has consented.
func (se *session) conflict(o engine.Outcome) (engine.Finding, bool) {
	refused := o.Verdict == engine.VerdictStop || o.Verdict == engine.VerdictAsk && !se.scope.cluster.Yes
	return engine.Conflict("%s", o.Text).WithHint("%s", o.Hint), refused
}

// warnings returns the driver's warnings, and those about a public zone's other records.
func (se *session) warnings() []engine.Warning {
	var warnings []engine.Warning
	if se.Warnings != nil {
		warnings = slices.Clone(se.Warnings(se.wanted))
	}
	if !se.scope.isPublic() { // the check dns-answers finds these on the LAN
		return warnings
	}
	for _, row := range se.Rows {
		hasIPv4 := dns.Values(se.wanted, dns.Record{Name: row.Name, Type: dns.A}) != nil
		if row.Type == dns.AAAA && hasIPv4 && !slices.Contains(dns.Values(se.wanted, row.Record), row.Value) {
			warnings = append(warnings, engine.Warning{
				Text: fmt.Sprintf("%s also has the AAAA record %s, which clients with IPv6 will try first", row.Name, row.Value),
				Hint: "remove it, unless that is the same proxy",
			})
		}
	}
	return warnings
}

// write carries out the plan, with a restart where the provider needs one.
func (se *session) write(ctx context.Context, r *engine.Reporter, restart bool) error {
	if se.Resolver != nil && (restart || se.plan.Writes() || se.ledger.Unverified != nil) {
		return se.Resolver.Change(ctx, r, se.plan)
	}
	if _, err := se.ledger.Apply(ctx, r, se.Provider, se.plan); err != nil || se.Resolver != nil {
		return err // at a resolver, only the claims have changed
	}
	if duplicated, err := se.ledger.RemoveDuplicates(ctx, r, se.Provider, se.plan, se.config.Poll); err != nil || duplicated {
		return cmp.Or(err, dns.ErrOtherRun)
	}
	return nil
}
