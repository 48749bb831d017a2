package state

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"snowiz/internal/atomicfile"
)

// Path returns the path of a file in the folder.
func (c *Cluster) Path(name ...string) string {
	return filepath.Join(c.Dir, filepath.Join(name...))
}

// Has reports whether a file is in the folder.
func (c *Cluster) Has(name string) bool {
	_, err := os.Stat(c.Path(name))
	return err == nil
}

// ReadFile reads a file of the folder.
func (c *Cluster) ReadFile(name string) ([]byte, error) { return os.ReadFile(c.Path(name)) }

// WriteFile replaces a file of the folder, with mode 0600, unless it already
// has this content. A credential gets its digest here. All but the log and
// Scratch goes into the backup.
func (c *Cluster) WriteFile(name string, data []byte) error {
	// A credential that is saved again unchanged may have been damaged before it was read,
	// so it keeps its old digest. The answers get a new one, since the user may edit them.
	if !HasDigest(name) || name != AnswersFile && c.hasContent(name, data) {
		return c.replace(name, data)
	}
	if old := c.Facts().Digests; old.Differ(name, data) && !c.hasContent(name, data) && c.lock != nil {
		if err := c.updateDigests(func(d *Digests) { d.Record(name, data); (*d)[name] = append((*d)[name], old[name]...) }); err != nil {
			return err
		}
	}
	if err := c.replace(name, data); err != nil {
		return err
	}
	return c.updateDigests(func(d *Digests) { d.Record(name, data) })
}

// Restore writes files from a backup. It records no digests, because the restored facts have them.
// It writes the facts last, so that after a crash they never name a file that is missing.
func (c *Cluster) Restore(files map[string][]byte) error {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return name == FactsFile })
	for _, name := range append(names, FactsFile) {
		if data, ok := files[name]; ok {
			if err := c.replace(name, data); err != nil {
				return err
			}
		}
	}
	return nil
}

// Rename moves a file or folder within the folder, durably. The credentials
// that arrive that way get their digests.
func (c *Cluster) Rename(from, to string) error {
	err := c.write(to, func() error {
		if err := os.MkdirAll(filepath.Dir(c.Path(to)), 0o700); err != nil {
			return err
		}
		return atomicfile.Rename(c.Path(from), c.Path(to))
	})
	if err != nil {
		return err
	}
	arrived := map[string][]byte{}
	err = fs.WalkDir(os.DirFS(c.Dir), to, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && HasDigest(name) {
			arrived[name], err = c.ReadFile(name)
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.updateDigests(func(d *Digests) {
		d.drop(from)
		for name, data := range arrived {
			d.Record(name, data)
		}
	})
}

// Remove deletes a file or folder, if it is there. Its digests go first, so
// that a crash does not make it look lost.
func (c *Cluster) Remove(name string) error {
	if err := c.updateDigests(func(d *Digests) { d.drop(name) }); err != nil || !c.Has(name) {
		return err
	}
	return c.write(name, func() error { return os.RemoveAll(c.Path(name)) })
}

// updateDigests is Update, but does not make the state file: a folder that has one
// counts as a cluster. Until then the digests wait in memory for the first Update.
func (c *Cluster) updateDigests(change func(*Digests)) error {
	apply := func(f *Facts) { change(&f.Digests) }
	if !c.Has(FactsFile) {
		return c.update(apply, false)
	}
	if err := c.Update(apply); err != nil {
		return err
	}
	return c.saveDespiteHold(apply)
}

// saveDespiteHold makes a change to the facts on disk while updates are held. A
// file is written at once, so its digest cannot wait for Commit.
func (c *Cluster) saveDespiteHold(change func(*Facts)) error {
	c.updating.Lock()
	defer c.updating.Unlock()
	if c.onDisk == nil || c.lock == nil {
		return nil
	}
	facts, err := Decode(FactsFile, *c.onDisk)
	if err != nil {
		return err
	}
	change(&facts)
	data, err := Encode(facts)
	if err != nil || bytes.Equal(data, *c.onDisk) {
		return err
	}
	if err = c.replace(FactsFile, data); err == nil {
		c.onDisk = &data
	}
	return err
}

func (c *Cluster) hasContent(name string, data []byte) bool {
	old, err := c.ReadFile(name)
	return err == nil && bytes.Equal(old, data)
}

func (c *Cluster) replace(name string, data []byte) error {
	if c.hasContent(name, data) {
		return nil
	}
	return c.write(name, func() error { return atomicfile.WriteTree(c.Dir, map[string][]byte{name: data}) })
}

func (c *Cluster) write(name string, write func() error) error {
	switch {
	case c.lock == nil:
		return fmt.Errorf("write %s: the folder is open for reading only", c.Path(name))
	case c.around == nil:
		return write()
	}
	return c.around(name, write)
}
