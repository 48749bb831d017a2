package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"snowiz/internal/atomicfile"
)

// The files of a cluster folder.
const (
	FactsFile   = "state.json"
	AnswersFile = "answers.yaml"
	LogFile     = "events.jsonl"
	lockFile    = "lock"
)

// Store is the state folder: one folder per cluster, and the wizard's draft.
type Store struct {
	Root string
	// Around, if set, wraps every write. The lab crashes and fills disks through it.
	Around func(what string, write func() error) error
}

// DamagedError is a state file that this release cannot read. It is left as it is.
type DamagedError struct {
	Path   string
	Newer  bool
	Reason string
}

func (e *DamagedError) Error() string { return e.Path + " " + e.Reason + "; it was left untouched" }

// BusyError says who holds a cluster's lock.
type BusyError struct{ Name, Holder string }

func (e *BusyError) Error() string {
	return fmt.Sprintf("the cluster %s is in use by another snowiz (%s)", e.Name, e.Holder)
}

// Dir returns the folder of a cluster.
func (s Store) Dir(name string) string { return filepath.Join(s.Root, "clusters", name) }

// Names lists the clusters that have saved answers or facts, in order.
func (s Store) Names() ([]string, error) { return s.having(AnswersFile, FactsFile) }

// NamesWithLogs also lists those whose first install was refused, which leaves only a log.
func (s Store) NamesWithLogs() ([]string, error) { return s.having(AnswersFile, FactsFile, LogFile) }

func (s Store) having(files ...string) ([]string, error) {
	entries, err := os.ReadDir(s.Dir(""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, e := range entries {
		if slices.ContainsFunc(files, s.cluster(e.Name()).Has) {
			names = append(names, e.Name())
		}
	}
	return names, err
}

// OtherClusters returns the facts of the other clusters in the same state folder, as far as they can be read.
func (c *Cluster) OtherClusters() map[string]Facts {
	store := Store{Root: filepath.Dir(filepath.Dir(c.Dir))}
	names, _ := store.Names()
	neighbours := map[string]Facts{}
	for _, name := range names {
		if other, err := store.OpenReadOnly(name); err == nil && name != c.Name {
			neighbours[name] = other.Facts()
		}
	}
	return neighbours
}

func (s Store) cluster(name string) *Cluster {
	return &Cluster{Name: name, Dir: s.Dir(name), around: s.Around}
}

// OpenReadOnly reads a cluster's facts, if it has any, without its lock. Updates to the
// result stay in memory, and it refuses to write files.
func (s Store) OpenReadOnly(name string) (*Cluster, error) {
	c := s.cluster(name)
	return c, c.load()
}

// Open locks a cluster's folder, which it makes if need be, and reads its facts.
func (s Store) Open(name, command string) (*Cluster, error) {
	c, err := s.Lock(name, command)
	if err != nil {
		return nil, err
	}
	if err := c.load(); err != nil {
		c.Close()
		return nil, err
	}
	// What a killed run left can hold secrets, and the step that made it may never run again.
	atomicfile.RemoveTempFiles(c.Dir)
	_ = os.RemoveAll(c.Path(ScratchDir))
	return c, nil
}

// Lock is Open without the reading, for replacing a folder's content.
func (s Store) Lock(name, command string) (*Cluster, error) {
	c := s.cluster(name)
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the state folder: %w", err)
	}
	path := c.Path(lockFile)
	lock := flock.New(path)
	switch held, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("lock %s: %w", path, err)
	case !held:
		holder, _ := os.ReadFile(path)
		return nil, &BusyError{Name: name, Holder: strings.TrimSpace(string(holder))}
	}
	c.lock = lock
	host, _ := os.Hostname()
	// Only a courtesy to a second snowiz, so a full disk must not stop this one here.
	_ = os.WriteFile(path, fmt.Appendf(nil, "pid %d on %s, running %s since %s\n", os.Getpid(), host, command, time.Now().Format(time.DateTime)), 0o600)
	return c, nil
}

func (c *Cluster) load() error {
	path := c.Path(FactsFile)
	var facts Facts
	data, err := os.ReadFile(path)
	if err == nil {
		facts, err = Decode(path, data)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	data, err = Encode(facts)
	c.saved.Store(&data)
	return err
}

// Decode parses the content of a state file.
func Decode(path string, data []byte) (Facts, error) {
	var header struct{ Version int }
	var facts Facts
	err := json.Unmarshal(data, &header)
	switch {
	case err == nil && header.Version > FormatVersion:
		return facts, &DamagedError{path, true, fmt.Sprintf("has format version %d, from a newer snowiz; this one reads up to %d", header.Version, FormatVersion)}
	case err == nil && header.Version < 1:
		err = errors.New("it has no format version")
	case err == nil:
		err = json.Unmarshal(data, &facts)
	}
	if err != nil {
		return facts, &DamagedError{path, false, fmt.Sprintf("is damaged (%v)", err)}
	}
	return facts, nil
}

// Encode returns the content of a state file.
func Encode(f Facts) ([]byte, error) {
	f.Version = FormatVersion
	data, err := json.MarshalIndent(f, "", "  ")
	return append(data, '\n'), err
}
