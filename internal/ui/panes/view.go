package panes

import (
	"cmp"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"snowiz/internal/ui/screen"
)

const (
	narrow    = 68  // below this width the list of steps is hidden
	wide      = 110 // from this width on it has room for each step's result
	stepFrame = 13  // the columns around a step's title: borders, mark and time
)

// layout is the size of each pane, borders included.
type layout struct {
	left, right, height int
	title               string
	activity            []string
	logHeight           int
}

func (m *model) layout() layout {
	l := layout{right: m.width, height: m.height - 2}
	if m.width >= narrow {
		l.left = min(titleWidth(m.rows)+stepFrame, m.width*2/5)
		if m.width >= wide {
			l.left = min(m.width*2/5, 64)
		}
		l.left = max(l.left, 24)
		l.right -= l.left
	}
	l.title, l.activity = activity(m.rows, m.now, m.spinner.View(), l.right-4)
	// A fixed minimum height keeps the log from jumping as steps come and go.
	l.logHeight = max(l.height-2-max(len(l.activity), l.height/4), 3)
	return l
}

func (m *model) View() tea.View {
	view := tea.NewView(m.draw())
	view.AltScreen = true
	view.WindowTitle = m.windowTitle()
	return view
}

func (m *model) draw() string {
	finished, all := countSteps(m.rows)
	count := fmt.Sprintf("%d of %d", finished, all)
	if m.width < 40 || m.height < 9 {
		return screen.Fit("snowiz "+count, m.width)
	}
	l, spinner := m.layout(), m.spinner.View()
	rows, position := m.logPane.view(m.shownLog(), l.right-4, l.logHeight-2)
	log := screen.Box{Title: "Log", Upper: position, Width: l.right, Height: l.logHeight, Focused: !m.onSteps}
	switch {
	case m.onWarnings:
		log.Title, log.Upper = "Warnings", cmp.Or(position, "w shows the log")
	case len(m.warningLog) > 0:
		log.Upper = cmp.Or(position, "w shows the warnings")
	}
	if m.demo {
		log.Lower = screen.DemoNotice
	}
	lines := append(screen.Box{Title: l.title, Width: l.right, Height: l.height - l.logHeight}.Render(l.activity), log.Render(rows)...)
	if l.left > 0 {
		steps := visibleLines(stepLines(m.rows, m.now, spinner, l.left-4), m.firstStep(l.height-2), l.height-2)
		frame := screen.Box{Title: "Steps", Upper: count, Width: l.left, Height: l.height, Focused: m.onSteps}
		for i, line := range frame.Render(steps) {
			lines[i] = line + lines[i]
		}
	}
	header := screen.Header(m.Title, screen.Duration(m.now.Sub(m.began)), m.width)
	return header + "\n" + strings.Join(lines, "\n") + "\n" + screen.Fit(m.footer(), m.width)
}

func (m *model) footer() string {
	switch {
	case m.work.Err() != nil:
		return " " + m.spinner.View() + " stopping: " + screen.Faint("finishing what must not be left half done")
	case m.search.Focused():
		return screen.Spread(m.search.View(), searchHelp(), m.width-1)
	case m.search.Value() != "":
		return screen.Spread(searchPrompt+m.search.Value(), screen.Help(keyUp, keyClear, keyQuit), m.width-1)
	case m.logPane.frozen != nil:
		return screen.Help(keyUp, keyBottom, keySearch, keyQuit)
	}
	return m.mainHelp
}

// windowTitle puts the progress first, where a narrow tab still shows it.
func (m *model) windowTitle() string {
	finished, all := countSteps(m.rows)
	title := fmt.Sprintf("%d/%d", finished, all)
	for _, r := range m.rows {
		if r.state != running {
			continue
		}
		title += " " + r.title
		done, total := r.progress.Done, r.progress.Total
		for _, t := range r.transfers {
			done, total = done+t.Done, total+t.Total
		}
		if total > 0 {
			title += fmt.Sprintf(" %d%%", 100*done/total)
		}
		break
	}
	return title + " · snowiz " + m.Title
}
