package ui

import (
	"context"
	"slices"
	"strings"

	"snowiz/internal/ui/home"
	"snowiz/internal/ui/prompt"
	"snowiz/internal/ui/screen"
)

// Home shows a cluster's home until an action is chosen, as home.Show does. Where
// the terminal cannot draw, it prints the first report and asks by number.
func (c Console) Home(ctx context.Context, s home.Screen) (string, error) {
	watch := s.Watch
	if c.fullScreen() {
		s.First, s.Watch = c.cleanReport(s.First), func(ctx context.Context, show func(home.Report)) {
			watch(ctx, func(r home.Report) { show(c.cleanReport(r)) })
		}
		return home.Show(ctx, c.terminal(), s)
	}
	once, stop := context.WithCancel(ctx)
	defer stop()
	report := s.First
	watch(once, func(r home.Report) {
		report = r
		stop()
	})
	menu := prompt.Menu{
		Page:    prompt.Page{Title: report.Title + ": " + report.Health, Intro: strings.Join(slices.Concat(screen.Columns(report.Nodes), screen.Columns(report.Facts), report.Attention), "\n")},
		Options: append(report.Actions, prompt.Option{Label: "Quit", Value: home.Quit}),
	}
	menu.Chosen = len(report.Actions)
	chosen, err := c.lines().Choose(ctx, menu)
	return menu.Options[chosen].Value, err
}

func (c Console) cleanReport(r home.Report) home.Report {
	table := func(rows [][]string) (cleaned [][]string) {
		for _, row := range rows {
			cells := make([]string, len(row))
			for i, cell := range row {
				cells[i] = screen.OneLine(c.clean(cell))
			}
			cleaned = append(cleaned, cells)
		}
		return cleaned
	}
	r.Title, r.Nodes, r.Facts, r.Attention = screen.OneLine(c.clean(r.Title)), table(r.Nodes), table(r.Facts), slices.Clone(r.Attention)
	for i, text := range r.Attention {
		r.Attention[i] = c.clean(text)
	}
	return r
}
