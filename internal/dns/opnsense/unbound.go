package opnsense

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
)

// unbound is the dns.Resolver of one firewall.
type unbound struct {
	config dns.Config
	client *Client
	ledger *dns.Ledger
	seen   Snapshot // as it was read by open
}

// Readiness implements dns.Resolver.
func (u *unbound) Readiness() engine.Outcome {
	url := u.ledger.URL
	switch {
	case u.seen.Status == Disabled:
		return engine.VerdictStop.Say("Unbound is switched off on %s, so it would serve no record", url).
			WithHint("enable it under Services > Unbound DNS > General; if Dnsmasq or another program is the resolver, set dns.local.provider: manual")
	case u.seen.Status == Stopped && u.ledger.Unverified == nil:
		hint := "start it first; Services > Unbound DNS > Log File says why it stopped"
		if names := u.seen.CommentedWildcards(); names != nil {
			hint += fmt.Sprintf(". Up to OPNsense 25.1.10, TXT Comment Support and a wildcard with a description stop it: empty the description of %s, and press Apply",
				strings.Join(names, ", "))
		}
		return engine.VerdictStop.Say("Unbound is stopped on %s", url).WithHint("%s", hint)
	case u.seen.Port != dns.Port:
		return engine.VerdictWarn.Say("Unbound on %s listens on port %d, so clients ask another program", url, u.seen.Port).
			WithHint("make sure that the program on port 53 passes %s on to Unbound", u.config.Domain)
	}
	return engine.VerdictPass.Say("the key works, and Unbound on %s is %s", url, u.seen.Status)
}

// Clashes implements dns.Resolver.
func (u *unbound) Clashes(wanted []dns.Record) engine.Outcome {
	plan := dns.Compare(wanted, u.seen.Rows, u.ledger.Claims)
	ours := slices.DeleteFunc(slices.Clone(u.ledger.Claims), plan.GivesUp)
	if u.ledger.Unverified != nil { // rows that are already removed may still be served
		ours = append(ours, u.ledger.Unverified.Before...)
	}
	clashes := u.seen.Clashes(wanted, ours)
	if len(clashes) == 0 {
		return engine.VerdictPass.Say("nothing at %s is in the way", u.ledger.URL)
	}
	return engine.VerdictStop.Say("at %s, %s", u.ledger.URL, strings.Join(clashes, "; ")).
		WithHint("remove or disable that under Services > Unbound DNS > Overrides and press Apply, or choose another cluster.name or cluster.baseDomain")
}

// Serves implements dns.Resolver.
func (u *unbound) Serves(record dns.Record) bool { return slices.Contains(u.seen.Served, record) }

// CanRemove implements dns.Resolver.
func (u *unbound) CanRemove(ctx context.Context, plan dns.Plan) error {
	i := slices.IndexFunc(plan.Changes, dns.Change.Writes)
	if i < 0 {
		return nil
	}
	// The restart would also apply an edit that somebody saved and that stops Unbound.
	if clashes := u.Clashes(nil); clashes.Verdict == engine.VerdictStop && u.seen.Status == Running {
		return engine.Refused("removing the records restarts Unbound, and %s", clashes.Text).
			WithHint("remove or disable that under Services > Unbound DNS > Overrides")
	}
	return u.client.TryWrite(ctx, plan.Changes[i].Row)
}

// Change implements dns.Resolver.
func (u *unbound) Change(ctx context.Context, r *engine.Reporter, plan dns.Plan) error {
	return u.guard().Change(ctx, r, plan)
}

func (u *unbound) guard() dns.Guard {
	return dns.Guard{
		Config: u.config, Ledger: u.ledger, Provider: u.client, Driver: Driver(), Rows: u.seen.Rows,
		WasStopped: u.seen.Status == Stopped || u.seen.Status == Disabled, Restart: u.client.Reconfigure,
		// OPNsense starts Unbound in the background, and calls it stopped until it is up.
		Stopped: func(ctx context.Context) (bool, error) {
			status, err := u.client.Status(ctx)
			return status == Stopped, err
		},
		LogHint: "Services > Unbound DNS > Log File names the cause", UsualCause: "another record below a wildcard, perhaps in a custom configuration file",
	}
}

func (u *unbound) claimed(row dns.Row) bool {
	return slices.ContainsFunc(u.ledger.Claims, func(c dns.Claim) bool { return c.ID == row.ID })
}

// forwardWarnings warns of a query forward that is wanted, or that somebody left beside a wanted wildcard.
func (u *unbound) forwardWarnings(wanted []dns.Record) []engine.Warning {
	var warnings []engine.Warning
	for i, want := range wanted {
		domain, wild := want.Wildcard()
		leftOver := func(row dns.Row) bool {
			return row.Type == dns.Forward && row.Name == domain && !row.Disabled && !u.claimed(row)
		}
		switch {
		case slices.ContainsFunc(wanted[:i], want.SameSet):
		case want.Type == dns.Forward:
			warnings = append(warnings, engine.Warning{
				Text: fmt.Sprintf("%s is forwarded to the node, so it answers only while the node is up, and a query that the node passes back can loop", want.Name),
				Hint: "dns.local.apps: wildcard has neither fault",
			})
		case wild && slices.ContainsFunc(u.seen.Rows, leftOver):
			warnings = append(warnings, engine.Warning{
				Text: fmt.Sprintf("a query forward for %s is left over at %s; the wildcard wins over it", domain, u.ledger.URL),
				Hint: "it can be removed under Services > Unbound DNS > Query Forwarding",
			})
		}
	}
	return warnings
}
