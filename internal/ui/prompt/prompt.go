// Package prompt asks questions: as huh forms on a full screen,
// or as line prompts. What is asked, and in which order, is the caller's plain
// sequential code, which is therefore the same for both.
package prompt

import (
	"context"
	"errors"
	"fmt"

	"snowiz/internal/engine"
)

// The ways in which a user turns back. Quitting is context.Canceled.
var (
	ErrBack     = errors.New("back one question")
	ErrPageBack = fmt.Errorf("%w, and off the page", ErrBack)
)

// Asker puts questions to the user.
type Asker interface {
	// Ask returns the text of the focused field: with an error too, as far as it was typed.
	Ask(context.Context, Question) (string, error)
	// Choose returns the index of the chosen option.
	Choose(context.Context, Menu) (int, error)
	// Wait shows what it is doing while work runs. Turning back cancels the work.
	Wait(ctx context.Context, doing string, work func(context.Context)) error
}

// Page is what stands above a question.
type Page struct {
	Trail    []string // the sections of the conversation
	At       int      // which of them this is
	Title    string
	Intro    string
	Findings []engine.Outcome
}

// Question asks for one field of a page, and shows the others around it.
type Question struct {
	Page
	Fields  []Field
	Focus   int
	Problem string // what was wrong with the last try
}

// Field is one value of a page.
type Field struct {
	Title, Help string
	Value       string
	Default     string   // what stands if Value is empty
	Options     []Option // if set, the value is one of theirs
	Secret      bool
}

// Option is one thing to choose.
type Option struct{ Label, Detail, Value string }

// Menu asks for one of its options.
type Menu struct {
	Page
	Options []Option
	Chosen  int // the one that Enter takes
	// NoTypeAhead marks a decision that keys pressed before it was on the screen must not make.
	NoTypeAhead bool
}

// chosen returns the index of the option that the field holds.
func (f Field) chosen() int {
	for i, o := range f.Options {
		if o.Value == f.Value || f.Value == "" && o.Value == f.Default {
			return i
		}
	}
	return 0
}

// shown returns the value as it may appear on a screen.
func (f Field) shown() string {
	switch {
	case len(f.Options) > 0:
		return f.Options[f.chosen()].Label
	case f.Secret, looksSecret(f.Value):
		return masked(f.Value)
	}
	return f.Value
}

// cleaner makes text from servers and files fit to show.
type cleaner func(string) string

func (clean cleaner) page(p Page) Page {
	findings := make([]engine.Outcome, len(p.Findings))
	for i, f := range p.Findings {
		f.Text, f.Hint = clean(f.Text), clean(f.Hint)
		findings[i] = f
	}
	p.Title, p.Intro, p.Findings = clean(p.Title), clean(p.Intro), findings
	return p
}

func (clean cleaner) options(options []Option) []Option {
	var cleaned []Option
	for _, o := range options {
		cleaned = append(cleaned, Option{clean(o.Label), clean(o.Detail), o.Value})
	}
	return cleaned
}

func (clean cleaner) menu(m Menu) Menu {
	m.Page, m.Options = clean.page(m.Page), clean.options(m.Options)
	return m
}

// question leaves the values as they are: they come back as the answers.
func (clean cleaner) question(q Question) Question {
	fields := make([]Field, len(q.Fields))
	for i, f := range q.Fields {
		f.Help, f.Default, f.Options = clean(f.Help), clean(f.Default), clean.options(f.Options)
		fields[i] = f
	}
	q.Page, q.Fields, q.Problem = clean.page(q.Page), fields, clean(q.Problem)
	return q
}
