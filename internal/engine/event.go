package engine

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"
)

// Kind is the type of an event.
type Kind string

// The kinds of event. Their names are a public contract.
const (
	KindStart    Kind = "start"
	KindProgress Kind = "progress"
	KindLog      Kind = "log"
	KindWarn     Kind = "warn"
	KindDone     Kind = "done"
	KindSkip     Kind = "skip"
	KindFail     Kind = "fail"
)

// Event is one thing that happened. The JSON names are a public contract.
type Event struct {
	Time  time.Time `json:"time"`
	Step  string    `json:"step"`
	Node  string    `json:"node,omitempty"` // the node that it is about, in a cluster of several
	Kind  Kind      `json:"kind"`
	Text  string    `json:"text"`
	Done  int64     `json:"done,omitempty"`
	Total int64     `json:"total,omitempty"`
	Hint  string    `json:"hint,omitempty"`

	// Fields holds the facts of a summary by name, on its closing event.
	Fields map[string]string `json:"fields,omitempty"`

	// The rest is for the screen.
	LeftOut bool     `json:"-"` // a skipped step is not done: it was not selected or asked for, or is blocked
	Unit    string   `json:"-"` // UnitBytes, or a plural noun such as "operators"
	Stages  []string `json:"-"` // the stages of a long step
	Stage   int      `json:"-"` // how many of Stages are finished
}

// UnitBytes is the Unit of a transfer.
const UnitBytes = "bytes"

// Stream carries all events from the steps to the screen and the log.
type Stream struct {
	// OnStep, if set, is called before the engine first looks at a step.
	OnStep func(id string)

	mu     sync.Mutex
	redact func(string) string
	sinks  []func(Event)
	warned map[Warning]bool
}

// NewStream returns a stream that hands each event, redacted and free of
// control characters, to the sinks, one event at a time.
func NewStream(redact func(string) string, sinks ...func(Event)) *Stream {
	return &Stream{redact: redact, sinks: sinks, warned: map[Warning]bool{}}
}

// Emit stamps, cleans and delivers an event. A warning that another step has given is dropped.
func (s *Stream) Emit(e Event) {
	e.Text, e.Hint = s.redact(Printable(e.Text)), s.redact(Printable(e.Hint))
	s.mu.Lock()
	defer s.mu.Unlock()
	if e.Kind == KindWarn {
		warning := Warning{e.Text, e.Hint}
		if s.warned[warning] {
			return
		}
		s.warned[warning] = true
	}
	e.Time = time.Now()
	for _, sink := range s.sinks {
		sink(e)
	}
}

func (s *Stream) beginStep(id string) {
	if s.OnStep != nil {
		s.OnStep(id)
	}
}

// Reporter returns the reporter of one step.
func (s *Stream) Reporter(step string) *Reporter {
	return &Reporter{stream: s, step: step, last: map[string]Event{}}
}

var escapeSequence = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)?)`)

// Printable strips from text the escape sequences and control characters that a terminal would act on. Newlines stay.
func Printable(text string) string {
	if strings.Contains(text, "\x1b") {
		text = escapeSequence.ReplaceAllString(text, "")
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t':
			return ' '
		case r != '\n' && unicode.IsControl(r):
			return -1
		}
		return r
	}, text)
}

// Reporter emits the events of one step. A nil Reporter drops them.
type Reporter struct {
	stream *Stream
	step   string

	mu     sync.Mutex
	last   map[string]Event // the latest progress by node, so as not to repeat it
	warned map[string]bool
}

// For returns a reporter for another step, which what is to be said is about.
func (r *Reporter) For(step string) *Reporter {
	if r == nil {
		return nil
	}
	return r.stream.Reporter(step)
}

// Emit sends an event under the reporter's step.
func (r *Reporter) Emit(e Event) {
	if r == nil {
		return
	}
	e.Step, e.Node = r.step, cmp.Or(e.Node, NodeOf(r.step))
	if !r.repeats(e) {
		r.stream.Emit(e)
	}
}

func (r *Reporter) repeats(e Event) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch e.Kind {
	case KindProgress:
		last := r.last[e.Node]
		r.last[e.Node] = e
		return e.Text == last.Text && e.Hint == last.Hint && e.Done == last.Done && e.Total == last.Total && e.Stage == last.Stage
	case KindWarn:
		if r.warned[e.Text] {
			return true
		}
		if r.warned == nil {
			r.warned = map[string]bool{}
		}
		r.warned[e.Text] = true
	}
	return false
}

// Log adds a line to the log pane.
func (r *Reporter) Log(format string, args ...any) {
	r.Emit(Event{Kind: KindLog, Text: fmt.Sprintf(format, args...)})
}

// Status says what the step is doing or waiting for now.
func (r *Reporter) Status(format string, args ...any) {
	r.Emit(Event{Kind: KindProgress, Text: fmt.Sprintf(format, args...)})
}

// Warn gives each warning once.
func (r *Reporter) Warn(warnings ...Warning) {
	for _, w := range warnings {
		r.Emit(Event{Kind: KindWarn, Text: w.Text, Hint: w.Hint})
	}
}

// transferTick bounds how often a transfer reports.
const transferTick = 200 * time.Millisecond

// Transfer returns a function to call as bytes move. It may be called as often
// as is convenient, from any goroutine.
func (r *Reporter) Transfer(text string) func(done, total int64) {
	var mu sync.Mutex
	var last time.Time
	return func(done, total int64) {
		mu.Lock()
		defer mu.Unlock()
		if now := time.Now(); done == total || now.Sub(last) >= transferTick {
			last = now
			r.Emit(Event{Kind: KindProgress, Text: text, Done: done, Total: total, Unit: UnitBytes})
		}
	}
}

// IsNodeRow reports whether the event tells how far one node is, within a step that works on several.
func (e Event) IsNodeRow() bool {
	return e.Kind == KindProgress && e.Node != "" && NodeOf(e.Step) == ""
}
