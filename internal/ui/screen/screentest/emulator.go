package screentest

import (
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
)

// waitLimit is how long a screen may take to appear on a loaded machine.
const waitLimit = 60 * time.Second

// Keys as a terminal sends them.
const (
	Enter    = "\r"
	Escape   = "\x1b[27u" // unlike a bare ESC, it cannot merge with the next key
	ShiftTab = "\x1b[Z"
	Up       = "\x1b[A"
	Down     = "\x1b[B"
	End      = "\x1b[F"
	PageDown = "\x1b[6~"
	Clear    = "\x15"
	CtrlC    = "\x03"
)

// Paste returns text as a terminal with bracketed paste sends it.
func Paste(text string) string { return "\x1b[200~" + text + "\x1b[201~" }

// Emulator is a terminal that a program writes to and a test reads.
type Emulator struct {
	t        *testing.T
	keyboard io.Writer

	mu      sync.Mutex
	screen  *vt.Emulator
	written strings.Builder
}

// NewEmulator returns a terminal whose keys, and replies to queries, go to keyboard.
func NewEmulator(t *testing.T, keyboard io.Writer, width, height int) *Emulator {
	e := &Emulator{t: t, keyboard: keyboard, screen: vt.NewEmulator(width, height)}
	var replies sync.WaitGroup
	replies.Go(func() {
		_, _ = io.Copy(keyboard, e.screen)
		_, _ = io.Copy(io.Discard, e.screen) // the program has gone, and Write must not block
	})
	t.Cleanup(func() {
		_ = e.screen.InputPipe().(io.Closer).Close()
		replies.Wait()
	})
	return e
}

func (e *Emulator) Write(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.written.Write(p)
	return e.screen.Write(p)
}

// Resize changes the size of the screen.
func (e *Emulator) Resize(width, height int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.screen.Resize(width, height)
}

// Screen returns what is on the screen now, with its styles.
func (e *Emulator) Screen() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return strings.ReplaceAll(e.screen.Render(), "\r", "")
}

// Written returns every byte that the program has written.
func (e *Emulator) Written() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.written.String()
}

// Type sends keys all at once, as the fastest typist would.
func (e *Emulator) Type(keys ...string) {
	e.t.Helper()
	if _, err := io.WriteString(e.keyboard, strings.Join(keys, "")); err != nil {
		e.t.Fatal(err)
	}
}

// Await waits for a screen that holds all the texts, and returns it.
func (e *Emulator) Await(texts ...string) string {
	e.t.Helper()
	screen := e.until(func(plain string) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(plain, text) })
	})
	Shows(e.t, screen, texts...)
	return screen
}

// Golden waits for the screen in a golden file: a frame may arrive in pieces.
func (e *Emulator) Golden(name string) {
	e.t.Helper()
	want, _ := os.ReadFile(goldenPath(name))
	Golden(e.t, name, e.until(func(plain string) bool { return Updating() || plain == string(want) }))
}

func (e *Emulator) until(reached func(plain string) bool) string {
	for deadline := time.Now().Add(waitLimit); ; time.Sleep(5 * time.Millisecond) {
		if screen := e.Screen(); reached(Plain(screen)) || time.Now().After(deadline) {
			return screen
		}
	}
}
