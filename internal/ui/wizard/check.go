package wizard

import (
	"context"
	"errors"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/ui/prompt"
)

// check runs the wanted checks, and returns how many passed and what the
// others found, the most severe first.
func (w *wizard) check(ctx context.Context, wanted func(keys []string) bool) (passed int, findings []engine.Outcome, err error) {
	a := w.answers()
	var outcomes []engine.Outcome
	if err := w.ask.Wait(ctx, "Checking", func(ctx context.Context) { outcomes = w.Check(ctx, a, wanted) }); err != nil {
		return 0, nil, err
	}
	for _, verdict := range []engine.Verdict{engine.VerdictStop, engine.VerdictAsk, engine.VerdictWarn, engine.VerdictNotChecked} {
		findings = append(findings, withVerdict(outcomes, verdict)...)
	}
	if len(withVerdict(findings, engine.VerdictStop)) > 0 { // what could not be checked most likely follows from them
		findings = slices.DeleteFunc(findings, func(o engine.Outcome) bool { return o.Verdict == engine.VerdictNotChecked })
	}
	return len(withVerdict(outcomes, engine.VerdictPass)), inFormWords(findings...), nil
}

func withVerdict(outcomes []engine.Outcome, verdict engine.Verdict) []engine.Outcome {
	return slices.DeleteFunc(slices.Clone(outcomes), func(o engine.Outcome) bool { return o.Verdict != verdict })
}

func names(outcomes []engine.Outcome) []string {
	var names []string
	for _, o := range outcomes {
		names = append(names, o.Check)
	}
	return names
}

// checksOfPage picks the checks for which a page is the last to ask for a key.
// Advanced pages do not count as later, since most users never see them.
func (w *wizard) checksOfPage(at int) func(keys []string) bool {
	var here, later []string
	for i, page := range w.pages {
		if i == at {
			here = keysOf(page.Fields)
		} else if i > at && !page.Advanced {
			later = append(later, keysOf(w.fields(page))...)
		}
	}
	return func(keys []string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(here, key) }) &&
			!slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(later, key) })
	}
}

func keysOf(fields []answers.Field) []string {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.Key
	}
	return keys
}

// checkPage runs a page's checks. It returns errAgain if the user wants to
// change the page, which then shows the findings above its fields.
func (w *wizard) checkPage(ctx context.Context, at int) error {
	const change, again, goOn, quit = 0, 1, 2, 3
	for {
		_, findings, err := w.check(ctx, w.checksOfPage(at))
		choice := goOn
		stops := names(withVerdict(findings, engine.VerdictStop))
		// A check that could not run holds nothing up: the next page tells of it.
		if w.notices = findings; len(withVerdict(findings, engine.VerdictNotChecked)) < len(findings) {
			menu := prompt.Menu{Page: w.header(at), NoTypeAhead: true, Chosen: goOn,
				Options: []prompt.Option{{Label: "Change the answers"}, {Label: "Check again"}, {Label: "Go on"}}}
			menu.Intro, menu.Findings = "", findings
			if len(stops) > 0 {
				menu.Chosen, menu.Options[goOn] = change, prompt.Option{Label: "Go on regardless", Detail: skipping(stops)}
			}
			if slices.Contains(names(findings), NameCheck) {
				menu.Chosen = change
			}
			if hasUnskippableStop(findings) {
				menu.Options[goOn].Detail = "to the other questions; the install needs this fixed"
			}
			menu.Options = append(menu.Options, printOption(findings)...)
			if choice, err = w.ask.Choose(ctx, menu); choice == goOn && err == nil {
				w.notices = nil
			}
		}
		for _, name := range stops {
			w.skipped[name] = err == nil && choice == goOn
		}
		switch {
		case errors.Is(err, prompt.ErrBack), err == nil && choice == change:
			return errAgain
		case err == nil && choice == quit:
			return refusal(findings)
		case err != nil || choice != again:
			return err
		}
	}
}

// hasUnskippableStop reports whether one of the findings stops an install whatever is skipped.
func hasUnskippableStop(findings []engine.Outcome) bool {
	return slices.ContainsFunc(withVerdict(findings, engine.VerdictStop), func(o engine.Outcome) bool { return o.Unskippable })
}

func skipping(checks []string) string { return "skips the check of " + strings.Join(checks, " and ") }

// printOption offers a way to the scrollback, if a fix is commands to be copied.
func printOption(findings []engine.Outcome) []prompt.Option {
	if !slices.ContainsFunc(withVerdict(findings, engine.VerdictStop), func(o engine.Outcome) bool { return strings.Contains(o.Hint, "\n") }) {
		return nil
	}
	return []prompt.Option{{Label: "Quit and print this", Detail: "to copy it whole; your answers are kept", Value: doPrint}}
}

// refusal returns the stops among the findings as an error.
func refusal(findings []engine.Outcome) error {
	var stops []error
	for _, o := range withVerdict(findings, engine.VerdictStop) {
		stops = append(stops, engine.Refused("%s", o.Text).WithHint("%s", o.Hint))
	}
	return errors.Join(stops...)
}
