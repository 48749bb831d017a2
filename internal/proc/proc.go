// Package proc owns the running of child programs. Every child goes through one
// Runner, so that the demo can stand in for it and none outlives snowiz.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"time"
)

// Command is one child program. No secret belongs in Args: use Stdin or a file.
type Command struct {
	Path   string // a file, or a name to find on PATH
	Args   []string
	Env    []string // KEY=value, added to snowiz's own environment
	Unset  []string // variables of snowiz's own environment that the child does not get
	Dir    string
	Stdin  io.Reader
	Stdout io.Writer
	Stderr io.Writer
	// Interactive keeps the child in snowiz's own process group, where it may read the terminal. It then has no guard.
	Interactive bool
}

// Runner runs a command to its end, and stops it when the context ends.
type Runner func(context.Context, Command) error

// stopGrace is how long a child has between SIGTERM and SIGKILL.
const stopGrace = 2 * time.Second

// Real returns the Runner that starts real programs. Self is snowiz's own
// executable, which guards each child (see Guard); tests may leave it empty.
func Real(self string) Runner {
	return func(ctx context.Context, c Command) error {
		cmd := exec.CommandContext(ctx, c.Path, c.Args...)
		cmd.Env = append(environWithout(c.Unset), c.Env...)
		cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Dir, c.Stdin, c.Stdout, c.Stderr
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
		cmd.WaitDelay = stopGrace
		if self != "" && !c.Interactive {
			group, release, err := startGuard(self, cmd.Env)
			if err != nil {
				return fmt.Errorf("start the guard of %s: %w", c.Path, err)
			}
			defer release()
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
		}
		err := cmd.Run()
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, exec.ErrWaitDelay):
			// The child succeeded, and left a daemon (an SSH master) holding its output open.
			return nil
		}
		return err
	}
}

// ExitCode returns the status of the child behind err: 0 for no error, and -1
// if it did not start or was killed.
func ExitCode(err error) int {
	var exit interface{ ExitCode() int }
	switch {
	case err == nil:
		return 0
	case errors.As(err, &exit):
		return exit.ExitCode()
	}
	return -1
}
