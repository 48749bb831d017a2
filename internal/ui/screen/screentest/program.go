package screentest

import (
	"context"
	"errors"
	"io"
	"os"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// Open returns an emulator, and the pseudo-terminal on which a program finds it.
// Closing the other end is closing the window.
func Open(t *testing.T, width, height int) (e *Emulator, tty, window *os.File) {
	t.Helper()
	blocking, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer blocking.Close()
	// A blocked read would keep the window open after Close.
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err = errors.Join(err, unix.SetNonblock(fd, true), SetSize(tty, width, height)); err != nil {
		t.Fatal(err)
	}
	window = os.NewFile(uintptr(fd), "window")
	e = NewEmulator(t, window, width, height)
	go io.Copy(e, window) //nolint:errcheck // it ends when the terminal closes
	t.Cleanup(func() {
		_ = tty.Close()
		_ = window.Close()
	})
	return e, tty, window
}

// SetSize tells the program on a pseudo-terminal its size.
func SetSize(tty *os.File, width, height int) error {
	return pty.Setsize(tty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
}

// Go starts a function that lasts no longer than the test, and returns the way to wait for its error.
func Go(t *testing.T, run func(context.Context) error) (wait func() error) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*waitLimit)
	var err error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err = run(ctx)
	}()
	t.Cleanup(func() {
		cancel()
		<-ended
	})
	return func() error {
		<-ended
		return err
	}
}
