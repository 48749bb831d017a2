package cli

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// input is an answers file with no mistake in it.
type input struct {
	path     string // the file that it was read from, if any
	draft    *answers.Draft
	resolved *answers.Answers
	// unavailable lists references that could not be followed. Whether that
	// matters depends on what is left to do.
	unavailable answers.Problems
	// newBuild lists what a new build would refuse in the answers of an existing cluster.
	newBuild answers.Problems
	warnings []engine.Warning
	saved    func() // if set, is told once the cluster's folder has the answers
	// previousDNS is the DNS section of the saved answers that these replace.
	previousDNS answers.DNS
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
		given, err := interruptible(a.interrupted, func() (input, error) { return a.accept(answers.Load(args[0], a.sources)) })
		given.path = args[0]
		if err == nil {
			a.hints.about(given.resolved.Cluster.Name, a.savedPath(given.resolved.Cluster.Name))
			a.hints.from(args[0])
		}
		return given, err
	case a.lab != nil:
		return a.readFile([]string{a.lab.AnswersPath()})
	}
	return input{}, engine.Invalid("no answers file was given").WithHint("name one, such as answers.yaml; the wizard saves one in each cluster's folder")
}

// saved reads the needed part of the answers in a cluster's folder. If they have
// mistakes and are not as the last run left them, the error says how to get them back.
func (a *app) saved(name string, needs answers.Needs) (input, error) {
	given, err := a.loadSaved(name, needs)
	if _, invalid := errors.AsType[answers.Problems](err); !invalid {
		return given, err
	}
	folder, unread := a.store.OpenReadOnly(name)
	if unread != nil {
		return given, err
	}
	if data, _ := folder.ReadFile(state.AnswersFile); folder.Facts().Digests.Match(state.AnswersFile, data) {
		return given, err
	}
	command, source := a.restoreHint(folder.Dir), ""
	if strings.Contains(command, " SOURCE") {
		source = ", where SOURCE is the folder that backup.dir gave; without a backup, copy your own answers file over it"
	}
	return given, engine.Invalid("%w", err).WithHint("if you did not edit %s, bring it back with `%s`%s", folder.Path(state.AnswersFile), command, source)
}

func (a *app) loadSaved(name string, needs answers.Needs) (input, error) {
	sources := a.sources
	sources.Needs = needs
	return interruptible(a.interrupted, func() (input, error) {
		draft, resolved, problems := answers.Load(a.savedPath(name), sources)
		// Only a rebuild minds these, even where the cluster is unfinished or destroyed.
		newBuild := slices.DeleteFunc(slices.Clone(problems), func(p answers.Problem) bool { return !p.NewBuild })
		given, err := a.accept(draft, resolved, slices.DeleteFunc(problems, func(p answers.Problem) bool { return p.NewBuild }))
		given.newBuild, given.path = newBuild, a.savedPath(name)
		return given, err
	})
}

// isBuilt reports whether the answers name a cluster that is already built.
// The problems that stop only a new build do not lock anyone out of it.
func (a *app) isBuilt(resolved *answers.Answers) bool {
	if resolved.Cluster.Name == "" {
		return false
	}
	folder, err := a.store.OpenReadOnly(resolved.Cluster.Name)
	if err != nil {
		return false
	}
	facts := folder.Facts()
	return facts.Domain == resolved.Cluster.Domain() && cluster.PhaseOf(facts).Built()
}

// rebuildWarnings turns the problems that stop only a new build into warnings.
func rebuildWarnings(problems answers.Problems) (warnings []engine.Warning) {
	for _, p := range problems {
		warnings = append(warnings, engine.Warning{Text: p.Key + ": " + p.Text, Hint: "the cluster is already built, so this stops only a rebuild"})
	}
	return warnings
}

// save keeps the answers in the cluster's folder, each typed secret in a file of its own.
func (i input) save(folder *state.Cluster) error {
	draft := i.draft.Clone()
	secrets, err := externalize(draft)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		if err := folder.WriteFile(filepath.Join(state.SecretsDir, name), secrets[name]); err != nil {
			return err
		}
	}
	if err := folder.WriteFile(state.AnswersFile, draft.Marshal()); err != nil {
		return err
	}
	if i.saved != nil {
		i.saved()
	}
	return removeUnusedSecrets(folder)
}

// removeUnusedSecrets deletes the secrets of earlier saves that the saved answers
// no longer refer to. Files under other names are the user's, and stay.
func removeUnusedSecrets(folder *state.Cluster) error {
	entries, _ := os.ReadDir(folder.Path(state.SecretsDir)) // without that folder there are none
	if len(entries) == 0 {
		return nil
	}
	saved, problems := answers.ReadFile(folder.Path(state.AnswersFile))
	if problems != nil {
		return problems
	}
	home, _ := os.UserHomeDir() // without one, a path with ~ is not found
	_, used := saved.References(home)
	for _, entry := range entries {
		name := filepath.Join(state.SecretsDir, entry.Name())
		info, err := os.Stat(folder.Path(name))
		isUsed := func(path string) bool {
			other, err := os.Stat(path)
			return err == nil && os.SameFile(info, other)
		}
		if err == nil && entry.Type().IsRegular() && answers.IsPrivateName(entry.Name()) && !slices.ContainsFunc(used, isUsed) {
			if err := folder.Remove(name); err != nil {
				return err
			}
		}
	}
	return nil
}

// editSaved saves what edit makes of the answers in a cluster's folder.
func editSaved(folder *state.Cluster, edit func(*answers.Draft) *answers.Draft) error {
	saved, problems := answers.ReadFile(folder.Path(state.AnswersFile))
	if problems != nil {
		return problems
	}
	return input{draft: edit(saved)}.save(folder)
}
