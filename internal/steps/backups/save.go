package backups

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"slices"
	"strings"

	"snowiz/internal/backup"
	"snowiz/internal/engine"
	"snowiz/internal/remote"
	"snowiz/internal/state"
)

// save records the missing digests, writes the backup if there is one, and returns the files that it copied.
func (b comparison) save(ctx context.Context) (backup.Files, error) {
	if err := cmp.Or(b.refuseStale(), b.refuseDamage()); err != nil {
		return nil, err
	}
	toRecord := b.toRecord()
	if err := b.record(b.files, toRecord); err != nil || b.location.Dir == "" {
		return nil, err
	}
	to, err := b.recipients()
	if err != nil {
		return nil, err
	}
	// Writing the same content again must not look like a change to another workstation.
	if b.rolledBack || len(toRecord) > 0 || !b.own.Describes(backup.Snapshot{Cluster: b.folder.Name, Files: b.files}) {
		host, _ := os.Hostname() // only a courtesy in a message
		err = b.folder.Update(func(f *state.Facts) {
			f.Backup.Build, f.Backup.Order = b.build, b.order()
			f.Backup.Add(state.Copy{ID: rand.Text(), Host: host}, b.summary.CopyID)
		})
		if err != nil {
			return nil, err
		}
	}
	snapshot := backup.Snapshot{Cluster: b.folder.Name}
	if snapshot.Files, err = b.folder.BackupFiles(b.build); err != nil {
		return nil, err
	}
	summary, err := Summarize(b.own.Location, snapshot)
	if err != nil {
		return nil, err
	}
	return snapshot.Files, b.own.Location.Save(ctx, snapshot, summary, to)
}

// recipients returns the keys to encrypt to. It fails if one could not be read, so that encryption is
// never turned off by accident.
func (b comparison) recipients() (backup.Recipients, error) {
	if given := b.answers.Backup; given.Encrypted && len(given.Recipients) == 0 {
		return backup.Recipients{}, engine.Invalid("backup.recipients cannot be read, so the backup is left as it is").
			WithHint("`snowiz validate %s` says why", remote.QuoteIfNeeded(b.folder.Path(state.AnswersFile)))
	}
	return backup.ParseRecipients(b.answers.Backup.Recipients)
}

// replacementWarnings say what is wrong with the copy that is about to be replaced, or what it loses.
func (b comparison) replacementWarnings(to backup.Recipients) (warnings []engine.Warning) {
	manifest, described := b.own.Manifest()
	if b.own.Exists() && b.contents == nil && !b.own.Verified() {
		warnings = append(warnings, engine.Warning{Text: "the backup in " + b.own.Location.String() + " is damaged or incomplete, and is written again"})
	}
	dropped := slices.DeleteFunc(manifest.Recipients, func(key string) bool { return slices.Contains(to.Fingerprints, key) })
	switch {
	case !described || len(dropped) == 0:
	case to.IsZero():
		warnings = append(warnings, engine.Warning{
			Text: "the backup was encrypted, and from now on is not", Hint: "to encrypt it again, set backup.recipients",
		})
	default:
		warnings = append(warnings, engine.Warning{Text: "this build's backup will no longer open with " + strings.Join(dropped, ", ")})
	}
	return warnings
}

// plaintextCopies names this cluster's other builds that are not encrypted. Their
// credentials may be all that opens an old VM, so snowiz does not delete them.
func (b comparison) plaintextCopies() []engine.Warning {
	var locations []string
	for _, other := range b.others {
		if summary, _, _ := describeCopy(other); other.HasPlaintext() && (summary.Domain == b.facts.Domain || summary.Domain == "") {
			locations = append(locations, other.Location.String())
		}
	}
	if locations == nil {
		return nil
	}
	return []engine.Warning{{
		Text: "older backups are not encrypted: " + strings.Join(locations, ", "),
		Hint: "they hold the secrets of their answers, and perhaps the CA's key; delete those folders once you no longer need them",
	}}
}
