package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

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
	open          menu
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
func then(next action) menu {
	return func(context.Context, prompt.Asker) (action, error) { return next, nil }
}

// menus are the wizard's menus, which lead to its forms or to a command.
type menus struct{ *app }

// startMenu offers what was left unfinished first. It reads only the state
// folder, so that it is there at once.
func (m menus) startMenu(ctx context.Context, ask prompt.Asker) (action, error) {
	return choose(ctx, ask, "What would you like to do?", func() ([]entry, error) {
		names, err := m.store.Names()
		var unfinished, drafts, clusters, changes, discard []entry
		for _, name := range names {
			title, detail := name, "its state cannot be read"
			if folder, err := m.store.OpenReadOnly(name); err == nil {
				facts := folder.Facts()
				title, detail = cmp.Or(facts.Domain, name), strings.TrimSuffix(steps.StateOf(facts)+", "+facts.Release.Version, ", ")
				switch phase := cluster.PhaseOf(facts); {
				case phase.Rebuilding():
					unfinished = append(unfinished, entry{"Resume rebuilding " + title, "asks before it erases anything", then(m.resume(name))})
				case !phase.Installed() && !phase.Destroyed():
					unfinished = append(unfinished, entry{"Resume " + title, "carries on where the install stopped", then(m.resume(name))})
				}
			}
			clusters = append(clusters, entry{title, detail, then(func(ctx context.Context) error { return homeOf{m.app, name}.show(ctx, true) })})
		}
		for _, name := range m.store.Drafts() {
			if slices.Contains(names, clusterOf(name)) {
				changes = append(changes, m.draftEntry(name))
			} else {
				drafts = append(drafts, m.draftEntry(name))
			}
			discard = append(discard, entry{"Discard " + draftTitle(name), "and the secrets typed into it", func(context.Context, prompt.Asker) (action, error) {
				return nil, cmp.Or(m.store.DropDraft(name), prompt.ErrBack)
			}})
		}
		create := entry{"New cluster", "", m.newCluster}
		if len(names) > 0 {
			create.detail = "starts from your earlier answers"
		}
		return slices.Concat(unfinished, drafts, clusters, []entry{create}, changes, discard), err
	})
}

// fileMenu starts from a file, and first offers the drafts that may have come from it.
func (m menus) fileMenu(path string, file *draft) menu {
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

// resume carries on with an install, or with a rebuild.
func (m menus) resume(name string) action {
	return func(ctx context.Context) error {
		if folder, err := m.store.OpenReadOnly(name); err != nil || !cluster.PhaseOf(folder.Facts()).Rebuilding() {
			return installFile(ctx, m.app, []string{m.savedPath(name)})
		}
		return m.withLock("rebuild", nil, []string{name}, func(rb *steps.Runbook, given input) error { return rebuild(ctx, m.app, rb, given) })
	}
}

func (m menus) continueDraft(name string) menu {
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
	if earlier := m.fromEarlier(); earlier != nil {
		d = earlier
	} else if m.lab != nil {
		var err error
		if d, err = m.openDraft(m.lab.AnswersPath()); err != nil {
			return nil, err
		}
		d.Set("proxmox.fingerprint", "") // so that the demo shows how one is confirmed
	}
	others, _ := m.store.Names()
	next, err := d.fill(ctx, ask, wizard.FromFirstPage, true)
	if len(others) == 0 { // a first install ends with its summary
		return next, err
	}
	return func(ctx context.Context) error {
		if err := next(ctx); err != nil || d.savedAs != "" { // a draft that is still there was saved, and not installed
			return err
		}
		m.console.ShowHeld()
		if _, err := m.console.AskLine(ctx, "Press Enter to go on to "+d.clusterName(), ""); err != nil {
			return err
		}
		m.consented, m.skipChecks = false, nil
		return homeOf{m.app, d.clusterName()}.show(ctx, true)
	}, err
}

// inherited are the answers that a new cluster has in common with an earlier one: those about the lab, and not about the cluster.
func inherited() answers.Needs {
	return answers.Needs{
		"cluster.distribution", "cluster.baseDomain", "cluster.version", "cluster.pullSecret", "cluster.sshKeys", "host.sshConfig",
		"node.gateway", "node.nameservers", "node.searchDomains", "node.ntp", "proxmox", "vm.cores", "vm.memory", "vm.disk", "vm.cpu",
		"dns", "backup", "proxy", "image.trustBundle", "image.mirrors", "tools.url",
	}
}

// fromEarlier returns a draft with the inherited answers of the cluster that was last changed, or nil.
func (m menus) fromEarlier() *draft {
	names, _ := m.store.Names()
	changed := func(name string) (at time.Time) {
		if info, err := os.Stat(m.savedPath(name)); err == nil {
			at = info.ModTime()
		}
		return at
	}
	slices.SortFunc(names, func(a, b string) int { return changed(b).Compare(changed(a)) })
	for _, name := range names {
		if d, err := m.openDraft(m.savedPath(name)); err == nil {
			for _, f := range answers.Fields() {
				if !inherited().Has(f.Key) {
					d.Set(f.Key, "")
				}
			}
			return d
		}
	}
	return nil
}
