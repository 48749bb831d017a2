package screen

import (
	"strings"

	"charm.land/bubbles/v2/help"
	"charm.land/bubbles/v2/key"
	"charm.land/bubbles/v2/progress"
	"charm.land/bubbles/v2/spinner"
	"charm.land/bubbles/v2/textinput"
	"charm.land/lipgloss/v2"
)

// This file gives the components of Bubbles the look of snowiz. None of them runs
// a timer of its own, so a screen is redrawn only when its model decides to.

// Labelled returns a binding with the words under which Help shows it.
func Labelled(b key.Binding, keys, action string) key.Binding {
	b.SetHelp(keys, action)
	return b
}

// Help lays out the line of keys at the bottom of a screen.
func Help(bindings ...key.Binding) string {
	faint := lipgloss.NewStyle().Faint(true)
	line := help.Model{ShortSeparator: " · ", Styles: help.Styles{ShortDesc: faint, ShortSeparator: faint}}
	return " " + line.ShortHelpView(bindings)
}

// NewSpinner returns the mark for work under way. Its quarter turns still read
// as motion at one frame a second. Each spinner.TickMsg shows the next frame.
func NewSpinner() spinner.Model {
	return spinner.New(
		spinner.WithSpinner(spinner.Spinner{Frames: []string{"◐", "◓", "◑", "◒"}}),
		spinner.WithStyle(lipgloss.NewStyle().Foreground(lipgloss.Cyan)))
}

// NewInput returns a plain text field whose cursor does not blink.
func NewInput(prompt string) textinput.Model {
	input := textinput.New()
	input.Prompt = prompt
	input.SetStyles(textinput.Styles{})
	return input
}

// Bar draws how much of total is done.
func Bar(done, total int64, width int) string {
	bar := progress.Model{Full: '━', FullColor: lipgloss.Cyan, Empty: '─', EmptyColor: lipgloss.NoColor{}}
	bar.SetWidth(width)
	cells := int64(width) * done / max(total, 1) // rounded down, so that only a finished bar is full
	view := bar.ViewAs(float64(cells) / float64(max(width, 1)))
	// The library can colour the empty part but not make it faint, and no grey suits every theme.
	filled := strings.TrimRight(view, string(bar.Empty))
	return filled + Faint(view[len(filled):])
}
