// Package ui owns everything that snowiz prints or asks: as panes and forms on
// a terminal, as plain lines, or as JSON.
package ui

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/colorprofile"
	"golang.org/x/term"
	"sigs.k8s.io/yaml"

	"snowiz/internal/engine"
	"snowiz/internal/ui/screen"
)

// Mode is the form of the output. The values are those of --output.
type Mode string

// The modes.
const (
	ModeTUI   Mode = "tui"
	ModePlain Mode = "plain"
	ModeJSON  Mode = "json"
)

// Console is the user's terminal, or whatever stands in its place. All that it
// prints is redacted and free of control characters, except through Write.
type Console struct {
	In       io.Reader
	Out, Err io.Writer
	Getenv   func(string) string
	Mode     Mode
	YAML     bool // in ModeJSON, each document is printed as YAML
	Demo     bool
	Redact   func(string) string // nil redacts nothing
	Held     *HeldWarnings       // if set, keeps the warnings of the panes for ShowHeld
	Failure  *WriteFailure       // if set, is told when a write to Out fails
}

// IsTerminal reports whether there is a terminal that can show panes and forms.
func (c Console) IsTerminal() bool {
	return c.CanPrompt() && isTerminal(c.Out) && c.Getenv("TERM") != "dumb"
}

// CanPrompt reports whether a person is there to answer.
func (c Console) CanPrompt() bool {
	in, ok := c.In.(*os.File)
	return ok && isTerminal(in) && c.Mode != ModeJSON
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// fullScreen reports whether panes and forms are both wanted and possible.
func (c Console) fullScreen() bool { return c.Mode == ModeTUI && c.IsTerminal() }

// terminal returns the console as the place for a full-screen program.
func (c Console) terminal() screen.Terminal {
	var env []string
	// TMUX is left out: colour detection would run the tmux program before the first frame.
	for _, name := range []string{"TERM", "COLORTERM", "TERM_PROGRAM", "SSH_TTY", "WT_SESSION", "CLICOLOR", "CLICOLOR_FORCE"} {
		if value := c.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	if c.Getenv("NO_COLOR") != "" { // any value counts, but the library wants a boolean
		env = append(env, "NO_COLOR=1")
	}
	return screen.Terminal{In: c.In, Out: c.Out, Env: env, Demo: c.Demo}
}

// Unredacted returns a console that does not redact, for secrets that were asked for.
func (c Console) Unredacted() Console {
	c.Redact = nil
	return c
}

// clean makes text from anywhere fit to show.
func (c Console) clean(text string) string {
	text = engine.Printable(text)
	if c.Redact == nil {
		return text
	}
	return c.Redact(text)
}

// width is where to wrap, or 0: only styled output is wrapped.
func (c Console) width() int {
	file, ok := c.Out.(*os.File)
	if !ok || c.Mode != ModeTUI {
		return 0
	}
	width, _, _ := term.GetSize(int(file.Fd()))
	return width
}

// show prints lines that are already clean, with as much style as w can take.
// A failed write stops nothing: a closed terminal must not end an install.
func (c Console) show(w io.Writer, lines ...string) {
	styled := &colorprofile.Writer{Forward: w, Profile: colorprofile.NoTTY}
	if c.Mode == ModeTUI {
		styled = colorprofile.NewWriter(w, c.terminal().Env)
	}
	if _, err := io.WriteString(styled, strings.Join(lines, "\n")+"\n"); w == c.Out {
		c.Failure.record(err)
	}
}

// Print prints a line on standard output; in JSON mode on standard error,
// where it cannot spoil the JSON.
func (c Console) Print(format string, args ...any) {
	if c.Mode == ModeJSON {
		c.Note(format, args...)
		return
	}
	c.show(c.Out, c.clean(fmt.Sprintf(format, args...)))
}

// Note prints a line on standard error.
func (c Console) Note(format string, args ...any) {
	c.show(c.Err, c.clean(fmt.Sprintf(format, args...)))
}

// Write copies a document, such as a kubeconfig, to standard output unchanged.
func (c Console) Write(p []byte) (int, error) {
	n, err := c.Out.Write(p)
	c.Failure.record(err)
	return n, err
}

// JSON prints a value as one JSON document.
func (c Console) JSON(value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return c.Document([]byte(c.clean(text.String())))
}

// Document prints JSON that is fit to show as it is.
func (c Console) Document(data []byte) (err error) {
	if c.YAML {
		if data, err = yaml.JSONToYAML(data); err != nil {
			return err
		}
		data = append([]byte("---\n"), data...)
	}
	_, err = c.Write(data)
	return err
}
