// Package panes owns the live screen of a run: the steps, what they are doing
// now, and the log.
package panes

import (
	"slices"
	"strings"
	"sync"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/ui/screen"
)

// The bounds of what the screen remembers. The cluster's log file has it all.
const (
	keptLines    = 2000
	keptLineSize = 1000
	keptWarnings = 50
)

type state int

const (
	waiting state = iota
	running
	done
	alreadyDone // it was done before this run
	leftOut     // not selected, or blocked by another step
	failed
)

// row is what is known of one step.
type row struct {
	id, title    string
	state        state
	began, ended time.Time
	text, hint   string       // of the latest start, done, skip or fail
	progress     engine.Event // the latest that is no transfer
	transfers    []transfer
	nodes        []nodeRow
	warnings     []engine.Warning
}

// nodeRow is how far one node is, in a step that works on several.
type nodeRow struct{ name, text string }

type transfer struct {
	text string
	screen.Meter
}

// Beside those of events, the log has these kinds of line.
const (
	kindHint engine.Kind = "hint"
	kindMore engine.Kind = "more" // a further line of one text
)

type logLine struct {
	number int
	kind   engine.Kind
	text   string
}

// Board collects events into a view of bounded size. The work writes to it and
// the screen copies it on its own tick, so neither ever waits for the other.
type Board struct {
	mu         sync.Mutex
	rows       []row
	log        []logLine
	warningLog []logLine // the warnings again, which no flood pushes out
	logged     int
	changed    time.Time // when a step last began, ended or moved bytes
}

// NewBoard returns a board on which all the steps wait.
func NewBoard(steps []engine.Step) *Board {
	b := &Board{}
	for _, s := range steps {
		b.rows = append(b.rows, row{id: s.ID, title: s.Title})
	}
	return b
}

// Add records one event.
func (b *Board) Add(e engine.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e.Kind == engine.KindLog {
		b.write(e.Kind, e.Text)
		return
	}
	r := b.row(e.Step)
	switch e.Kind {
	case engine.KindProgress:
		r.advance(e)
		if e.Unit != engine.UnitBytes {
			return
		}
	case engine.KindWarn:
		written := b.write(e.Kind, e.Text) + b.write(kindHint, e.Hint)
		if len(r.warnings) < keptWarnings {
			r.warnings = append(r.warnings, engine.Warning{Text: e.Text, Hint: e.Hint})
			b.warningLog = append(b.warningLog, b.log[max(0, len(b.log)-written):]...)
		}
	case engine.KindStart:
		r.state, r.began, r.text = running, e.Time, e.Text
	default:
		r.end(e)
		if r.state != leftOut {
			b.write(e.Kind, strings.TrimSuffix(r.title+": "+e.Text, ": "))
			b.write(kindHint, e.Hint)
		}
	}
	b.changed = e.Time
}

// row finds a step's row. Work outside the list of steps gets one too.
func (b *Board) row(id string) *row {
	i := slices.IndexFunc(b.rows, func(r row) bool { return r.id == id })
	if i < 0 {
		i, b.rows = len(b.rows), append(b.rows, row{id: id, title: id})
	}
	return &b.rows[i]
}

func (b *Board) write(kind engine.Kind, text string) (lines int) {
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\n")
		if len(line) > keptLineSize {
			line = strings.ToValidUTF8(line[:keptLineSize], "") + "…"
		}
		if len(b.log) >= keptLines {
			b.log = b.log[1:]
		}
		b.logged++
		b.log = append(b.log, logLine{b.logged, kind, strings.Clone(line)})
		kind, lines = kindMore, lines+1
	}
	return lines
}

func (r *row) advance(e engine.Event) {
	if r.state == waiting {
		r.state, r.began = running, e.Time
	}
	if e.IsNodeRow() {
		i := slices.IndexFunc(r.nodes, func(n nodeRow) bool { return n.name == e.Node })
		if i < 0 {
			i, r.nodes = len(r.nodes), append(r.nodes, nodeRow{name: e.Node})
		}
		r.nodes[i].text = e.Text
		return
	}
	if e.Unit != engine.UnitBytes {
		if e.Stages == nil { // a passing status must not make the stages flicker
			e.Stages, e.Stage = r.progress.Stages, r.progress.Stage
		}
		r.progress = e
		r.transfers = slices.DeleteFunc(r.transfers, func(t transfer) bool { return t.Finished() })
		return
	}
	i := slices.IndexFunc(r.transfers, func(t transfer) bool { return t.text == e.Text })
	if i < 0 {
		i, r.transfers = len(r.transfers), append(r.transfers, transfer{text: e.Text})
	}
	r.transfers[i].Add(e.Time, e.Done, e.Total)
	r.progress.Text = ""
}

func (r *row) end(e engine.Event) {
	r.text, r.hint, r.ended, r.transfers = e.Text, e.Hint, e.Time, nil
	switch {
	case e.Kind == engine.KindDone:
		r.state = done
	case e.Kind == engine.KindFail:
		r.state = failed
	case e.LeftOut:
		r.state = leftOut
	default:
		r.state = alreadyDone
	}
}

// snapshot is the board at one moment.
type snapshot struct {
	rows            []row
	log, warningLog []logLine
	changed         time.Time
}

func (b *Board) snapshot() snapshot {
	b.mu.Lock()
	defer b.mu.Unlock()
	rows := slices.Clone(b.rows)
	for i := range rows {
		rows[i].transfers, rows[i].nodes = slices.Clone(rows[i].transfers), slices.Clone(rows[i].nodes)
	}
	// Lines and warnings are only ever appended, so they can be shared.
	return snapshot{rows, b.log, b.warningLog, b.changed}
}
