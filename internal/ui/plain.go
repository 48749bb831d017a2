package ui

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"snowiz/internal/engine"
	"snowiz/internal/ui/screen"
)

// plainPause is the least time between two lines that differ only in their numbers.
const plainPause = 10 * time.Second

// plainLog prints events as lines, for logs, pipes and screen readers.
type plainLog struct {
	console Console
	idWidth int
	steps   map[string]*plainStep
}

type plainStep struct {
	began          time.Time
	withoutNumbers string // the latest progress text that was printed
	hint           string // the latest printed
	printed        time.Time
	transfers      map[string]*screen.Meter
}

func newPlainLog(c Console, steps []engine.Step) *plainLog {
	p := &plainLog{console: c, steps: map[string]*plainStep{}}
	for _, s := range steps {
		p.idWidth = max(p.idWidth, len(s.ID))
	}
	return p
}

func (p *plainLog) add(e engine.Event) {
	step := p.steps[e.Step]
	if step == nil {
		step = &plainStep{transfers: map[string]*screen.Meter{}}
		p.steps[e.Step] = step
	}
	word, text := string(e.Kind), e.Text
	switch e.Kind {
	case engine.KindStart:
		step.began = e.Time
	case engine.KindDone:
		if !step.began.IsZero() {
			text += " (" + screen.Duration(e.Time.Sub(step.began)) + ")"
		}
	case engine.KindProgress:
		if e.IsNodeRow() {
			word, text = "...", e.Node+": "+text
			break
		}
		var changed bool
		if text, changed = step.progress(e); !changed && e.Time.Sub(step.printed) < plainPause {
			return
		}
		word, step.printed = "...", e.Time
	}
	prefix := func(word string) string {
		return fmt.Sprintf("%s %-*s %-5s ", e.Time.Format(time.TimeOnly), p.idWidth, e.Step, word)
	}
	lines := screen.Paragraph(prefix(word), text, 0)
	if e.Hint != "" && (e.Hint != step.hint || e.Kind == engine.KindFail) {
		step.hint = e.Hint
		lines = append(lines, screen.Paragraph(prefix("hint"), e.Hint, 0)...)
	}
	p.console.show(p.console.Out, lines...)
}

// progress formats an event, and reports whether more than its numbers are new.
func (s *plainStep) progress(e engine.Event) (text string, changed bool) {
	if e.Unit == engine.UnitBytes {
		meter, known := s.transfers[e.Text]
		if !known {
			meter = &screen.Meter{}
			s.transfers[e.Text] = meter
		}
		finished := meter.Finished()
		meter.Add(e.Time, e.Done, e.Total)
		return e.Text + ": " + meter.Describe(e.Time), !known || meter.Finished() != finished
	}
	text = e.Text
	if e.Total > 0 {
		text += " (" + strings.TrimSpace(fmt.Sprintf("%d of %d %s", e.Done, e.Total, e.Unit)) + ")"
	}
	if e.Stage < len(e.Stages) {
		text = e.Stages[e.Stage] + ": " + text
	}
	withoutNumbers := strings.Join(strings.FieldsFunc(text+e.Hint, unicode.IsDigit), "")
	changed, s.withoutNumbers = withoutNumbers != s.withoutNumbers, withoutNumbers
	return text, changed
}
