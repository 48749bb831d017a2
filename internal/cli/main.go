// Package cli owns the commands, their flags and exit codes, the signals, and
// the wiring of the steps to the world and to the screen.
package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/lab"
	"snowiz/internal/openshift"
	"snowiz/internal/proc"
	"snowiz/internal/state"
	"snowiz/internal/ui"
)

const exitInterrupted = 130

// Main runs snowiz and returns its exit code.
func Main(args []string, version string) int {
	// Nearly every file that snowiz or a child writes holds a secret.
	syscall.Umask(0o077)
	if code, ok := RunAsHelper(args); ok {
		return code
	}
	relaxCollector()
	ctx, stop := catchSignals()
	defer stop()

	a := newApp(buildVersion(version))
	defer a.close()
	a.interrupted = ctx.Done()
	root := rootCommand(a)
	root.SetOut(a.console)
	root.SetArgs(args[1:])
	command, err := root.ExecuteContextC(ctx)
	a.console.ShowHeld()
	lost := a.console.Failure.Err()
	if code, ok := errors.AsType[childExit](err); ok {
		return int(code)
	}
	switch {
	case err == nil && lost == nil:
		return 0
	case lost != nil && (err == nil || errors.Is(err, lost)):
		// A reader that has seen enough, such as head, needs no message.
		if !errors.Is(lost, syscall.EPIPE) || a.worked {
			a.console.Note("The command finished, but its output is incomplete: %v", lost)
		}
		return int(engine.ClassFailed)
	case !a.parsed && ctx.Err() == nil:
		err = engine.Invalid("%w", err).WithHint("see `%s --help`", command.CommandPath())
	case ctx.Err() != nil, errors.Is(err, context.Canceled):
		if a.console.Mode == ui.ModeJSON { // a reader of events needs a closing one
			a.console.Error(engine.Failed("interrupted").WithHint("run the same command again to carry on"))
		} else {
			a.console.Note("Interrupted. Run the same command again to carry on.")
		}
		return exitInterrupted
	}
	if _, ok := errors.AsType[*reported](err); ok && a.console.Mode == ui.ModeJSON {
		a.console.Mode = ui.ModePlain // standard output stays one JSON document
	}
	err = a.explain(err)
	a.console.Error(err)
	return int(engine.ClassOf(err))
}

// RunAsHelper runs the helper that the program's name stands for, if snowiz has started itself as one.
func RunAsHelper(args []string) (code int, ok bool) {
	switch filepath.Base(args[0]) {
	case proc.GuardName:
		proc.Guard(os.Stdin)
		return 0, true
	case openshift.NMStatectl:
		return openshift.StandIn(args[1:], os.Stdout, os.Stderr), true
	}
	return lab.RunProgram(args, os.Getenv, os.Stdout, os.Stderr)
}

// explain gives a class and a hint to the errors of packages that know neither.
func (a *app) explain(err error) error {
	if _, ok := errors.AsType[answers.Problems](err); ok {
		return engine.Invalid("%w", err)
	}
	if _, ok := errors.AsType[*state.BusyError](err); ok {
		return engine.Refused("%w", err).WithHint("wait for it or stop it; `snowiz status` and `snowiz logs` work meanwhile")
	}
	if damaged, ok := errors.AsType[*state.DamagedError](err); ok {
		if damaged.Newer {
			return engine.Failed("%w", err).WithHint("upgrade snowiz")
		}
		return engine.Failed("%w", err).WithHint("bring it back from the backup with `%s`; the credentials under %s are not affected",
			a.restoreHint(filepath.Dir(damaged.Path)), filepath.Join(filepath.Dir(damaged.Path), state.BuildsDir))
	}
	if errors.Is(err, syscall.ENOSPC) {
		return errors.Join(err, engine.Failed("the disk is full").WithHint("free some space, and run the same command again"))
	}
	return err
}

// buildVersion falls back on the tag or commit that `go install` and `go build`
// record, spelt as a release spells it.
func buildVersion(set string) string {
	if info, ok := debug.ReadBuildInfo(); set == "" && ok {
		set = strings.TrimPrefix(info.Main.Version, "v")
	}
	return cmp.Or(set, "(devel)")
}

// catchSignals returns a context that ends on Ctrl+C, SIGTERM or a hang-up.
func catchSignals() (context.Context, context.CancelFunc) {
	// With a handler, a write to a closed pipe fails and the work goes on. Ignoring
	// the signal would do the same, but children would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ending := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // nohup has asked for it to be ignored
		ending = append(ending, syscall.SIGHUP)
	}
	return signal.NotifyContext(context.Background(), ending...)
}

// interruptible runs a read that may block for ever, as on a FIFO or a terminal,
// and gives it up when interrupted closes. The program is then about to end.
func interruptible[T any](interrupted <-chan struct{}, read func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := read()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-interrupted:
		var none T
		return none, context.Canceled
	}
}
