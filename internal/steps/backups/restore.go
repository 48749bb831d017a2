package backups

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

	"snowiz/internal/atomicfile"
	"snowiz/internal/backup"
	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// Restorer brings clusters' folders back from their backups.
type Restorer struct {
	Store state.Store
	// Confirm asks before a folder is replaced that may be newer than the backup.
	Confirm func(ctx context.Context, question string, effects []string) error
	// Reopen reads a restored folder as the next command will.
	Reopen func(name string) (*Backups, error)
}

// Restored says what a restore did.
type Restored struct {
	Dir         string   // the cluster's folder
	Changed     []string // the files that were brought back, if the folder had a state before
	ReplacedDir string   // where the folder's earlier files are kept, if one would have been lost
}

// Restore writes a backup into its cluster's folder. It fails if a credential is still damaged afterwards.
func (r Restorer) Restore(ctx context.Context, found Found) (Restored, error) {
	folder, err := r.Store.Lock(found.Cluster, "restore")
	if err != nil {
		return Restored{}, err
	}
	defer folder.Close()
	old, err := folder.BackupFiles("")
	if err != nil {
		return Restored{}, err
	}
	files, err := r.filesToRestore(ctx, found, old)
	if err != nil {
		return Restored{}, err
	}
	return r.write(folder, files, old)
}

// write puts files into a locked folder, and keeps the old ones if any would be lost.
func (r Restorer) write(folder *state.Cluster, files, old backup.Files) (Restored, error) {
	result := Restored{Dir: folder.Dir}
	if _, hadFacts := old[state.FactsFile]; hadFacts {
		result.Changed = changed(files, old)
	}
	if losesFiles(files, old) {
		result.ReplacedDir = filepath.Join(r.Store.Root, "replaced", folder.Name+time.Now().Format("-20060102-150405.000"))
		if err := atomicfile.WriteTree(result.ReplacedDir, old); err != nil {
			return result, err
		}
	}
	if err := folder.Restore(files); err != nil {
		return result, err
	}
	if err := r.verify(folder.Name); err != nil {
		hint := "the backup has no better copy, so put one back by hand if you have one"
		if result.ReplacedDir != "" {
			hint += "; the folder as it was is in " + result.ReplacedDir
		}
		return result, engine.Failed("%s is still damaged after restoring what the backup has: %s", folder.Dir, err).WithHint("%s", hint)
	}
	return result, nil
}

// verify returns what is wrong with a restored folder.
func (r Restorer) verify(name string) error {
	restored, err := r.Reopen(name)
	if err != nil {
		return err
	}
	names, err := restored.Damaged()
	if err == nil && len(names) > 0 {
		err = fmt.Errorf("missing or damaged: %s", strings.Join(names, ", "))
	}
	return err
}

// filesToRestore returns the files to take from a backup, given those that the cluster's folder has.
func (r Restorer) filesToRestore(ctx context.Context, found Found, old backup.Files) (backup.Files, error) {
	folder, err := r.Store.OpenReadOnly(found.Cluster)
	if damaged, ok := errors.AsType[*state.DamagedError](err); ok && !damaged.Newer {
		return Folder{Files: old}.replace(found.Folder)
	}
	if err != nil {
		return nil, err
	}
	here, there := folder.Facts(), found.Facts
	local := Folder{Facts: here, Files: old}
	effects := []string{
		"put the build " + found.Facts.Seal.Build + " with its answers and credentials into " + folder.Dir,
		"keep the files that this replaces under " + filepath.Join(r.Store.Root, "replaced"),
	}
	switch latest, phase := here.Backup.Latest().ID, cluster.PhaseOf(here); {
	case local.includes(found.Folder):
		return local.repair(found.Folder)
	case here.Destroyed.After(there.Seal.Time):
		err = r.Confirm(ctx, "Restore "+found.Cluster+", which was destroyed after this backup was made?", effects)
	case phase == cluster.PhaseNew || phase.Destroyed():
	case here.Domain != there.Domain && here.InstallID != there.InstallID:
		err = engine.Refused("%s holds the cluster %s, and the backup is of another one, %s", folder.Dir, here.Domain, there.Domain).
			WithHint("restore it into a state folder of its own, with --state-dir")
	case here.Seal.Build != there.Seal.Build:
		err = r.Confirm(ctx, "Replace the state of "+found.Cluster+", which is of another build than the backup?", effects)
	case here.PKI.Revision > there.PKI.Revision, latest != "" && !there.Backup.Knows(latest) && len(there.Backup.Copies) < state.RememberedCopies:
		err = r.Confirm(ctx, "Replace the state of "+found.Cluster+", which has changes that the backup lacks?", effects)
	}
	if err != nil {
		return nil, err
	}
	return local.replace(found.Folder)
}

// changed lists, in order, the files that are new or differ from the old.
func changed(files, old backup.Files) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool {
		was, present := old[name]
		return present && bytes.Equal(files[name], was)
	})
}

// losesFiles reports whether restoring these files would cost one of the old: at
// once, or when the next run deletes the builds that the restored facts do not name.
func losesFiles(files, old backup.Files) bool {
	_, newFacts := files[state.FactsFile]
	for name, was := range old {
		now, replaced := files[name]
		if replaced && !bytes.Equal(now, was) || !replaced && newFacts && strings.HasPrefix(name, state.BuildsDir+"/") {
			return true
		}
	}
	return false
}
