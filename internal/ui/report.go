package ui

import (
	"errors"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"snowiz/internal/engine"
	"snowiz/internal/ui/screen"
)

// Summary is what stays on the screen when a command is done.
type Summary struct {
	Title string
	Rows  []Row
	Notes []string
	// Fields are its facts for programs. Their names are a public contract.
	Fields map[string]string
}

// Row is one fact of a Summary.
type Row struct{ Label, Value string }

// Summary prints s; in JSON mode as events of the step "summary".
func (c Console) Summary(s Summary) {
	if c.Mode == ModeJSON {
		c.summaryEvents(s)
		return
	}
	lines := []string{c.heading(c.clean(s.Title))}
	labels := 0
	for _, row := range s.Rows {
		labels = max(labels, ansi.StringWidth(row.Label))
	}
	for _, row := range s.Rows {
		width := 0 // a value is there to be copied, unless it is a sentence about a command
		if strings.Contains(row.Value, "`snowiz ") {
			width = c.width()
		}
		lines = append(lines, screen.Paragraph("  "+screen.Faint(screen.Fit(c.clean(row.Label), labels))+"  ", c.clean(row.Value), width)...)
	}
	for _, note := range s.Notes {
		lines = append(append(lines, ""), screen.Paragraph("  ", c.clean(note), c.width())...)
	}
	c.show(c.Out, lines...)
}

func (c Console) summaryEvents(s Summary) {
	emit := func(kind engine.Kind, text string) {
		c.sink(c.Event)(engine.Event{Step: "summary", Kind: kind, Text: text})
	}
	for _, row := range s.Rows {
		emit(engine.KindLog, row.Label+": "+row.Value)
	}
	for _, note := range s.Notes {
		emit(engine.KindLog, note)
	}
	c.sink(c.Event)(engine.Event{Step: "summary", Kind: engine.KindDone, Text: ansi.Strip(c.heading(s.Title)), Fields: s.Fields})
}

// Error prints err and its hint on standard error, and in JSON mode as a fail
// event too. A step's failure is not repeated where Watch has just shown it.
func (c Console) Error(err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok && err.Error() == errors.Join(joined.Unwrap()...).Error() {
		for _, each := range joined.Unwrap() {
			c.Error(each)
		}
		return
	}
	_, watched := errors.AsType[*engine.StepError](err)
	text, hint := c.clean(err.Error()), c.clean(engine.HintOf(err))
	switch {
	case c.Mode == ModeJSON && !watched:
		c.sink(c.Event)(engine.Event{Step: "snowiz", Kind: engine.KindFail, Text: text, Hint: hint})
	case c.fullScreen() && isTerminal(c.Err):
		if !watched {
			c.show(c.Err, screen.PrintedNote(screen.Bad("✗"), text, hint, c.width())...)
		}
		return
	case watched && c.Mode != ModeJSON && isTerminal(c.Out) && isTerminal(c.Err):
		return
	}
	c.show(c.Err, text)
	if hint != "" {
		c.show(c.Err, screen.Paragraph("hint: ", hint, 0)...)
	}
}

// Table prints rows in columns under their headers.
func (c Console) Table(headers []string, rows [][]string) {
	cells := make([][]string, len(rows)+1)
	for i, row := range append([][]string{headers}, rows...) {
		for _, cell := range row {
			cells[i] = append(cells[i], screen.OneLine(c.clean(cell)))
		}
	}
	lines := screen.Columns(cells)
	lines[0] = screen.Faint(lines[0])
	if c.Demo {
		lines = append(lines, screen.Faint("("+screen.DemoNotice+")"))
	}
	c.show(c.Out, lines...)
}

// plannedStep is a step of a plan as it is printed.
type plannedStep struct {
	Step   string `json:"step"`
	Status string `json:"status"`
	Text   string `json:"text"`
	Hint   string `json:"hint,omitempty"`
}

// Plan prints how the checks came out, and what a run would change.
func (c Console) Plan(outcomes []engine.Outcome, plan []engine.Planned) error {
	steps := make([]plannedStep, 0, len(plan))
	for _, p := range plan {
		if p.Err != nil {
			steps = append(steps, plannedStep{p.ID, "unknown", p.Err.Error(), engine.HintOf(p.Err)})
			continue
		}
		steps = append(steps, plannedStep{p.ID, string(p.Status), p.Why, p.Hint})
		for _, w := range p.Warnings {
			steps = append(steps, plannedStep{p.ID, string(engine.VerdictWarn), w.Text, w.Hint})
		}
	}
	if c.Mode == ModeJSON {
		return c.JSON(struct {
			Checks []engine.Outcome `json:"checks"`
			Steps  []plannedStep    `json:"steps"`
		}{append([]engine.Outcome{}, outcomes...), steps})
	}
	checks := make([]plannedStep, len(outcomes))
	for i, o := range outcomes {
		checks[i] = plannedStep{o.Check, string(o.Verdict), o.Text, o.Hint}
	}
	c.show(c.Out, append([]string{c.heading("Checks")}, c.planLines(checks)...)...)
	c.show(c.Out, append([]string{"", screen.Bold("Steps")}, c.planLines(steps)...)...)
	return nil
}

func (c Console) planLines(entries []plannedStep) []string {
	names, statuses := 0, 0
	for _, e := range entries {
		names, statuses = max(names, len(e.Step)), max(statuses, len(e.Status))
	}
	var lines []string
	for _, e := range entries {
		text := c.clean(e.Text)
		prefix := fmt.Sprintf("  %-*s  %-*s ", names, e.Step, statuses, e.Status)
		if c.Mode == ModeTUI {
			prefix = fmt.Sprintf("%s %-*s ", planMark(e.Status), names, e.Step)
			if e.Status == string(engine.VerdictNotChecked) || e.Status == string(engine.VerdictAsk) || e.Status == "unknown" {
				text = e.Status + ": " + text
			}
		}
		lines = append(lines, screen.Paragraph(prefix+" ", text, c.width())...)
		if e.Hint != "" {
			lead := "hint: "
			if c.Mode == ModeTUI {
				lead = screen.Accent("→") + " "
			}
			lines = append(lines, screen.Paragraph("    "+lead, c.clean(e.Hint), c.width())...)
		}
	}
	return lines
}

func planMark(status string) string {
	switch engine.Status(status) {
	case engine.StatusTodo:
		return screen.Accent("+")
	case engine.StatusDone:
		return screen.VerdictMark(engine.VerdictPass)
	case engine.StatusConflict:
		return screen.VerdictMark(engine.VerdictStop)
	}
	return screen.VerdictMark(engine.Verdict(status))
}
