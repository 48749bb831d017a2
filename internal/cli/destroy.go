package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/internal/steps/records"
	"snowiz/internal/ui"
)

func destroyCommand(a *app) *cobra.Command {
	var dryRun bool
	command := clusterCommand(a, "destroy", "Remove all that an install made; keep the answers and the backup", func(command *cobra.Command, args []string) error {
		if dryRun {
			return previewDestroy(command.Context(), a, args)
		}
		return a.withLock("destroy", steps.DestroyKeys(), args, func(rb *steps.Runbook, saved input) error {
			teardown, err := rb.Destroy(command.Context(), a.request(rb, saved))
			if err != nil {
				return err
			}
			domain := rb.Answers.Cluster.Domain()
			a.console.Summary(destroySummary(rb.State, domain, teardown))
			if teardown.KeepsCluster() {
				return engine.Failed("%s is not destroyed, because its machine was skipped; left to you: %s", domain, strings.Join(teardown.Left(), "; "))
			}
			return nil
		})
	})
	command.Example = "  snowiz destroy sno --dry-run\n  snowiz destroy sno"
	command.Flags().BoolVar(&dryRun, "dry-run", false, "list what would be removed, and change nothing")
	command.Flags().StringSliceVar(&a.skip, "skip", nil, "leave what these `STEPS` made, and list it for removal by hand")
	return command
}

func previewDestroy(ctx context.Context, a *app, args []string) error {
	name, err := a.clusterName(args)
	if err != nil {
		return err
	}
	rb, saved, err := a.openWithAnswers(name, steps.DestroyKeys())
	if err != nil {
		return err
	}
	defer rb.Close()
	req := a.request(rb, saved)
	req.DryRun = true
	teardown, err := rb.Destroy(ctx, req)
	switch domain := rb.Answers.Cluster.Domain(); {
	case err != nil:
		return err
	case a.console.Mode == ui.ModeJSON:
		return a.console.JSON(map[string][]string{"effects": append([]string{}, teardown.Effects...)})
	case teardown.Effects == nil:
		a.console.Summary(ui.Summary{Title: "Nothing is left of " + domain + " to remove"})
	default:
		a.console.Summary(ui.Summary{Title: "Destroying " + domain + " would do this", Notes: []string{"- " + strings.Join(teardown.Effects, "\n- "), "Nothing was changed."}})
	}
	return nil
}

func destroySummary(folder *state.Cluster, domain string, teardown steps.Teardown) ui.Summary {
	summary := ui.Summary{
		Title: domain + " is destroyed", Rows: []ui.Row{{Label: "Answers", Value: folder.Path(state.AnswersFile)}},
		Notes: []string{"The answers and any backup are kept: `snowiz rebuild " + folder.Name + "` installs again from them."},
	}
	left := teardown.Left()
	if len(left) == 0 { // a place that the answers no longer name may have been out of reach
		left = records.Left(folder.Facts().DNS)
	}
	again := "`snowiz destroy " + folder.Name + "` tries what is left again."
	switch {
	case teardown.KeepsCluster():
		summary.Title = domain + " is not destroyed"
		summary.Notes = []string{"The cluster may still run, so its credentials are kept; the DNS records that were removed no longer lead to it. " + again + " If the machine is gone for good, delete " + folder.Dir + "."}
	case len(left) > 0:
		summary.Title += ", with parts left"
		summary.Notes = append(summary.Notes, again)
	}
	if teardown.NewerInstall != "" {
		summary.Title = "This state folder's install of " + summary.Title
		summary.Notes = slices.Insert(summary.Notes, 0, "But "+teardown.NewerInstall+".")
	}
	if len(left) > 0 {
		summary.Notes = slices.Insert(summary.Notes, 0, "Left to you:\n- "+strings.Join(left, "\n- "))
	}
	return summary
}
