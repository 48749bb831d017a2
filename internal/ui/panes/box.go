package panes

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"snowiz/internal/ui/screen"
)

// box is the frame of a pane.
type box struct {
	title         string
	upper, lower  string // remarks in the right-hand corners
	width, height int    // with the borders
	focused       bool
}

// render draws the box at exactly its size around the lines.
func (b box) render(lines []string) []string {
	edge := screen.Faint
	if b.focused {
		edge = screen.Accent
	}
	border := func(left, title, remark, right string) string {
		if remark != "" {
			remark = screen.Faint(" " + remark + " ")
		}
		if title != "" {
			title = screen.Bold(" " + ansi.Truncate(title, max(1, b.width-6-ansi.StringWidth(remark)), "…") + " ")
		}
		rule := strings.Repeat("─", max(0, b.width-3-ansi.StringWidth(title+remark)))
		return edge(left) + title + edge(rule) + remark + edge("─"+right)
	}
	rows, side := []string{border("╭", b.title, b.upper, "╮")}, edge("│")
	for i := range b.height - 2 {
		line := ""
		if i < len(lines) {
			line = lines[i]
		}
		rows = append(rows, side+" "+screen.Fit(line, b.width-4)+" "+side)
	}
	return append(rows, border("╰", "", b.lower, "╯"))
}
