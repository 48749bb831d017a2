package cluster

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"snowiz/internal/backup"
	"snowiz/internal/state"
)

// RecoveryHint says how to get a missing or damaged credential back. It advises a
// restore unless the backup is seen to have no good copy, and then says what else can be done.
func (c *Cluster) RecoveryHint(file string) string {
	restore, given := "bring it back with `"+c.RestoreCommand()+"`", c.Answers.Backup
	switch {
	case given.Dir == "":
		return "there is no backup.dir, so put a copy back if you have one; " + c.withoutCopy(file)
	case given.SSH != "": // the commands that show credentials work offline
		return restore + "; if the backup has no good copy, " + c.withoutCopy(file)
	case c.localBackupLacks(file):
		return "the backup in " + given.Dir + " has no good copy, so restore from an earlier backup.dir, or put a copy back, if you have one; " + c.withoutCopy(file)
	}
	return restore
}

// withoutCopy says what can be done about a credential of which there is no copy.
func (c *Cluster) withoutCopy(file string) string {
	rebuild := "`snowiz rebuild " + c.State.Name + "` would make a new cluster"
	switch {
	case !strings.HasPrefix(file, state.BuildsDir+"/"), state.IsUserPassword(file):
		return "once the file is deleted, a run makes a new one"
	case strings.HasSuffix(file, state.Password):
		return "the kubeconfig works without it, and " + rebuild
	case strings.HasSuffix(file, state.Kubeconfig) && c.Answers.IsOpenShift():
		return "`oc login` works with the password that `snowiz credentials " + c.State.Name + "` shows, and " + rebuild
	case strings.HasSuffix(file, state.Kubeconfig):
		return "once the file is deleted, a run copies it from the node again"
	}
	return rebuild
}

// localBackupLacks reports whether a backup on this workstation is seen to have no whole copy of a file.
func (c *Cluster) localBackupLacks(file string) bool {
	facts := c.State.Facts()
	build := cmp.Or(facts.Seal.Build, facts.Replacing.Build)
	kept, _, err := BackupPlace(c.Answers.Backup, nil).Read(context.Background(), c.State.View().BackupFolder(build), false)
	switch manifest, described := kept.Manifest(); {
	case err != nil:
		return false
	case !described: // as in a backup of the first release
		return !kept.Exists()
	case kept.Verified():
		return !slices.Contains(manifest.Whole, file)
	}
	return WholeLooseFiles(facts.Digests, build, kept.LooseFiles())[file] == nil
}

// WholeLooseFiles returns the credentials from beside a build's archive that fit their
// digests, by their names in the cluster's folder.
func WholeLooseFiles(digests state.Digests, build string, loose backup.Files) backup.Files {
	files := backup.Files{}
	for _, name := range []string{state.Kubeconfig, state.Password} {
		if file, data := state.BuildFile(build, name), loose[path.Base(name)]; Whole(digests, file, data) {
			files[file] = data
		}
	}
	return files
}
