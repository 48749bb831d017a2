package panes

import (
	"regexp"
	"slices"
	"sort"

	"snowiz/internal/engine"
	"snowiz/internal/ui/screen"
)

// rowsPerLine keeps one very long line from filling the pane.
const rowsPerLine = 6

// logPane is the user's position and search in the log.
type logPane struct {
	// frozen is the log as it was when the reader scrolled away from its end, so
	// that a flood cannot take away what is being read. Nil follows the end.
	frozen []logLine
	last   int // the number of the lowest line shown, while frozen
	search *regexp.Regexp
}

// find shows only the lines that hold the text, in any case.
func (p *logPane) find(text string) {
	p.search, p.last = nil, 0
	if text != "" {
		p.search, _ = regexp.Compile("(?i)" + regexp.QuoteMeta(text))
	}
	p.frozen = nil
}

// lines returns the lines that match the search, and how many of them lie above the pane's lower edge.
func (p *logPane) lines(log []logLine) ([]logLine, int) {
	if p.frozen != nil {
		log = p.frozen
	}
	if p.search != nil {
		log = slices.DeleteFunc(slices.Clone(log), func(l logLine) bool { return !p.search.MatchString(l.text) })
	}
	if p.frozen == nil {
		return log, len(log)
	}
	return log, sort.Search(len(log), func(i int) bool { return log[i].number > p.last })
}

// scroll moves by lines, no further up than to the first page.
func (p *logPane) scroll(log []logLine, by, width, height int) {
	lines, end := p.lines(log)
	firstPage := 0
	for rows := 0; firstPage < len(lines); firstPage++ {
		if rows += len(p.draw(lines[firstPage], width)); rows > height {
			break
		}
	}
	end = max(end+by, firstPage, 1)
	if end >= len(lines) {
		p.frozen = nil
		return
	}
	if p.frozen == nil {
		p.frozen = log
	}
	p.last = lines[end-1].number
}

// view draws the pane's rows, and a note of their position in the log.
func (p *logPane) view(log []logLine, width, height int) (rows []string, position string) {
	lines, end := p.lines(log)
	for i := end - 1; i >= 0 && len(rows) < height; i-- {
		rows = append(p.draw(lines[i], width), rows...)
	}
	switch {
	case p.frozen != nil:
		position = screen.Count(len(lines)-end, "line") + " below"
	case p.search != nil:
		position = screen.Count(len(lines), "line") + " found"
	}
	return rows[max(0, len(rows)-height):], position
}

// draw wraps a line. Its further rows are indented, so that the eye finds where each line begins.
func (p *logPane) draw(line logLine, width int) []string {
	lead := ""
	switch line.kind {
	case engine.KindDone, engine.KindSkip:
		lead = screen.Good("✓") + " "
	case engine.KindWarn:
		lead = screen.Caution("!") + " "
	case engine.KindFail:
		lead = screen.Bad("✗") + " "
	case kindHint:
		lead = screen.Accent("→") + " "
	case kindMore:
		lead = "  "
	}
	rows := screen.Wrap(line.text, max(1, width-2))
	if len(rows) > rowsPerLine && p.search == nil {
		rows = append(rows[:rowsPerLine-1], "…")
	}
	for i, text := range rows {
		if p.search != nil {
			text = p.search.ReplaceAllStringFunc(text, screen.Marked)
		}
		rows[i], lead = lead+text, "  "
	}
	return rows
}
