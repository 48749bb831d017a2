package rig

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"snowiz/internal/state"
)

// Clone gives another test a copy of the lab and the home folder, which is
// quicker than installing again. Nothing may be running in r.
func (r *Rig) Clone(t testing.TB) *Rig {
	t.Helper()
	home := t.TempDir()
	err := filepath.WalkDir(r.Home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		copied := home + strings.TrimPrefix(path, r.Home)
		if entry.IsDir() {
			return os.MkdirAll(copied, info.Mode().Perm())
		}
		if target, err := os.Readlink(path); err == nil {
			return os.Symlink(target, copied)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if kind := filepath.Ext(path); kind == ".yaml" || kind == ".json" {
			data = bytes.ReplaceAll(data, []byte(r.Home), []byte(home))
		}
		if err := os.WriteFile(copied, data, info.Mode().Perm()); err != nil {
			return err
		}
		return os.Chtimes(copied, info.ModTime(), info.ModTime())
	})
	if err != nil {
		t.Fatal(err)
	}
	clone := open(t, home)
	clone.recordAnswers(r)
	clone.Env = slices.Clone(r.Env)
	return clone
}

// recordAnswers gives the saved answers, whose paths were changed, their new digest.
func (r *Rig) recordAnswers(original *Rig) {
	store := state.Store{Root: r.StateDir()}
	names, _ := store.Names()
	for _, name := range names {
		was, _ := os.ReadFile(filepath.Join(state.Store{Root: original.StateDir()}.Dir(name), state.AnswersFile))
		cluster, err := store.OpenReadOnly(name)
		if err != nil || !cluster.Facts().Digests.Match(state.AnswersFile, was) {
			continue
		}
		facts := cluster.Facts()
		is, err := cluster.ReadFile(state.AnswersFile)
		r.Check(err)
		facts.Digests.Record(state.AnswersFile, is)
		data, err := state.Encode(facts)
		r.Check(err)
		r.Check(os.WriteFile(cluster.Path(state.FactsFile), data, 0o600))
	}
}
