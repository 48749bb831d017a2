package wizard

import (
	"context"
	"errors"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/ui/prompt"
	"snowiz/internal/ui/screen"
)

// The options of the review, beside the pages, whose values are their IDs.
const (
	doInstall  = "install now"
	doRebuild  = "rebuild"
	doRecheck  = "check again"
	doAdvanced = "advanced"
	doSave     = "save"
	doPrint    = "print"
)

// review shows all answers and findings. It returns the page to change or,
// with atReview, the user's decision.
func (w *wizard) review(ctx context.Context, leftPage string) (Result, int, error) {
	for {
		menu, result, err := w.reviewMenu(ctx)
		if err != nil {
			return Result{}, atReview, err
		}
		for _, page := range w.pages {
			if !page.Advanced && w.applies(page) {
				menu.Options = append(menu.Options, prompt.Option{Label: page.Title, Detail: w.describe(page), Value: page.ID})
			}
			if describe := w.optionalPages()[page.ID]; describe != nil && w.applies(page) {
				menu.Options = append(menu.Options, prompt.Option{Label: page.Title, Detail: describe(), Value: page.ID})
			}
		}
		menu.Options = append(menu.Options,
			prompt.Option{Label: "Advanced settings", Detail: w.describeAdvanced(), Value: doAdvanced},
			prompt.Option{Label: "Save and quit", Value: doSave})
		choice, err := w.pick(ctx, menu, leftPage)
		leftPage = ""
		switch {
		case err != nil, choice == doSave:
			return Result{}, atReview, err
		case choice == doPrint:
			return Result{}, atReview, refusal(menu.Findings)
		case choice == doRebuild:
			return Result{Install: true, Rebuild: true}, atReview, nil
		case choice == doInstall:
			return result, atReview, nil
		case choice != doRecheck:
			return Result{}, slices.IndexFunc(w.pages, func(p answers.Page) bool { return p.ID == choice }), nil
		}
	}
}

// optionalPages returns, by ID, how to sum up each page that only the review offers.
// They add no question to the way to an install.
func (w *wizard) optionalPages() map[string]func() string {
	return map[string]func() string{answers.NodesPage: w.describeShape, answers.AddonsPage: w.describeAddons, encryptionPage: w.describeEncryption}
}

// pick returns the value chosen in the review, or in the advanced menu behind it,
// which comes first if the user has just turned back from one of its pages.
func (w *wizard) pick(ctx context.Context, review prompt.Menu, leftPage string) (string, error) {
	if i := slices.IndexFunc(review.Options, func(o prompt.Option) bool { return o.Value == leftPage }); i >= 0 {
		review.Chosen, leftPage = i, ""
	}
	for {
		if leftPage == "" {
			if i, err := w.ask.Choose(ctx, review); err != nil || review.Options[i].Value != doAdvanced {
				return review.Options[i].Value, err
			}
		}
		review.Chosen = slices.IndexFunc(review.Options, func(o prompt.Option) bool { return o.Value == doAdvanced })
		advanced := prompt.Menu{Page: w.header(atReview)}
		advanced.Title = "Advanced settings"
		for _, page := range w.pages {
			if page.Advanced && w.optionalPages()[page.ID] == nil && w.applies(page) {
				var labels []string
				for _, f := range w.fields(page) {
					labels = append(labels, f.Label)
				}
				advanced.Options = append(advanced.Options, prompt.Option{Label: page.Title, Detail: strings.Join(labels, ", "), Value: page.ID})
			}
		}
		advanced.Chosen = max(0, slices.IndexFunc(advanced.Options, func(o prompt.Option) bool { return o.Value == leftPage }))
		leftPage = ""
		if i, err := w.ask.Choose(ctx, advanced); !errors.Is(err, prompt.ErrBack) {
			return advanced.Options[i].Value, err
		}
	}
}

// reviewMenu runs every check, and returns the top of the review: the findings, and
// the options that they allow.
func (w *wizard) reviewMenu(ctx context.Context) (prompt.Menu, Result, error) {
	menu := prompt.Menu{Page: w.header(atReview), NoTypeAhead: true}
	w.notices = slices.DeleteFunc(w.notices, func(o engine.Outcome) bool { return o.Check != "" }) // about to run again
	menu.Findings, w.notices = w.notices, nil
	if _, problems := w.draft.Resolve(w.Sources); len(problems) > 0 {
		for _, p := range problems {
			menu.Findings = append(menu.Findings, inFormWords(engine.VerdictStop.Because(p))...)
		}
		if at := w.nextPage(-1, w.hasProblem); at != atReview {
			menu.Options = []prompt.Option{{Label: "Fix the answers", Value: w.pages[at].ID}}
		}
		return menu, Result{}, nil
	}
	for _, s := range servers() {
		// A certificate that the user refuses is for the checks to report.
		if err := w.trust(ctx, menu.Page, s); err != nil && !errors.Is(err, errAgain) {
			return menu, Result{}, err
		}
	}
	passed, findings, err := w.check(ctx, func([]string) bool { return true })
	result := Result{Install: true, SkipChecks: names(withVerdict(findings, engine.VerdictStop)), Consent: len(withVerdict(findings, engine.VerdictAsk)) > 0}
	// What the user consents to comes first, where it cannot be out of sight.
	rest := slices.DeleteFunc(slices.Clone(findings), func(o engine.Outcome) bool { return o.Verdict == engine.VerdictAsk })
	menu.Findings = slices.Concat(withVerdict(findings, engine.VerdictAsk), menu.Findings, rest,
		[]engine.Outcome{engine.VerdictPass.Say("%s passed", screen.Count(passed, "check"))})

	menu.Intro = "Nothing has been changed yet. To change an answer, choose its line."
	install := prompt.Option{Label: "Install", Detail: w.answers().Cluster.Domain(), Value: doInstall}
	if applied := w.Applied(w.answers()); applied != nil {
		install.Label, menu.Intro = "Apply", "These are the answers that the cluster has. To change one, choose its line."
		if lines := differences(applied, w.draft); lines != nil {
			menu.Intro = "Not applied yet:\n  " + strings.Join(lines, "\n  ")
		}
	}
	if w.aside != "" {
		menu.Intro += "\n" + w.aside
	}
	if result.Consent {
		install.Label, install.Detail = "Confirm and "+strings.ToLower(install.Label), "agrees to what is marked ? above"
	}
	if len(result.SkipChecks) > 0 {
		install.Detail = skipping(result.SkipChecks)
	}
	menu.Options = []prompt.Option{install}
	retry := append([]prompt.Option{{Label: "Check again", Value: doRecheck}}, printOption(findings)...)
	switch {
	case hasUnskippableStop(findings):
		menu.Options = retry
		if i := slices.IndexFunc(menu.Findings, func(o engine.Outcome) bool { return o.Check == FrozenCheck && strings.Contains(o.Hint, "--answers") }); i >= 0 {
			menu.Findings[i].Hint = "put the answer back, or erase the cluster and install it again"
			menu.Options = append(menu.Options, prompt.Option{Label: "Erase and install again", Detail: "with these answers; says what is lost, and asks", Value: doRebuild})
		}
	case slices.ContainsFunc(result.SkipChecks, func(name string) bool { return !w.skipped[name] }):
		install.Label += " regardless"
		menu.Options = slices.Concat(retry, []prompt.Option{install})
	case slices.ContainsFunc(findings, func(o engine.Outcome) bool { return o.Recheck }):
		menu.Options = append(menu.Options, retry...)
	}
	return menu, result, err
}
