package panes

import (
	"charm.land/bubbles/v2/key"

	"snowiz/internal/ui/screen"
)

// The keys of the panes. The help of keyUp stands for all the keys that scroll.
var (
	keyUp        = key.NewBinding(key.WithKeys("up", "k"), key.WithHelp("↑↓", "scroll"))
	keyDown      = key.NewBinding(key.WithKeys("down", "j"))
	keyPageUp    = key.NewBinding(key.WithKeys("pgup", "b"))
	keyPageDown  = key.NewBinding(key.WithKeys("pgdown", "space"))
	keyTop       = key.NewBinding(key.WithKeys("home", "g"))
	keyBottom    = key.NewBinding(key.WithKeys("end", "G"), key.WithHelp("end", "follow the log"))
	keyOtherPane = key.NewBinding(key.WithKeys("tab", "shift+tab"), key.WithHelp("tab", "pane"))
	keyWarnings  = key.NewBinding(key.WithKeys("w"))
	keySearch    = key.NewBinding(key.WithKeys("/"), key.WithHelp("/", "search"))
	keyKeep      = key.NewBinding(key.WithKeys("enter"), key.WithHelp("enter", "keep"))
	keyClear     = key.NewBinding(key.WithKeys("esc"), key.WithHelp("esc", "clear"))
	keyQuit      = key.NewBinding(key.WithKeys("q"), key.WithHelp("q", "quit"))
	keyInterrupt = key.NewBinding(key.WithKeys("ctrl+c"))
)

// searchHelp is what stands beside a search while it is typed.
func searchHelp() string { return screen.Help(keyKeep, keyClear) }

// mainHelp is the usual footer. It says what quitting leaves behind, if that is known.
func mainHelp(leave string) string {
	quit := keyQuit
	if leave != "" {
		quit.SetHelp("q", "quit ("+leave+")")
	}
	return screen.Help(keyUp, keySearch, keyOtherPane, quit)
}
