package steps

import (
	"context"
	"fmt"

	"snowiz/internal/steps/addon/storage"
	"snowiz/internal/steps/backups"
	"snowiz/internal/steps/cluster"
)

// checkErasure returns what the question of a destroy or a rebuild must say first, or why it is refused.
func checkErasure(ctx context.Context, rb *Runbook) (backups.Erasure, error) {
	erasure, err := rb.Backups.RefuseStaleErase(ctx)
	if err != nil {
		return erasure, err
	}
	if rb.Phase() == cluster.PhaseRebuilding && rb.FirstNode().IsVM() { // no build is sealed, so the VM was not asked
		erasure.Machine = rb.vms.First().Build(ctx)
	}
	if data := storage.AtStake(rb.State.Facts()); data != "" && erasure.Machine != cluster.NoMachine {
		erasure.Notes = append(erasure.Notes, data)
	}
	if erasure.Machine == cluster.NoMachine {
		afterwards := "only the backup will have them"
		if rb.Answers.Backup.Dir == "" {
			afterwards = "there is no backup of them"
		}
		erasure.Notes = append(erasure.Notes, fmt.Sprintf(
			"VM %d was not found; if it was restored or moved where the token cannot see it, it still needs the credentials that this deletes, and %s",
			rb.State.View().VM.ID, afterwards))
	}
	return erasure, nil
}
