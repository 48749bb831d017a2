package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"snowiz/internal/answers"
	"snowiz/internal/backup"
	"snowiz/internal/remote"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/internal/steps/backups"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/ui"
)

func restoreCommand(a *app) *cobra.Command {
	var identities []string
	command := &cobra.Command{
		Use: "restore SOURCE [NAME]", Short: "Bring a cluster's folder back from its backup", Args: cobra.RangeArgs(1, 2),
		Long: `Bring a cluster's folder back from its backup, on any machine.

SOURCE is the backup's folder, as PATH or [USER@]HOST:PATH. Its newest build is
taken; name a build's own folder for another. NAME, a cluster's name or its
whole domain, chooses among several. An encrypted backup needs --identity.`,
		Example: `  snowiz restore ~/backups/sno
  snowiz restore root@pve1.lab.example:/backups sno --identity ~/.ssh/id_ed25519`,
		RunE: func(command *cobra.Command, args []string) error {
			place := backup.Parse(args[0])
			if place.Host != nil {
				place.Host.Runner = a.world.Run
			}
			keys := &keyring{console: a.console, home: a.sources.Home, paths: identities, args: args}
			found, err := backups.FindNewest(command.Context(), backups.Source{Location: place, Text: args[0], Open: keys.open}, args[1:])
			if damaged, ok := errors.AsType[*backups.DamagedArchiveError](err); ok {
				return salvage(command.Context(), a, damaged)
			}
			if err != nil {
				return err
			}
			return restore(command.Context(), a, found)
		},
	}
	command.Flags().StringArrayVarP(&identities, "identity", "i", nil, "open an encrypted backup with the age or SSH private key in this `FILE`")
	return command
}

func (a *app) restorer() backups.Restorer {
	reopen := func(name string) (*backups.Backups, error) {
		rb, err := a.openSaved(name, steps.CredentialKeys())
		if err != nil {
			return nil, err
		}
		return rb.Backups, nil
	}
	return backups.Restorer{Store: a.store, Confirm: a.confirm, Reopen: reopen}
}

func salvage(ctx context.Context, a *app, damaged *backups.DamagedArchiveError) error {
	restored, err := a.restorer().Salvage(ctx, damaged)
	if err != nil {
		return err
	}
	a.console.Summary(ui.Summary{Title: "The credentials are restored", Rows: restoredRows(restored), Notes: []string{fmt.Sprintf(
		"They lay beside the archive in %s, which is damaged. `snowiz --non-interactive %s` writes it again.",
		damaged.Copy.Location, remote.QuoteIfNeeded(filepath.Join(restored.Dir, state.AnswersFile)))}})
	return nil
}

func restoredRows(restored backups.Restored) []ui.Row {
	rows := []ui.Row{{Label: "Folder", Value: restored.Dir}}
	if len(restored.Changed) > 0 {
		rows = append(rows, ui.Row{Label: "Brought back", Value: strings.Join(restored.Changed, ", ")})
	}
	if restored.ReplacedDir != "" {
		rows = append(rows, ui.Row{Label: "Replaced files", Value: restored.ReplacedDir})
	}
	return rows
}

func restore(ctx context.Context, a *app, found backups.Found) error {
	if err := a.refuseOtherWorld(found.Facts, found.Files[state.AnswersFile]); err != nil {
		return err
	}
	restored, err := a.restorer().Restore(ctx, found)
	if err != nil {
		return err
	}
	a.linkKubeconfig(found.Cluster)
	rows := append([]ui.Row{{Label: "Build", Value: found.Facts.Seal.Build}}, restoredRows(restored)...)
	next := fmt.Sprintf("`snowiz status %s` shows it. To finish an install that was under way: `snowiz --non-interactive %s`.",
		found.Cluster, remote.QuoteIfNeeded(filepath.Join(restored.Dir, state.AnswersFile)))
	a.console.Summary(ui.Summary{Title: found.Facts.Domain + " is restored", Rows: rows, Notes: append(found.Notes, next)})
	return nil
}

// linkKubeconfig gives a restored kubeconfig its lasting path. Without that, commands name the file itself.
func (a *app) linkKubeconfig(name string) {
	_ = a.withLock("restore", steps.CredentialKeys(), []string{name}, func(rb *steps.Runbook, _ input) error {
		rb.LinkKubeconfig()
		return nil
	})
}

// restoreHint returns the command that restores a cluster's folder, as far as the answers in it tell.
func (a *app) restoreHint(dir string) string {
	saved, err := a.loadSaved(filepath.Base(dir), answers.Needs{"cluster.name", "cluster.baseDomain", "backup.dir", "backup.ssh"})
	if err != nil {
		return "snowiz restore SOURCE"
	}
	return cluster.RestoreCommand(saved.resolved)
}
