package backups

import (
	"cmp"
	"context"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/remote"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// WritableCheck returns the check that the backup's folder can be written.
func (bs *Backups) WritableCheck() engine.Check {
	return engine.Check{
		Name: "backup", Steps: []string{stepid.Backup}, Keys: []string{"backup.ssh", "backup.dir"},
		NotNeeded: bs.cluster.Phase().Sealed() || bs.cluster.Answers.Backup.Dir == "", Run: bs.checkWritable,
	}
}

// CredentialsCheck returns the check that stops a run whose credentials are worse than
// the backup's. It runs only while one of them is damaged or has no digest.
func (bs *Backups) CredentialsCheck() engine.Check {
	check := engine.Check{Name: cluster.CredentialsCheck, Steps: []string{stepid.Backup, stepid.FinalBackup, stepid.CA, stepid.Certificates, stepid.Registry}, NotNeeded: true}
	// Skipping it either does not help or overwrites a good copy. Its own hint says when it is an option.
	check.Unskippable = true
	facts := bs.cluster.State.View()
	if build := cmp.Or(facts.Seal.Build, facts.Replacing.Build); build != "" && bs.cluster.Answers.Backup.Dir != "" {
		local := bs.files()
		files, err := bs.cluster.State.CredentialFiles(build)
		check.NotNeeded = err == nil && len(local.damaged(files))+len(local.unrecorded(files)) == 0
	}
	check.Run = func(ctx context.Context) engine.Outcome {
		b, err := bs.compare(ctx, nil)
		if err != nil {
			return engine.VerdictNotChecked.Because(err)
		}
		if err := b.refuseDamage(); err != nil && b.refuseStale() == nil {
			return engine.VerdictStop.Because(err)
		}
		return engine.VerdictPass.Say("no credential is missing or damaged")
	}
	return check
}

func (bs *Backups) checkWritable(ctx context.Context) engine.Outcome {
	if err := cluster.BackupPlace(bs.cluster.Answers.Backup, bs.cluster.Run).Probe(ctx); err != nil {
		o := engine.VerdictStop.Because(err)
		if o.Hint == "" {
			o.Hint = "set backup.dir to a folder that can be written"
		}
		return o
	}
	return engine.VerdictPass.Say("%s can be written", cluster.BackupPlace(bs.cluster.Answers.Backup, bs.cluster.Run))
}

// RefuseOutdated returns what the backup step would refuse. It is for a command that
// changes the folder before that step runs, and that does not save the answers.
func (bs *Backups) RefuseOutdated(ctx context.Context) error {
	if bs.cluster.Answers.Backup.Dir == "" || !bs.cluster.Phase().Sealed() {
		return nil
	}
	found, err := bs.observe(ctx, nil)
	if err := cmp.Or(err, found.Refusal()); err != nil {
		return err
	}
	// Answers that were cut short at a line's end still load.
	if data, _ := bs.cluster.State.ReadFile(state.AnswersFile); bs.cluster.State.View().Digests.Differ(state.AnswersFile, data) {
		path := bs.cluster.State.Path(state.AnswersFile)
		return engine.Refused("%s has changed since the last run", path).
			WithHint("apply your change with `snowiz --non-interactive %s`; if you made none, bring the file back with `%s`", remote.QuoteIfNeeded(path), bs.cluster.RestoreCommand())
	}
	return nil
}

// RefuseNested keeps the backup out of the cluster's own folder. There it would be packed into itself,
// and be deleted by destroy.
func (bs *Backups) RefuseNested() error {
	b := bs.cluster.Answers.Backup
	if b.SSH != "" || !strings.HasPrefix(b.Dir+"/", bs.cluster.State.Dir+"/") {
		return nil
	}
	return engine.Invalid("backup.dir: %s is inside the cluster's own folder", b.Dir).WithHint("name a folder elsewhere, best on another disk or machine")
}
