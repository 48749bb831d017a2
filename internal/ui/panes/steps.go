package panes

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"snowiz/internal/engine"
	"snowiz/internal/ui/screen"
)

func (r row) mark(spinner string) string {
	switch {
	case r.state == running:
		return spinner
	case r.state == failed:
		return screen.Bad("✗")
	case r.state == leftOut:
		return screen.Faint("–")
	case r.state == waiting:
		return screen.Faint("·")
	case len(r.warnings) > 0:
		return screen.Caution("!")
	}
	return screen.Good("✓")
}

// took is how long the step has worked, or "" if it has not.
func (r row) took(now time.Time) string {
	switch {
	case r.began.IsZero():
		return ""
	case r.state == running:
		return screen.Duration(now.Sub(r.began))
	}
	return screen.Duration(r.ended.Sub(r.began))
}

func titleWidth(rows []row) int {
	width := 0
	for _, r := range rows {
		width = max(width, ansi.StringWidth(r.title))
	}
	return width
}

// minResultWidth is the least width in which a step's result is worth showing.
const minResultWidth = 16

// stepLines draws one line for each step, with its result where there is room.
func stepLines(rows []row, now time.Time, spinner string, width int) []string {
	titles := titleWidth(rows)
	lines := make([]string, len(rows))
	for i, r := range rows {
		title := r.title
		switch r.state {
		case waiting, leftOut:
			title = screen.Faint(title)
		case running:
			title = screen.Bold(title)
		case done, alreadyDone:
			if width-titles-len("✓   00m00s") >= minResultWidth {
				title = screen.Fit(title, titles+2) + screen.Faint(screen.Wrap(r.text, 0)[0])
			}
		}
		lines[i] = screen.Spread(r.mark(spinner)+" "+title, screen.Faint(r.took(now)), width)
	}
	return lines
}

// firstShown picks the part of a long list that holds the work under way.
func firstShown(rows []row, height int) int {
	at := slices.IndexFunc(rows, func(r row) bool { return r.state == running || r.state == failed })
	if at < 0 {
		at = slices.IndexFunc(rows, func(r row) bool { return r.state == waiting })
	}
	if at < 0 {
		at = len(rows)
	}
	return max(0, min(at-height/3, len(rows)-height))
}

// visibleLines cuts lines to the height, and says how many are out of sight.
func visibleLines(lines []string, first, height int) []string {
	if len(lines) <= height || height < 3 {
		return lines
	}
	shown := slices.Clone(lines[first : first+height])
	if first > 0 {
		shown[0] = screen.Faint(fmt.Sprintf("↑ %d more", first+1))
	}
	if below := len(lines) - first - height; below > 0 {
		shown[height-1] = screen.Faint(fmt.Sprintf("↓ %d more", below+1))
	}
	return shown
}

// countSteps counts the finished steps, and all that are part of the run.
func countSteps(rows []row) (finished, all int) {
	for _, r := range rows {
		if r.state == done || r.state == alreadyDone {
			finished++
		}
		if r.state != leftOut {
			all++
		}
	}
	return finished, all
}

// Results lays out what stays in the scrollback once the panes close: a line a
// step, and the warnings and failures in full, each after an empty line.
func (b *Board) Results(width int) (lines, warnings, failures []string) {
	rows := b.snapshot().rows
	titles := titleWidth(rows)

	shown := map[engine.Warning]bool{}
	for _, r := range rows {
		for _, w := range r.warnings {
			// A stall's failure repeats its diagnosis, and the last step what an earlier one found.
			if !shown[w] && (r.state != failed || !strings.Contains(r.text, w.Text)) {
				shown[w] = true
				warnings = append(warnings, screen.PrintedNote(screen.Caution("!"), w.Text, w.Hint, width)...)
			}
		}
		text := r.text
		switch r.state {
		case waiting, leftOut:
			continue
		case running:
			text, r.ended, r.state = "stopped", time.Now(), leftOut
		case failed:
			text = "failed"
			failures = append(failures, screen.PrintedNote(screen.Bad("✗"), r.title+": "+r.text, r.hint, width)...)
		}
		took := screen.Faint(fmt.Sprintf("%6s", r.took(r.ended)))
		lines = append(lines, screen.Paragraph(r.mark("")+" "+screen.Fit(r.title, titles)+" "+took+"  ", text, width)...)
	}
	return lines, afterGap(warnings), afterGap(failures)
}

func afterGap(block []string) []string {
	if block == nil {
		return nil
	}
	return append([]string{""}, block...)
}
