package cli

import (
	"context"
	"path/filepath"

	"snowiz/internal/state"
	"snowiz/internal/ui/prompt"
	"snowiz/internal/ui/wizard"
)

// certificateEntries are the lines of a cluster's menu that concern certificates.
func (a *app) certificateEntries(name string) []entry {
	add := func(ctx context.Context, ask prompt.Asker) (action, error) {
		d, err := a.openDraft(filepath.Join(a.store.Dir(name), state.AnswersFile))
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
		return func(ctx context.Context) error { return a.rotate(ctx, []string{name}, chosen == withCA) }, err
	}
	entries := []entry{{"Add a certificate", "for one of your own Services", add}}
	if cluster, err := a.store.OpenReadOnly(name); err == nil && cluster.Has(state.CAFile) {
		entries = append(entries, entry{"Rotate its certificates", "with or without their CA", rotate})
	}
	return entries
}
