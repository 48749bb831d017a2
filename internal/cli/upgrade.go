package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/ui"
)

func upgradeCommand(a *app) *cobra.Command {
	var wanted steps.UpgradeRequest
	command := clusterCommand(a, "upgrade", "List the versions that a cluster can be upgraded to, or upgrade it", func(command *cobra.Command, args []string) error {
		switch {
		case wanted.To != "":
			return upgrade(command.Context(), a, args, wanted)
		case command.Flags().Changed("to") || wanted.Snapshot != "":
			return engine.Invalid("no version was given").WithHint("add --to VERSION; without flags, this command lists the versions")
		}
		return listUpgrades(command.Context(), a, args)
	})
	command.Example = `  snowiz upgrade sno                                  what the cluster offers
  snowiz upgrade sno --to 4.20.33                     upgrade, and follow it
  snowiz upgrade sno --to 4.21 --snapshot old --yes   unattended, with a way back`
	command.Flags().StringVar(&wanted.To, "to", "", "upgrade to this `VERSION`: a release, or the newest of a minor such as 4.21")
	command.Flags().StringVar(&wanted.Snapshot, "snapshot", "", "first take a snapshot with this `NAME`")
	return command
}

func upgrade(ctx context.Context, a *app, args []string, wanted steps.UpgradeRequest) error {
	return a.withLock("upgrade", steps.UpgradeKeys(), args, func(rb *steps.Runbook, saved input) error {
		defer rb.Close()
		upgraded, err := rb.Upgrade(ctx, a.request(rb, saved), wanted)
		if err != nil {
			return err
		}
		summary := ui.Summary{Title: rb.Answers.Cluster.Domain() + " runs " + rb.Product() + " already", Fields: rb.Fields()}
		if upgraded {
			summary.Title = rb.Answers.Cluster.Domain() + " is upgraded to " + rb.Product()
			summary.Notes = []string{"The saved answers name the new version. An answers file that names the old one still applies."}
		}
		a.console.Summary(summary)
		return nil
	})
}

func listUpgrades(ctx context.Context, a *app, args []string) error {
	rb, err := a.openNamed(steps.UpgradeKeys(), args)
	if err != nil {
		return err
	}
	defer rb.Close()
	offer, err := rb.Offer(ctx)
	if err != nil {
		return err
	}
	name := rb.State.Name
	if offer.Version != rb.PinnedVersion() && offer.UpgradingTo == "" {
		// The list is worth showing even if another snowiz holds the lock, and the next run notices it too.
		_ = a.withLock("upgrade", steps.UpgradeKeys(), []string{name}, func(rb *steps.Runbook, saved input) error {
			defer rb.Close()
			_, err := rb.NoticeUpgrade(ctx, a.request(rb, saved))
			return err
		})
	}
	if a.console.Mode == ui.ModeJSON {
		return a.console.JSON(offer)
	}
	a.console.Summary(offerSummary(name, rb.Answers.Cluster.Domain()+" runs "+rb.DistributionName()+" "+offer.Version, offer))
	return nil
}

func offerSummary(name, title string, offer cluster.Offer) ui.Summary {
	summary := ui.Summary{Title: title}
	if offer.Channel != "" {
		summary.Title += ", on the channel " + offer.Channel
	}
	for _, update := range offer.Updates {
		row := ui.Row{Label: update.Version, Value: "recommended"}
		if !update.Recommended {
			row.Value = "has known risks"
			for _, risk := range update.Risks {
				summary.Notes = append(summary.Notes, update.Version+": "+risk)
			}
		}
		summary.Rows = append(summary.Rows, row)
	}
	summary.Notes = append(summary.Notes, offer.Notes...)
	switch best := slices.IndexFunc(offer.Updates, func(u cluster.Update) bool { return u.Recommended }); {
	case offer.UpgradingTo != "":
		summary.Notes = append(summary.Notes, fmt.Sprintf("An upgrade is under way: `snowiz upgrade %s --to %s` follows it.", name, offer.UpgradingTo))
	case len(offer.Updates) == 0:
		none := "No newer version is on offer."
		if offer.Channel != "" {
			none = "This channel offers no newer version."
		}
		summary.Notes = slices.Insert(summary.Notes, 0, none)
	default:
		summary.Notes = append(summary.Notes, fmt.Sprintf("`snowiz upgrade %s --to %s` upgrades it.", name, offer.Updates[max(best, 0)].Version))
	}
	return summary
}

// followVersion lets answers apply to a cluster that has been upgraded since they were
// written, by snowiz or by oc. A folder that is open read-only learns of that only in memory.
func (a *app) followVersion(ctx context.Context, given input, folder *state.Cluster) (input, error) {
	wanted := &given.resolved.Cluster.Version
	if steps.NamesOtherVersion(folder.View(), *wanted) {
		if saved, err := a.saved(folder.Name, steps.UpgradeKeys()); err == nil {
			rb := a.newRunbook(saved.resolved, folder)
			defer rb.Close()
			req := a.request(rb, saved)
			// The run that follows saves the given answers.
			req.Note, req.EditAnswers = func(string) {}, func(func(*answers.Draft) *answers.Draft) error { return nil }
			if _, err := rb.NoticeUpgrade(ctx, req); err != nil {
				return given, err
			}
		}
	}
	if running, outgrown := steps.OutgrownVersion(folder.View(), *wanted); outgrown {
		given.warnings = append(given.warnings, engine.Warning{
			Text: fmt.Sprintf("cluster.version is %s, but the cluster has been upgraded to %s, which it keeps", *wanted, folder.Facts().Release.Version),
			Hint: "set cluster.version to " + running + " in your file",
		})
		*wanted = running
		given.draft.Set("cluster.version", running)
	}
	return given, nil
}
