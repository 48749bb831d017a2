// Package wizard owns the conversation that fills in the answers: the order of
// the field table's pages, the look-ups and checks between them, and the review.
package wizard

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/ui/prompt"
)

// World is what the wizard can find out and do. Its functions get the answers as
// far as they are given.
type World struct {
	Sources answers.Sources
	// Found holds, by key, values found on this workstation, to be offered.
	Found map[string]string
	// Lists holds, by key, how to load the values to choose from.
	Lists map[string]List
	// Inspect returns the certificate of a server that is not trusted yet, or nil.
	Inspect func(context.Context, answers.Endpoint) (*Certificate, error)
	// Check runs the checks for whose keys wanted returns true.
	Check func(ctx context.Context, a *answers.Answers, wanted func(keys []string) bool) []engine.Outcome
	// TokenCommands make an API token on Proxmox.
	TokenCommands []string
	// Applied returns the answers that a cluster was last given, or nil if it is not built yet.
	Applied func(*answers.Answers) *answers.Draft
	// FreeAddress proposes an address for a further node, which is invalid if none is found.
	FreeAddress func(context.Context, *answers.Answers) netip.Addr
	// Prefetch starts what the install will need to download, and returns what to say of it, if anything.
	Prefetch func(context.Context, *answers.Answers) string
	// Save keeps the draft for a later run.
	Save func() error
}

// List loads the values that a field can take.
type List struct {
	Of   string // a plural, such as "bridges"
	Load func(context.Context, *answers.Answers) ([]prompt.Option, error)
}

// Certificate is what the user needs to recognise a server.
type Certificate struct{ Host, Subject, Fingerprint string }

// FrozenCheck is the name of the check that fails if answers differ from those that a cluster was built with.
const FrozenCheck = "frozen"

// NameCheck is the name of the check that asks if a new cluster has the name of one that exists.
const NameCheck = "name"

// Start says how much of a draft to ask for.
type Start int

// The ways to start.
const (
	FromFirstPage    Start = iota
	FromFirstMissing       // a draft that was left
	OnlyMissing            // an answers file that is incomplete
)

// Result is what the user decided at the review.
type Result struct {
	Install    bool     // false is "save and quit"
	Rebuild    bool     // the install is to erase the cluster that exists
	Consent    bool     // to the outcomes that need confirmation
	SkipChecks []string // the checks that the user chose to go past
}

type wizard struct {
	World
	ask   prompt.Asker
	draft *answers.Draft
	pages []answers.Page
	uses  map[string]answers.Use // the draft's outline, updated by set

	unsaved   bool
	trusted   map[string]bool   // servers whose certificate needs no further look
	skipped   map[string]bool   // by the name of the check
	keysOf    map[string]string // by DNS section: the provider that its credentials were given for
	notices   []engine.Outcome  // for the top of the next page
	undoShape func() bool       // puts back the control planes that were just taken out, if the nodes are as they were left
	aside     string            // for the introduction of the next page
}

// Run asks until the user installs, saves or quits, and leaves the answers in
// draft. It returns prompt.ErrBack if the user goes back from the first page.
func Run(ctx context.Context, ask prompt.Asker, world World, draft *answers.Draft, start Start) (Result, error) {
	world.Found = maps.Clone(world.Found)
	w := &wizard{World: world, ask: ask, draft: draft, pages: draft.Pages(), uses: draft.Outline(),
		trusted: map[string]bool{}, skipped: map[string]bool{}, keysOf: map[string]string{}}
	result, err := w.runPages(ctx, start)
	if w.unsaved || err == nil {
		if saveErr := w.Save(); saveErr != nil {
			return Result{}, fmt.Errorf("save the draft: %w", saveErr)
		}
	}
	return result, err
}

// atReview is the page index that stands for the review.
const atReview = -1

// runPages goes from page to page. Once the review has been reached, a page that is
// changed from there leads back to it, through whatever the change left open.
func (w *wizard) runPages(ctx context.Context, start Start) (Result, error) {
	at, onlyMissing, fromEnd := 0, start == OnlyMissing, false
	leftPage := "" // an advanced one that the user turned back from
	if start != FromFirstPage {
		at = w.nextPage(-1, w.hasProblem)
	}
	for {
		if at != 0 && !w.hasProblem(w.pages[0]) {
			w.aside = w.Prefetch(ctx, w.answers())
		}
		if at == atReview {
			result, change, err := w.review(ctx, leftPage)
			leftPage = ""
			switch {
			case errors.Is(err, prompt.ErrBack) && start == OnlyMissing && w.Applied(w.answers()) != nil: // no page led here
				return Result{}, err
			case errors.Is(err, prompt.ErrBack):
				at, onlyMissing = w.previousPage(len(w.pages)), false
			case err != nil || change == atReview:
				return result, err
			default:
				at, onlyMissing = change, true
			}
			continue
		}
		unused := slices.DeleteFunc(slices.Clone(w.pages), w.applies)
		err := w.askPage(ctx, at, fromEnd)
		fromEnd = false
		switch {
		case err == nil:
			w.save()
			at = w.nextPage(at, func(p answers.Page) bool {
				opened := slices.ContainsFunc(unused, func(u answers.Page) bool { return u.ID == p.ID })
				return !p.Advanced && (!onlyMissing || opened) || w.hasProblem(p)
			})
		case !errors.Is(err, prompt.ErrBack), at == 0 && !onlyMissing:
			return Result{}, err
		case onlyMissing && w.pages[at].Advanced:
			at, leftPage = atReview, w.pages[at].ID
		case onlyMissing:
			at = atReview
		default:
			at, fromEnd = w.previousPage(at), !errors.Is(err, prompt.ErrPageBack)
		}
	}
}

// nextPage returns the next page that applies and is wanted, or atReview.
func (w *wizard) nextPage(at int, wanted func(answers.Page) bool) int {
	for at++; at < len(w.pages); at++ {
		if wanted(w.pages[at]) && w.applies(w.pages[at]) {
			return at
		}
	}
	return atReview
}

// previousPage returns the last plain page that applies. The first always does.
func (w *wizard) previousPage(at int) int {
	for at--; at > 0 && (w.pages[at].Advanced || !w.applies(w.pages[at])); {
		at--
	}
	return at
}

func (w *wizard) fields(p answers.Page) []answers.Field {
	return slices.DeleteFunc(slices.Clone(p.Fields), func(f answers.Field) bool { return !w.uses[f.Key].Applies || f.Kind == answers.KindFileOnly })
}

func (w *wizard) applies(p answers.Page) bool {
	return slices.ContainsFunc(p.Fields, func(f answers.Field) bool { return w.uses[f.Key].Applies })
}

// hasProblem reports whether an answer on the page is missing or refused.
func (w *wizard) hasProblem(p answers.Page) bool {
	_, problems := w.draft.Resolve(w.Sources)
	return slices.ContainsFunc(p.Fields, func(f answers.Field) bool { return len(problems.For(f.Key)) > 0 })
}

func (w *wizard) answers() *answers.Answers {
	a, _ := w.draft.Resolve(w.Sources)
	return a
}

func (w *wizard) set(key, text string) {
	before := w.draft.Get(key)
	if w.draft.Set(key, text); w.draft.Get(key) != before {
		w.pages, w.uses, w.unsaved = w.draft.Pages(), w.draft.Outline(), true
	}
}

// save keeps the draft. A failure must not cost the user what is still in memory.
func (w *wizard) save() {
	err := w.Save()
	if w.unsaved = err != nil; err != nil {
		w.notices = append(w.notices, engine.VerdictWarn.Say("the draft was not saved: %s", err))
	}
}
