package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/steps"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/snapshots"
	"snowiz/internal/ui/prompt"
	"snowiz/internal/ui/wizard"
)

// submenu returns a menu whose last line leads back.
func submenu(title string, entries ...entry) menu {
	return func(ctx context.Context, ask prompt.Asker) (action, error) {
		shown := prompt.Menu{Page: prompt.Page{Title: title}}
		for _, e := range entries {
			shown.Options = append(shown.Options, prompt.Option{Label: e.label, Detail: e.detail})
		}
		shown.Options = append(shown.Options, prompt.Option{Label: "Back"})
		for {
			var err error
			if shown.Chosen, err = ask.Choose(ctx, shown); err != nil || shown.Chosen == len(entries) {
				return nil, cmp.Or(err, prompt.ErrBack)
			}
			if next, err := entries[shown.Chosen].open(ctx, ask); !errors.Is(err, prompt.ErrBack) {
				return next, err
			}
		}
	}
}

// askText returns a menu that asks for one value until check takes it.
func askText(title string, field prompt.Field, check func(string) error, next func(string) action) menu {
	return func(ctx context.Context, ask prompt.Asker) (action, error) {
		for q := (prompt.Question{Page: prompt.Page{Title: title}, Fields: []prompt.Field{field}}); ; {
			text, err := ask.Ask(ctx, q)
			if err != nil {
				return nil, err
			}
			text = cmp.Or(strings.TrimSpace(text), field.Default)
			if err = check(text); err == nil {
				return next(text), nil
			}
			q.Fields[0].Value, q.Problem = text, withHint(err)
		}
	}
}

func required(text string) error {
	switch {
	case text == "":
		return errors.New("type a value, or press Esc to go back")
	case strings.HasPrefix(text, "-"):
		return errors.New("it cannot start with -")
	}
	return nil
}

// changeMenu leads to the review of the saved answers, and offers any that were left half changed.
func (h homeOf) changeMenu(ctx context.Context, ask prompt.Asker) (action, error) {
	m, review := menus{h.app}, h.editAnswers(nil)
	var entries []entry
	for _, name := range h.store.Drafts() {
		if clusterOf(name) == h.name {
			entries = append(entries, entry{"Go on with " + draftTitle(name), "changes that were not applied", m.continueDraft(name)}, entry{"Discard " + draftTitle(name), "and start from the saved answers",
				func(ctx context.Context, ask prompt.Asker) (action, error) {
					if err := h.store.DropDraft(name); err != nil {
						return nil, err
					}
					return review(ctx, ask)
				}})
		}
	}
	if entries == nil {
		return review(ctx, ask)
	}
	return submenu("Change "+h.name, append([]entry{{"Start from the saved answers", "any draft is kept", review}}, entries...)...)(ctx, ask)
}

// editAnswers returns the review of the saved answers, after a form of its own if one is given.
func (h homeOf) editAnswers(form func(context.Context, prompt.Asker, *answers.Draft) (*answers.Draft, error)) menu {
	return func(ctx context.Context, ask prompt.Asker) (action, error) {
		d, err := h.openDraft(h.savedPath(h.name))
		if err == nil && form != nil {
			d.Draft, err = form(ctx, ask, d.Draft)
		}
		if err != nil {
			return nil, err
		}
		return d.fill(ctx, ask, wizard.OnlyMissing, false)
	}
}

func (h homeOf) snapshotMenu(ctx context.Context, ask prompt.Asker) (action, error) {
	folder, err := h.store.OpenReadOnly(h.name)
	if err != nil {
		return nil, err
	}
	name := prompt.Field{Title: "Name", Help: "Letters, digits, - and _.", Default: time.Now().Format("at-20060102-1504")}
	entries := []entry{{"Take a snapshot", "the cluster is down for some minutes",
		askText("Take a snapshot of "+h.name, name, snapshots.CheckName, func(name string) action { return h.command("snapshot", "create", name, h.name) })}}
	for _, s := range slices.Backward(folder.Facts().Snapshots) {
		entries = append(entries, entry{s.Name, cluster.LocalTime(s.Time) + ", version " + s.Version, submenu("The snapshot "+s.Name,
			entry{"Revert to it", "says what will be lost, and asks", then(h.command("snapshot", "revert", s.Name, h.name))},
			entry{"Delete it", "asks first", then(h.command("snapshot", "delete", s.Name, h.name))})})
	}
	entries = append(entries, entry{"List all", "also those taken in Proxmox", then(h.command("snapshot", "list", h.name))})
	return submenu("Snapshots of "+h.name, entries...)(ctx, ask)
}

func (h homeOf) upgradeMenu(ctx context.Context, ask prompt.Asker) (action, error) {
	rb, err := h.openSaved(h.name, steps.UpgradeKeys())
	if err != nil {
		return nil, err
	}
	defer rb.Close()
	var offer cluster.Offer
	if left := ask.Wait(ctx, "Asking for the versions on offer", func(ctx context.Context) { offer, err = rb.Offer(ctx) }); left != nil || err != nil {
		return nil, cmp.Or(left, err)
	}
	to := func(version string) action { return h.command("upgrade", h.name, "--to", version) }
	var entries []entry
	if offer.UpgradingTo != "" {
		entries = append(entries, entry{"Follow the upgrade to " + offer.UpgradingTo, "", then(to(offer.UpgradingTo))})
	}
	for _, update := range offer.Updates {
		entries = append(entries, entry{update.Version, cmp.Or(strings.Join(update.Risks, " "), "recommended"), then(to(update.Version))})
	}
	version := prompt.Field{Title: "Version", Help: "A release, or the next minor version for its newest release."}
	entries = append(entries,
		entry{"Show the details", "the channel, and what the next minor version needs", then(h.command("upgrade", h.name))},
		entry{"Another version", "such as the next minor version", askText("Upgrade "+h.name, version, required, to)})
	return submenu("Upgrade "+h.name+" from "+offer.Version, entries...)(ctx, ask)
}

func (h homeOf) moreMenu() menu {
	run := func(label, detail string, args ...string) entry {
		return entry{label, detail, then(h.command(append(args, h.name)...))}
	}
	source := prompt.Field{Title: "Backup", Help: "Its folder, as PATH or HOST:PATH."}
	return submenu(h.name,
		run("Status", "every part, as it is now", "status"),
		entry{"Shell", "on a node, over SSH", h.shellMenu},
		entry{"Kubeconfig", "for oc and kubectl", submenu("The kubeconfig of "+h.name,
			run("Add it to my own", "keeps a copy of your file", "kubeconfig", "--merge"),
			run("Show the shell settings", "KUBECONFIG, and PATH with the matching oc", "env"))},
		run("DNS records", "those that it needs, and which are there", "dns"),
		entry{"Certificates", "list, add, renew or rotate", submenu("The certificates of "+h.name,
			run("List them", "", "certs"),
			entry{"Add a certificate", "for one of your own Services", h.editAnswers(wizard.AddCertificate)},
			run("Show the CA", "for browsers and other clients to trust", "certs", "ca"),
			run("Renew those that are due", "", "certs", "renew"),
			run("Rotate them all", "the pods that use them restart once", "certs", "rotate"),
			run("Rotate the CA too", "clients outside the cluster will need the new one", "certs", "rotate", "--ca"))},
		entry{"Answers", "export, check or apply them again", submenu("The saved answers of "+h.name,
			run("Export them", "fit for git", "export"),
			entry{"Validate them", "offline", then(h.command("validate", h.savedPath(h.name)))},
			entry{"Plan", "what applying them would change", then(h.command("plan", h.savedPath(h.name)))},
			entry{"Apply them", "puts back what was changed by hand", then(h.command("apply", h.savedPath(h.name)))})},
		entry{"Logs", "all that snowiz did", submenu("The logs of "+h.name,
			run("Show them", "", "logs"),
			run("Pack them for a bug report", "into the working folder", "logs", "--bundle"))},
		run("Rebuild", "erase it and install it again; asks first", "rebuild"),
		run("Destroy", "remove all that snowiz made; asks first", "destroy"),
		entry{"Restore", "a cluster's credentials from a backup", askText("Restore", source, required, func(from string) action { return h.command("restore", from) })},
		entry{"All clusters", "and a new one", then(func(context.Context) error { return errLeaveHome })})
}

func (h homeOf) shellMenu(ctx context.Context, ask prompt.Asker) (action, error) {
	folder, err := h.store.OpenReadOnly(h.name)
	if err != nil {
		return nil, err
	}
	entries := []entry{{h.name, "the first node", then(h.command("ssh", h.name))}}
	for _, node := range nodeNames(folder.Facts()) {
		entries = append(entries, entry{node, "", then(h.command("ssh", h.name, "--node", node))})
	}
	if len(entries) == 1 {
		return entries[0].open(ctx, ask)
	}
	return submenu("Which node?", entries...)(ctx, ask)
}
