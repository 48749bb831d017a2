package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"snowiz/internal/engine"
	"snowiz/internal/steps"
)

func (a *app) rebuildCommand() *cobra.Command {
	var file string
	command := a.clusterCommand("rebuild", "Install a cluster again, on new disks", func(command *cobra.Command, args []string) error {
		purpose := "rebuild"
		if file != "" {
			purpose = "rebuild --answers"
		}
		return a.lockedFor(purpose, args, func(in *steps.Install, given input) (err error) {
			if file != "" {
				if given, err = a.readFile([]string{file}); err != nil {
					return err
				}
				if name := given.resolved.Cluster.Name; name != in.State.Name {
					return engine.Invalid("%s describes the cluster %s, not %s", file, name, in.State.Name)
				}
				if given, err = a.keepDNSKeys(given, in.State); err != nil {
					return err
				}
			}
			return a.rebuild(command.Context(), a.newInstall(given.resolved, in.State), given)
		})
	})
	command.Flags().StringVar(&file, "answers", "", "install from this `FILE` instead of the saved answers; frozen ones may differ")
	return a.runFlags(command)
}

func (a *app) rebuild(ctx context.Context, in *steps.Install, given input) error {
	if err := given.newBuild.Err(); err != nil {
		return err
	}
	in.State.Hold()
	facts := in.State.Facts()
	notes, err := in.Backups().RefuseStaleErase(ctx)
	if err != nil {
		return err
	}
	if facts.Sealed() {
		if err := a.rehearse(ctx, given); err != nil {
			return err
		}
	}
	if facts.Sealed() || facts.Replacing.Build != "" {
		question := "Erase " + facts.Domain + " and install it again?"
		if err := a.confirm(ctx, question, append(notes,
			"erase the cluster with its workloads, volumes and images", "make new credentials", "keep the machine, its DNS records and the old backup",
		)); err != nil {
			return err
		}
	}
	if err := in.BeginRebuild(); err != nil {
		return err
	}
	err = a.converge(ctx, in, given)
	if engine.IsTransient(err) || errors.Is(err, context.Canceled) || !in.State.Facts().Rebuilding {
		return err
	}
	return errors.Join(err, in.EndRebuild())
}

// rehearse runs a rebuild's checks and plan on a copy of the state, so that a refusal
// leaves the old cluster sealed, as it was.
func (a *app) rehearse(ctx context.Context, given input) error {
	in, err := a.imagine(given)
	if err == nil {
		err = in.BeginRebuild()
	}
	if err != nil {
		return err
	}
	arranged, err := a.arrange(in, given)
	if err != nil {
		return err
	}
	if err := in.Refusal(engine.RunChecks(ctx, arranged.checks, in.Pace.Check)); err != nil {
		return err
	}
	plan, err := engine.Plan(ctx, in.Steps(nil))
	if err != nil {
		return err
	}
	return steps.Conflicts(plan)
}

// callOffRebuild keeps an install, or its plan, from erasing a cluster for a rebuild that was left unfinished.
func callOffRebuild(ctx context.Context, in *steps.Install, given input) (input, error) {
	calledOff, err := in.CallOffRebuild(ctx)
	if given.calledOff = calledOff; calledOff {
		given.warnings = []engine.Warning{{
			Text: "an unfinished rebuild had not erased the cluster yet; this run calls it off, and keeps the cluster",
			Hint: "`snowiz rebuild " + in.State.Name + "` begins it anew",
		}}
	}
	return given, err
}
