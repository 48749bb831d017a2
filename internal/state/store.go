package state

import (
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

// BusyError says who holds a cluster's lock.
type BusyError struct{ Name, Holder string }

func (e *BusyError) Error() string {
	return fmt.Sprintf("the cluster %s is in use by another snowiz (%s)", e.Name, e.Holder)
}

// Dir returns the folder of a cluster.
func (s Store) Dir(name string) string { return filepath.Join(s.Root, "clusters", name) }

// Names lists the clusters that have saved answers or facts, in order.
func (s Store) Names() ([]string, error) { return s.namesWithAny(AnswersFile, FactsFile) }

// NamesWithLogs also lists those whose first install was refused, which leaves only a log.
func (s Store) NamesWithLogs() ([]string, error) {
	return s.namesWithAny(AnswersFile, FactsFile, LogFile)
}

func (s Store) namesWithAny(files ...string) ([]string, error) {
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
	// Temporary files that a killed run left can hold secrets, and the step that made them may never run again.
	atomicfile.RemoveTempFiles(c.Dir)
	_ = os.RemoveAll(c.Path(ScratchDir))
	return c, nil
}

// Lock locks a cluster's folder without reading its facts, which may be damaged. It is for a restore.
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
	// This text only tells a second snowiz who holds the lock, so a failure to write it is ignored.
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
