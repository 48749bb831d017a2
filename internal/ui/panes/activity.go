package panes

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"snowiz/internal/engine"
	"snowiz/internal/ui/screen"
)

// activity tells what the running steps do and wait for, and what has failed.
func activity(rows []row, now time.Time, spinner string, width int) (title string, lines []string) {
	var active []row
	for _, r := range rows {
		if r.state == running || r.state == failed {
			active = append(active, r)
		}
	}
	if len(active) == 1 && active[0].state == running {
		return active[0].title, active[0].details(now, spinner, width)
	}
	for _, r := range active {
		lines = append(lines, r.mark(spinner)+" "+screen.Bold(r.title))
		for _, line := range r.details(now, spinner, width-2) {
			lines = append(lines, "  "+line)
		}
	}
	if lines == nil {
		lines = []string{screen.Faint("Looking at what is there")}
	}
	return "Now", lines
}

func (r row) details(now time.Time, spinner string, width int) []string {
	if r.state == failed {
		return screen.Hang("", r.text, width)
	}
	p := r.progress
	lines := stageLines(p, spinner, width)
	if p.Total > 0 {
		count := strings.TrimSpace(fmt.Sprintf("%d of %d %s", p.Done, p.Total, p.Unit))
		lines = append(lines, screen.Bar(p.Done, p.Total, width-len(count)-2)+"  "+count)
	}
	for _, t := range r.transfers {
		lines = append(lines, t.lines(now, width)...)
	}
	lines = append(lines, nodeLines(r.nodes, width)...)
	if p.Text != "" || len(lines) == 0 {
		lines = append(lines, screen.Wrap(cmp.Or(p.Text, r.text), width)...)
	}
	if p.Hint != "" {
		lines = append(lines, screen.Hang(screen.Caution("→")+" ", p.Hint, width)...)
	}
	return lines
}

func nodeLines(nodes []nodeRow, width int) (lines []string) {
	names := 0
	for _, n := range nodes {
		names = max(names, min(ansi.StringWidth(n.name), width/3))
	}
	for _, n := range nodes {
		lines = append(lines, screen.Fit(screen.Bold(screen.Fit(n.name, names))+"  "+screen.OneLine(n.text), width))
	}
	return lines
}

func (t transfer) lines(now time.Time, width int) []string {
	if t.Finished() {
		return []string{screen.Spread(t.text, screen.Faint(t.Describe(now)), width)}
	}
	head := t.text
	if t.Total > 0 {
		label := min(ansi.StringWidth(t.text), width*3/5)
		head = screen.Fit(t.text, label) + " " + screen.Bar(t.Done, t.Total, width-label-6) + fmt.Sprintf(" %3d%%", 100*t.Done/t.Total)
	}
	return []string{head, screen.Faint(t.Describe(now))}
}

// stageLines draws the stages of a long step, never breaking one across lines.
func stageLines(p engine.Event, spinner string, width int) []string {
	var lines []string
	for i, name := range p.Stages {
		stage := screen.Faint("· " + name)
		if i < p.Stage {
			stage = screen.Good("✓") + " " + name
		} else if i == p.Stage {
			stage = spinner + " " + screen.Bold(name)
		}
		if last := len(lines) - 1; last >= 0 && ansi.StringWidth(lines[last]+stage)+2 <= width {
			lines[last] += "  " + stage
		} else {
			lines = append(lines, stage)
		}
	}
	return lines
}
