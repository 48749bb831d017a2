package steps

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

func claimsOf(saved []state.DNSClaim) []dns.Claim {
	var claims []dns.Claim
	for _, c := range saved {
		claims = append(claims, dns.Claim(c))
	}
	return claims
}

func savedClaims(claims []dns.Claim) []state.DNSClaim {
	var saved []state.DNSClaim
	for _, c := range claims {
		saved = append(saved, state.DNSClaim(c))
	}
	return saved
}

func (in *Install) saveBook(book state.DNSBook) error {
	return in.State.Update(func(f *state.Facts) { f.DNS.Put(book) })
}

// applyPlan carries out a plan, and keeps the book, saved and in memory, in step with it.
func (in *Install) applyPlan(ctx context.Context, r *engine.Reporter, plan dns.Plan, provider dns.Provider, book *state.DNSBook) (touched bool, err error) {
	return plan.Apply(ctx, provider, r, func(claims []dns.Claim) error {
		book.Claims = savedClaims(claims)
		return in.saveBook(*book)
	})
}

// stillOurs returns the book's claims whose rows are as snowiz wrote them.
func stillOurs(book state.DNSBook, rows []dns.Row) []dns.Claim {
	return slices.DeleteFunc(claimsOf(book.Claims), func(c dns.Claim) bool { _, found := c.Find(rows); return !found })
}

// placeOf names a book's zone or firewall.
func placeOf(book state.DNSBook) string { return cmp.Or(book.Zone, book.URL) }

// undoLines says how to take back each of a book's records.
func undoLines(book state.DNSBook) []string {
	var lines []string
	for _, c := range claimsOf(book.Claims) {
		lines = append(lines, undoLine(c))
	}
	if book.Unverified != nil {
		lines = append(lines, "apply Unbound's settings")
	}
	return lines
}

func undoLine(c dns.Claim) string {
	if c.Borrowed() {
		return fmt.Sprintf("restore %s to %s", c.Record().Label(), c.Original)
	}
	return fmt.Sprintf("remove %s (%s)", c.Record().Label(), c.Value)
}

// dnsAccount is one provider's books, and the means to clear them. A book is
// stale when the answers have come to name another place, or none.
type dnsAccount struct {
	in       *Install
	provider string
	keys     string // the answers' section that holds the key and the secret
	hasKey   bool
	// planClear returns what clear would do, or why it would fail. It changes nothing.
	planClear func(context.Context, state.DNSBook) (dns.Plan, error)
	// clear removes what a book's claims made, and restores what they changed.
	clear func(context.Context, *engine.Reporter, state.DNSBook) error
}

func (a dnsAccount) books() []state.DNSBook { return a.in.State.Facts().DNS.Of(a.provider) }

// stale returns every book but the one in use.
func (a dnsAccount) stale(current state.DNSBook) []state.DNSBook {
	return slices.DeleteFunc(a.books(), current.SamePlace)
}

func (a dnsAccount) missingKey(purpose string) error {
	return engine.Failed("%s.key and %[1]s.secret are needed to %s", a.keys, purpose).
		WithHint("make them available again, as the answers refer to them, and run the same command")
}

func (a dnsAccount) leftBehind(book state.DNSBook, why string) engine.Warning {
	return engine.Warning{
		Text: fmt.Sprintf("records of this cluster are left at %s: %s", placeOf(book), why),
		Hint: "to clear them by hand: " + strings.Join(undoLines(book), ", "),
	}
}

// withStale adds to a finding what is to be done, or to be said, about stale books.
func (a dnsAccount) withStale(f engine.Finding, current state.DNSBook) engine.Finding {
	for _, book := range a.stale(current) {
		work := fmt.Sprintf("at %s, %s", placeOf(book), strings.Join(undoLines(book), ", "))
		switch {
		case !a.hasKey || book.Abandoned:
			f = f.Warn(a.leftBehind(book, "the answers no longer give a way in"))
		case f.Status == engine.StatusDone:
			f.Status, f.Why = engine.StatusTodo, work
		case f.Status == engine.StatusTodo:
			f.Why += "; " + work
		}
	}
	return f
}

// retire clears the stale books. One that resists is tried again only by destroy,
// so that a firewall which is gone does not slow down every run.
func (a dnsAccount) retire(ctx context.Context, r *engine.Reporter, current state.DNSBook) error {
	for _, book := range a.stale(current) {
		if !a.hasKey || book.Abandoned {
			continue
		}
		left, err := a.tryClear(ctx, r, book)
		if err == nil {
			continue
		}
		if ctx.Err() != nil {
			return err
		}
		r.Log("%s", err)
		left.Abandoned = true
		if err := a.in.saveBook(left); err != nil {
			return err
		}
	}
	return nil
}

// tryClear rides out hiccups, and returns what is left of the book.
func (a dnsAccount) tryClear(ctx context.Context, r *engine.Reporter, book state.DNSBook) (state.DNSBook, error) {
	err := engine.Retry(ctx, engine.Poll{Every: 16 * a.in.Net.Pause, Tries: 2}, func(ctx context.Context) error {
		err := a.clear(ctx, r, book)
		books := a.books()
		if i := slices.IndexFunc(books, book.SamePlace); i >= 0 {
			book = books[i]
		}
		return err
	})
	return book, err
}

// observeWithoutKey judges a resumed install by its saved facts and real queries.
func (a dnsAccount) observeWithoutKey(ctx context.Context, current state.DNSBook, records func(held []dns.Claim) []dns.Record) (engine.Finding, error) {
	books := a.books()
	i := slices.IndexFunc(books, func(b state.DNSBook) bool {
		return b.URL == current.URL && b.Unverified == nil && dns.Settled(claimsOf(b.Claims), records(claimsOf(b.Claims)))
	})
	if i < 0 {
		return engine.Finding{}, a.missingKey("write the records")
	}
	wanted := records(nil)
	replies := a.in.querier().Ask(ctx, books[i].Servers, answerable(wanted))
	if books[i].Zone != "" {
		replies = authoritative(replies)
	}
	if wrong := replies.Wrong(); len(wrong) > 0 {
		return engine.Finding{}, fmt.Errorf("%s: %w", wrong, a.missingKey("mend the records"))
	}
	f := engine.Done("%s at %s", countRecords(wanted), placeOf(books[i]))
	return a.withStale(f.Warn(unqueried(replies)...), books[i]), nil
}

// unqueried warns that no real query could confirm the records.
func unqueried(replies dns.Replies) []engine.Warning {
	if err := replies.Unreached(); err != nil {
		return []engine.Warning{{Text: "the records are in place, but were not checked by a query: " + err.Error()}}
	}
	return nil
}

// objection returns what keeps a plan from being applied without consent:
// VerdictStop or VerdictAsk, else VerdictPass.
func objection(plan dns.Plan, place string) engine.Outcome {
	if len(plan.Obstacles) > 0 {
		return engine.VerdictStop.Say("at %s, %s", place, strings.Join(plan.Obstacles, "; ")).
			WithHint("remove or correct that there, or choose another cluster.name")
	}
	if asked := plan.NeedsConsent(); asked.Writes() {
		return engine.VerdictAsk.Say("at %s, snowiz would %s; that is not for snowiz alone to decide", place, asked).
			WithHint("confirm with --yes; `snowiz destroy` restores the old value of a record that snowiz did not make")
	}
	return engine.VerdictPass.Say("nothing at %s is in the way", place)
}

// refusal turns an objection into the step's Conflict, unless consent settles it.
func (in *Install) refusal(o engine.Outcome) (engine.Finding, bool) {
	refused := o.Verdict == engine.VerdictStop || o.Verdict == engine.VerdictAsk && !in.Yes
	return engine.Conflict("%s", o.Text).WithHint("%s", o.Hint), refused
}
