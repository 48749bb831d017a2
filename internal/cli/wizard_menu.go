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
	"snowiz/internal/steps/cluster"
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

// then makes an entry that leads straight to an action.
func then(next action) func(context.Context, prompt.Asker) (action, error) {
	return func(context.Context, prompt.Asker) (action, error) { return next, nil }
}

// menus are the wizard's menus, which lead to its forms or to a command.
type menus struct{ *app }

// startMenu offers what was left unfinished first. It reads only the state
// folder, so that it is there at once.
func (m menus) startMenu(ctx context.Context, ask prompt.Asker) (action, error) {
	return choose(ctx, ask, "What would you like to do?", func() ([]entry, error) {
		names, err := m.store.Names()
		var unfinished, drafts, clusters, discard []entry
		for _, name := range names {
			title, detail := name, "its state cannot be read"
			if folder, err := m.store.OpenReadOnly(name); err == nil {
				facts := folder.Facts()
				title, detail = cmp.Or(facts.Domain, name), steps.StateOf(facts)
				switch phase := cluster.PhaseOf(facts); {
				case phase.Rebuilding():
					unfinished = append(unfinished, entry{"Resume rebuilding " + title, "asks before it erases anything", then(m.resumeRebuild(name))})
				case !phase.Installed() && !phase.Destroyed():
					unfinished = append(unfinished, entry{"Resume " + title, "carries on where the install stopped", then(m.resume(name))})
				}
			}
			clusters = append(clusters, entry{title, detail, m.clusterMenu(name, title)})
		}
		for _, name := range m.store.Drafts() {
			drafts = append(drafts, m.draftEntry(name))
			discard = append(discard, entry{"Discard " + draftTitle(name), "and the secrets typed into it", func(context.Context, prompt.Asker) (action, error) {
				return nil, cmp.Or(m.store.DropDraft(name), prompt.ErrBack)
			}})
		}
		return slices.Concat(unfinished, drafts, []entry{{"New cluster", "", m.newCluster}}, clusters, discard), err
	})
}

// fileMenu starts from a file, and first offers the drafts that may have come from it.
func (m menus) fileMenu(path string, file *draft) func(context.Context, prompt.Asker) (action, error) {
	var list []entry
	given, _ := filepath.Abs(path)
	clusterName := file.clusterName()
	for _, name := range m.store.Drafts() {
		switch {
		case given == filepath.Join(m.store.DraftDir(name), state.AnswersFile):
			return m.continueDraft(name)
		case clusterName == unnamed || clusterName == clusterOf(name):
			list = append(list, m.draftEntry(name))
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

func (m menus) draftEntry(name string) entry {
	return entry{"Go on with " + draftTitle(name), "your answers so far", m.continueDraft(name)}
}

func (m menus) resume(name string) action {
	return func(ctx context.Context) error {
		return installFile(ctx, m.app, []string{filepath.Join(m.store.Dir(name), state.AnswersFile)})
	}
}

func (m menus) resumeRebuild(name string) action {
	return func(ctx context.Context) error {
		return m.withLock("rebuild", nil, []string{name}, func(rb *steps.Runbook, given input) error { return rebuild(ctx, m.app, rb, given) })
	}
}

func (m menus) clusterMenu(name, title string) func(context.Context, prompt.Asker) (action, error) {
	status := func(ctx context.Context) error {
		rb, err := m.openNamed(steps.StatusKeys(), []string{name})
		if err != nil {
			return err
		}
		return showStatus(ctx, m.app, rb)
	}
	change := func(ctx context.Context, ask prompt.Asker) (action, error) {
		d, err := m.openDraft(filepath.Join(m.store.Dir(name), state.AnswersFile))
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
			}, m.certificateEntries(name)...), nil
		})
	}
}

func (m menus) continueDraft(name string) func(context.Context, prompt.Asker) (action, error) {
	return func(ctx context.Context, ask prompt.Asker) (action, error) {
		d, err := m.openDraft(filepath.Join(m.store.DraftDir(name), state.AnswersFile))
		if err != nil {
			return nil, err
		}
		d.savedAs = name
		return d.fill(ctx, ask, wizard.FromFirstMissing, true)
	}
}

func (m menus) newCluster(ctx context.Context, ask prompt.Asker) (action, error) {
	d := &draft{Draft: answers.NewDraft(), app: m.app}
	if m.lab != nil {
		var err error
		if d, err = m.openDraft(m.lab.AnswersPath()); err != nil {
			return nil, err
		}
		d.Set("proxmox.fingerprint", "") // so that the demo shows how one is confirmed
	}
	return d.fill(ctx, ask, wizard.FromFirstPage, true)
}

// certificateEntries are the lines of a cluster's menu that concern certificates.
func (m menus) certificateEntries(name string) []entry {
	add := func(ctx context.Context, ask prompt.Asker) (action, error) {
		d, err := m.openDraft(filepath.Join(m.store.Dir(name), state.AnswersFile))
		if err != nil {
			return nil, err
		}
		if d.Draft, err = wizard.AddCertificate(ctx, ask, d.Draft); err != nil {
			return nil, err
		}
		return d.fill(ctx, ask, wizard.OnlyMissing, false)
	}
	rotate := func(ctx context.Context, ask prompt.Asker) (action, error) {
		const withCA = 1
		chosen, err := ask.Choose(ctx, prompt.Menu{Page: prompt.Page{Title: "What shall be replaced?"}, NoTypeAhead: true, Options: []prompt.Option{
			{Label: "The certificates", Detail: "the pods that use them roll once"},
			{Label: "The CA too", Detail: "clients outside the cluster will need the new one"},
		}})
		return func(ctx context.Context) error { return rotate(ctx, m.app, []string{name}, chosen == withCA) }, err
	}
	entries := []entry{{"Add a certificate", "for one of your own Services", add}}
	if folder, err := m.store.OpenReadOnly(name); err == nil && folder.Has(state.CAFile) {
		entries = append(entries, entry{"Rotate its certificates", "with or without their CA", rotate})
	}
	return entries
}
