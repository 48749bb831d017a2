package screen

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"snowiz/internal/engine"
)

// DemoNotice is on every screen and summary of the demo.
const DemoNotice = "demo: nothing real is installed"

// Fit cuts or pads one line to the width.
func Fit(line string, width int) string {
	if spare := width - ansi.StringWidth(line); spare >= 0 {
		return line + strings.Repeat(" ", spare)
	}
	line = ansi.Truncate(line, width, "…")
	return line + strings.Repeat(" ", max(0, width-ansi.StringWidth(line)))
}

// Spread puts left and right at the two ends of a line. Left gives way.
func Spread(left, right string, width int) string {
	room := width - ansi.StringWidth(right) - 1
	if right == "" || room < 1 {
		return Fit(left, width)
	}
	return Fit(left, room) + " " + right
}

// Wrap breaks unstyled text into lines at spaces, so that names and flags with
// hyphens stay whole, as does a `command` that fits a line. Only a word longer
// than a line is split. Width 0 is no limit.
func Wrap(text string, width int) []string {
	var lines []string
	for line := range strings.SplitSeq(text, "\n") {
		for width > 0 && ansi.StringWidth(line) > width {
			head := ansi.Truncate(line, width, "")
			if head == "" {
				break
			}
			if i := strings.LastIndexByte(head, ' '); line[len(head)] != ' ' && i > 0 && strings.TrimSpace(head[:i]) != "" {
				head = head[:i]
			}
			if i := strings.LastIndex(head, " `"); i > 0 && strings.Count(head, "`")%2 == 1 {
				head = head[:i]
			}
			lines, line = append(lines, head), strings.TrimLeft(line[len(head):], " ")
		}
		lines = append(lines, line)
	}
	return lines
}

// Hang wraps text behind a prefix, and indents the further lines to match. No
// line is wider than width, as a full screen needs; for printed text use Paragraph.
// A Proxmox command is there to be copied, and is wrapped as a shell reads it.
func Hang(prefix, text string, width int) []string { return hang(prefix, text, width, false) }

func hang(prefix, text string, width int, printed bool) []string {
	var lines []string
	hanging := strings.Repeat(" ", ansi.StringWidth(prefix))
	for line := range strings.SplitSeq(text, "\n") {
		words := strings.TrimLeft(line, " ")
		if width > 0 && strings.HasPrefix(words, "pveum ") {
			lines = append(lines, wrapCommand(words, width)...)
			continue
		}
		indent, room := line[:len(line)-len(words)], 0
		if width > 0 {
			room = max(1, width-len(hanging)-len(indent))
		}
		wrap := Wrap
		if printed {
			wrap = wrapWholeWords
			if indent != "" {
				room = 0
			}
		}
		for _, row := range wrap(words, room) {
			lines, prefix = append(lines, prefix+indent+row), hanging
		}
	}
	return lines
}

// wrapCommand breaks a command with backslashes, after a space or a comma
// outside quotes. The rows must stay unindented: a space would split a word.
func wrapCommand(command string, width int) []string {
	var rows []string
	for len(command) > width {
		cut, quoted := 0, false
		for i := range width - 1 {
			if command[i] == '\'' {
				quoted = !quoted
			} else if !quoted && (command[i] == ' ' || command[i] == ',') {
				cut = i + 1
			}
		}
		if cut == 0 {
			break
		}
		rows, command = append(rows, command[:cut]+`\`), command[cut:]
	}
	return append(rows, command)
}

// Note lays out a finding behind its mark, with the fix below it.
func Note(mark, text, hint string, width int) []string { return note(mark, text, hint, width, false) }

func note(mark, text, hint string, width int, printed bool) []string {
	lines := hang(mark+" ", text, width, printed)
	if hint != "" {
		lines = append(lines, hang(strings.Repeat(" ", ansi.StringWidth(mark)+1)+Accent("→")+" ", hint, width, printed)...)
	}
	return lines
}

// Header is the first line of every screen.
func Header(title, right string, width int) string {
	return Spread(" "+Bold(Accent("snowiz"))+"  "+title, right, width-1)
}

// OneLine makes text safe to show where there is room for a single line.
func OneLine(text string) string { return strings.ReplaceAll(engine.Printable(text), "\n", " ") }

// Columns lays out rows of cells as lines, each column as wide as its widest cell.
func Columns(rows [][]string) []string {
	var widths []int
	for _, row := range rows {
		for column, cell := range row {
			if column == len(widths) {
				widths = append(widths, 0)
			}
			widths[column] = max(widths[column], ansi.StringWidth(cell))
		}
	}
	lines := make([]string, len(rows))
	for i, row := range rows {
		for column, cell := range row {
			lines[i] += Fit(cell, widths[column]+2)
		}
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	return lines
}
