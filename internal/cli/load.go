package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/steps"
)

// input is an answers file with no mistake in it.
type input struct {
	draft    *answers.Draft
	resolved *answers.Answers
	// unavailable lists references that could not be followed. Whether that
	// matters depends on what is left to do.
	unavailable answers.Problems
	// newBuild lists what a new build would refuse in the answers of an existing cluster.
	newBuild answers.Problems
	warnings []engine.Warning
	// calledOff means that this run calls off an unfinished rebuild.
	calledOff bool
	saved     func() // if set, is told once the cluster's folder has the answers
}

// accept returns the input, or all its problems if one of them is a mistake.
func (a *app) accept(draft *answers.Draft, resolved *answers.Answers, problems answers.Problems) (input, error) {
	a.world.Redactor.Add(resolved.Secrets()...)
	variables, _ := draft.References(a.sources.Home)
	a.withheld.Add(variables...)
	given := input{draft: draft, resolved: resolved}
	for _, p := range problems {
		switch {
		case p.NewBuild && (given.newBuild != nil || a.isBuilt(resolved)):
			given.newBuild = append(given.newBuild, p)
		case p.Unavailable && p.Key != "":
			given.unavailable = append(given.unavailable, p)
		default:
			return input{}, problems
		}
	}
	given.warnings = rebuildWarnings(given.newBuild)
	return given, nil
}

// readFile reads the file that a command was given, or in the demo the lab's own.
func (a *app) readFile(args []string) (input, error) {
	switch {
	case len(args) > 0:
		return interruptible(a.interrupted, func() (input, error) { return a.accept(answers.Load(args[0], a.sources)) })
	case a.lab != nil:
		return a.accept(answers.Load(a.lab.AnswersPath(), a.sources))
	}
	return input{}, engine.Invalid("no answers file was given").WithHint("name one, such as answers.yaml; the wizard saves one in each cluster's folder")
}

// require fails if one of the unavailable answers is needed.
func (i input) require(needed func(key string) bool) error {
	return slices.DeleteFunc(slices.Clone(i.unavailable), func(p answers.Problem) bool { return !needed(p.Key) }).Err()
}

// clusterName returns the cluster that a command means.
func (a *app) clusterName(args []string) (string, error) { return a.chooseName(a.store.Names, args) }

func (a *app) chooseName(list func() ([]string, error), args []string) (string, error) {
	names, err := list()
	switch {
	case err != nil:
		return "", err
	case len(names) == 0:
		return "", engine.Failed("there is no cluster in %s", a.store.Root).WithHint("install one with `snowiz`, or bring one back with `snowiz restore SOURCE`")
	case len(args) == 0 && len(names) == 1:
		return names[0], nil
	case len(args) == 0:
		return "", engine.Invalid("there are several clusters").WithHint("name one of: %s", strings.Join(names, ", "))
	case !slices.Contains(names, args[0]):
		return "", engine.Invalid("there is no cluster named %q", args[0]).WithHint("name one of: %s", strings.Join(names, ", "))
	}
	return args[0], nil
}

// peek opens a saved cluster to read its status. It takes no lock, so it works during an install.
func (a *app) peek(args []string) (*steps.Install, error) { return a.peekFor("status", args) }

// peekFor is peek for another command.
func (a *app) peekFor(command string, args []string) (*steps.Install, error) {
	name, err := a.clusterName(args)
	if err != nil {
		return nil, err
	}
	return a.openSaved(name, needsOf(command))
}

// openSaved opens a cluster's folder for reading, with the needed part of its saved answers.
func (a *app) openSaved(name string, needs answers.Needs) (*steps.Install, error) {
	cluster, err := a.store.OpenReadOnly(name)
	if err != nil {
		return nil, err
	}
	saved, err := a.saved(name, needs)
	if err != nil {
		return nil, err
	}
	return a.newInstall(saved.resolved, cluster), nil
}

// locked runs work on a saved cluster under its lock.
func (a *app) locked(command *cobra.Command, args []string, work func(*steps.Install, input) error) error {
	return a.lockedFor(command.Name(), args, work)
}

// lockedFor is locked, with the purpose that a second snowiz is told. It also decides which answers are read.
func (a *app) lockedFor(purpose string, args []string, work func(*steps.Install, input) error) error {
	name, err := a.clusterName(args)
	if err != nil {
		return err
	}
	cluster, err := a.store.Open(name, purpose)
	if err != nil {
		return err
	}
	defer cluster.Close()
	saved, err := a.saved(name, needsOf(purpose))
	if err != nil {
		return err
	}
	return work(a.newInstall(saved.resolved, cluster), saved)
}

// clusterCommand makes a command that takes an optional cluster's name.
func (a *app) clusterCommand(name, short string, run func(*cobra.Command, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " [NAME]", Short: short, Args: cobra.MaximumNArgs(1), RunE: run,
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			names, _ := a.store.Names()
			return names, cobra.ShellCompDirectiveNoFileComp
		},
	}
}
