package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/remote"
	"snowiz/internal/secret"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/ui"
	"snowiz/internal/ui/prompt"
	"snowiz/internal/ui/wizard"
)

// action is what follows once the questions have left the screen.
type action func(context.Context) error

// menu asks until it knows what to do. Leaving it is prompt.ErrBack.
type menu func(context.Context, prompt.Asker) (action, error)

// converse puts a menu on the screen.
func (a *app) converse(ctx context.Context, m menu) (next action, err error) {
	err = a.console.Converse(ctx, func(ctx context.Context, ask prompt.Asker) (err error) {
		next, err = m(ctx, ask)
		return err
	})
	return next, err
}

// runWizard asks what to do, and does it.
func runWizard(ctx context.Context, a *app, args []string) error {
	if !a.console.CanPrompt() {
		return engine.Invalid("the wizard needs a terminal").WithHint("without one, use `snowiz apply FILE`, which is the same as --non-interactive FILE")
	}
	first := menus{a}.startMenu
	if len(args) > 0 {
		file, err := a.openDraft(args[0])
		if err != nil {
			return err
		}
		first = menus{a}.fileMenu(args[0], file)
	} else if name, only := a.onlyCluster(); only {
		if err := (homeOf{a, name}).show(ctx, false); !errors.Is(err, prompt.ErrBack) {
			return err
		}
	}
	for {
		next, err := a.converse(ctx, first)
		switch {
		case errors.Is(err, prompt.ErrBack):
			return context.Canceled
		case err != nil:
			return err
		}
		if err := next(ctx); !errors.Is(err, prompt.ErrBack) { // a home screen leads back to the list
			return err
		}
	}
}

// onlyCluster returns the installed cluster whose home opens at once, if there is nothing else to choose.
func (a *app) onlyCluster() (name string, only bool) {
	names, _ := a.store.Names() // the list says what is wrong
	if len(names) != 1 || slices.ContainsFunc(a.store.Drafts(), func(draft string) bool { return clusterOf(draft) != names[0] }) {
		return "", false
	}
	folder, err := a.store.OpenReadOnly(names[0])
	return names[0], err == nil && cluster.PhaseOf(folder.Facts()).Installed()
}

// unnamed stands for the cluster's name in a draft that has none yet.
const unnamed = "_"

// draft is the answers while the wizard has them.
type draft struct {
	*answers.Draft
	app     *app
	savedAs string // its name among the drafts, if it is there
}

// openDraft reads an answers file that may be incomplete. What the wizard
// cannot correct, such as an unknown key, is refused.
func (a *app) openDraft(path string) (*draft, error) {
	read, err := interruptible(a.interrupted, func() (*answers.Draft, error) {
		read, problems := answers.ReadFile(path)
		return read, problems.Err()
	})
	if err != nil {
		return nil, err
	}
	d := &draft{Draft: read, app: a}
	// This takes the secrets of an earlier save into memory: their folder may go.
	if _, err = externalize(d.Draft); err != nil {
		return nil, err
	}
	if saved, _ := filepath.Abs(path); strings.HasPrefix(saved, a.store.Root+string(filepath.Separator)) {
		// Written out once more, every path in the file is absolute. One that is typed from now on then starts where the user is.
		d.Draft = d.Rewritten()
	}
	return d, nil
}

// externalize turns the typed secrets into references, and returns them by file name.
func externalize(d *answers.Draft) (map[string][]byte, error) {
	secrets := map[string][]byte{}
	return secrets, d.Externalize(func(key string, v secret.Value) (string, error) {
		secrets[key] = []byte(v.Reveal())
		return "file:" + filepath.Join(state.SecretsDir, key), nil
	})
}

func (d *draft) clusterName() string {
	resolved, _ := d.Resolve(answers.Sources{})
	return cmp.Or(resolved.Cluster.Name, unnamed)
}

// clusterOf returns the cluster's name in a draft's. No cluster's name has a dot.
func clusterOf(draft string) string {
	name, _, _ := strings.Cut(draft, ".")
	return name
}

// freeName returns the name to save under. Another draft of the same cluster may
// hold secrets that cannot be had again, so it is never replaced.
func (d *draft) freeName() string {
	clusterName := d.clusterName()
	if clusterOf(d.savedAs) == clusterName {
		return d.savedAs
	}
	name, taken := clusterName, d.app.store.Drafts()
	for n := 2; slices.Contains(taken, name); n++ {
		name = fmt.Sprintf("%s.%d", clusterName, n)
	}
	return name
}

// save keeps the draft under its cluster's name.
func (d *draft) save() error {
	name, copied := d.freeName(), d.Clone()
	secrets, err := externalize(copied)
	if err == nil {
		err = d.app.store.SaveDraft(name, copied.Marshal(), secrets)
	}
	if err != nil || name == d.savedAs {
		return err
	}
	d.drop()
	d.savedAs = name
	return nil
}

func (d *draft) drop() {
	if d.savedAs != "" {
		_ = d.app.store.DropDraft(d.savedAs) // one that stays is offered again, and can be discarded there
	}
	d.savedAs = ""
}

// fill runs the wizard. isNew means that the user does not have an existing cluster in mind.
func (d *draft) fill(ctx context.Context, ask prompt.Asker, start wizard.Start, isNew bool) (action, error) {
	world := wizardWorld(d.app, isNew)
	world.Save = d.save
	ahead := &prefetcher{app: d.app}
	defer ahead.stop()
	world.Prefetch = ahead.start
	result, err := wizard.Run(ctx, ask, world, d.Draft, start)
	if !result.Install {
		return d.printLocation, err
	}
	return func(ctx context.Context) error { return d.install(ctx, result) }, err
}

func (d *draft) printLocation(context.Context) error {
	path, call := filepath.Join(d.app.store.DraftDir(d.savedAs), state.AnswersFile), "snowiz"+d.app.stateFlags()
	d.app.console.Summary(ui.Summary{Title: "The answers are saved; nothing was changed", Rows: []ui.Row{
		{Label: "Answers", Value: path},
		{Label: "To go on", Value: call},
		{Label: "Or unattended", Value: call + " apply " + remote.QuoteIfNeeded(path)},
	}})
	return nil
}

func (d *draft) install(ctx context.Context, decided wizard.Result) error {
	a := d.app
	resolved, problems := d.Resolve(a.sources)
	given, err := a.accept(d.Draft, resolved, problems)
	if err != nil {
		return err
	}
	rb, err := a.openReadOnly(given)
	if err != nil {
		return err
	}
	for _, check := range rb.Checks() { // the wizard's own checks are not the run's to skip
		if slices.Contains(decided.SkipChecks, check.Name) {
			a.skipChecks = append(a.skipChecks, check.Name)
		}
	}
	given.saved = d.drop
	if decided.Rebuild { // which asks for itself
		return a.withLock("rebuild", answers.Needs{"cluster.name"}, []string{resolved.Cluster.Name}, func(rb *steps.Runbook, _ input) error {
			given, err := a.keepDNSKeys(given, rb.State)
			if err != nil {
				return err
			}
			return rebuild(ctx, a, a.newRunbook(given.resolved, rb.State), given)
		})
	}
	a.consented = decided.Consent
	return install(ctx, a, given)
}
