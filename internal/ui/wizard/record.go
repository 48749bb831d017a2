package wizard

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/ui/prompt"
)

// AddCertificate asks for one entry of certificates, and returns the draft with it.
func AddCertificate(ctx context.Context, ask prompt.Asker, draft *answers.Draft) (*answers.Draft, error) {
	return AddRecord(ctx, ask, draft, "certificates", answers.Sources{}) // a certificate refers to no file
}

// AddRecord asks for one more record of the list with this key, and returns a
// copy of the draft that has it. The questions come from the list's field table.
func AddRecord(ctx context.Context, ask prompt.Asker, draft *answers.Draft, key string, src answers.Sources) (*answers.Draft, error) {
	r, err := recordOf(draft, key, math.MaxInt, map[string]string{})
	if err == nil {
		err = r.ask(ctx, ask, src)
	}
	if err != nil {
		return nil, err
	}
	return r.draft, nil
}

// recordOf starts on the record at an index of a list, or on a new one if the list is not that long. Without texts, it has its own.
func recordOf(draft *answers.Draft, key string, index int, texts map[string]string) (*newRecord, error) {
	list, _ := answers.Lookup(key)
	form, ok := list.Form()
	if !ok {
		return nil, fmt.Errorf("the answer %s is not a list of records", key)
	}
	if texts == nil {
		texts = draft.RecordTexts(form, index)
	}
	r := &newRecord{form: form, base: draft, index: index, texts: texts}
	r.update()
	return r, nil
}

// ask asks for each member, until the answers' own parser takes them all.
func (r *newRecord) ask(ctx context.Context, ask prompt.Asker, src answers.Sources) error {
	for at, problem := 0, ""; ; {
		text, err := ask.Ask(ctx, r.question(at, problem))
		r.texts[r.fields[at].Key], problem = strings.TrimSpace(text), ""
		r.update()
		if at = min(at, len(r.fields)-1); errors.Is(err, prompt.ErrBack) && at > 0 {
			at--
			continue
		}
		if err != nil {
			return err
		}
		_, problems := r.draft.Resolve(src)
		problemsOf := func(f answers.Field) answers.Problems { return problems.For(r.key + "." + f.Key) }
		// A file that another record lacks is for the run to report.
		ofList := slices.DeleteFunc(problems.For(r.form.Key), func(p answers.Problem) bool { return p.Unavailable })
		// A later answer can make an earlier one wrong.
		switch wrong := slices.IndexFunc(r.fields[:at+1], func(f answers.Field) bool { return len(problemsOf(f)) > 0 }); {
		case wrong >= 0:
			at, problem = wrong, r.fields[wrong].Label+": "+problemsOf(r.fields[wrong])[0].Text
		case at < len(r.fields)-1:
			at++
		case len(ofList) > 0 && !r.ignoresList:
			at, problem = 0, ofList[0].Text
		default:
			return nil
		}
	}
}

// newRecord is a record that is being typed.
type newRecord struct {
	form        answers.RecordForm
	base        *answers.Draft // as it was before
	index       int
	hidden      []string          // the keys that are not asked for
	ignoresList bool              // a problem of the whole list does not hold the record back
	texts       map[string]string // by the keys of the form's fields

	// update derives the rest from the texts.
	draft  *answers.Draft
	key    string
	uses   map[string]answers.Use
	fields []answers.Field // those that apply
}

func (r *newRecord) update() {
	r.draft, r.key = r.base.WithRecordAt(r.form, r.index, r.texts)
	r.uses = r.draft.Outline()
	r.fields = slices.DeleteFunc(slices.Clone(r.form.Fields), func(f answers.Field) bool {
		use, known := r.uses[r.key+"."+f.Key] // the members of an inner record are unknown while it is empty
		return known && !use.Applies || slices.Contains(r.hidden, f.Key)
	})
}

// question returns the page that holds the field with this index.
func (r *newRecord) question(at int, problem string) prompt.Question {
	const perPage = 3
	first := at / perPage * perPage
	q := prompt.Question{
		Page:  prompt.Page{Title: r.form.Title, Intro: "Leave empty what does not apply."},
		Focus: at - first, Problem: withLabels(problem),
	}
	for _, f := range r.fields[first:min(first+perPage, len(r.fields))] {
		q.Fields = append(q.Fields, memberPrompt(f, r.texts[f.Key], r.uses[r.key+"."+f.Key]))
	}
	return q
}

func memberPrompt(f answers.Field, text string, use answers.Use) prompt.Field {
	field := prompt.Field{Title: f.Label, Help: f.Help, Value: text, Default: use.Default, Options: choices(f), Secret: f.Kind == answers.KindSecret}
	if field.Secret {
		field.Help += secretHelp
	}
	if f.Kind == answers.KindList {
		field.Help += listHelp
	}
	if len(field.Options) > 0 {
		field.Value = use.Canonical
	}
	return field
}

const listHelp = "\nSeveral are separated by commas."

const secretHelp = "\nPaste it, or say where it is kept: file:PATH or env:NAME."
