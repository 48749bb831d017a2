package steps

import (
	"cmp"
	"os"
	"slices"

	"snowiz/internal/answers"
	"snowiz/internal/backup"
	"snowiz/internal/proc"
	"snowiz/internal/remote"
)

func (in *Install) backupPlace() backup.Place { return backupPlaceOf(in.Answers.Backup, in.Run) }

func backupPlaceOf(b answers.Backup, run proc.Runner) backup.Place {
	place := backup.Place{Dir: b.Dir}
	if b.SSH != "" {
		place.Host = &remote.Host{Runner: run, Target: b.SSH}
	}
	return place
}

// buildBackup is the sealed build's own folder, so no other build's is overwritten.
func (in *Install) buildBackup() backup.Place {
	return in.backupPlace().Join(in.State.Facts().Seal.Build)
}

// restoreSource is what a hint gives to `snowiz restore` for a cluster that may be another one.
func (in *Install) restoreSource() string { return restoreSource(in.Answers.Backup) }

func (in *Install) restoreCommand() string { return RestoreCommand(in.Answers) }

// RestoreCommand returns the command that restores the answers' cluster. It names
// the domain, since several clusters may share a backup folder.
func RestoreCommand(a *answers.Answers) string {
	return "snowiz restore " + restoreSource(a.Backup) + " " + a.Cluster.Domain()
}

// restoreSource is the backup's place, with the key if it is encrypted.
func restoreSource(b answers.Backup) string {
	source := ShellWord(cmp.Or(backupPlaceOf(b, nil).String(), "SOURCE"))
	if !b.Encrypted {
		return source
	}
	key := "KEY_FILE"
	if i := slices.IndexFunc(b.KeyFiles, func(path string) bool { _, err := os.Stat(path); return err == nil }); i >= 0 {
		key = ShellWord(b.KeyFiles[i])
	}
	return source + " --identity " + key
}
