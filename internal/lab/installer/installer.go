// Package installer simulates openshift-install's agent commands, as a program.
package installer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"snowiz/internal/lab/mirror"
	"snowiz/internal/lab/node"
	"snowiz/internal/lab/world"
)

// The installer's exit codes.
const (
	exitFailed        = 1
	exitInstallConfig = 3
	exitBootstrap     = 5
	exitInstall       = 6
	exitUnstable      = 7
	exitInterrupted   = 8
)

// Program is one run of the installer.
type Program struct {
	Settings       world.Settings
	Release        string
	Getenv         func(string) string
	Stdout, Stderr io.Writer

	store   *world.Store
	dir     string
	level   int // the first of levels that reaches Stderr
	logFile io.Writer
}

// exit ends the program with a code, after its reason has been printed.
type exit int

func (e exit) Error() string { return fmt.Sprint("exit status ", int(e)) }

func levels() []string { return []string{"debug", "info", "warning", "error", "fatal"} }

// Run runs a command line, and returns the exit code.
func (p *Program) Run(ctx context.Context, args []string) int {
	p.store, p.logFile = world.NewStore(p.Settings.Dir, node.NextEvent(p.Settings.Fault)), io.Discard
	err := p.run(ctx, args)
	if code, printed := errors.AsType[exit](err); printed {
		return int(code)
	}
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		p.log("warning", "Received interrupt signal")
		return exitInterrupted
	}
	p.log("fatal", "%v", err)
	return exitFailed
}

func (p *Program) run(ctx context.Context, args []string) error {
	flags := map[string]string{"--dir": ".", "--log-level": "info"}
	var words []string
	for i := 0; i < len(args); i++ {
		name, value, joined := strings.Cut(args[i], "=")
		switch {
		case !strings.HasPrefix(name, "-"):
			words = append(words, args[i])
		case flags[name] == "":
			return fmt.Errorf("unknown flag: %s", name)
		case joined:
			flags[name] = value
		case i+1 < len(args):
			i++
			flags[name] = args[i]
		}
	}
	if flags["--log-level"] == "warn" {
		flags["--log-level"] = "warning"
	}
	if p.level = slices.Index(levels(), flags["--log-level"]); p.level < 0 {
		p.level = 0
		return fmt.Errorf("invalid log-level: not a valid logrus Level: %q", flags["--log-level"])
	}
	command := strings.Join(words, " ")
	if command == "version" {
		fmt.Fprintf(p.Stdout, "openshift-install %s\nbuilt from commit %.40s\nrelease image %s\nrelease architecture amd64\n",
			p.Release, world.Hash(p.Release), mirror.ReleaseImage(p.Release))
		return nil
	}
	if err := p.openLog(flags["--dir"]); err != nil {
		return err
	}
	switch command {
	case "agent create image":
		return p.create(ctx)
	case "agent wait-for bootstrap-complete":
		return p.wait(ctx, false)
	case "agent wait-for install-complete":
		return p.wait(ctx, true)
	}
	return fmt.Errorf("the demo's installer has no command %q", command)
}

// openLog opens the log for the rest of the process's life.
func (p *Program) openLog(dir string) (err error) {
	if p.dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(p.dir, 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(p.path(logName), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err == nil {
		p.logFile = file
	}
	return err
}

func (p *Program) path(name string) string { return filepath.Join(p.dir, name) }

// log writes a message in quotes to the log file, and line by line to Stderr.
func (p *Program) log(level, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	fmt.Fprintf(p.logFile, "time=%q level=%s msg=%q\n", time.Now().Format(time.RFC3339), level, message)
	if slices.Index(levels(), level) < p.level {
		return
	}
	for line := range strings.SplitSeq(message, "\n") {
		fmt.Fprintln(p.Stderr, strings.TrimSuffix("level="+level+" msg="+line, " msg="))
	}
}

// waitsForStableOperators reports whether this release also waits until no operator is progressing.
func (p *Program) waitsForStableOperators() bool { return world.Version(p.Release).AtLeast(4, 19) }
