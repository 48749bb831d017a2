package backups

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"snowiz/internal/backup"
	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// comparison compares a cluster's folder with its backup. It needs no private key.
type comparison struct {
	credentialFiles
	facts state.Facts
	build string       // the build whose credentials the folder has
	files backup.Files // of the folder

	location backup.Location
	own      backup.Copy     // the build's copy
	summary  backup.Summary  // of that copy; zero if there is none, or it cannot be read
	contents backup.Files    // of that copy, if it is not encrypted
	others   []backup.Copy   // all other copies in the location
	newer    *backup.Summary // the latest build of this install, if that is another one
	// rolledBack means that the machine has this build although a newer one was made.
	rolledBack bool

	accept  bool   // the user accepts credentials that were changed by hand
	restore string // the command that a hint gives
}

// compare reads the backup, if there is one. With no files given, it reads the folder's.
func (bs *Backups) compare(ctx context.Context, files backup.Files) (b comparison, err error) {
	facts := bs.cluster.State.Facts()
	b = comparison{
		credentialFiles: bs.files(), facts: facts, build: cmp.Or(facts.Seal.Build, facts.Replacing.Build),
		files: files, location: cluster.BackupPlace(bs.cluster.Answers.Backup, bs.cluster.Run), accept: bs.cluster.Skips(cluster.CredentialsCheck), restore: bs.cluster.RestoreCommand(),
	}
	if b.location.Dir == "" {
		b.files, err = bs.cluster.State.CredentialFiles(b.build)
	} else if files == nil {
		b.files, err = bs.cluster.State.BackupFiles(b.build)
	}
	if err != nil || b.location.Dir == "" {
		return b, err
	}
	if b.own, b.others, err = b.location.Read(ctx, facts.BackupFolder(b.build), bs.cluster.Answers.Backup.Encrypted); err != nil {
		return b, err
	}
	if b.summary, b.contents, err = describeCopy(b.own); err != nil {
		return b, err
	}
	if b.newer = b.newerBuild(); b.newer != nil {
		b.rolledBack = bs.machineBuild(ctx) == cluster.ThisBuild
	}
	return b, nil
}

func (b comparison) finding() (engine.Finding, error) {
	if err := cmp.Or(b.refuseStale(), b.refuseDamage()); err != nil {
		return engine.Conflict("%s", err).WithHint("%s", engine.HintOf(err)), nil
	}
	if b.location.Dir == "" {
		if names := b.toRecord(); len(names) > 0 {
			return engine.Todo("record the checksums of %s", cluster.ShortList(names)), nil
		}
		return engine.Unwanted("not asked for").Warn(b.warnings(b.files)...), nil
	}
	to, err := b.recipients()
	if err != nil {
		return engine.Finding{}, err
	}
	if len(b.toRecord()) > 0 || b.rolledBack || !b.own.Is(backup.Snapshot{Cluster: b.folder.Name, Files: b.files}, to) {
		return copyTodo(b.location, !to.IsZero()).Warn(b.replacementWarnings(to)...), nil
	}
	if to.IsZero() {
		return engine.Done("%s", b.location).Warn(b.warnings(b.files)...), nil
	}
	return engine.Done("%s, encrypted", b.location).Warn(b.warnings(b.files)...).Warn(b.plaintextCopies()...), nil
}

// lost lists the damaged credentials of which the backup has, or may have, a whole copy.
func (b comparison) lost() []string {
	names := slices.DeleteFunc(b.damaged(b.files, b.summary.Whole...), func(name string) bool {
		if b.summary.Build == "" {
			return !b.own.Exists()
		}
		// The key of a CA that has since been replaced is no better than none.
		return !slices.Contains(b.summary.Whole, name) || name == state.SignerFile && b.summary.PKIRevision < b.facts.PKI.Revision
	})
	for _, name := range b.unrecorded(b.files) {
		if slices.Contains(b.summary.Whole, name) && contradicts(name, b.files[name], b.contents[name]) {
			names = append(names, name)
		}
	}
	// A rebuild makes a build's files anew, but carries the CA and the other secrets over.
	return slices.DeleteFunc(names, func(name string) bool {
		return !cluster.PhaseOf(b.facts).Sealed() && strings.HasPrefix(name, state.BuildsDir+"/")
	})
}

// accepted reports whether the user has asked for a damaged file to be taken as it is.
func (b comparison) accepted(name string) bool { return b.accept && b.mayAccept(name) }

// mayAccept is acceptable, but not for a file that is only the start of the backup's copy.
func (b comparison) mayAccept(name string) bool {
	ours, kept := bytes.TrimSpace(b.files[name]), bytes.TrimSpace(b.contents[name])
	cutShort := len(ours) > 0 && len(ours) < len(kept) && bytes.HasPrefix(kept, ours)
	return !cutShort && b.acceptable(name, b.files)
}

// refuseDamage keeps a good copy from being replaced by a bad one.
func (b comparison) refuseDamage() error {
	lost := slices.DeleteFunc(b.lost(), b.accepted)
	if len(lost) == 0 {
		return nil
	}
	if b.contents == nil && !b.own.Verified() {
		problem := engine.Refused("missing or damaged in %s, and the backup in %s is damaged too: %s", b.folder.Dir, b.own.Location, cluster.ShortList(lost))
		// Without a manifest, an encrypted archive may well be whole.
		_, described := b.own.Manifest()
		loose := cluster.WholeLooseFiles(b.facts.Digests, b.build, b.own.LooseFiles())
		if b.own.Encrypted() && !described || slices.ContainsFunc(lost, func(name string) bool { return loose[name] != nil }) {
			return problem.WithHint("`%s` restores what is intact in that folder; once you have moved the folder away, a run writes a new backup", b.restore)
		}
		return problem.WithHint("put a copy back if you have one; once you have moved the folder away, a run goes on and writes a new backup")
	}
	problem := engine.Refused("missing or damaged in %s, and intact in the backup: %s", b.folder.Dir, cluster.ShortList(lost)).WithHint("bring them back with `%s`", b.restore)
	if !slices.ContainsFunc(lost, func(name string) bool { return !b.mayAccept(name) }) {
		problem.Hint += "; if the change is your own, --skip-check " + cluster.CredentialsCheck + " takes the files as they are, and overwrites the backup's"
		if slices.Contains(lost, state.SignerFile) && b.files[state.SignerFile] == nil {
			problem.Hint += ". The CA would then be lost, and every client would have to be given a new one"
		}
	}
	return problem
}

// toRecord lists the files whose digests are to be saved, unless the run is refused.
func (b comparison) toRecord() []string {
	changed := slices.DeleteFunc(b.damaged(b.files), func(name string) bool { return !b.accepted(name) })
	return slices.Concat(changed, b.unrecorded(b.files), b.halfReplaced(b.files))
}

// describeCopy says what a copy holds, and returns its files if they can be read
// without a key. The summary is zero if neither the archive nor its manifest can
// be read. The only error is that of a copy from a newer snowiz.
func describeCopy(c backup.Copy) (backup.Summary, backup.Files, error) {
	snapshot, _ := c.Open(nil) // the manifest stands in for an archive that is encrypted or damaged
	summary, err := Summarize(c.Location, snapshot)
	if damaged, ok := errors.AsType[*state.DamagedError](err); ok && !damaged.Newer {
		manifest, _ := c.Manifest()
		return manifest.Summary, nil, nil
	}
	return summary, snapshot.Files, err
}

// Summarize describes a snapshot by the facts in it.
func Summarize(location backup.Location, s backup.Snapshot) (backup.Summary, error) {
	facts, err := state.Decode("the "+state.FactsFile+" in "+location.String(), s.Files[state.FactsFile])
	if err != nil {
		return backup.Summary{}, err
	}
	latest := facts.Backup.Latest()
	summary := backup.Summary{
		Cluster: s.Cluster, Domain: facts.Domain, Install: facts.InstallID, Build: facts.Seal.Build, Rebuilt: facts.Generation != 0,
		Sealed: facts.Seal.Time, CopyID: latest.ID, Host: latest.Host, PKIRevision: facts.PKI.Revision,
		Whole: slices.DeleteFunc(credentialNames(s.Files), func(name string) bool { return !cluster.Whole(facts.Digests, name, s.Files[name]) }),
	}
	if facts.Backup.Build == facts.Seal.Build {
		summary.Order = facts.Backup.Order
	}
	return summary, nil
}
