package proof

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"snowiz/internal/state"
)

// keepsakes returns every file of the cluster's folder and of its backup, but the lock.
func (s *subject) keepsakes() map[string]string {
	files := map[string]string{}
	for _, dir := range []string{s.clusterDir(), s.backupDir()} {
		s.Check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && entry.Name() != "lock" {
				files[path] = string(s.read(path))
			}
			return err
		}))
	}
	return files
}

func TestUnreadableStateIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := installedStage(t)
	path := filepath.Join(s.clusterDir(), state.FactsFile)
	good := s.read(path)
	replace := func(old, with string) []byte { return bytes.Replace(good, []byte(old), []byte(with), 1) }
	commands := [][]string{
		s.args(install), s.args(rebuild), s.args(destroy), {"plan", s.AnswersPath()}, {"render", s.AnswersPath(), "--dir=out"},
		{"status"}, {"credentials"}, {"kubeconfig"}, {"kubeconfig", "--merge"}, {"stop", "--yes"}, {"start"},
	}
	const damaged, newer = "snowiz restore", "upgrade snowiz"
	for _, c := range []struct {
		content []byte
		advice  string
	}{
		{nil, damaged},
		{good[:len(good)/2], damaged},
		{make([]byte, len(good)), damaged},
		{[]byte("null"), damaged},
		{replace(`"id": 102`, `"id": "102"`), damaged},
		{replace(`"version": 2,`, `"version": 3, "vm": "of another shape",`), newer},
	} {
		s.Check(os.WriteFile(path, c.content, 0o600))
		files, world := s.keepsakes(), s.world()
		for _, command := range commands {
			s.run(command...).Exits(1).Says(path, c.advice)
		}
		s.run("list").Exits(0).Says("unreadable")
		s.run("logs").Exits(0)
		s.bundleHides()
		if c.advice == newer {
			s.run("restore", s.backupDir(), "--yes").Exits(1).Says(newer)
		}
		if !maps.Equal(s.keepsakes(), files) || s.world() != world {
			t.Errorf("something changed while the state file held %.40q", c.content)
		}
	}

	// The advice works.
	s.Check(os.WriteFile(path, good[:len(good)/2], 0o600))
	s.run("restore", s.backupDir()).Exits(0)
	s.hasCredentials()
	s.isSettled(install)
	s.carryOn()
}

// No point lies inside a write, so what a kill there leaves is put in place.
func TestHalfWrittenFilesAreSweptAway(t *testing.T) {
	t.Parallel()
	s := setups()[0].stage(t)
	if !s.killed("before:proxmox:POST:/api2/json/nodes/pve1/qemu/102/status/start#1") {
		t.Fatal("the VM was never started")
	}
	backup := s.glob(s.backupDir(), "*")[0]
	halves := []string{filepath.Join(backup, ".kubeconfig.tmp-1"), filepath.Join(s.clusterDir(), ".state.json.tmp-1")}
	s.Check(os.Rename(filepath.Join(backup, "kubeconfig"), halves[0]))
	s.Check(os.WriteFile(halves[1], []byte(`{"version"`), 0o600))
	s.run(s.args(install)...).Exits(0)
	s.isInstalled()
	for _, half := range halves {
		if len(s.glob(half)) > 0 {
			t.Errorf("%s is left behind", half)
		}
	}
}

func TestLostStateFileDestroysNothing(t *testing.T) {
	t.Parallel()
	s := installedStage(t)
	s.Check(os.Remove(filepath.Join(s.clusterDir(), state.FactsFile)))
	credentials, world := s.glob(s.clusterDir(), "builds/*/auth/*"), s.world()
	for _, command := range []string{destroy, install, rebuild, destroy} {
		s.run(s.args(command)...).Exits(3).Says("snowiz restore")
	}
	if left := s.glob(s.clusterDir(), "builds/*/auth/*"); len(left) != len(credentials) || s.world() != world {
		t.Errorf("something changed; the credentials left are %q", left)
	}
	s.run("restore", s.backupDir()).Exits(0)
	s.hasCredentials()
	s.carryOn()
}

// installedStage returns a finished cluster, whose next command is destroy.
func installedStage(t *testing.T) *stage {
	t.Helper()
	s := setups()[0].stage(t)
	s.run(s.args(install)...).Exits(0)
	s.command, s.oldImage = destroy, s.booted()
	return s
}
