package records

import (
	"context"
	"fmt"
	"slices"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/state"
)

// step returns the scope's step. While the answers name no provider to write to, it finds what withoutProvider does.
func (s scope) step(withoutProvider func(context.Context) engine.Finding) engine.Step {
	var report *engine.Reporter // once the step has started, its observations can show a wait too
	return engine.Step{
		Uses: []string{s.section()},
		Observe: func(ctx context.Context) (engine.Finding, error) {
			if !s.settings().enabled() {
				return s.withStale(withoutProvider(ctx), state.DNSTarget{}), nil
			}
			return s.observe(ctx, report)
		},
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			report = r
			return s.apply(ctx, r)
		},
		Owns: s.owns,
		Undo: s.undo,
	}
}

func (s scope) observe(ctx context.Context, r *engine.Reporter) (engine.Finding, error) {
	settings := s.settings()
	switch {
	case s.onlyChallenges() && len(s.targets()) == 0:
		return engine.Unwanted("only for the certificate"), nil
	case s.awaitsAddress():
		return engine.Todo("add %s at %s, once the host's address is known", countRecords(s.wanted(nil)), settings.URL), nil
	case !settings.complete():
		return s.observeWithoutKey(ctx)
	}
	se, err := s.openCurrent(ctx, r)
	switch {
	case r == nil && dns.IsRateLimited(err):
		driver, _ := driverOf(settings.provider)
		return engine.Todo("wait for %s's rate limit to pass, then compare the records", driver.Title), nil
	case err != nil:
		return engine.Finding{}, err
	}
	defer se.Close(ctx)
	current := se.target()
	if se.renamed != nil {
		current = *se.renamed
	}
	finding, _ := se.observe(ctx)
	return s.withStale(finding.Warn(se.warnings()...), current), nil
}

// observeWithoutKey judges a resumed install by its saved facts and real queries.
func (s scope) observeWithoutKey(ctx context.Context) (engine.Finding, error) {
	targets := s.targets()
	i := slices.IndexFunc(targets, func(t state.DNSTarget) bool {
		return s.settings().names(t) && t.Unverified == nil && dns.Applied(claimsOf(t.Claims), s.wanted(claimsOf(t.Claims)))
	})
	if i < 0 {
		return engine.Finding{}, s.missingKey("write the records")
	}
	wanted := s.wanted(nil)
	replies := s.ask(ctx, targets[i], wanted)
	if wrong := replies.Wrong(); len(wrong) > 0 {
		return engine.Finding{}, fmt.Errorf("%s: %w", wrong, s.missingKey("mend the records"))
	}
	finding := engine.Done("%s at %s", countRecords(wanted), nameOf(targets[i]))
	return s.withStale(finding.Warn(notQueried(replies)...), targets[i]), nil
}

// observe compares the target with the wanted records. If the plan writes
// nothing, it also reports whether real queries showed them to be served.
func (se *session) observe(ctx context.Context) (finding engine.Finding, served bool) {
	for _, o := range []engine.Outcome{se.readiness(), se.ownership()} {
		if conflict, refused := se.conflict(o); refused {
			return conflict, false
		}
	}
	place, restarts := se.ledger.Place(), se.driver.Restarts()
	finding = engine.Todo("at %s, %s", place, se.plan)
	if !se.plan.Writes() {
		why, warnings := se.notServed(ctx)
		switch {
		case restarts && se.ledger.Unverified != nil:
			finding = engine.Todo("restart %s at %s, and verify the last change", se.driver.Guarded.Program, place)
		case se.ledger.Unverified != nil:
			finding = engine.Todo("verify the last change at %s", place)
		case restarts && why != "":
			finding = engine.Todo("restart %s at %s: %s", se.driver.Guarded.Program, place, why)
		case se.renamed != nil:
			return engine.Todo("note that %s is now %s", se.renamed.URL, se.ledger.URL), why == ""
		case len(se.plan.Changes) > 0:
			return finding, why == ""
		case why != "":
			return engine.Waiting("wait until the records are served: %s", why), false
		default:
			return engine.Done("%s at %s", countRecords(se.wanted), place).Warn(warnings...), true
		}
	}
	// Preflight has looked too, but it may have run out of time, and a restart is about to follow.
	if conflict, refused := se.conflict(se.clashes()); refused && !se.scope.cluster.Skips(ConflictCheck) {
		return conflict, false
	}
	return finding, false
}

// notServed returns why queries do not give the wanted records, or "". If a resolver's
// port is out of the workstation's reach, its own list of what it serves stands in.
func (se *session) notServed(ctx context.Context) (string, []engine.Warning) {
	if len(se.visible()) == 0 {
		return "", nil
	}
	replies := se.scope.ask(ctx, se.target(), se.visible())
	if replies.Unreached() == nil {
		return replies.Wrong().String(), nil
	}
	for _, record := range withoutForwards(se.wanted) {
		if se.Resolver != nil && !se.Resolver.Serves(record) {
			return se.driver.Guarded.Program + " has not loaded " + record.Name, nil
		}
	}
	return "", notQueried(replies)
}

func (s scope) apply(ctx context.Context, r *engine.Reporter) error {
	switch {
	case !s.settings().enabled():
		return s.clearStale(ctx, r, state.DNSTarget{})
	case s.awaitsAddress():
		return engine.Failed("the host's address is not known yet").WithHint("set node.address, or run without --only and --skip")
	}
	se, err := s.openCurrent(ctx, r)
	if err == nil && !se.driver.UniqueIDs && slices.ContainsFunc(s.stale(se.target()), func(t state.DNSTarget) bool { return t.Provider == se.driver.name }) {
		se.Close(ctx)
		// An earlier URL may lead to this same zone, so it is cleared first, and the zone is read again.
		if err = s.clearStale(ctx, r, se.target()); err == nil {
			se, err = s.openCurrent(ctx, r)
		}
	}
	if err != nil {
		return err
	}
	defer se.Close(ctx)
	if err := se.apply(ctx, r); err != nil {
		return err
	}
	return s.clearStale(ctx, r, se.target())
}

// apply writes the wanted records, and waits until they are served.
func (se *session) apply(ctx context.Context, r *engine.Reporter) error {
	// The rows were read anew, so the consent and the conflicts are judged anew.
	finding, served := se.observe(ctx)
	if err := finding.Refusal(); err != nil {
		return err
	}
	if se.renamed != nil {
		if err := se.scope.cluster.State.Update(func(f *state.Facts) { f.DNS.Drop(*se.renamed); f.DNS.Put(se.target()) }); err != nil {
			return err
		}
	}
	if err := se.write(ctx, r, !served && se.driver.Restarts()); err != nil || served {
		return err
	}
	return engine.Wait(ctx, r, se.Propagation, func(ctx context.Context) error {
		if wrong := se.scope.ask(ctx, se.target(), se.visible()).Wrong(); len(wrong) > 0 {
			return engine.Failed("the records are saved, but %s", wrong).WithHint("%s", se.NotServedHint)
		}
		return nil
	})
}
