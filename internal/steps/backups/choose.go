package backups

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"snowiz/internal/backup"
	"snowiz/internal/engine"
	"snowiz/internal/state"
)

// Source is a backup to restore from.
type Source struct {
	Location backup.Location
	Text     string // as the user gave it
	// Open returns what a copy holds. It may ask the user for a key.
	Open func(context.Context, backup.Copy) (backup.Snapshot, error)
}

// Found is a backup that was opened, and whose facts this release can read.
type Found struct {
	Folder
	Cluster string
	Notes   []string // what the user should know about the choice
}

// candidate is one build's copy. Its summary is zero if nothing of it can be read.
type candidate struct {
	backup.Copy
	backup.Summary
	damaged bool
}

// FindNewest opens the newest build of the one cluster that a source holds.
// If it holds several, name has the cluster's name or domain.
func FindNewest(ctx context.Context, source Source, name []string) (Found, error) {
	location := source.Location
	copies, err := location.ReadAll(ctx)
	if err != nil {
		return Found{}, err
	}
	builds := map[string][]candidate{} // by domain, since two clusters may share a name
	var unreadable []candidate
	for _, found := range copies {
		switch c, err := describe(ctx, found, source); {
		case err != nil:
			return Found{}, err
		case c.Build == "":
			unreadable = append(unreadable, c)
		case len(name) == 0 || name[0] == c.Cluster || name[0] == c.Domain:
			builds[c.Domain] = append(builds[c.Domain], c)
		}
	}
	domains := slices.Sorted(maps.Keys(builds))
	if len(domains) > 1 {
		return Found{}, engine.Invalid("%s holds several clusters", location).WithHint("add one of these: %s", strings.Join(domains, ", "))
	}
	var newest candidate
	var notes []string
	if len(domains) == 1 {
		newest, notes = newestOf(builds[domains[0]])
	}
	for _, c := range unreadable {
		// Only its folder's name, which begins with the date, says how old it is.
		if c.Location == location || state.BuildOf(path.Base(c.Location.Dir)) > newest.Build {
			return Found{}, damagedBackup(c.Copy, "may be")
		}
		notes = append(notes, fmt.Sprintf("The archive in %s cannot be read. Going by its name, it is of an older build.", c.Location))
	}
	if len(domains) == 0 {
		return Found{}, engine.Failed("%s holds no backup %s", location, strings.Join(append([]string{"of snowiz's"}, name...), " for ")).
			WithHint("name the folder that backup.dir gave, as PATH or HOST:PATH; if this is that folder, try an earlier one: " +
				"a run writes a new backup, but only of what the cluster's folder still has")
	}
	snapshot, err := source.Open(ctx, newest.Copy)
	if errors.Is(err, backup.ErrDamaged) || err == nil && newest.damaged && !newest.Encrypted() {
		err = damagedBackup(newest.Copy, "is")
	}
	if err != nil {
		return Found{}, err
	}
	facts, err := state.Decode(fmt.Sprintf("the %s in %s", state.FactsFile, newest.Location), snapshot.Files[state.FactsFile])
	return Found{Folder{Facts: facts, Files: snapshot.Files}, snapshot.Cluster, notes}, err
}

// describe reads what a copy holds. It needs a key only for an encrypted archive that has lost its
// manifest.
func describe(ctx context.Context, found backup.Copy, source Source) (candidate, error) {
	summary, files, err := describeCopy(found)
	c := candidate{found, summary, files == nil && (!found.Encrypted() || !found.Verified())}
	if err != nil || summary.Build != "" || !found.Encrypted() {
		return c, err
	}
	snapshot, err := source.Open(ctx, found)
	if errors.Is(err, backup.ErrDamaged) || errors.Is(err, backup.ErrWrongKey) && found.Location.Dir != source.Text {
		return c, nil
	}
	if err == nil {
		c.Summary, err = Summarize(found.Location, snapshot)
	}
	c.damaged = false
	return c, err
}

// newestOf picks among the builds of one cluster. An older one's credentials would not open it.
func newestOf(builds []candidate) (newest candidate, notes []string) {
	newest = builds[0]
	for _, c := range builds[1:] {
		if before, _ := c.Before(newest.Summary); !before {
			newest = c
		}
	}
	var byClock []string
	for _, c := range builds {
		if _, certain := c.Before(newest.Summary); !certain {
			byClock = append(byClock, c.Location.String())
		}
		if c.damaged && c.Location != newest.Location {
			notes = append(notes, fmt.Sprintf("The archive in %s, of an older build, is damaged.", c.Location))
		}
	}
	if byClock != nil {
		notes = append(notes, "Only its date says that this build is newer than those in "+strings.Join(byClock, ", ")+". If it does not open the cluster, restore one of those folders.")
	}
	return newest, notes
}

// DamagedArchiveError is a backup whose newest archive cannot be opened.
type DamagedArchiveError struct {
	Copy    backup.Copy
	problem *engine.Problem
}

func (e *DamagedArchiveError) Error() string { return e.problem.Error() }
func (e *DamagedArchiveError) Unwrap() error { return e.problem }

func damagedBackup(c backup.Copy, verb string) error {
	const hint = "a run on a workstation that has the cluster's folder writes it again; if none has, snowiz cannot manage that cluster, " +
		"and a new install needs its VM and DNS records deleted by hand; to take another build all the same, name that build's own folder"
	if !c.Encrypted() {
		return &DamagedArchiveError{c, engine.Failed("the archive in %s is damaged, and %s the newest", c.Location, verb).
			WithHint("a kubeconfig that lies beside it still works with kubectl; %s", hint)}
	}
	return &DamagedArchiveError{c, engine.Failed("the archive in %s cannot be decrypted, and %s the newest", c.Location, verb).WithHint("it is damaged; %s", hint)}
}
