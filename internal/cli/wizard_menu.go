package cli

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	stepscluster "snowiz/internal/steps/cluster"
	"snowiz/internal/ui/prompt"
	"snowiz/internal/ui/wizard"
)

// entry is one line of a menu, and what choosing it leads to.
type entry struct {
	label, detail string
	open          func(context.Context, prompt.Asker) (action, error)
}

// choose shows a menu again whenever the user comes back from one of its entries.
func choose(ctx context.Context, ask prompt.Asker, title string, entries func() ([]entry, error)) (action, error) {
	for {
		list, err := entries()
		if err != nil {
			return nil, err
		}
		chosen := 0
		if len(list) > 1 {
			menu := prompt.Menu{Page: prompt.Page{Title: title}}
			for _, e := range list {
				menu.Options = append(menu.Options, prompt.Option{Label: e.label, Detail: e.detail})
			}
			if chosen, err = ask.Choose(ctx, menu); err != nil {
				return nil, err
			}
		}
		if next, err := list[chosen].open(ctx, ask); !errors.Is(err, prompt.ErrBack) {
			return next, err
		}
	}
}

// then is the open of an entry that asks nothing further.
func then(next action) func(context.Context, prompt.Asker) (action, error) {
	return func(context.Context, prompt.Asker) (action, error) { return next, nil }
}

// startMenu offers what was left unfinished first. It reads only the state
// folder, so that it is there at once.
func (a *app) startMenu(ctx context.Context, ask prompt.Asker) (action, error) {
	return choose(ctx, ask, "What would you like to do?", func() ([]entry, error) {
		names, err := a.store.Names()
		var unfinished, drafts, clusters, discard []entry
		for _, name := range names {
			title, standing := name, "its state cannot be read"
			if cluster, err := a.store.OpenReadOnly(name); err == nil {
				facts := cluster.Facts()
				title, standing = cmp.Or(facts.Domain, name), (&steps.Install{Cluster: &stepscluster.Cluster{State: cluster}}).Stage()
				switch {
				case facts.Replacing.Build != "":
					unfinished = append(unfinished, entry{"Resume rebuilding " + title, "asks before it erases anything", then(a.resumeRebuild(name))})
				case facts.Completed.IsZero() && facts.Destroyed.IsZero():
					unfinished = append(unfinished, entry{"Resume " + title, "carries on where the install stopped", then(a.resume(name))})
				}
			}
			clusters = append(clusters, entry{title, standing, a.clusterMenu(name, title)})
		}
		for _, name := range a.store.Drafts() {
			drafts = append(drafts, a.draftEntry(name))
			discard = append(discard, entry{"Discard " + draftTitle(name), "and the secrets typed into it", func(context.Context, prompt.Asker) (action, error) {
				return nil, cmp.Or(a.store.DropDraft(name), prompt.ErrBack)
			}})
		}
		return slices.Concat(unfinished, drafts, []entry{{"New cluster", "", a.newCluster}}, clusters, discard), err
	})
}

// fileMenu starts from a file, and first offers the drafts that may have come from it.
func (a *app) fileMenu(path string, file *draft) func(context.Context, prompt.Asker) (action, error) {
	var list []entry
	given, _ := filepath.Abs(path)
	cluster := file.clusterName()
	for _, name := range a.store.Drafts() {
		switch {
		case given == filepath.Join(a.store.DraftDir(name), state.AnswersFile):
			return a.continueDraft(name)
		case cluster == unnamed || cluster == clusterOf(name):
			list = append(list, a.draftEntry(name))
		}
	}
	list = append(list, entry{"Start from " + path, "any draft is kept", func(ctx context.Context, ask prompt.Asker) (action, error) {
		return file.fill(ctx, ask, wizard.OnlyMissing, false)
	}})
	return func(ctx context.Context, ask prompt.Asker) (action, error) {
		return choose(ctx, ask, "What would you like to do?", func() ([]entry, error) { return list, nil })
	}
}

func draftTitle(name string) string {
	return strings.TrimSpace("the draft " + strings.TrimPrefix(name, unnamed))
}

func (a *app) draftEntry(name string) entry {
	return entry{"Go on with " + draftTitle(name), "your answers so far", a.continueDraft(name)}
}

func (a *app) resume(name string) action {
	return func(ctx context.Context) error {
		return a.installFile(ctx, []string{filepath.Join(a.store.Dir(name), state.AnswersFile)})
	}
}

func (a *app) resumeRebuild(name string) action {
	return func(ctx context.Context) error {
		return a.lockedFor("rebuild", []string{name}, func(in *steps.Install, given input) error { return a.rebuild(ctx, in, given) })
	}
}

func (a *app) clusterMenu(name, title string) func(context.Context, prompt.Asker) (action, error) {
	status := func(ctx context.Context) error {
		in, err := a.peek([]string{name})
		if err != nil {
			return err
		}
		return a.showStatus(ctx, in)
	}
	change := func(ctx context.Context, ask prompt.Asker) (action, error) {
		d, err := a.openDraft(filepath.Join(a.store.Dir(name), state.AnswersFile))
		if err != nil {
			return nil, err
		}
		return d.fill(ctx, ask, wizard.OnlyMissing, false)
	}
	return func(ctx context.Context, ask prompt.Asker) (action, error) {
		return choose(ctx, ask, title, func() ([]entry, error) {
			return append([]entry{
				{"Show its status", "VM, DNS, node, operators and certificate, as they are now", then(status)},
				{"Review its answers", "change them if you like, then run the steps again", change},
			}, a.certificateEntries(name)...), nil
		})
	}
}

func (a *app) continueDraft(name string) func(context.Context, prompt.Asker) (action, error) {
	return func(ctx context.Context, ask prompt.Asker) (action, error) {
		d, err := a.openDraft(filepath.Join(a.store.DraftDir(name), state.AnswersFile))
		if err != nil {
			return nil, err
		}
		d.savedAs = name
		return d.fill(ctx, ask, wizard.FromFirstMissing, true)
	}
}

func (a *app) newCluster(ctx context.Context, ask prompt.Asker) (action, error) {
	d := &draft{Draft: answers.NewDraft(), app: a}
	if a.lab != nil {
		var err error
		if d, err = a.openDraft(a.lab.AnswersPath()); err != nil {
			return nil, err
		}
		d.Set("proxmox.fingerprint", "") // so that the demo shows how one is confirmed
	}
	return d.fill(ctx, ask, wizard.FromFirstPage, true)
}
