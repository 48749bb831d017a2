package prompt

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"snowiz/internal/engine"
	"snowiz/internal/ui/screen"
)

const (
	margin       = " "
	maxTextWidth = 100
	frameRows    = 4 // the header, the trail, a gap and the keys
	minFormRows  = 6 // of a form, however much else there is to say
)

func (m *model) page() Page {
	if m.shown.question != nil {
		return m.shown.question.Page
	}
	return m.shown.menu.Page
}

func (m *model) textWidth() int { return max(30, min(m.width-2*len(margin), maxTextWidth)) }

// build lays out what is shown anew. The problem and the help get their room
// first, then the form's minimum, then the page's top.
func (m *model) build() {
	m.view = ""
	if m.shown.replies == nil {
		return
	}
	top, bottom := m.top(), m.bottom()
	m.buildForm(m.textWidth(), max(2, m.height-frameRows-len(top)-len(bottom)))
}

// top returns the introduction and the findings, as far as there is room. It sets
// its own margin, since a command must have none.
func (m *model) top() []string {
	p, width := m.page(), len(margin)+m.textWidth()
	var lines []string
	if p.Intro != "" {
		lines = append(screen.Hang(margin, p.Intro, width), "")
	}
	for _, f := range p.Findings {
		if f.Verdict == engine.VerdictNotChecked {
			f.Text = f.Check + " not checked: " + f.Text
		}
		lines = append(lines, screen.Note(margin+screen.VerdictMark(f.Verdict), f.Text, f.Hint, width)...)
	}
	if len(p.Findings) > 0 {
		lines = append(lines, "")
	}
	least := minFormRows
	if m.shown.menu != nil {
		least = min(least, len(m.shown.menu.Options))
	}
	room := m.height - frameRows - len(m.bottom()) - least
	switch {
	case len(lines) <= room:
		return lines
	case room < 3:
		return nil
	}
	lines, room = lines[:len(lines)-1], room-1
	m.scroll = min(m.scroll, len(lines)-room)
	more := "↑ pgup"
	if below := len(lines) - room - m.scroll; below > 0 {
		more = fmt.Sprintf("↓ %s more: pgdown", screen.Count(below, "line"))
	}
	return append(slices.Clone(lines[m.scroll:m.scroll+room]), margin+screen.Accent(more))
}

// bottom returns what is wrong with the focused field, and its help.
func (m *model) bottom() []string {
	if m.shown.question == nil {
		return nil
	}
	lines := []string{""}
	if m.problem != "" {
		lines = append(lines, screen.Hang(screen.Bad("✗")+" ", m.problem, m.textWidth())...)
	}
	for _, line := range screen.Hang("  ", m.field().Help, m.textWidth()) {
		lines = append(lines, screen.Faint(line))
	}
	return lines[:min(len(lines), max(2, m.height/3))]
}

func (m *model) View() tea.View {
	if m.view == "" && m.width > 0 {
		m.view = m.draw()
	}
	view := tea.NewView(m.view)
	view.AltScreen, view.WindowTitle = true, "snowiz"
	return view
}

func (m *model) draw() string {
	var p Page
	var top, body []string
	if m.form != nil {
		p, top, body = m.page(), m.top(), strings.Split(m.form.View(), "\n")
		if m.clipped {
			body = append(body, screen.Faint(fmt.Sprintf("    ↑↓ scrolls through all %d", len(m.field().Options))))
		}
		body = append(body, m.bottom()...)
	}
	notice := ""
	if m.demo {
		notice = screen.Faint(screen.DemoNotice)
	}
	lines := []string{screen.Header(screen.Bold(screen.OneLine(p.Title)), notice, m.width), trail(p, m.width), ""}
	lines = append(lines, top...)
	for _, line := range body {
		lines = append(lines, margin+strings.ReplaceAll(line, "\u00a0", " "))
	}
	lines = append(lines, make([]string, m.height)...)
	lines = append(lines[:max(0, m.height-1)], m.footer())
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, m.width, "")
	}
	return strings.Join(lines, "\n")
}

// trail shows where in the conversation this page is.
func trail(p Page, width int) string {
	names := make([]string, len(p.Trail))
	for i, name := range p.Trail {
		names[i] = screen.Faint(name)
		if i == p.At {
			names[i] = screen.Bold(screen.Accent(name))
		}
	}
	if line := margin + strings.Join(names, screen.Faint(" › ")); ansi.StringWidth(line) < width {
		return line
	}
	return margin + screen.Faint(fmt.Sprintf("%d of %d", p.At+1, len(p.Trail)))
}

func (m *model) footer() string {
	selects, escapes := screen.Labelled(keyAccept, "enter", "select"), screen.Labelled(keyPageBack, "esc", "back")
	switch {
	case m.waiting.doing != "" && m.slow:
		return screen.Spread(margin+m.spinner.View()+" "+m.waiting.doing, screen.Help(escapes), m.width-1)
	case m.form == nil:
		return ""
	case len(m.page().Trail) == 0 && len(m.field().Options) == 0:
		return screen.Help(keyAccept, escapes, keyClear, keyQuit)
	case len(m.page().Trail) == 0:
		return screen.Help(keyChoose, selects, escapes, keyQuit)
	case len(m.field().Options) > 0:
		return screen.Help(keyChoose, selects, keyBack, keyPageBack, keyQuit)
	}
	return screen.Help(keyAccept, keyBack, keyPageBack, keyClear, keyQuit)
}
