package steps

import (
	"context"
	"errors"
	"fmt"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/state"
)

// inUse reports whether a book is of the place that the answers name, given by its
// URL. Only such a place can hold up a destroy: an earlier one may be long gone.
func inUse(book state.DNSBook, url string) bool { return book.URL == url && !book.Abandoned }

// owns lists what undo would do, judged by the provider's rows as they are now.
// Beside an error it lists the saved records, which are then the user's to clear.
func (a dnsAccount) owns(ctx context.Context, url string) ([]string, error) {
	var lines []string
	var reasons []error
	for _, book := range a.books() {
		work, place := undoLines(book), placeOf(book)
		if inUse(book, url) {
			switch plan, err := a.tryPlanClear(ctx, book); {
			case zoneIsGone(err):
				work = []string{"forget the records of the missing zone"}
			case err != nil:
				// Not wrapped: the reads have been retried, and a Transient error would start them again.
				reasons = append(reasons, engine.Failed("%s", err.Error()).WithHint("%s", engine.HintOf(err)))
			default:
				work = clearLines(book, plan)
			}
		} else {
			place += ", if it can still be reached"
		}
		for _, line := range work {
			lines = append(lines, line+" at "+place)
		}
	}
	return lines, errors.Join(reasons...)
}

func (a dnsAccount) tryPlanClear(ctx context.Context, book state.DNSBook) (dns.Plan, error) {
	if !a.hasKey {
		return dns.Plan{}, a.missingKey("remove the records at " + placeOf(book))
	}
	return a.planClear(ctx, book)
}

// clearLines words a plan that clears a book. Records that are gone already get no line.
func clearLines(book state.DNSBook, plan dns.Plan) []string {
	var lines []string
	for _, c := range plan.Changes {
		switch {
		case c.Op == dns.Leave:
			lines = append(lines, c.String()+",")
		case c.Writes():
			lines = append(lines, undoLine(c.Claim))
		}
	}
	book.Claims = nil
	return append(lines, undoLines(book)...)
}

// undo clears every book, and fails if it cannot clear the one in use. What it
// cannot clear elsewhere it names and keeps on record. A second destroy tries
// once more, names it again and forgets it, since the place may never come back.
func (a dnsAccount) undo(ctx context.Context, r *engine.Reporter, url string) error {
	for _, book := range a.books() {
		err := a.missingKey("remove the records at " + placeOf(book))
		if a.hasKey {
			book, err = a.tryClear(ctx, r, book)
		}
		if err == nil {
			continue
		}
		if ctx.Err() != nil || inUse(book, url) && !zoneIsGone(err) {
			return err
		}
		warning := a.leftBehind(book, err.Error())
		forget := zoneIsGone(err) || !a.in.State.Facts().Destroyed.IsZero()
		if forget {
			warning.Hint += "; snowiz no longer keeps track of them"
		} else {
			warning.Hint += fmt.Sprintf("; `snowiz destroy %s` tries once more, and then forgets them", a.in.State.Name)
		}
		r.Warn(warning)
		book.Abandoned = true
		err = a.in.State.Update(func(f *state.Facts) {
			if f.DNS.Drop(book); !forget {
				f.DNS.Put(book)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// RecordsLeft says, from the saved facts, how to clear by hand each record that is still on record.
func RecordsLeft(facts state.DNS) []string {
	var lines []string
	for _, book := range facts.Books {
		for _, line := range undoLines(book) {
			lines = append(lines, line+" at "+placeOf(book))
		}
	}
	return lines
}
