package records

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/state"
)

// Challenges writes and removes the TXT records by which an ACME server sees that the cluster's
// names are the user's. They go to the public provider, under claims of their own.
type Challenges struct{ dns DNS }

// Challenges returns the cluster's challenges.
func (d DNS) Challenges() Challenges { return Challenges{d} }

// challengeTTL is the least that every provider takes.
const challengeTTL = 60

func (ch Challenges) scope(records []dns.Record) scope {
	s := ch.dns.public
	s.name, s.needs = state.ChallengeDNS, Needs{Public: records}
	return s
}

// locate returns the scope for some challenges. Where the zone has a CNAME under their name, they go to its target.
// Only the provider can tell: on the LAN, the cluster's own wildcard hides such a CNAME.
func (ch Challenges) locate(ctx context.Context, r *engine.Reporter, records []dns.Record) (scope, error) {
	records = slices.Clone(records)
	for i := range records {
		records[i].TTL = challengeTTL
	}
	s := ch.scope(records)
	se, err := s.openCurrent(ctx, r)
	if err != nil {
		return s, err
	}
	se.Close(ctx)
	for i, record := range records {
		if at := slices.IndexFunc(se.Rows, func(row dns.Row) bool { return row.Name == record.Name && row.Type == dns.CNAME }); at >= 0 {
			if records[i].Name = se.Rows[at].Value; !dns.Below(records[i].Name, se.ledger.Zone) {
				s.domain = records[i].Name
			}
		}
	}
	return s, nil
}

// Check finds out whether the provider would take challenges under these names.
func (ch Challenges) Check(ctx context.Context, names []string) engine.Outcome {
	if ch.isManual() {
		return engine.VerdictWarn.Say("with manual public DNS, you add two TXT records by hand for each order and each renewal").WithHint("snowiz shows them, and waits")
	}
	if !ch.dns.public.settings().complete() || !named(ch.dns.cluster) {
		return engine.VerdictNotChecked.Say("dns.public.key or dns.public.secret is not available")
	}
	var records []dns.Record
	for _, name := range names {
		records = append(records, dns.Text(name, "check"))
	}
	s, err := ch.locate(ctx, nil, records)
	if err != nil {
		return unreadable(ctx, err)
	}
	se, err := s.inspect(ctx)
	if err != nil {
		return unreadable(ctx, err)
	}
	if o := se.ownership(); o.Verdict != engine.VerdictPass {
		return o
	}
	return se.firstWarning(engine.VerdictPass.Say("%s takes the challenges", se.ledger.Place()))
}

func (ch Challenges) isManual() bool {
	return ch.dns.cluster.Answers.DNS.Public.Provider == answers.ProviderManual
}

// Publish writes the records, and waits until all of the zone's own servers have them. A cache would keep an early "no".
func (ch Challenges) Publish(ctx context.Context, r *engine.Reporter, records []dns.Record) error {
	if ch.isManual() {
		return ch.awaitManual(ctx, r, records)
	}
	s, err := ch.locate(ctx, r, records)
	if err != nil {
		return err
	}
	err = engine.Retry(ctx, engine.Poll{Every: 16 * s.cluster.Net.Pause, Tries: 3}, func(ctx context.Context) error { return s.apply(ctx, r) })
	if err != nil {
		return err
	}
	for _, t := range s.targets() {
		if why := s.ask(ctx, t, s.needs.Public).Unreached(); why != nil {
			pause := 120 * s.cluster.Pace.Poll
			r.Status("%s, so snowiz gives the records %s to spread", why, pause)
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(pause):
			}
		}
	}
	return nil
}

func (ch Challenges) awaitManual(ctx context.Context, r *engine.Reporter, records []dns.Record) error {
	c := ch.dns.cluster
	r.Warn(engine.Warning{Text: "the certificate needs TXT records in your public zone", Hint: "add these now, and delete them once the step is done:" + recordLines(records)})
	err := engine.Wait(ctx, r, engine.Poll{Every: c.Pace.Watch, Stall: c.StallTimeout()}, func(ctx context.Context) error {
		replies := ch.dns.askZone(ctx, records)
		if wrong := replies.Wrong(); len(wrong) > 0 {
			return errors.New(wrong.String())
		}
		return replies.Unreached()
	})
	if err != nil && ctx.Err() == nil {
		return engine.Failed("%v", err).WithHint("run again, and add the records that snowiz shows then")
	}
	return err
}

// Left reports whether challenge records are on file.
func (ch Challenges) Left() bool { return len(ch.scope(nil).targets()) > 0 }

// Remove takes every challenge record away, also after Ctrl+C. What it cannot remove stays on file for the next run.
func (ch Challenges) Remove(ctx context.Context, r *engine.Reporter) (err error) {
	s := ch.scope(nil)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 4*s.cluster.Net.Timeout)
	defer cancel()
	for _, t := range s.targets() {
		left, failure := s.clear(ctx, r, t)
		switch {
		case failure == nil:
		case s.inUse(t) && !errors.Is(failure, dns.ErrNoZone):
			err = cmp.Or(err, failure)
		default: // they do no harm, and that server may never be named again
			r.Warn(leftBehind(left, failure.Error()))
			err = cmp.Or(err, s.cluster.State.Update(func(f *state.Facts) { f.DNS.Drop(left) }))
		}
	}
	return err
}

// Owns lists what Remove would do, for destroy.
func (ch Challenges) Owns(ctx context.Context) ([]string, error) { return ch.scope(nil).owns(ctx) }
