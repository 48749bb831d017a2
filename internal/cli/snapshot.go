package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"snowiz/internal/steps"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/snapshots"
	"snowiz/internal/ui"
)

func snapshotCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "snapshot", Short: "Take, list, revert to and delete snapshots of a whole cluster", Args: cobra.NoArgs,
		Example: `  snowiz snapshot create clean sno
  snowiz snapshot revert clean sno`,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	list := clusterCommand(a, "list", "List the snapshots of a cluster's VMs", func(command *cobra.Command, args []string) error {
		return listSnapshots(command.Context(), a, args)
	})
	list.Example = "  snowiz snapshot list sno"
	command.AddCommand(list,
		snapshotVerb(a, "create", "Stop a cluster, take a snapshot of every VM, and start it again", createSnapshot),
		snapshotVerb(a, "revert", "Take a cluster, and snowiz's records of it, back to a snapshot", revertSnapshot),
		snapshotVerb(a, "delete", "Delete one of snowiz's snapshots from every VM", deleteSnapshot))
	return command
}

// snapshotWork is what a command does with a snapshot of a locked cluster.
type snapshotWork func(ctx context.Context, a *app, rb *steps.Runbook, req steps.Request, name string) (ui.Summary, error)

func snapshotVerb(a *app, verb, short string, work snapshotWork) *cobra.Command {
	return &cobra.Command{
		Use: verb + " SNAPSHOT [NAME]", Short: short, Example: "  snowiz snapshot " + verb + " clean sno",
		Args: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the snapshot")
			}
			return cobra.MaximumNArgs(2)(command, args)
		},
		RunE: func(command *cobra.Command, args []string) error {
			return a.withLock("snapshot "+verb, steps.SnapshotKeys(), args[1:], func(rb *steps.Runbook, saved input) error {
				summary, err := work(command.Context(), a, rb, a.request(rb, saved), args[0])
				if err == nil {
					summary.Fields = map[string]string{"name": rb.State.Name, "domain": rb.Answers.Cluster.Domain(), "snapshot": args[0]}
					a.console.Summary(summary)
				}
				return err
			})
		},
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			switch {
			case len(args) == 1:
				return a.completeClusters(), cobra.ShellCompDirectiveNoFileComp
			case len(args) > 1 || verb == "create":
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return a.completeFromFacts(nil, snapshots.Names), cobra.ShellCompDirectiveNoFileComp
		},
	}
}

func createSnapshot(ctx context.Context, _ *app, rb *steps.Runbook, req steps.Request, name string) (ui.Summary, error) {
	return ui.Summary{
		Title: "The snapshot " + name + " of " + rb.Answers.Cluster.Domain() + " is taken",
		Notes: []string{fmt.Sprintf("`snowiz snapshot revert %s %s` goes back to it.", name, rb.State.Name)},
	}, rb.CreateSnapshot(ctx, req, name)
}

func revertSnapshot(ctx context.Context, a *app, rb *steps.Runbook, req steps.Request, name string) (ui.Summary, error) {
	reopen := func() (*steps.Runbook, steps.Request, error) {
		saved, err := a.saved(rb.State.Name, steps.SnapshotKeys())
		if err != nil {
			return nil, req, err
		}
		reverted := a.newRunbook(saved.resolved, rb.State)
		return reverted, a.request(reverted, saved), nil
	}
	return ui.Summary{
		Title: rb.Answers.Cluster.Domain() + " is back at the snapshot " + name,
		Notes: []string{"The saved answers went back with it. Applying a newer answers file makes its changes again."},
	}, rb.RevertSnapshot(ctx, req, name, reopen)
}

func deleteSnapshot(ctx context.Context, _ *app, rb *steps.Runbook, req steps.Request, name string) (ui.Summary, error) {
	return ui.Summary{Title: "The snapshot " + name + " is deleted"}, rb.DeleteSnapshot(ctx, req, name)
}

func listSnapshots(ctx context.Context, a *app, args []string) error {
	name, err := a.clusterName(args)
	if err != nil {
		return err
	}
	rb, saved, err := a.openWithAnswers(name, steps.StatusKeys())
	if err == nil {
		err = rb.RequireSnapshots(a.request(rb, saved))
	}
	if err != nil {
		return err
	}
	entries, err := rb.Snapshots().List(ctx)
	switch {
	case err != nil:
		return err
	case a.console.Mode == ui.ModeJSON:
		return a.console.JSON(append([]snapshots.Entry{}, entries...))
	case len(entries) == 0:
		a.console.Print("%s has no snapshots. `snowiz snapshot create SNAPSHOT %[1]s` takes one.", name)
		return nil
	}
	var rows [][]string
	for _, e := range entries {
		rows = append(rows, []string{e.Name, cluster.LocalTime(e.Time), cmp.Or(e.Version, "-"), e.Status})
	}
	a.console.Table([]string{"SNAPSHOT", "TAKEN", "VERSION", "STATUS"}, rows)
	return nil
}
