package prompt

import (
	"cmp"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/huh/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"snowiz/internal/ui/screen"
)

func theme() huh.Theme {
	plain := lipgloss.NewStyle()
	accent := plain.Foreground(lipgloss.Cyan)
	s := &huh.Styles{FieldSeparator: plain.SetString("\n")}
	s.Blurred.Base = plain.PaddingLeft(2)

	s.Focused.Base = plain.PaddingLeft(1).Border(lipgloss.ThickBorder(), false, false, false, true).BorderForeground(lipgloss.Cyan)
	// Focused.Title stays plain: with a style, an empty title would cost a list its last option.
	s.Focused.SelectSelector = accent.SetString("❯ ")
	s.Focused.TextInput.Placeholder = plain.Faint(true)
	return huh.ThemeFunc(func(bool) *huh.Styles { return s })
}

// buildForm makes the huh form for what is shown, from fixed options, and no
// taller than height: huh would push what stands below it off the screen.
func (m *model) buildForm(width, height int) {
	fields, focus, rows := []huh.Field{}, 0, 0
	m.clipped = false
	if q := m.shown.question; q != nil {
		titles := 0
		for _, f := range q.Fields {
			titles = max(titles, ansi.StringWidth(f.Title))
		}
		titles = min(max(titles, 14)+2, width/2)
		for i, f := range q.Fields {
			field, took := m.buildField(f, i == q.Focus, titles, width, max(3, height-len(q.Fields)+1))
			fields, rows = append(fields, field.WithTheme(m.theme)), rows+took
		}
		focus = q.Focus
	} else {
		var list huh.Field
		list, rows = m.buildList("", m.shown.menu.Options, width, height)
		fields = append(fields, list)
	}
	m.form = huh.NewForm(huh.NewGroup(fields...)).WithTheme(m.theme).WithShowHelp(false).WithShowErrors(false).
		WithWidth(width).WithHeight(min(rows, height))
	m.form.Init()
	for range focus {
		m.form.NextField()
	}
	// huh scrolls a long value or list to its cursor only on a key.
	key := tea.KeyPressMsg{Code: tea.KeyEnd}
	if len(m.field().Options) > 0 {
		key.Code = tea.KeyF1
	}
	m.form.Update(key)
}

func (m *model) buildField(f Field, focused bool, titles, width, height int) (field huh.Field, rows int) {
	if focused && len(f.Options) > 0 {
		return m.buildList(screen.Bold(f.Title), f.Options, width, height)
	}
	// No-break spaces, since huh trims the padding of a title.
	title := strings.ReplaceAll(screen.Fit(f.Title, titles), " ", "\u00a0")
	if focused {
		title = screen.Bold(title)
	}
	input, room := huh.NewInput().Inline(true).Prompt("").Title(title), width-titles-4
	switch {
	case !focused: // the value is part of the title, since huh would draw it in a fixed light grey
		value := ansi.Truncate(screen.OneLine(cmp.Or(f.shown(), f.Default)), room, "…")
		return input.Title(screen.Faint(title) + strings.ReplaceAll(value, " ", "\u00a0")), 1
	case f.Secret:
		input.Value(new(masked(m.secret.text)))
	default:
		input.Value(&m.text)
	}
	return input.Placeholder(ansi.Truncate(f.Default, room, "…")), 1
}

func (m *model) buildList(title string, options []Option, width, height int) (field huh.Field, rows int) {
	labels := optionLabels(options, width-5)
	if title != "" {
		rows++
	}
	if rows+strings.Count(strings.Join(labels, "\n"), "\n") >= height { // no room for details of several lines
		for i, label := range labels {
			if first, _, more := strings.Cut(label, "\n"); more {
				labels[i] = ansi.Truncate(first, width-6, "") + screen.Faint("…")
			}
		}
	}
	choices := make([]huh.Option[int], len(options))
	for i, label := range labels {
		choices[i], rows = huh.NewOption(label, i), rows+1+strings.Count(label, "\n")
	}
	if m.clipped = rows > height; m.clipped {
		rows = max(1, height-1)
	}
	// The theme comes first, since the list works out its room from the title's style.
	return huh.NewSelect[int]().Title(title).Value(&m.index).Options(choices...).WithTheme(m.theme).WithHeight(rows), rows
}

// optionLabels lays out the options in two columns.
func optionLabels(options []Option, width int) []string {
	column := 0
	for _, o := range options {
		if o.Detail != "" {
			column = max(column, min(ansi.StringWidth(o.Label), width/2))
		}
	}
	labels := make([]string, len(options))
	for i, o := range options {
		if o.Detail == "" {
			labels[i] = ansi.Truncate(screen.OneLine(o.Label), width, "…")
			continue
		}
		lines := screen.Wrap(o.Detail, max(1, width-column-2))
		for j, line := range lines {
			lines[j], o.Label = screen.Fit(screen.OneLine(o.Label), column)+"  "+screen.Faint(line), ""
		}
		labels[i] = strings.Join(lines, "\n")
	}
	return labels
}
