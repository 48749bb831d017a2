package steps

import "snowiz/internal/backup"

// buildBackup is the sealed build's own folder, so no other build's is overwritten.
func (in *Install) buildBackup() backup.Location {
	return in.backupPlace().Join(in.State.Facts().Seal.Build)
}
