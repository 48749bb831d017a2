package prompt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// Line asks for one line outside any page. Enter alone gives the proposal.
func (l *Lines) Line(ctx context.Context, question, proposal string) (string, error) {
	if proposal != "" {
		question += " [" + proposal + "]"
	}
	text, err := readLine(ctx, l.in, l.out, l.clean(question)+": ")
	return cmp.Or(strings.TrimSpace(text), proposal), err
}

// Passphrase asks on a terminal without echo, and returns exactly what was typed.
func (l *Lines) Passphrase(ctx context.Context, question string) (string, error) {
	file, ok := l.in.(*os.File)
	if !ok {
		return "", readError(io.EOF)
	}
	before, err := term.MakeRaw(int(file.Fd()))
	if err != nil {
		return "", fmt.Errorf("turn off the terminal's echo: %w", err)
	}
	defer term.Restore(int(file.Fd()), before) //nolint:errcheck // fails only if the terminal is gone
	text, err := term.NewTerminal(cancellable{ctx, l.in, l.out}, "").ReadPassword(l.clean(question) + ": ")
	if errors.Is(err, io.EOF) { // which is how it reports Ctrl+C
		_, _ = io.WriteString(l.out, "\r\n")
		err = context.Canceled
	}
	return text, err
}

// cancellable is a terminal whose reads end with a context.
type cancellable struct {
	ctx context.Context
	in  io.Reader
	io.Writer
}

func (c cancellable) Read(p []byte) (n int, err error) {
	if p[0], err = readByte(c.ctx, c.in); err != nil {
		return 0, err
	}
	return 1, nil
}
