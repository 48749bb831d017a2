package backups

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"

	"snowiz/internal/backup"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// Salvage repairs a cluster's folder with the credentials that lie beside a damaged archive,
// if they fit that folder's digests. With nothing to take, it returns the damage.
func (r Restorer) Salvage(ctx context.Context, damaged *DamagedArchiveError) (Restored, error) {
	manifest, _ := damaged.Copy.Manifest()
	build := cmp.Or(manifest.Build, state.BuildOf(path.Base(damaged.Copy.Location.Dir)))
	names, err := r.Store.Names()
	if err != nil {
		return Restored{}, err
	}
	i := slices.IndexFunc(names, func(name string) bool {
		folder, err := r.Store.OpenReadOnly(name)
		return err == nil && cmp.Or(folder.View().Seal.Build, folder.View().Replacing.Build) == build
	})
	if i < 0 {
		return Restored{}, damaged
	}
	loose, err := damaged.Copy.Location.ReadLooseFiles(ctx)
	if err != nil {
		return Restored{}, err
	}
	folder, err := r.Store.Open(names[i], "restore")
	if err != nil {
		return Restored{}, err
	}
	defer folder.Close()
	old, err := folder.BackupFiles("")
	if err != nil {
		return Restored{}, err
	}
	files := missingFrom(old, folder.View().Digests, build, loose)
	if len(files) == 0 {
		return Restored{}, damaged
	}
	return r.write(folder, files, old)
}

// missingFrom returns the whole loose files of which a folder has no whole copy.
func missingFrom(folder backup.Files, digests state.Digests, build string, loose backup.Files) backup.Files {
	files := cluster.WholeLooseFiles(digests, build, loose)
	maps.DeleteFunc(files, func(name string, _ []byte) bool { return cluster.Whole(digests, name, folder[name]) })
	return files
}
