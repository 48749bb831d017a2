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

// errAgain asks for a field, or a page, once more.
var errAgain = errors.New("ask again")

// askPage asks for a page until its checks let it pass.
func (w *wizard) askPage(ctx context.Context, at int, fromEnd bool) (err error) {
	page := w.pages[at]
	for _, f := range w.fields(page) {
		if found := w.Found[f.Key]; found != "" && w.draft.Get(f.Key) == "" {
			w.set(f.Key, found)
			defer func() {
				// Looking at an optional page and turning back does not accept its offer.
				if err != nil && page.Advanced && w.draft.Get(f.Key) == found {
					w.set(f.Key, "")
					w.Found[f.Key] = found
				}
			}()
		}
		delete(w.Found, f.Key) // offered once, so that it can be taken away
	}
	header := w.header(at)
	header.Intro = strings.TrimSpace(header.Intro + " " + w.aside)
	for correcting := false; ; correcting = true {
		header.Findings, w.notices = w.notices, nil
		switch page.ID {
		case answers.AddonsPage:
			err = w.askMenu(ctx, page, header, w.addonLines)
		case answers.NodesPage:
			err = w.askMenu(ctx, page, header, w.nodeLines)
		default:
			err = w.askFields(ctx, page, header, fromEnd, correcting)
		}
		if err != nil {
			return err
		}
		if err := w.checkPage(ctx, at); !errors.Is(err, errAgain) {
			return err
		}
		fromEnd = false
	}
}

// askFields asks for the page's fields in turn. Going back never validates.
func (w *wizard) askFields(ctx context.Context, page answers.Page, header prompt.Page, fromEnd, correcting bool) error {
	fields, focus := w.fields(page), 0
	if fromEnd {
		focus = len(fields) - 1
	} else if correcting {
		focus = firstNamedField(fields, header.Findings)
	}
	for focus < len(fields) {
		switch err := w.askField(ctx, header, fields, focus); {
		case errors.Is(err, errAgain):
			continue
		case errors.Is(err, prompt.ErrBack) && !errors.Is(err, prompt.ErrPageBack) && focus > 0:
			focus--
			continue
		case err != nil:
			return err
		}
		fields = w.fields(page)
		if focus++; focus >= len(fields) { // a later answer can put an earlier one in the wrong
			if i := slices.IndexFunc(fields, func(f answers.Field) bool { return w.problem(f) != "" }); i >= 0 {
				focus = i
			}
		}
	}
	return nil
}

// firstNamedField returns the first field that the most severe finding names, or else the first of all.
func firstNamedField(fields []answers.Field, findings []engine.Outcome) int {
	for _, o := range findings {
		if i := slices.IndexFunc(fields, func(f answers.Field) bool { return strings.Contains(o.Text+" "+o.Hint, quotedLabel(f)) }); i >= 0 {
			return i
		}
	}
	return 0
}

func (w *wizard) problem(f answers.Field) string {
	_, problems := w.draft.Resolve(w.Sources)
	var texts []string
	for _, p := range problems.For(f.Key) {
		if strings.HasPrefix(p.Text, "is ") {
			p.Text = f.Label + " " + p.Text
		}
		texts = append(texts, p.Text)
	}
	return strings.Join(texts, "\n")
}

// askField asks for one field until the answers' own parser takes it.
func (w *wizard) askField(ctx context.Context, header prompt.Page, fields []answers.Field, focus int) error {
	f := fields[focus]
	listed, err := w.list(ctx, header, f)
	if err != nil {
		return err
	}
	// What is wrong shows at once, unless it is only that nothing was asked yet.
	problem, before, was := "", w.uses, w.draft.Get(f.Key)
	if w.draft.Get(f.Key) != "" || !w.uses[f.Key].Required {
		problem = w.problem(f)
	}
	for {
		q := prompt.Question{Page: header, Focus: focus, Problem: withLabels(problem)}
		for _, each := range fields {
			q.Fields = append(q.Fields, w.field(each))
		}
		if listed != nil {
			q.Fields[focus].Options, q.Fields[focus].Help = listed, f.Help
		}
		fixPage := w.pageNamedIn(problem, fields)
		if fixPage != atReview {
			q.Problem += "\nPress Enter again to keep this, and open " + w.pages[fixPage].Title + "."
		}
		text, err := w.ask.Ask(ctx, q)
		if err == nil && text == typeIt {
			listed = nil
			continue
		}
		if err == nil && fixPage != atReview && text == w.draft.Get(f.Key) {
			if err = w.askFields(ctx, w.pages[fixPage], w.header(fixPage), false, false); errors.Is(err, prompt.ErrBack) {
				err = nil
			}
		}
		if text = strings.TrimSpace(text); err == nil && text == "" && w.uses[f.Key].Required {
			text = w.uses[f.Key].Default
		}
		if w.set(f.Key, text); err != nil {
			return err
		}
		// An optional field that another makes necessary may be left, to get at that other.
		if problem = w.problem(f); problem == "" || text == "" && !w.uses[f.Key].Required {
			break
		}
	}
	if w.draft.Get(f.Key) != was {
		w.followDefaults(before, f.Key)
		w.followProvider(f.Key, before[f.Key].Canonical)
	}
	if i := slices.IndexFunc(servers(), func(s server) bool { return s.section+".url" == f.Key }); i >= 0 {
		return w.trust(ctx, header, servers()[i])
	}
	return nil
}

// pageNamedIn returns the advanced page of a key that a problem offers as its
// fix, or atReview. Without a way there, a node inside the default pod range
// could never get as far as changing that range.
func (w *wizard) pageNamedIn(problem string, here []answers.Field) int {
	if problem == "" || here[0].Advanced {
		return atReview
	}
	return w.nextPage(-1, func(p answers.Page) bool {
		return p.Advanced && slices.ContainsFunc(p.Fields, func(f answers.Field) bool {
			return strings.Contains(f.Key, ".") && strings.Contains(problem, f.Key)
		})
	})
}

// followDefaults moves the answers that were merely their default along with
// the answer that they came from: the gateway with the address, the version
// and the sizes with the distribution.
func (w *wizard) followDefaults(before map[string]answers.Use, changed string) {
	for _, f := range answers.Fields() {
		if given := w.draft.Get(f.Key); given != "" && f.Key != changed && given == before[f.Key].Default {
			if now := w.uses[f.Key].Default; now != "" {
				w.set(f.Key, now)
			}
		}
	}
}

// followProvider empties a DNS section when it gets another provider, which must not be sent the old one's key.
func (w *wizard) followProvider(changed, was string) {
	section, isProvider := strings.CutSuffix(changed, ".provider")
	if answers.DNSProviderNamed(was).Writes {
		w.keysOf[section] = was
	}
	if now := w.uses[changed].Canonical; isProvider && answers.DNSProviderNamed(now).Writes && now != w.keysOf[section] {
		for _, name := range []string{"url", "server", "key", "secret", "fingerprint", "ca"} {
			w.set(section+"."+name, "")
		}
	}
}

func (w *wizard) field(f answers.Field) prompt.Field {
	field := prompt.Field{Title: f.Label, Help: f.Help, Value: w.draft.Get(f.Key), Default: w.uses[f.Key].Default, Options: choices(f)}
	switch {
	case f.Kind == answers.KindSecret:
		field.Secret = true
		field.Help += secretHelp
	case f.Placeholder != "" && field.Default == "" && field.Value != f.Placeholder:
		field.Help += "\nFor example: " + f.Placeholder
	}
	if f.Kind == answers.KindList {
		field.Help += listHelp
	}
	if len(field.Options) > 0 {
		field.Value = w.uses[f.Key].Canonical // a file may say "Yes" or "OKD"
	}
	return field
}
