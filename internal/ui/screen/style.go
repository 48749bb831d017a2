// Package screen owns what all of snowiz's screens share: colours, marks, the
// frame, the wording of sizes and times, and the start of a Bubble Tea program.
package screen

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"snowiz/internal/engine"
)

// The colours are the terminal's own, and text keeps the default one. So every
// screen suits a light and a dark theme without asking which it is, and since
// each state also has a mark of its own, none is lost with NO_COLOR.

// styleLines styles each line by itself. Lip Gloss would also lay the text out, which
// is most of the cost of a frame that is drawn every second for an hour.
func styleLines(style ansi.Style, text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if line != "" {
			lines[i] = style.Styled(line)
		}
	}
	return strings.Join(lines, "\n")
}

// Accent marks what has the focus or is at work.
func Accent(text string) string { return styleLines(ansi.Style{}.ForegroundColor(ansi.Cyan), text) }

// Good marks success.
func Good(text string) string { return styleLines(ansi.Style{}.ForegroundColor(ansi.Green), text) }

// Caution marks a warning. Yellow is hard to read on white: keep it to marks.
func Caution(text string) string { return styleLines(ansi.Style{}.ForegroundColor(ansi.Yellow), text) }

// Bad marks a failure.
func Bad(text string) string { return styleLines(ansi.Style{}.ForegroundColor(ansi.Red), text) }

// Faint is for what supports the main text.
func Faint(text string) string { return styleLines(ansi.Style{}.Faint(), text) }

// Bold is for titles.
func Bold(text string) string { return styleLines(ansi.Style{}.Bold(), text) }

// Marked is for a match of a search, and for badges.
func Marked(text string) string { return styleLines(ansi.Style{}.Reverse(true), text) }

// VerdictMark returns the mark of a check's verdict.
func VerdictMark(v engine.Verdict) string {
	switch v {
	case engine.VerdictPass:
		return Good("✓")
	case engine.VerdictWarn:
		return Caution("!")
	case engine.VerdictAsk:
		return Caution("?")
	case engine.VerdictStop:
		return Bad("✗")
	default:
		return Faint("–")
	}
}
