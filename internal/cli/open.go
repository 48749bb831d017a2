package cli

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps"
)

// clusterName returns the cluster that a command means, by its name or its domain.
func (a *app) clusterName(args []string) (string, error) { return a.chooseName(a.store.Names, args) }

func (a *app) chooseName(list func() ([]string, error), args []string) (string, error) {
	name, err := a.findName(list, args)
	if err == nil {
		a.hints.about(name, a.savedPath(name))
	}
	return name, err
}

// savedPath returns the path of the answers in a cluster's folder.
func (a *app) savedPath(name string) string {
	return filepath.Join(a.store.Dir(name), state.AnswersFile)
}

func (a *app) findName(list func() ([]string, error), args []string) (string, error) {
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
	case slices.Contains(names, args[0]):
		return args[0], nil
	}
	domain := strings.ToLower(strings.TrimSuffix(args[0], "."))
	if name, _, _ := strings.Cut(domain, "."); slices.Contains(names, name) {
		if folder, err := a.store.OpenReadOnly(name); err == nil && (domain == name || folder.Facts().Domain == domain) {
			return name, nil
		}
	}
	return "", engine.Invalid("there is no cluster named %q", args[0]).WithHint("name one of: %s", strings.Join(names, ", "))
}

// openNamed opens the cluster that a command means, for reading. It takes no lock, so it works during an install.
func (a *app) openNamed(needs answers.Needs, args []string) (*steps.Runbook, error) {
	name, err := a.clusterName(args)
	if err != nil {
		return nil, err
	}
	return a.openSaved(name, needs)
}

// openSaved opens a cluster's folder for reading, with the needed part of its saved answers.
func (a *app) openSaved(name string, needs answers.Needs) (*steps.Runbook, error) {
	rb, _, err := a.openWithAnswers(name, needs)
	return rb, err
}

func (a *app) openWithAnswers(name string, needs answers.Needs) (*steps.Runbook, input, error) {
	folder, err := a.store.OpenReadOnly(name)
	if err != nil {
		return nil, input{}, err
	}
	saved, err := a.saved(name, needs)
	if err != nil {
		return nil, saved, err
	}
	return a.newRunbook(saved.resolved, folder), saved, nil
}

// withLock runs work on a saved cluster under its lock. A second snowiz is told the purpose.
func (a *app) withLock(purpose string, needs answers.Needs, args []string, work func(*steps.Runbook, input) error) error {
	name, err := a.clusterName(args)
	if err != nil {
		return err
	}
	folder, err := a.store.Open(name, purpose)
	if err != nil {
		return err
	}
	defer folder.Close()
	saved, err := a.saved(name, needs)
	if err != nil {
		return err
	}
	return work(a.newRunbook(saved.resolved, folder), saved)
}

// clusterCommand makes a command that takes an optional cluster's name.
func clusterCommand(a *app, name, short string, run func(*cobra.Command, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " [NAME]", Short: short, Args: cobra.MaximumNArgs(1), RunE: run,
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return a.completeClusters(), cobra.ShellCompDirectiveNoFileComp
		},
	}
}

// openReadOnly returns the cluster that some answers describe. Changes to its state stay in memory.
func (a *app) openReadOnly(given input) (*steps.Runbook, error) {
	folder, err := a.store.OpenReadOnly(given.resolved.Cluster.Name)
	if err != nil {
		return nil, err
	}
	rb := a.newRunbook(given.resolved, folder)
	return rb, rb.EnsureIdentity()
}
