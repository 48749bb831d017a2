package wizard

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/ui/prompt"
)

func (w *wizard) addonLines(page answers.Page, header prompt.Page) []menuLine {
	header.Intro, header.Findings = "", nil
	form := func(label, detail string, keys ...string) menuLine {
		part := page
		part.Fields = slices.DeleteFunc(slices.Clone(page.Fields), func(f answers.Field) bool { return !slices.Contains(keys, f.Key) })
		return menuLine{prompt.Option{Label: label, Detail: detail}, func(ctx context.Context) error { return w.askFields(ctx, part, header, false, false) }}
	}
	manifests := form("Manifests", cmp.Or(w.uses["manifests"].Canonical, "your own YAML files, applied last"), "manifests")
	if !w.uses["operators"].Applies {
		return []menuLine{manifests}
	}
	a := w.answers()
	storage := form("Storage", "a data disk, and a default StorageClass on it", "storage.size", "storage.proxmoxStorage")
	if a.Storage.Wanted() {
		storage.Detail = a.Storage.Size.String() + " on " + a.Storage.ProxmoxStorage
	}
	lines := []menuLine{storage}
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
		if !slices.ContainsFunc(lines, func(line menuLine) bool { return line.Value == o.Name }) {
			lines = append(lines, w.recordRemover("  "+o.Name, "choose to remove", "operators", i))
		}
	}
	tls := w.pages[slices.IndexFunc(w.pages, func(p answers.Page) bool { return p.ID == answers.TLSPage })]
	certificate := menuLine{prompt.Option{Label: tls.Title, Detail: "the cluster's own; choose this for one that browsers trust"}, func(ctx context.Context) error {
		return w.askFields(ctx, tls, header, false, false)
	}}
	if a.TLS.Wanted() {
		certificate.Detail = w.describe(tls)
	}
	return append(lines, certificate, manifests)
}

func (w *wizard) recordAdder(label, detail, key string) menuLine {
	return menuLine{prompt.Option{Label: label, Detail: detail}, func(ctx context.Context) error {
		longer, err := AddRecord(ctx, w.ask, w.draft, key, w.Sources)
		if err == nil {
			w.set(key, longer.Get(key))
		}
		return err
	}}
}

func (w *wizard) recordRemover(label, detail, key string, index int) menuLine {
	return menuLine{prompt.Option{Label: label, Detail: detail}, func(context.Context) error {
		w.set(key, w.draft.WithoutRecord(key, index).Get(key))
		return nil
	}}
}

// operatorSwitch turns one of the offered operators on or off.
func (w *wizard) operatorSwitch(a *answers.Answers, label string, o answers.Operator, detail string) menuLine {
	const key = "operators"
	if o.Catalog != "" {
		detail += "; a third party's catalog"
	}
	line := menuLine{prompt.Option{Label: label, Detail: "off: " + detail}, func(context.Context) error {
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
