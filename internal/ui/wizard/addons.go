package wizard

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/ui/prompt"
)

// addonLine is a line of the add-ons' menu, and what choosing it does.
type addonLine struct {
	prompt.Option
	choose func(context.Context) error
}

// askAddons shows the page of the add-ons as a menu, since most of them are lists.
func (w *wizard) askAddons(ctx context.Context, page answers.Page, header prompt.Page) error {
	for chosen := 0; ; {
		menu, lines := prompt.Menu{Page: header, NoTypeAhead: true}, w.addonLines(page, header)
		menu.Options = []prompt.Option{{Label: "Done"}}
		for _, line := range lines {
			menu.Options = append(menu.Options, line.Option)
		}
		_, problems := w.draft.Resolve(w.Sources)
		for _, f := range page.Fields {
			for _, p := range problems.For(f.Key) {
				menu.Findings = append(slices.Clone(menu.Findings), engine.VerdictStop.Because(p))
			}
		}
		menu.Chosen = min(chosen, len(lines))
		var err error
		if chosen, err = w.ask.Choose(ctx, menu); err != nil || chosen == 0 {
			return err
		}
		if err := lines[chosen-1].choose(ctx); err != nil && !errors.Is(err, prompt.ErrBack) {
			return err
		}
		header.Findings = nil
	}
}

func (w *wizard) addonLines(page answers.Page, header prompt.Page) []addonLine {
	header.Intro, header.Findings = "", nil
	form := func(label, detail string, keys ...string) addonLine {
		part := page
		part.Fields = slices.DeleteFunc(slices.Clone(page.Fields), func(f answers.Field) bool { return !slices.Contains(keys, f.Key) })
		return addonLine{prompt.Option{Label: label, Detail: detail}, func(ctx context.Context) error { return w.askFields(ctx, part, header, false, false) }}
	}
	manifests := form("Manifests", cmp.Or(w.uses["manifests"].Canonical, "your own YAML files, applied last"), "manifests")
	if !w.uses["operators"].Applies {
		return []addonLine{manifests}
	}
	a := w.answers()
	storage := form("Storage", "a data disk, and a default StorageClass on it", "storage.size", "storage.proxmoxStorage")
	if a.Storage.Wanted() {
		storage.Detail = a.Storage.Size.String() + " on " + a.Storage.ProxmoxStorage
	}
	lines := []addonLine{storage}
	if lvm := answers.OperatorFor(a.Cluster.Distribution, answers.LVMStorage); lvm.Catalog != "" {
		lines = slices.Insert(lines, 0, w.operatorSwitch(a, "LVM operator", lvm, "storage needs it"))
	}
	lines = append(lines, w.recordAdder("Add a user", "who logs in with a password", "login.users"))
	for i, u := range a.Login.Users {
		detail := "choose to remove"
		if u.Admin {
			detail = "administrator; " + detail
		}
		lines = append(lines, w.recordRemover("  "+u.Name, detail, "login.users", i))
	}
	if a.Login.RemoveKubeadmin || slices.ContainsFunc(a.Login.Users, func(u answers.User) bool { return u.Admin }) {
		lines = append(lines, form("kubeadmin", map[bool]string{false: "is kept", true: "is removed"}[a.Login.RemoveKubeadmin], "login.removeKubeadmin"))
	}
	gitOps, virtualization := answers.OperatorFor(a.Cluster.Distribution, answers.GitOps), answers.OperatorFor(a.Cluster.Distribution, answers.Virtualization)
	lines = append(lines,
		w.operatorSwitch(a, "GitOps", gitOps, "Argo CD, 2 GiB of memory"),
		w.operatorSwitch(a, "Virtualization", virtualization, "6 more cores, and nested virtualization"),
		w.recordAdder("Add an operator", "any other, by its package name", "operators"))
	for i, o := range a.Operators {
		if !slices.ContainsFunc(lines, func(line addonLine) bool { return line.Value == o.Name }) {
			lines = append(lines, w.recordRemover("  "+o.Name, "choose to remove", "operators", i))
		}
	}
	tls := w.pages[slices.IndexFunc(w.pages, func(p answers.Page) bool { return p.ID == answers.TLSPage })]
	certificate := addonLine{prompt.Option{Label: tls.Title, Detail: "the cluster's own; choose this for one that browsers trust"}, func(ctx context.Context) error {
		return w.askFields(ctx, tls, header, false, false)
	}}
	if a.TLS.Wanted() {
		certificate.Detail = w.describe(tls)
	}
	return append(lines, certificate, manifests)
}

func (w *wizard) recordAdder(label, detail, key string) addonLine {
	return addonLine{prompt.Option{Label: label, Detail: detail}, func(ctx context.Context) error {
		longer, err := AddRecord(ctx, w.ask, w.draft, key, w.Sources)
		if err == nil {
			w.set(key, longer.Get(key))
		}
		return err
	}}
}

func (w *wizard) recordRemover(label, detail, key string, index int) addonLine {
	return addonLine{prompt.Option{Label: label, Detail: detail}, func(context.Context) error {
		w.set(key, w.draft.WithoutRecord(key, index).Get(key))
		return nil
	}}
}

// operatorSwitch turns one of the offered operators on or off.
func (w *wizard) operatorSwitch(a *answers.Answers, label string, o answers.Operator, detail string) addonLine {
	const key = "operators"
	if o.Catalog != "" {
		detail += "; a third party's catalog"
	}
	line := addonLine{prompt.Option{Label: label, Detail: "off: " + detail}, func(context.Context) error {
		list, _ := answers.Lookup(key)
		form, _ := list.Form()
		longer, _ := w.draft.WithRecord(form, map[string]string{"name": o.Name, "catalog": o.Catalog})
		w.set(key, longer.Get(key))
		return nil
	}}
	if i := slices.IndexFunc(a.Operators, func(each answers.Operator) bool { return each.Name == o.Name }); i >= 0 {
		line = w.recordRemover(label, "on: "+detail, key, i)
	}
	line.Value = o.Name
	return line
}

// describeAddons sums the page up for the review.
func (w *wizard) describeAddons() string {
	a := w.answers()
	var parts []string
	if a.Storage.Wanted() {
		parts = append(parts, a.Storage.Size.String()+" of storage")
	}
	for _, u := range a.Login.Users {
		parts = append(parts, u.Name)
	}
	for _, o := range a.Operators {
		parts = append(parts, o.Name)
	}
	if a.TLS.Wanted() {
		parts = append(parts, "a certificate")
	}
	if w.draft.Get("manifests") != "" {
		parts = append(parts, "manifests")
	}
	if a.IsOpenShift() {
		return cmp.Or(strings.Join(parts, ", "), "none; storage, logins, a certificate and more")
	}
	return cmp.Or(strings.Join(parts, ", "), "none; your own manifests")
}
