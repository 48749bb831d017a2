package home

import (
	"fmt"
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	"charm.land/bubbles/v2/viewport"
	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"snowiz/internal/engine"
	"snowiz/internal/ui/screen"
)

const (
	border        = 2  // the rows of a box's frame
	padding       = 4  // and its columns
	minAttention  = 44 // the least width at which that box stands beside the nodes
	rowsOutside   = 6  // the header, a gap, the actions, their help, a gap and the keys
	minimumHeight = 14
	minimumWidth  = 40
)

func (m *model) View() tea.View {
	view := tea.NewView(m.draw())
	view.AltScreen, view.WindowTitle = true, "snowiz "+m.Title
	return view
}

func (m *model) draw() string {
	lines := []string{screen.Header(m.Title, m.health(), m.width)}
	switch {
	case m.width == 0:
		return ""
	case m.showsKeys:
		lines = append(lines, m.keys()...)
	case m.width < minimumWidth || m.height < minimumHeight:
		lines = append(lines, m.actions()...)
	default:
		facts := m.facts()
		lines = slices.Concat(lines, m.boxes(m.height-rowsOutside-len(facts)), facts, []string{""}, m.actions())
	}
	lines = append(lines, make([]string, m.height)...)
	lines = append(lines[:max(0, m.height-1)], m.footer())
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, m.width, "…")
	}
	return strings.Join(lines, "\n")
}

func (m *model) health() string {
	switch {
	case m.Health == "":
		return m.spinner.View() + screen.Faint(" asking")
	case m.Verdict == engine.VerdictPass:
		return screen.Good("●") + " " + m.Health
	}
	return screen.VerdictMark(m.Verdict) + " " + m.Health
}

// facts takes at most a third of the screen. `snowiz status` has all of them.
func (m *model) facts() []string {
	var rows [][]string
	for _, fact := range m.Facts[:min(len(m.Facts), m.height/3)] {
		rows = append(rows, []string{" " + screen.Faint(fact[0]), fact[1]})
	}
	return screen.Columns(rows)
}

// boxes draws the nodes and what needs attention, side by side if there is the width, in at most so many rows.
func (m *model) boxes(room int) []string {
	nodes := screen.Columns(m.Nodes)
	left := padding + 30
	for _, line := range nodes {
		left = max(left, padding+ansi.StringWidth(line))
	}
	if m.width-left < minAttention {
		attention := m.attentionLines(m.width - padding)
		upper := min(len(nodes)+border, max(room/2, room-len(attention)-border))
		return append(frame("Nodes", &m.nodes, nodes, m.width, upper),
			frame("Needs attention", &m.attention, attention, m.width, min(len(attention)+border, room-upper))...)
	}
	attention := m.attentionLines(m.width - left - padding)
	height := min(max(len(nodes), len(attention))+border, room)
	lines := frame("Nodes", &m.nodes, nodes, left, height)
	for i, line := range frame("Needs attention", &m.attention, attention, m.width-left, height) {
		lines[i] += line
	}
	return lines
}

func (m *model) attentionLines(width int) (lines []string) {
	for _, text := range m.Attention {
		lines = append(lines, screen.Hang(screen.Caution("!")+" ", text, width)...)
	}
	switch {
	case lines != nil:
		return lines
	case m.Health == "":
		return []string{screen.Faint("Asking the cluster")}
	}
	return []string{screen.Faint("Nothing")}
}

// frame draws lines in a box, through a viewport that keeps the user's place in them.
func frame(title string, view *viewport.Model, lines []string, width, height int) []string {
	view.SetWidth(width - padding)
	view.SetHeight(max(1, height-border))
	view.SetContentLines(lines)
	view.SetYOffset(view.YOffset())
	box := screen.Box{Title: title, Width: width, Height: height}
	if below := len(lines) - view.YOffset() - view.Height(); below > 0 {
		box.Lower = fmt.Sprintf("↓ %d more", below)
	} else if view.YOffset() > 0 {
		box.Lower = fmt.Sprintf("↑ %d more", view.YOffset())
	}
	return box.Render(strings.Split(view.View(), "\n"))
}

func (m *model) actions() []string {
	labels := make([]string, len(m.Actions))
	for i, action := range m.Actions {
		if labels[i] = "  " + action.Label; i == m.at {
			labels[i] = screen.Accent("❯ ") + screen.Bold(action.Label)
		}
	}
	line := " " + strings.Join(labels, " ")
	if ansi.StringWidth(line) > m.width {
		line = fmt.Sprintf(" %s (%d of %d)", labels[m.at], m.at+1, len(labels))
	}
	return []string{line, "   " + screen.Faint(m.Actions[m.at].Detail)}
}

func (m *model) keys() []string {
	rows := [][]string{{""}}
	add := func(keys, does string) { rows = append(rows, []string{" " + screen.Bold(keys), does}) }
	for i, action := range m.Actions {
		add(fmt.Sprint(i+1), action.Label+": "+action.Detail)
	}
	add("← → tab", "choose an action, which Enter opens")
	add("↑ ↓", "scroll the nodes, and what needs attention")
	if m.canGoBack {
		add("esc", "go back to the list of clusters")
	}
	add("q", "quit; the cluster is not affected")
	return screen.Columns(rows)
}

func (m *model) footer() string {
	if m.showsKeys {
		return screen.Help(screen.Labelled(keyKeys, "any key", "closes this"))
	}
	bindings := []key.Binding{keyLeft, keyOpen, keyKeys, keyQuit}
	if m.canGoBack {
		bindings = slices.Insert(bindings, 2, keyBack)
	}
	help := screen.Help(bindings...)
	if m.demo && ansi.StringWidth(help+screen.DemoNotice)+2 > m.width {
		return screen.Spread(help, screen.Faint("demo"), m.width-1)
	}
	if m.demo {
		return screen.Spread(help, screen.Faint(screen.DemoNotice), m.width-1)
	}
	return help
}
