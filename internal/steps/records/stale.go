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

// RecoverResolver finishes a resolver's restart that a killed run left unverified,
// and rolls the change back if it broke the resolver. It must come before anything
// else, because without the resolver no other name may resolve.
func (d DNS) RecoverResolver(ctx context.Context, r *engine.Reporter) error {
	for _, t := range d.local.targets() {
		current := d.local.settings().names(t)
		if t.Unverified == nil || t.Abandoned && !current {
			continue
		}
		a, err := d.local.access(t, "verify the last change of the resolver at "+t.URL)
		if err == nil && a.driver.Guarded != nil {
			r.Log("verifying the last change of the resolver at %s", t.URL)
			err = a.driver.Guarded.Recover(ctx, r, a.config, a.ledger)
		}
		switch {
		case err == nil:
		case errors.Is(err, dns.ErrRolledBack) || !current:
			r.Warn(engine.Warning{Text: err.Error(), Hint: engine.HintOf(err)})
		default:
			return err
		}
	}
	return nil
}

func leftBehind(t state.DNSTarget, why string) engine.Warning {
	place := nameOf(t)
	if t.Zone != "" { // two providers may hold a zone of one name
		place += " (" + t.URL + ")"
	}
	return engine.Warning{
		Text: fmt.Sprintf("records of this cluster are left at %s: %s", place, why),
		Hint: "a run with the provider switched off and that server's key and secret removes them; or by hand: " + strings.Join(undoLines(t), ", "),
	}
}

// replaces reports whether the answers name another server than a target's.
func (s scope) replaces(t state.DNSTarget) bool {
	return s.settings().enabled() && !s.settings().names(t)
}

// dueForClearing reports whether clearStale has work to do on a stale target.
// Even without its key, one that has just been replaced must be saved as such.
func (s scope) dueForClearing(t state.DNSTarget) bool {
	return !t.Abandoned && (s.hasCredentialFor(t) || s.replaces(t) && s.settings().complete() && !t.Replaced)
}

// withStale adds to a finding what is to be done, or to be said, about stale targets.
func (s scope) withStale(f engine.Finding, current state.DNSTarget) engine.Finding {
	for _, t := range s.stale(current) {
		work := fmt.Sprintf("at %s, %s", nameOf(t), strings.Join(undoLines(t), ", "))
		if !s.hasCredentialFor(t) {
			work = fmt.Sprintf("note that the records at %s stay, since its key is not available", nameOf(t))
		}
		if s.dueForClearing(t) && s.replaces(t) && s.name == state.LocalDNS && t.Address != current.Address && slices.Contains(s.cluster.Answers.Node.Nameservers, t.Address) {
			f = f.Warn(engine.Warning{
				Text: fmt.Sprintf("the node asks %s, which no longer has the cluster's names once they have moved", t.Address),
				Hint: fmt.Sprintf("have it forward %s to the new server, and point your other clients there", s.cluster.Answers.Cluster.Domain()),
			})
		}
		switch {
		case !s.dueForClearing(t):
			f = f.Warn(leftBehind(t, "the answers no longer have its login"))
		case f.Status == engine.StatusDone:
			f.Status, f.Why = engine.StatusTodo, work
		case f.Status == engine.StatusTodo:
			f.Why += "; " + work
		}
	}
	return f
}

// clearStale removes our records from the stale targets. One at which that fails is
// tried again only by destroy, so that a server which is gone does not slow down every run.
func (s scope) clearStale(ctx context.Context, r *engine.Reporter, current state.DNSTarget) error {
	for _, t := range s.stale(current) {
		if !s.dueForClearing(t) {
			continue
		}
		t.Replaced = t.Replaced || s.replaces(t)
		if s.hasCredentialFor(t) {
			left, err := s.clear(ctx, r, t)
			if err == nil {
				continue
			}
			if ctx.Err() != nil {
				return err
			}
			r.Log("%s", err)
			left.Abandoned, left.Replaced = true, t.Replaced
			t = left
		}
		if err := s.save(t); err != nil {
			return err
		}
	}
	return nil
}

// clear removes the rows that we made at a target, and restores those that we
// changed. It tries again after a Transient error, and returns what is left.
func (s scope) clear(ctx context.Context, r *engine.Reporter, t state.DNSTarget) (state.DNSTarget, error) {
	err := engine.Retry(ctx, engine.Poll{Every: 16 * s.cluster.Net.Pause, Tries: 2}, func(ctx context.Context) error {
		se, err := s.open(ctx, r, t, "remove the records at "+nameOf(t))
		if err == nil {
			defer se.Close(ctx)
			se.warnOfUnclaimed(r)
			err = se.write(ctx, r, false)
		}
		t = s.saved(t)
		return err
	})
	return t, err
}
