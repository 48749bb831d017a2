package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/lab"
	"snowiz/internal/proc"
	"snowiz/internal/proxmox"
	"snowiz/internal/secret"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/ui"
	"snowiz/internal/wire"
)

// flags are the values of the command line.
type flags struct {
	output, stateDir    string
	yes, nonInteractive bool
	consented           bool // the wizard's review has answered the checks that ask, but no later question

	only, skip, skipChecks []string
	parallel               int
	stallTimeout           time.Duration

	demo, demoFault string
	demoTime        time.Duration
}

// app is one invocation.
type app struct {
	flags
	version string
	parsed  bool // the command line was understood; a later error is not about usage
	worked  bool // steps have run

	interrupted <-chan struct{} // closes on a signal that ends the run

	console  ui.Console
	sources  answers.Sources
	world    cluster.World
	store    state.Store
	withheld proc.Withheld // the variables that env: answers name
	lab      *lab.Lab      // nil outside the demo
	hints    hints
}

func newApp(version string) *app {
	redactor := &secret.Redactor{}
	a := &app{
		version: version,
		console: ui.Console{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Getenv: os.Getenv, Mode: ui.ModePlain, Held: &ui.HeldWarnings{}, Failure: &ui.WriteFailure{}},
		sources: answers.SystemSources(),
		world:   cluster.World{Redactor: redactor, VMs: &proxmox.Cache{}},
	}
	readFile := a.sources.ReadFile
	a.sources.ReadFile = func(path string) ([]byte, error) {
		return interruptible(a.interrupted, func() ([]byte, error) { return readFile(path) })
	}
	a.console.Redact = func(text string) string { return a.hints.complete(redactor.Redact(text), a.stateFlags()) }
	return a
}

func (a *app) close() {
	if a.lab != nil {
		_ = a.lab.Close()
	}
}

// setUp turns the flags into a console and a world, before any command runs.
func (a *app) setUp(command *cobra.Command, _ []string) (err error) {
	a.parsed, a.nonInteractive = true, a.nonInteractive || command.Name() == "apply"
	switch mode := ui.Mode(a.output); {
	case slices.Contains([]ui.Mode{ui.ModeTUI, ui.ModePlain, ui.ModeJSON}, mode):
		a.console.Mode = mode
	case mode == "yaml":
		a.console.Mode, a.console.YAML = ui.ModeJSON, true
	case mode != "":
		return engine.Invalid("--output %q is not one of tui, plain, json and yaml", a.output)
	case a.console.IsTerminal() && !a.nonInteractive:
		a.console.Mode = ui.ModeTUI
	}
	if a.parallel < 0 || a.stallTimeout < 0 || a.demoTime < 0 {
		return engine.Invalid("--parallel, --stall-timeout and --demo-time cannot be negative")
	}
	if a.world.Self, err = os.Executable(); err != nil {
		return err
	}
	a.world.Net, a.world.Run, a.world.Pace, a.world.FreeSpace = wire.System(), a.withheld.From(proc.Real(a.world.Self)), cluster.RealPace(), cluster.FreeSpace

	usualRoot := usualStateRoot()
	if a.store.Root, err = filepath.Abs(cmp.Or(a.stateDir, usualRoot)); err != nil {
		return err
	}
	a.world.CacheDir = filepath.Join(a.store.Root, "cache")
	if cache, err := os.UserCacheDir(); err == nil {
		a.world.CacheDir = filepath.Join(cache, "snowiz")
	}
	if command.Flags().Changed("demo") {
		return a.enterDemo(!command.HasParent() || command.Name() == "apply", usualRoot)
	}
	for _, name := range []string{"demo-time", "demo-fault"} {
		if command.Flags().Changed(name) {
			return engine.Invalid("--%s needs --demo", name).WithHint("without --demo, snowiz changes real machines")
		}
	}
	return refuseDemoState(a.store)
}

func usualStateRoot() string {
	home, _ := os.UserHomeDir()
	return filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(home, ".local", "state")), "snowiz")
}

// newRunbook joins answers and a cluster's folder to the world.
func (a *app) newRunbook(resolved *answers.Answers, folder *state.Cluster) *steps.Runbook {
	a.world.Redactor.Add(resolved.Secrets()...)
	resolved.Cluster.KeepVersion(folder.View().Seal.Answers, folder.View().Replacing.Answers)
	c := &cluster.Cluster{World: a.world, Answers: resolved, State: folder, Yes: a.yes || a.consented, SkipChecks: a.skipChecks}
	c.Pace.Stall = cmp.Or(a.stallTimeout, min(c.Pace.Stall, resolved.Install.StallTimeout))
	if password, err := c.Credential(state.Password); err == nil {
		a.world.Redactor.Add(secret.New(string(password)))
	}
	rb := steps.New(c)
	_, _ = rb.Accounts() // reading the users' passwords adds them to the redactor
	return rb
}
