package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/internal/ui"
)

func (a *app) destroyCommand() *cobra.Command {
	command := a.clusterCommand("destroy", "Remove all that an install made; keep the answers and the backup", func(command *cobra.Command, args []string) error {
		return a.locked(command, args, func(in *steps.Install, saved input) error { return a.destroy(command.Context(), in, saved) })
	})
	command.Flags().StringSliceVar(&a.skip, "skip", nil, "leave what these `STEPS` made, and list it for removal by hand")
	return command
}

func (a *app) destroy(ctx context.Context, in *steps.Install, saved input) error {
	teardown, refusal := a.planDestroy(ctx, in, saved)
	notes, stale := in.Backups().RefuseStaleErase(ctx)
	err := cmp.Or(stale, refusal) // an outdated state explains the other reasons
	if err != nil {
		return err
	}
	domain := in.Answers.Cluster.Domain()
	if lines := teardown.Actions(); len(lines) > 0 {
		for _, line := range teardown.Left() {
			lines = append(lines, "left to you: "+line)
		}
		if err := a.confirm(ctx, "Destroy "+domain+"?", append(notes, lines...)); err != nil {
			return err
		}
	}
	if err := teardown.Begin(); err != nil {
		return fmt.Errorf("this destroy removed nothing: %w", err)
	}
	list := teardown.Steps()
	err = a.watch(ctx, in, ui.Job{Steps: engine.Removable(list)}, func(ctx context.Context, stream *engine.Stream) error {
		return engine.Undo(ctx, list, stream, in.Net.Pause)
	})
	if err != nil {
		hint := "run `snowiz destroy " + in.State.Name + "` again"
		if failed, ok := errors.AsType[*engine.StepError](err); ok {
			hint += "; or, " + steps.WayOut(in.State.Name, a.skip, failed.Step)
		}
		// This comes first to set the exit code: a late refusal is a failure, since something may have changed.
		return errors.Join(engine.Failed("%s is only partly destroyed; its credentials are kept", domain).WithHint("%s", hint), err)
	}
	if err := teardown.Finish(); err != nil {
		return fmt.Errorf("%s is destroyed, but its state folder is not cleaned up yet: %w", domain, err)
	}
	a.console.Summary(destroySummary(in.State, domain, teardown))
	return nil
}

// planDestroy works out what a destroy would do, or returns every reason to refuse it.
func (a *app) planDestroy(ctx context.Context, in *steps.Install, saved input) (steps.Teardown, error) {
	list := in.Steps(nil)
	selected, err := engine.Select(engine.Removable(list), nil, a.skip)
	if err != nil {
		return steps.Teardown{}, err
	}
	if err := saved.require(func(key string) bool { return in.RequiresToDestroy(selected, key) }); err != nil {
		stuck := slices.DeleteFunc(slices.Sorted(maps.Keys(selected)), func(id string) bool {
			return saved.require(func(key string) bool { return in.RequiresToDestroy(engine.Selection{id: true}, key) }) == nil
		})
		return steps.Teardown{}, engine.Invalid("%w", err).WithHint("nothing was changed; %s", steps.WayOut(in.State.Name, a.skip, stuck...))
	}
	// An interrupted run may have left the resolver stopped, and then no name resolves.
	if selected[steps.LocalDNS] && resolverUnverified(in.State) {
		err := a.watch(ctx, in, ui.Job{}, func(ctx context.Context, stream *engine.Stream) error {
			return in.SettleResolver(ctx, stream.Reporter(steps.LocalDNS))
		})
		if err != nil {
			return steps.Teardown{}, errors.Join(err, engine.Failed("nothing was removed").WithHint("%s", steps.WayOut(in.State.Name, a.skip, steps.LocalDNS)))
		}
	}
	in.State.Hold()
	if err := in.RefuseOrphans(ctx); err != nil {
		return steps.Teardown{}, err
	}
	plan, err := engine.PlanUndo(ctx, list, in.Net.Pause)
	if err != nil {
		return steps.Teardown{}, err
	}
	teardown := steps.NewTeardown(in.State, plan, selected, a.skip)
	if ctx.Err() != nil {
		return teardown, ctx.Err()
	}
	return teardown, teardown.Refusal()
}

func destroySummary(cluster *state.Cluster, domain string, teardown steps.Teardown) ui.Summary {
	summary := ui.Summary{
		Title: domain + " is destroyed", Rows: []ui.Row{{Label: "Answers", Value: cluster.Path(state.AnswersFile)}},
		Notes: []string{"The answers and any backup are kept: `snowiz rebuild " + cluster.Name + "` installs again from them."},
	}
	left := teardown.Left()
	if len(left) == 0 { // a place that the answers no longer name may have been out of reach
		left = steps.RecordsLeft(cluster.Facts().DNS)
	}
	again := "`snowiz destroy " + cluster.Name + "` tries what is left again."
	switch {
	case teardown.KeepsCluster():
		summary.Title = domain + " is not destroyed"
		summary.Notes = []string{"The cluster may still run, so its credentials are kept. " + again + " If the machine is gone for good, delete " + cluster.Dir + "."}
	case len(left) > 0:
		summary.Title += ", with parts left"
		summary.Notes = append(summary.Notes, again)
	}
	if len(left) > 0 {
		summary.Notes = slices.Insert(summary.Notes, 0, "Left to you:\n- "+strings.Join(left, "\n- "))
	}
	return summary
}
