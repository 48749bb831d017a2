package cluster

import (
	"cmp"
	"os"
	"slices"

	"snowiz/internal/answers"
	"snowiz/internal/backup"
	"snowiz/internal/proc"
	"snowiz/internal/remote"
)

// BackupPlace returns where the answers keep the backup. Its Dir is empty if there is none.
func BackupPlace(b answers.Backup, run proc.Runner) backup.Location {
	place := backup.Location{Dir: b.Dir}
	if b.SSH != "" {
		place.Host = &remote.Host{Runner: run, Target: b.SSH}
	}
	return place
}

// RestoreCommand returns the command that restores this cluster, for a hint.
func (c *Cluster) RestoreCommand() string { return RestoreCommand(c.Answers) }

// RestoreCommand returns the command that restores the answers' cluster. It names
// the domain, since several clusters may share a backup folder.
func RestoreCommand(a *answers.Answers) string {
	return "snowiz restore " + RestoreSource(a.Backup) + " " + a.Cluster.Domain()
}

// RestoreSource returns the arguments of `snowiz restore` that name the backup:
// its place, and its key if it is encrypted.
func RestoreSource(b answers.Backup) string {
	source := remote.QuoteIfNeeded(cmp.Or(BackupPlace(b, nil).String(), "SOURCE"))
	if !b.Encrypted {
		return source
	}
	key := "KEY_FILE"
	if i := slices.IndexFunc(b.KeyFiles, func(path string) bool { _, err := os.Stat(path); return err == nil }); i >= 0 {
		key = remote.QuoteIfNeeded(b.KeyFiles[i])
	}
	return source + " --identity " + key
}
