package ui

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/ui/panes"
	"snowiz/internal/ui/screen"
)

// Job names a piece of work for Watch.
type Job struct {
	Title    string // such as "sno.lab.example"
	Subtitle string // such as "OpenShift 4.20"
	Steps    []engine.Step
	Leave    func() string // if set, what quitting would leave behind now, such as "the VM keeps installing"
}

// Work does a job, and tells the sink what happens.
type Work func(ctx context.Context, sink func(engine.Event)) error

// Watch runs work behind panes, as plain lines or as JSON events, and returns
// its error. Quitting the panes cancels the work and waits for it.
func (c Console) Watch(ctx context.Context, job Job, work Work) error {
	switch {
	case c.Mode == ModeJSON:
		return work(ctx, c.sink(c.Event))
	case c.fullScreen():
		return c.watchPanes(ctx, job, work)
	}
	c.show(c.Out, c.heading(c.jobTitle(job, ", ")))
	return work(ctx, c.sink(newPlainLog(c, job.Steps).add))
}

// sink cleans events and hands them on, one at a time.
func (c Console) sink(next func(engine.Event)) func(engine.Event) {
	var mu sync.Mutex
	return func(e engine.Event) {
		e.Text, e.Hint = c.clean(e.Text), c.clean(e.Hint)
		if e.Time.IsZero() {
			e.Time = time.Now()
		}
		mu.Lock()
		defer mu.Unlock()
		next(e)
	}
}

// Event prints an event that is already clean, as one line of JSON.
func (c Console) Event(e engine.Event) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(e)        // an event always encodes
	_ = c.Document(line.Bytes()) // a reader that has gone must not stop an install
}

func (c Console) jobTitle(job Job, separator string) string {
	return screen.OneLine(c.clean(strings.TrimSuffix(job.Title+separator+job.Subtitle, separator)))
}

// heading adds the demo's notice to a title.
func (c Console) heading(title string) string {
	if c.Demo {
		return screen.Bold(title) + screen.Faint(" ("+screen.DemoNotice+")")
	}
	return screen.Bold(title)
}

func (c Console) watchPanes(ctx context.Context, job Job, work Work) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	board, ended := panes.NewBoard(job.Steps), make(chan struct{})
	var err error
	go func() {
		defer close(ended)
		err = work(ctx, c.sink(board.Add))
	}()
	title := c.jobTitle(job, " · ")
	if screenErr := panes.Show(ctx, c.terminal(), panes.Run{Title: title, Leave: job.Leave, Board: board, Stop: stop, Ended: ended}); screenErr != nil {
		c.Note("the screen stopped working (%s); the work goes on, and Ctrl+C stops it", screenErr)
	}
	<-ended
	results, warnings, failures := board.Results(c.width())
	if err == nil && c.Held != nil {
		c.Held.lines, warnings = append(c.Held.lines, warnings...), nil
	}
	c.show(c.Out, slices.Concat([]string{c.heading(title)}, results, warnings, failures, []string{""})...)
	if ctx.Err() == nil { // whoever stopped it is at the keyboard already
		_, _ = io.WriteString(c.Out, "\a")
	}
	return err
}

// HeldWarnings are those of work that succeeded behind the panes. They wait for the end of the command, so that its summary cannot push them off the screen.
type HeldWarnings struct{ lines []string }

// ShowHeld prints the warnings that have been held back.
func (c Console) ShowHeld() {
	if c.Held != nil && c.Held.lines != nil {
		c.show(c.Out, c.Held.lines...)
		c.Held.lines = nil
	}
}
