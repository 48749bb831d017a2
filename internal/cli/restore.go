package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"snowiz/internal/atomicfile"
	"snowiz/internal/backup"
	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/internal/ui"
)

func (a *app) restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use: "restore SOURCE [NAME]", Short: "Bring a cluster's folder back from its backup", Args: cobra.RangeArgs(1, 2),
		Long: `Bring a cluster's folder back from its backup, on any machine.

SOURCE is the backup's folder, as PATH or [USER@]HOST:PATH. Its newest build is
taken; name a build's own folder for another. NAME, a cluster's name or its
whole domain, chooses among several.`,
		RunE: func(command *cobra.Command, args []string) error {
			found, err := a.newestBackup(command.Context(), args[0], args[1:])
			if err != nil {
				return err
			}
			return a.restore(command.Context(), found)
		},
	}
}

func (a *app) restore(ctx context.Context, found restorable) error {
	if err := a.refuseOtherWorld(found.facts, found.Files[state.AnswersFile]); err != nil {
		return err
	}
	cluster, err := a.store.Lock(found.Cluster, "restore")
	if err != nil {
		return err
	}
	defer cluster.Close()
	summary := ui.Summary{
		Title: found.facts.Domain + " is restored",
		Rows:  []ui.Row{{Label: "Build", Value: found.facts.Seal.Build}, {Label: "Folder", Value: cluster.Dir}},
		Notes: append(found.notes, fmt.Sprintf("`snowiz status %s` shows it. To finish an install that was under way: `snowiz --non-interactive %s`.",
			cluster.Name, cluster.Path(state.AnswersFile))),
	}
	files, err := a.reconcile(ctx, found)
	if err != nil {
		return err
	}
	old, err := cluster.Keepsakes("")
	if err != nil {
		return err
	}
	if displaces(files, old) {
		aside := filepath.Join(a.store.Root, "replaced", cluster.Name+time.Now().Format("-20060102-150405.000"))
		if err := atomicfile.WriteTree(aside, old); err != nil {
			return err
		}
		summary.Rows = append(summary.Rows, ui.Row{Label: "Replaced files", Value: aside})
	}
	if err := cluster.Restore(files); err != nil {
		return err
	}
	a.console.Summary(summary)
	return nil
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

// reconcile returns the files to take from a backup, given what the cluster's folder has.
func (a *app) reconcile(ctx context.Context, found restorable) (backup.Files, error) {
	files := maps.Clone(found.Files)
	folder, err := a.store.Peek(found.Cluster)
	if damaged, ok := errors.AsType[*state.DamagedError](err); ok && !damaged.Newer {
		return files, nil
	}
	if err != nil {
		return nil, err
	}
	here, there := folder.Facts(), found.facts
	switch {
	case here.Seal.Build == there.Seal.Build && here.PKI.Revision >= there.PKI.Revision:
		// What is here is at least as new, so only what is missing or damaged is taken.
		maps.DeleteFunc(files, func(name string, kept []byte) bool {
			data, err := folder.ReadFile(name)
			return err == nil && (steps.Intact(name, data) || !steps.Intact(name, kept))
		})
		return files, nil
	case here.Destroyed.After(there.Seal.Time):
		err = a.confirm(ctx, "Restore "+found.Cluster+", which was destroyed after this backup was made?", nil)
	case !here.Started() || !here.Destroyed.IsZero():
	case here.Domain != there.Domain && here.InstallID != there.InstallID:
		err = engine.Refused("%s holds the cluster %s, and the backup is of another one, %s", folder.Dir, here.Domain, there.Domain).
			WithHint("restore it into a state folder of its own, with --state-dir")
	case here.Seal.Build != there.Seal.Build:
		err = a.confirm(ctx, "Replace the state of "+found.Cluster+", which is of another build than the backup?", nil)
	}
	if err == nil && len(here.Merged) > 0 { // those contexts are in this workstation's files
		there.Merged = here.Merged
		files[state.FactsFile], err = state.Encode(there)
	}
	return files, err
}
