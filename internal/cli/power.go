package cli

import (
	"context"

	"github.com/spf13/cobra"

	"snowiz/internal/steps"
	"snowiz/internal/ui"
)

func stopCommand(a *app) *cobra.Command {
	return powerCommand(a, "stop", "Shut a cluster down cleanly", func(*steps.Runbook) string { return "is off" }, (*steps.Runbook).Stop)
}

func startCommand(a *app) *cobra.Command {
	return powerCommand(a, "start", "Power a cluster on, approve its nodes' certificate requests, and wait until it is healthy", (*steps.Runbook).StartOutcome, (*steps.Runbook).Start)
}

func powerCommand(a *app, name, short string, outcome func(*steps.Runbook) string, run func(*steps.Runbook, context.Context, steps.Request) error) *cobra.Command {
	command := clusterCommand(a, name, short, func(command *cobra.Command, args []string) error {
		return a.withLock(name, steps.StatusKeys(), args, func(rb *steps.Runbook, saved input) error {
			err := run(rb, command.Context(), a.request(rb, saved))
			if err == nil {
				a.console.Summary(ui.Summary{Title: rb.Answers.Cluster.Domain() + " " + outcome(rb), Fields: rb.Fields()})
			}
			return err
		})
	})
	command.Example = "  snowiz " + name + " sno"
	return command
}
