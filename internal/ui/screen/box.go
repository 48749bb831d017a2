package screen

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Box is the frame of a pane.
type Box struct {
	Title         string
	Upper, Lower  string // remarks in the right-hand corners
	Width, Height int    // with the borders
	Focused       bool
}

// Render draws the box at exactly its size around the lines.
func (b Box) Render(lines []string) []string {
	edge := Faint
	if b.Focused {
		edge = Accent
	}
	border := func(left, title, remark, right string) string {
		if remark != "" {
			remark = Faint(" " + remark + " ")
		}
		if title != "" {
			title = Bold(" " + ansi.Truncate(title, max(1, b.Width-6-ansi.StringWidth(remark)), "…") + " ")
		}
		rule := strings.Repeat("─", max(0, b.Width-3-ansi.StringWidth(title+remark)))
		return edge(left) + title + edge(rule) + remark + edge("─"+right)
	}
	rows, side := []string{border("╭", b.Title, b.Upper, "╮")}, edge("│")
	for i := range b.Height - 2 {
		line := ""
		if i < len(lines) {
			line = lines[i]
		}
		rows = append(rows, side+" "+Fit(line, b.Width-4)+" "+side)
	}
	return append(rows, border("╰", "", b.Lower, "╯"))
}
