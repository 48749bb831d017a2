package wizard

import (
	"context"
	"errors"
	"slices"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/ui/prompt"
)

// menuLine is a line of a page that is a menu, and what choosing it does.
type menuLine struct {
	prompt.Option
	choose func(context.Context) error
}

// askMenu shows a page as a menu, which suits one whose answers are mostly lists.
func (w *wizard) askMenu(ctx context.Context, page answers.Page, header prompt.Page, linesOf func(answers.Page, prompt.Page) []menuLine) error {
	for chosen := 0; ; {
		menu, lines := prompt.Menu{Page: header, NoTypeAhead: true}, linesOf(page, header)
		menu.Options = []prompt.Option{{Label: "Done"}}
		for _, line := range lines {
			menu.Options = append(menu.Options, line.Option)
		}
		_, problems := w.draft.Resolve(w.Sources)
		for _, f := range page.Fields {
			for _, p := range problems.For(f.Key) {
				menu.Findings = append(slices.Clone(menu.Findings), inFormWords(engine.VerdictStop.Because(p))...)
			}
		}
		menu.Chosen = min(chosen, len(lines))
		var err error
		if chosen, err = w.ask.Choose(ctx, menu); err != nil || chosen == 0 {
			return err
		}
		if err := lines[chosen-1].choose(ctx); err != nil && !errors.Is(err, prompt.ErrBack) {
			return err
		}
		header.Findings = nil
	}
}
