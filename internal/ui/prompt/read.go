package prompt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"snowiz/internal/engine"
)

// readByte reads no more than one byte, so that what was typed ahead stays for
// the next prompt.
func readByte(ctx context.Context, in io.Reader) (byte, error) {
	// A terminal's read cannot be interrupted. After a cancel this goroutine
	// stays behind in it, and the program is about to end.
	b, read := make([]byte, 1), make(chan error, 1)
	go func() {
		_, err := io.ReadFull(in, b)
		read <- err
	}()
	select {
	case <-ctx.Done():
		return 0, ctx.Err()
	case err := <-read:
		return b[0], err
	}
}

func readError(err error) error {
	switch {
	case errors.Is(err, io.EOF):
		return engine.Invalid("the input ended before the question was answered").
			WithHint("run snowiz in a terminal, or give it an answers file with --non-interactive")
	case errors.Is(err, context.Canceled):
		return err
	}
	return fmt.Errorf("read the answer: %w", err)
}

func readLine(ctx context.Context, in io.Reader, out io.Writer, prompt string) (string, error) {
	_, _ = io.WriteString(out, prompt)
	var line []byte
	for {
		b, err := readByte(ctx, in)
		switch {
		case b == '\n', errors.Is(err, io.EOF) && line != nil:
			return string(line), nil
		case err != nil:
			_, _ = io.WriteString(out, "\n")
			return "", readError(err)
		}
		line = append(line, b)
	}
}

// readSecret reads without echo, and in raw mode: a terminal's own line editing
// drops all beyond 4,095 bytes, on macOS beyond 1,024.
func readSecret(ctx context.Context, in io.Reader, out io.Writer, prompt string) (string, error) {
	defer io.WriteString(out, "\n") //nolint:errcheck // only ends the line
	if file, ok := in.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		before, err := term.MakeRaw(int(file.Fd()))
		if err != nil {
			return "", fmt.Errorf("turn off the terminal's echo: %w", err)
		}
		defer term.Restore(int(file.Fd()), before) //nolint:errcheck // fails only if the terminal is gone
	}
	_, _ = io.WriteString(out, prompt)
	var secret secretText
	for told := false; ; {
		b, err := readByte(ctx, in)
		switch {
		case errors.Is(err, io.EOF) && secret.text != "":
			return secret.text, nil
		case err != nil:
			return "", readError(err)
		case b == ansi.ETX:
			return "", context.Canceled
		case b == ansi.EOT:
			return "", readError(io.EOF)
		case b == ansi.NAK:
			secret.clear()
		case b == ansi.DEL, b == ansi.BS:
			secret.backspace()
		case b != '\r' && b != '\n':
			secret.add(string([]byte{b}))
		case !secret.incomplete():
			return secret.text, nil
		default:
			secret.add("\n")
			if !told {
				told = true
				_, _ = io.WriteString(out, "(reading on to its end; Ctrl+U starts again)")
			}
		}
	}
}
