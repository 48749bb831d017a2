package prompt

import (
	"context"
	"slices"
	"strings"
	"time"

	"charm.land/bubbles/v2/spinner"
	tea "charm.land/bubbletea/v2"
	"charm.land/huh/v2"

	"snowiz/internal/ui/screen"
)

const spinnerTick = 150 * time.Millisecond

// model shows one request at a time. It moves between fields itself: huh does
// that by a later message, so that fast typing lands in the wrong field, and
// refuses to go back from an invalid one.
type model struct {
	requests <-chan request
	ended    <-chan struct{}
	demo     bool
	theme    huh.Theme

	width, height int
	view          string

	shown   request   // the question or menu on the screen
	open    bool      // it still waits for its reply
	waiting request   // the look-up under way, if any
	queued  []tea.Msg // keys that came while nothing was open
	slow    bool      // the look-up has lasted a tick, so the footer shows it
	ticking bool      // a tick is on its way
	spinner spinner.Model

	form    *huh.Form
	text    string // the focused field's value
	initial string // that value as huh's input took it, which joins lines
	secret  secretText
	index   int  // the focused list's choice
	clipped bool // that list is longer than its room
	problem string
	scroll  int // of a page's top that is taller than its room
}

func (m *model) Init() tea.Cmd { return m.listen }

func (m *model) listen() tea.Msg {
	select {
	case r := <-m.requests:
		return r
	case <-m.ended:
		return nil
	}
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
		m.build()
	case request:
		m.begin(msg)
		cmd = m.listen
	case spinner.TickMsg:
		m.ticking = false
		if m.waiting.doing != "" {
			m.spinner, _ = m.spinner.Update(msg)
			m.slow, m.view = true, ""
		}
	case tea.KeyPressMsg, tea.PasteMsg:
		m.queued = append(m.queued, msg)
	}
	m.handleQueuedKeys()
	if m.waiting.doing != "" && !m.ticking {
		m.ticking = true
		cmd = tea.Batch(cmd, tea.Tick(spinnerTick, func(time.Time) tea.Msg { return spinner.TickMsg{} }))
	}
	return m, cmd
}

func (m *model) begin(r request) {
	if r.doing != "" {
		m.waiting, m.slow, m.spinner = r, false, screen.NewSpinner()
		return
	}
	m.shown, m.open, m.waiting, m.problem, m.scroll = r, true, request{}, "", 0
	if q := r.question; q != nil {
		f := q.Fields[q.Focus]
		m.text, m.secret, m.index, m.problem = f.Value, secretText{text: f.Value}, f.chosen(), q.Problem
	} else {
		m.index = r.menu.Chosen
	}
	// Keys typed ahead were meant for another screen. Nothing is at stake in the demo.
	if m.problem != "" || r.menu != nil && r.menu.NoTypeAhead && !m.demo {
		m.queued = slices.DeleteFunc(m.queued, func(msg tea.Msg) bool { return !pressed(msg, keyQuit) })
	}
	if looksSecret(m.text) {
		m.text = ""
	}
	m.build()
	m.initial = m.text
}

// handleQueuedKeys gives the keys, in their order, to whatever is open.
func (m *model) handleQueuedKeys() {
	for m.open && len(m.queued) > 0 {
		msg := m.queued[0]
		m.queued = m.queued[1:]
		m.handleKey(msg)
	}
	// Once a look-up is seen to take time, the keys that leave it jump the queue.
	if m.waiting.doing == "" || !m.slow {
		return
	}
	switch {
	case slices.ContainsFunc(m.queued, func(msg tea.Msg) bool { return pressed(msg, keyQuit) }):
		m.waiting.replies <- reply{err: context.Canceled}
		m.waiting = request{} // the key stays, in case the look-up has ended in the same moment
	case slices.ContainsFunc(m.queued, func(msg tea.Msg) bool { return pressed(msg, keyPageBack, keyBack) }):
		m.waiting.replies <- reply{err: ErrBack}
		m.waiting, m.queued = request{}, nil
	}
}

// field returns the focused field; in a menu, one that holds its options.
func (m *model) field() Field {
	if q := m.shown.question; q != nil {
		return q.Fields[q.Focus]
	}
	return Field{Options: m.shown.menu.Options}
}

func (m *model) handleKey(msg tea.Msg) {
	f := m.field()
	list := len(f.Options) > 0
	switch {
	case f.Secret && m.secret.incomplete() && pressed(msg, keyAccept, keyNext):
		m.secret.add("\n")
		m.setProblem(unfinished)
	case pressed(msg, keyQuit):
		m.answer(context.Canceled)
	case pressed(msg, keyPageBack):
		m.answer(ErrPageBack)
	case pressed(msg, keyBack), !list && pressed(msg, keyUp) && m.shown.question.Focus > 0:
		m.answer(ErrBack)
	case pressed(msg, keyAccept), m.shown.question != nil && pressed(msg, keyNext),
		!list && pressed(msg, keyDown) && m.shown.question.Focus < len(m.shown.question.Fields)-1:
		m.answer(nil)
	case pressed(msg, keyPageUp):
		m.scroll = max(0, m.scroll-m.height/4)
		m.build()
	case pressed(msg, keyPageDown):
		m.scroll += m.height / 4
		m.build()
	case list && pressed(msg, keyYes, keyNo):
		label := map[bool]string{true: "Yes", false: "No"}[pressed(msg, keyYes)]
		if i := slices.IndexFunc(f.Options, func(o Option) bool { return o.Label == label }); i >= 0 {
			m.index = i
			m.build()
		}
	case list && !pressed(msg, keyChoose):
	case f.Secret && !list:
		m.editSecret(msg)
	default:
		m.edit(msg)
	}
}

func (m *model) edit(msg tea.Msg) {
	if paste, ok := msg.(tea.PasteMsg); ok {
		if looksSecret(paste.Content) {
			m.setProblem("that is a secret, and does not belong in this field")
			return
		}
		msg = tea.PasteMsg{Content: strings.TrimSpace(paste.Content)}
	}
	m.setProblem("")
	m.form.Update(msg) // its commands would only blink the cursor
	if list, ok := m.form.GetFocusedField().(*huh.Select[int]); ok {
		m.index, _ = list.Hovered() // the End key moves the cursor without setting the value
	}
	m.view = ""
}

func (m *model) editSecret(msg tea.Msg) {
	before := masked(m.secret.text)
	switch msg := msg.(type) {
	case tea.PasteMsg:
		m.secret.add(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(msg.Content))
	case tea.KeyPressMsg:
		switch {
		case pressed(msg, keyBackspace):
			m.secret.backspace()
		case pressed(msg, keyClear):
			m.secret.clear()
		case msg.Text != "":
			m.secret.add(msg.Text)
		}
	}
	if !m.secret.incomplete() {
		m.setProblem("")
	}
	if masked(m.secret.text) != before {
		m.build()
	}
}

func (m *model) setProblem(problem string) {
	if problem != m.problem {
		m.problem = problem
		m.build()
	}
}

func (m *model) answer(err error) {
	got := reply{text: m.text, index: m.index, err: err}
	switch f := m.field(); {
	case len(f.Options) > 0 && err != nil:
		got.text = f.Value
	case len(f.Options) > 0:
		got.text = f.Options[m.index].Value
	case f.Secret:
		got.text = m.secret.text
	case m.text == m.initial && !looksSecret(f.Value):
		got.text = f.Value
	}
	m.open = false
	m.shown.replies <- got
}
