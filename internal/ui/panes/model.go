package panes

import (
	"context"
	"time"

	"charm.land/bubbles/v2/key"
	"charm.land/bubbles/v2/spinner"
	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"snowiz/internal/ui/screen"
)

// The screen is redrawn often while steps change or bytes move, and once a
// second through the long waits, when it should cost next to nothing.
const (
	fastTick        = 200 * time.Millisecond
	slowTick        = time.Second
	fastFor         = time.Second
	framesPerSecond = 10 // the renderer wakes this often for half a second after each change
)

// Run is a piece of work as the panes show it.
type Run struct {
	Title string
	Leave func() string // if set, what becomes of the work if the user leaves now
	Board *Board
	Stop  func()          // asks the work to end
	Ended <-chan struct{} // closed when it has
}

// Show keeps the panes up until the work has ended. When ctx ends they only say
// "stopping", since a rollback may take a while.
func Show(ctx context.Context, t screen.Terminal, run Run) error {
	shown, hide := context.WithCancel(context.WithoutCancel(ctx))
	defer hide()
	go func() {
		select {
		case <-run.Ended:
			hide()
		case <-shown.Done():
		}
	}()
	err := t.Run(shown, newModel(ctx, run, t.Demo, time.Now()), tea.WithFPS(framesPerSecond))
	if shown.Err() != nil {
		return nil
	}
	return err
}

const searchPrompt = " /"

type tickMsg time.Time

type model struct {
	Run
	snapshot
	work          context.Context
	demo          bool
	began, now    time.Time
	spinner       spinner.Model
	leave         string // what Leave last said
	mainHelp      string // laid out only when that changes, since it is in nearly every frame
	width, height int

	onSteps    bool // the arrow keys move the steps, not the log
	stepShift  int  // how far the user has moved the steps from where the work is
	logPane    logPane
	onWarnings bool            // the log pane shows only the warnings
	search     textinput.Model // focused while the user types in it
}

func newModel(work context.Context, run Run, demo bool, now time.Time) *model {
	m := &model{
		Run: run, snapshot: run.Board.snapshot(), work: work, demo: demo, began: now, now: now,
		spinner: screen.NewSpinner(), search: screen.NewInput(searchPrompt), mainHelp: mainHelp(""),
	}
	m.askLeave()
	return m
}

func (m *model) askLeave() {
	if m.Leave == nil {
		return
	}
	if leave := m.Leave(); leave != m.leave {
		m.leave, m.mainHelp = leave, mainHelp(leave)
	}
}

func (m *model) Init() tea.Cmd { return tick(fastTick) }

func tick(after time.Duration) tea.Cmd {
	return tea.Tick(after, func(t time.Time) tea.Msg { return tickMsg(t) })
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
		const gaps = 3 // the cursor, the space before the help, and the right margin
		m.search.SetWidth(max(1, m.width-ansi.StringWidth(searchPrompt+searchHelp())-gaps))
	case tickMsg:
		m.snapshot, m.now = m.Board.snapshot(), time.Time(msg)
		m.spinner, _ = m.spinner.Update(spinner.TickMsg{})
		m.askLeave()
		if m.now.Sub(m.changed) < fastFor {
			return m, tick(fastTick)
		}
		return m, tick(slowTick - m.now.Sub(m.began)%slowTick)
	case tea.PasteMsg:
		m.editSearch(tea.PasteMsg{Content: screen.OneLine(msg.Content)})
	case tea.KeyPressMsg:
		if m.search.Focused() {
			m.handleSearchKey(msg)
		} else {
			m.handleKey(msg)
		}
	}
	return m, nil
}

func (m *model) handleKey(msg tea.KeyPressMsg) {
	page := max(1, m.layout().logHeight/2)
	switch {
	case key.Matches(msg, keyQuit, keyInterrupt):
		m.Stop()
	case key.Matches(msg, keyOtherPane):
		m.onSteps, m.stepShift = !m.onSteps, 0
	case key.Matches(msg, keySearch):
		m.onSteps = false
		m.clearSearch()
		m.search.Focus()
	case key.Matches(msg, keyWarnings):
		m.onWarnings, m.onSteps = !m.onWarnings && len(m.warningLog) > 0, false
		m.clearSearch()
	case key.Matches(msg, keyClear):
		m.onWarnings = false
		m.clearSearch()
	case key.Matches(msg, keyUp):
		m.scroll(-1)
	case key.Matches(msg, keyDown):
		m.scroll(1)
	case key.Matches(msg, keyPageUp):
		m.scroll(-page)
	case key.Matches(msg, keyPageDown):
		m.scroll(page)
	case key.Matches(msg, keyTop):
		m.scroll(-keptLines)
	case key.Matches(msg, keyBottom):
		m.scroll(keptLines)
	}
}

func (m *model) handleSearchKey(msg tea.KeyPressMsg) {
	switch {
	case key.Matches(msg, keyInterrupt):
		m.Stop()
	case key.Matches(msg, keyKeep):
		m.search.Blur()
	case key.Matches(msg, keyClear):
		m.search.Blur()
		m.clearSearch()
	default:
		m.editSearch(msg)
	}
}

func (m *model) editSearch(msg tea.Msg) {
	if m.search.Focused() {
		m.search, _ = m.search.Update(msg) // its only command would read the clipboard
		m.logPane.find(m.search.Value())
	}
}

func (m *model) clearSearch() {
	m.search.Reset()
	m.logPane.find("")
}

func (m *model) shownLog() []logLine {
	if m.onWarnings {
		return m.warningLog
	}
	return m.log
}

func (m *model) scroll(by int) {
	l := m.layout()
	if !m.onSteps {
		m.logPane.scroll(m.shownLog(), by, l.right-4, l.logHeight-2)
		return
	}
	m.stepShift += by
	m.stepShift = m.firstStep(l.height-2) - firstShown(m.rows, l.height-2)
}

func (m *model) firstStep(height int) int {
	return max(0, min(firstShown(m.rows, height)+m.stepShift, len(m.rows)-height))
}
