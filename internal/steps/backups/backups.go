// Package backups owns the copy of a cluster's folder: making it, judging the
// folder's credentials against it, and restoring from it.
package backups

import (
	"context"

	"snowiz/internal/backup"
	"snowiz/internal/engine"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// BuildFiles names the credentials of a build. The distribution supplies them.
type BuildFiles struct {
	Required      []string // from the seal on
	OnceInstalled []string // required once the cluster has been up
	Recopied      []string // a step copies these from the node again, so their loss needs no warning
}

// Backups is one cluster's backup, which the answers may leave turned off.
type Backups struct {
	cluster   *cluster.Cluster
	build     BuildFiles
	onMachine func(context.Context) cluster.MachineBuild
}

// New returns a cluster's backup. onMachine asks the VM or host which build it has.
func New(c *cluster.Cluster, build BuildFiles, onMachine func(context.Context) cluster.MachineBuild) *Backups {
	return &Backups{cluster: c, build: build, onMachine: onMachine}
}

func (bs *Backups) files() credentialFiles {
	return credentialFiles{folder: bs.cluster.State, answers: bs.cluster.Answers, buildFiles: bs.build}
}

// Step returns the step that copies the sealed build before it first boots.
func (bs *Backups) Step() engine.Step { return bs.step(stepid.Backup, "Backup") }

// FinalStep returns the step that copies what has changed since Step.
func (bs *Backups) FinalStep() engine.Step { return bs.step(stepid.FinalBackup, "Final backup") }

func (bs *Backups) step(id, title string) engine.Step {
	// Parallel steps go on saving facts, so after Apply the backup is compared with
	// the files as they were copied. The final backup copies the later changes.
	var copied backup.Files
	return engine.Step{
		ID: id, Title: title,
		Observe: func(ctx context.Context) (engine.Finding, error) { return bs.observe(ctx, copied) },
		Apply: func(ctx context.Context, _ *engine.Reporter) error {
			b, err := bs.compare(ctx, nil)
			if err == nil {
				copied, err = b.save(ctx)
			}
			return err
		},
	}
}

func (bs *Backups) observe(ctx context.Context, copied backup.Files) (engine.Finding, error) {
	switch sealed := bs.cluster.Phase().Sealed(); {
	case !sealed && bs.cluster.Answers.Backup.Dir == "":
		return engine.Unwanted("not asked for"), nil
	case !sealed:
		return copyTodo(cluster.BackupPlace(bs.cluster.Answers.Backup, bs.cluster.Run), bs.cluster.Answers.Backup.Encrypted), nil
	}
	b, err := bs.compare(ctx, copied)
	if err != nil {
		return engine.Finding{}, err
	}
	return b.finding()
}

func copyTodo(location backup.Location, encrypted bool) engine.Finding {
	if encrypted {
		return engine.Todo("copy the credentials and state to %s, encrypted", location)
	}
	return engine.Todo("copy the credentials and state to %s", location)
}

// Renew runs the backup step by itself, and shows no events.
func (bs *Backups) Renew(ctx context.Context) error {
	if err := bs.RefuseOutdated(ctx); err != nil || !bs.cluster.Phase().Sealed() {
		return err
	}
	return engine.Run(ctx, []engine.Step{bs.Step()}, engine.NewStream(bs.cluster.Redactor.Redact), engine.Options{Pause: bs.cluster.Net.Pause})
}

// BuildLocation returns the sealed build's folder in the backup. Each build has its own, so that none
// overwrites another.
func (bs *Backups) BuildLocation() backup.Location {
	facts := bs.cluster.State.View()
	return cluster.BackupPlace(bs.cluster.Answers.Backup, bs.cluster.Run).Join(facts.BackupFolder(facts.Seal.Build))
}
