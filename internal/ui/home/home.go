// Package home owns a cluster's home screen: its live health, and the way to every command.
package home

import (
	"context"
	"time"

	"charm.land/bubbles/v2/key"
	"charm.land/bubbles/v2/spinner"
	"charm.land/bubbles/v2/viewport"
	tea "charm.land/bubbletea/v2"

	"snowiz/internal/engine"
	"snowiz/internal/ui/prompt"
	"snowiz/internal/ui/screen"
)

// Report is what is known of a cluster at one moment.
type Report struct {
	Title string
	// Health is a word or two, and Verdict how good that is. Both are empty until the cluster has been asked.
	Health    string
	Verdict   engine.Verdict
	Nodes     [][]string // the cells of each node's row
	Attention []string
	Facts     [][]string // each a label and its value
	Actions   []prompt.Option
}

// Screen is the home of one cluster.
type Screen struct {
	// First is what the state folder alone says, so that the first frame waits for nothing.
	First Report
	// Watch calls show with each new report, until its context ends.
	Watch     func(ctx context.Context, show func(Report))
	Chosen    string // the value of the action that Enter takes at first
	CanGoBack bool
}

// Quit is the choice of a user who wants no action.
const Quit = ""

// Show keeps the screen up until an action is chosen, and returns its value. Going back is prompt.ErrBack.
func Show(ctx context.Context, t screen.Terminal, s Screen) (string, error) {
	watching, stop := context.WithCancel(ctx)
	reports, watched := make(chan Report), make(chan struct{})
	go func() {
		defer close(watched)
		defer close(reports)
		s.Watch(watching, func(r Report) {
			select {
			case reports <- r:
			case <-watching.Done():
			}
		})
	}()
	m := &model{Report: s.First, reports: reports, canGoBack: s.CanGoBack, demo: t.Demo, spinner: screen.NewSpinner(), nodes: viewport.New(), attention: viewport.New()}
	for i, action := range m.Actions {
		if action.Value == s.Chosen {
			m.at = i
		}
	}
	err := t.Run(ctx, m, tea.WithFPS(framesPerSecond))
	stop()
	<-watched
	if err != nil {
		return Quit, err
	}
	return m.choice, m.err
}

const (
	framesPerSecond = 120 // high for a quick first frame; a screen at rest draws none
	spinnerTick     = 200 * time.Millisecond
)

// The keys of the home screen. The help of keyLeft and keyUp stands for their opposites too.
var (
	keyLeft      = key.NewBinding(key.WithKeys("left", "h", "shift+tab"), key.WithHelp("←→", "choose"))
	keyRight     = key.NewBinding(key.WithKeys("right", "l", "tab"))
	keyUp        = key.NewBinding(key.WithKeys("up", "k"), key.WithHelp("↑↓", "scroll"))
	keyDown      = key.NewBinding(key.WithKeys("down", "j"))
	keyOpen      = key.NewBinding(key.WithKeys("enter", "ctrl+j"), key.WithHelp("enter", "open"))
	keyKeys      = key.NewBinding(key.WithKeys("?"), key.WithHelp("?", "keys"))
	keyBack      = key.NewBinding(key.WithKeys("esc"), key.WithHelp("esc", "back"))
	keyQuit      = key.NewBinding(key.WithKeys("q"), key.WithHelp("q", "quit"))
	keyInterrupt = key.NewBinding(key.WithKeys("ctrl+c"))
)

type model struct {
	Report
	reports         <-chan Report
	canGoBack, demo bool

	width, height    int
	spinner          spinner.Model
	nodes, attention viewport.Model
	at               int // the action under the cursor
	showsKeys        bool

	ended  bool
	choice string
	err    error
}

func (m *model) Init() tea.Cmd { return tea.Batch(m.listen, tick()) }

func (m *model) listen() tea.Msg {
	if r, open := <-m.reports; open {
		return r
	}
	return nil
}

func tick() tea.Cmd {
	return tea.Tick(spinnerTick, func(time.Time) tea.Msg { return spinner.TickMsg{} })
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case Report:
		m.Report, m.at, cmd = msg, min(m.at, len(msg.Actions)-1), m.listen
	case spinner.TickMsg:
		if m.Health == "" {
			m.spinner, _ = m.spinner.Update(msg)
			cmd = tick()
		}
	case tea.KeyPressMsg:
		if !m.ended { // a key that follows the choice must not change it
			m.handleKey(msg)
		}
		if m.ended {
			cmd = tea.Quit
		}
	}
	return m, cmd
}

func (m *model) handleKey(msg tea.KeyPressMsg) {
	switch count := len(m.Actions); {
	case key.Matches(msg, keyInterrupt):
		m.ended, m.err = true, context.Canceled
	case key.Matches(msg, keyQuit):
		m.ended, m.choice = true, Quit
	case m.showsKeys || key.Matches(msg, keyKeys):
		m.showsKeys = !m.showsKeys
	case key.Matches(msg, keyBack) && m.canGoBack:
		m.ended, m.err = true, prompt.ErrBack
	case key.Matches(msg, keyOpen):
		m.ended, m.choice = true, m.Actions[m.at].Value
	case key.Matches(msg, keyLeft):
		m.at = (m.at + count - 1) % count
	case key.Matches(msg, keyRight):
		m.at = (m.at + 1) % count
	case key.Matches(msg, keyUp):
		m.nodes.ScrollUp(1)
		m.attention.ScrollUp(1)
	case key.Matches(msg, keyDown):
		m.nodes.ScrollDown(1)
		m.attention.ScrollDown(1)
	case len(msg.Text) == 1 && msg.Text[0] >= '1' && int(msg.Text[0]-'1') < count:
		m.ended, m.choice = true, m.Actions[msg.Text[0]-'1'].Value
	}
}
