package prompt

import (
	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
)

// The keys of the forms. Any other key edits the focused field.
var (
	keyAccept    = key.NewBinding(key.WithKeys("enter", "ctrl+j"), key.WithHelp("enter", "next"))
	keyNext      = key.NewBinding(key.WithKeys("tab"))
	keyBack      = key.NewBinding(key.WithKeys("shift+tab"), key.WithHelp("shift+tab", "back"))
	keyPageBack  = key.NewBinding(key.WithKeys("esc"), key.WithHelp("esc", "page back"))
	keyQuit      = key.NewBinding(key.WithKeys("ctrl+c"), key.WithHelp("ctrl+c", "quit"))
	keyUp        = key.NewBinding(key.WithKeys("up"))
	keyDown      = key.NewBinding(key.WithKeys("down"))
	keyPageUp    = key.NewBinding(key.WithKeys("pgup"))
	keyPageDown  = key.NewBinding(key.WithKeys("pgdown"))
	keyChoose    = key.NewBinding(key.WithKeys("up", "down", "k", "j", "home", "end"), key.WithHelp("↑↓", "choose"))
	keyYes       = key.NewBinding(key.WithKeys("y"))
	keyNo        = key.NewBinding(key.WithKeys("n"))
	keyBackspace = key.NewBinding(key.WithKeys("backspace", "ctrl+h"))
	keyClear     = key.NewBinding(key.WithKeys("ctrl+u", "ctrl+w"), key.WithHelp("ctrl+u", "clear"))
)

// pressed reports whether a message is one of these keys.
func pressed(msg tea.Msg, bindings ...key.Binding) bool {
	press, ok := msg.(tea.KeyPressMsg)
	return ok && key.Matches(press, bindings...)
}
