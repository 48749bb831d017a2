package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"snowiz/internal/atomicfile"
	"snowiz/internal/backup"
	"snowiz/internal/engine"
	"snowiz/internal/remote"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/internal/ui"
)

func (a *app) restoreCommand() *cobra.Command {
	var identities []string
	command := &cobra.Command{
		Use: "restore SOURCE [NAME]", Short: "Bring a cluster's folder back from its backup", Args: cobra.RangeArgs(1, 2),
		Long: `Bring a cluster's folder back from its backup, on any machine.

SOURCE is the backup's folder, as PATH or [USER@]HOST:PATH. Its newest build is
taken; name a build's own folder for another. NAME, a cluster's name or its
whole domain, chooses among several. An encrypted backup needs --identity.`,
		RunE: func(command *cobra.Command, args []string) error {
			place := backup.Parse(args[0])
			if place.Host != nil {
				place.Host.Runner = a.world.Run
			}
			keys := &keyring{console: a.console, home: a.sources.Home, paths: identities, args: args}
			found, err := newestBackup(command.Context(), place, args[1:], keys)
			if err != nil {
				return err
			}
			return a.restore(command.Context(), found)
		},
	}
	command.Flags().StringArrayVarP(&identities, "identity", "i", nil, "open an encrypted backup with the age or SSH private key in this `FILE`")
	return command
}

func (a *app) restore(ctx context.Context, found restorable) error {
	if err := a.refuseOtherWorld(found.Facts, found.Files[state.AnswersFile]); err != nil {
		return err
	}
	cluster, err := a.store.Lock(found.cluster, "restore")
	if err != nil {
		return err
	}
	defer cluster.Close()
	old, err := cluster.BackupFiles("")
	if err != nil {
		return err
	}
	files, err := a.filesToRestore(ctx, found, old)
	if err != nil {
		return err
	}
	rows := []ui.Row{{Label: "Build", Value: found.Facts.Seal.Build}, {Label: "Folder", Value: cluster.Dir}}
	if _, hadFacts := old[state.FactsFile]; hadFacts && len(changed(files, old)) > 0 {
		rows = append(rows, ui.Row{Label: "Brought back", Value: strings.Join(changed(files, old), ", ")})
	}
	aside := ""
	if displaces(files, old) {
		aside = filepath.Join(a.store.Root, "replaced", cluster.Name+time.Now().Format("-20060102-150405.000"))
		if err := atomicfile.WriteTree(aside, old); err != nil {
			return err
		}
		rows = append(rows, ui.Row{Label: "Replaced files", Value: aside})
	}
	if err := cluster.Restore(files); err != nil {
		return err
	}
	if err := a.stillDamaged(cluster.Name); err != nil {
		hint := "the backup has no better copy, so put one back by hand if you have one"
		if aside != "" {
			hint += "; the folder as it was is in " + aside
		}
		return engine.Failed("%s is not whole after taking what the backup has: %s", cluster.Dir, err).WithHint("%s", hint)
	}
	next := fmt.Sprintf("`snowiz status %s` shows it. To finish an install that was under way: `snowiz --non-interactive %s`.",
		cluster.Name, remote.QuoteIfNeeded(cluster.Path(state.AnswersFile)))
	a.console.Summary(ui.Summary{Title: found.Facts.Domain + " is restored", Rows: rows, Notes: append(found.notes, next)})
	return nil
}

// stillDamaged reads a folder as the next command will, and returns what is wrong with it.
func (a *app) stillDamaged(name string) error {
	folder, err := a.store.OpenReadOnly(name)
	if err != nil {
		return err
	}
	saved, err := a.saved(name, needsOf("credentials"))
	if err != nil {
		return err
	}
	names, err := steps.DamagedCredentials(folder, saved.resolved)
	if err == nil && len(names) > 0 {
		err = fmt.Errorf("missing or damaged: %s", strings.Join(names, ", "))
	}
	return err
}

// changed lists, in order, the files that are new or differ from the old.
func changed(files, old backup.Files) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool {
		was, present := old[name]
		return present && bytes.Equal(files[name], was)
	})
}

// displaces reports whether restoring these files would cost one of the old: at
// once, or when the next run deletes the builds that the restored facts do not name.
func displaces(files, old backup.Files) bool {
	_, newFacts := files[state.FactsFile]
	for name, was := range old {
		now, replaced := files[name]
		if replaced && !bytes.Equal(now, was) || !replaced && newFacts && strings.HasPrefix(name, state.BuildsDir+"/") {
			return true
		}
	}
	return false
}

// filesToRestore returns the files to take from a backup, given those that the cluster's folder has.
func (a *app) filesToRestore(ctx context.Context, found restorable, old backup.Files) (backup.Files, error) {
	folder, err := a.store.OpenReadOnly(found.cluster)
	if damaged, ok := errors.AsType[*state.DamagedError](err); ok && !damaged.Newer {
		return steps.Folder{Files: old}.Replace(found.Folder)
	}
	if err != nil {
		return nil, err
	}
	here, there := folder.Facts(), found.Facts
	local := steps.Folder{Facts: here, Files: old}
	effects := []string{
		"put the build " + found.Facts.Seal.Build + " with its answers and credentials into " + folder.Dir,
		"keep the files that this replaces under " + filepath.Join(a.store.Root, "replaced"),
	}
	switch latest := here.Backup.Latest().ID; {
	case local.Includes(found.Folder):
		return local.Mend(found.Folder)
	case here.Destroyed.After(there.Seal.Time):
		err = a.confirm(ctx, "Restore "+found.cluster+", which was destroyed after this backup was made?", effects)
	case !here.Started() || !here.Destroyed.IsZero():
	case here.Domain != there.Domain && here.InstallID != there.InstallID:
		err = engine.Refused("%s holds the cluster %s, and the backup is of another one, %s", folder.Dir, here.Domain, there.Domain).
			WithHint("restore it into a state folder of its own, with --state-dir")
	case here.Seal.Build != there.Seal.Build:
		err = a.confirm(ctx, "Replace the state of "+found.cluster+", which is of another build than the backup?", effects)
	case here.PKI.Revision > there.PKI.Revision, latest != "" && !there.Backup.Knows(latest) && len(there.Backup.Copies) < state.RememberedCopies:
		err = a.confirm(ctx, "Replace the state of "+found.cluster+", which has changes that the backup lacks?", effects)
	}
	if err != nil {
		return nil, err
	}
	return local.Replace(found.Folder)
}
