package steps

import (
	"cmp"
	"context"
	"strings"

	"snowiz/internal/backup"
	"snowiz/internal/engine"
	"snowiz/internal/remote"
	"snowiz/internal/state"
)

func (in *Install) backup() engine.Step {
	// Steps that run beside this one go on saving facts, so a copy is judged
	// against what was copied. The final backup catches up.
	var copied backup.Files
	return engine.Step{
		ID: Backup, Title: "Backup", Groups: []string{groupSNO}, Needs: []string{Seal},
		Observe: func(ctx context.Context) (engine.Finding, error) { return in.observeBackup(ctx, copied) },
		Apply: func(ctx context.Context, _ *engine.Reporter) error {
			b, err := in.compareBackup(ctx, nil)
			if err == nil {
				copied, err = b.save(ctx)
			}
			return err
		},
	}
}

func (in *Install) finalBackup(after []engine.Step) engine.Step {
	step := in.backup()
	step.ID, step.Title, step.Needs = FinalBackup, "Final backup", []string{Backup}
	for _, s := range after {
		step.After = append(step.After, s.ID)
	}
	return step
}

func (in *Install) observeBackup(ctx context.Context, copied backup.Files) (engine.Finding, error) {
	switch sealed := in.State.Facts().Sealed(); {
	case !sealed && in.Answers.Backup.Dir == "":
		return engine.Unwanted("not asked for"), nil
	case !sealed:
		return copyTodo(in.backupPlace(), in.Answers.Backup.Encrypted), nil
	}
	b, err := in.compareBackup(ctx, copied)
	if err != nil {
		return engine.Finding{}, err
	}
	return b.finding()
}

func copyTodo(place backup.Location, encrypted bool) engine.Finding {
	if encrypted {
		return engine.Todo("copy the credentials and state to %s, encrypted", place)
	}
	return engine.Todo("copy the credentials and state to %s", place)
}

// credentialChecks has the check that stops a run whose credentials are worse than
// the backup's. It is due only while one of them is damaged or has no digest.
func (in *Install) credentialChecks() []engine.Check {
	check := engine.Check{Name: credentialsCheck, Steps: []string{Backup, FinalBackup, CA, Certificates, Registry}, NotNeeded: true}
	facts := in.State.Facts()
	if build := cmp.Or(facts.Seal.Build, facts.Replacing.Build); build != "" && in.Answers.Backup.Dir != "" {
		local := credentialFiles{in.State, in.Answers}
		files, err := in.State.CredentialFiles(build)
		check.NotNeeded = err == nil && len(local.damaged(files))+len(local.unrecorded(files)) == 0
	}
	check.Run = func(ctx context.Context) engine.Outcome {
		b, err := in.compareBackup(ctx, nil)
		if err != nil {
			return engine.VerdictNotChecked.Because(err)
		}
		if err := b.refuseDamage(); err != nil && b.refuseStale() == nil {
			return engine.VerdictStop.Because(err)
		}
		return engine.VerdictPass.Say("the backup has no better copy of a credential")
	}
	return []engine.Check{check}
}

// RefuseOutdated is the backup step's conflict, for a command that changes the
// folder before that step could see it, and that does not save the answers.
func (in *Install) RefuseOutdated(ctx context.Context) error {
	if in.Answers.Backup.Dir == "" || !in.State.Facts().Sealed() {
		return nil
	}
	found, err := in.observeBackup(ctx, nil)
	if err := cmp.Or(err, found.Refusal()); err != nil {
		return err
	}
	// Answers that were cut short at a line's end still load.
	if data, _ := in.State.ReadFile(state.AnswersFile); in.State.Facts().Digests.Differ(state.AnswersFile, data) {
		path := in.State.Path(state.AnswersFile)
		return engine.Refused("%s has changed since the last run", path).
			WithHint("apply your change with `snowiz --non-interactive %s`; if you made none, bring the file back with `%s`", remote.QuoteIfNeeded(path), in.restoreCommand())
	}
	return nil
}

// RenewBackup is the backup step by itself, and without a word.
func (in *Install) RenewBackup(ctx context.Context) error {
	if err := in.RefuseOutdated(ctx); err != nil || !in.State.Facts().Sealed() {
		return err
	}
	step := in.backup()
	step.Needs = nil
	return engine.Run(ctx, []engine.Step{step}, engine.NewStream(in.Redactor.Redact), engine.Options{Pause: in.Net.Pause})
}

// RefuseNestedBackup keeps the backup out of the cluster's own folder, which it
// would pack into itself, and go with on destroy.
func (in *Install) RefuseNestedBackup() error {
	b := in.Answers.Backup
	if b.SSH != "" || !strings.HasPrefix(b.Dir+"/", in.State.Dir+"/") {
		return nil
	}
	return engine.Invalid("backup.dir: %s is inside the cluster's own folder", b.Dir).WithHint("name a folder elsewhere, best on another disk or machine")
}
