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
	"snowiz/internal/secret"
	"snowiz/internal/state"
	"snowiz/internal/ui"
	"snowiz/internal/ui/prompt"
	"snowiz/internal/ui/wizard"
)

// action is what follows once the questions have left the screen.
type action func(context.Context) error

// runWizard asks what to do, and does it.
func runWizard(ctx context.Context, a *app, args []string) error {
	if !a.console.CanPrompt() {
		return engine.Invalid("the wizard needs a terminal").WithHint("without one, use `snowiz --non-interactive FILE`")
	}
	firstMenu := menus{a}.startMenu
	if len(args) > 0 {
		file, err := a.openDraft(args[0])
		if err != nil {
			return err
		}
		firstMenu = menus{a}.fileMenu(args[0], file)
	}
	var next action
	err := a.console.Converse(ctx, func(ctx context.Context, ask prompt.Asker) (err error) {
		next, err = firstMenu(ctx, ask)
		return err
	})
	switch {
	case errors.Is(err, prompt.ErrBack):
		return context.Canceled
	case err != nil:
		return err
	}
	return next(ctx)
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
	_, err = externalize(d.Draft)
	return d, err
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
		{Label: "Or unattended", Value: call + " --non-interactive " + path},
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
	a.yes, given.saved = a.yes || decided.Consent, d.drop
	return install(ctx, a, given)
}
