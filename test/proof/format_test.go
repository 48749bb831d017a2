package proof

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"snowiz/internal/answers"
	"snowiz/internal/atomicfile"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/test/rig"
)

func TestStateOfEveryReleaseOpensWhole(t *testing.T) {
	t.Parallel()
	for fixture, want := range map[string]string{
		"v1/installing": "unfinished", "v1/installed": "installed", "v1/rebuilding": "rebuilding", "v2/installed": "installed",
		"v2/nodes": "installed", "v2/reverting": "installed",
	} {
		t.Run(fixture, func(t *testing.T) {
			t.Parallel()
			s := newSubject(t)
			s.adopt(os.DirFS(filepath.Join("testdata", fixture)))
			written := s.read(filepath.Join(s.clusterDir(), state.FactsFile))
			facts := s.Cluster(cluster).Facts()
			again, err := json.Marshal(facts)
			s.Check(err)
			var was, is map[string]any
			s.Check(json.Unmarshal(written, &was))
			s.Check(json.Unmarshal(again, &is))
			was["version"] = float64(state.FormatVersion)
			if !reflect.DeepEqual(was, is) {
				t.Errorf("the facts read back as\n%s\nwant\n%s", again, written)
			}

			// This lab is not the fixture's, so what is read live stays unknown.
			status := rig.JSON[steps.Status](s.run("status", "--output=json").Exits(0))
			if status.Domain != "sno.lab.example" || status.State != want {
				t.Errorf("the status is %+v, want sno.lab.example and %s", status, want)
			}
			s.run("list").Exits(0).Says(cluster, want)
			password := state.RegistryPassword
			if status.Distribution != "kubernetes" {
				password = state.BuildFile(facts.Seal.Build, state.Password)
			}
			s.run("credentials").Exits(0).Says(strings.TrimSpace(string(s.read(filepath.Join(s.clusterDir(), password)))))
			kubeconfig := state.BuildFile(cmp.Or(facts.Seal.Build, facts.Replacing.Build), state.Kubeconfig)
			s.run("kubeconfig").Exits(0).Says(string(s.read(filepath.Join(s.clusterDir(), kubeconfig))))
			saved := filepath.Join(s.clusterDir(), state.AnswersFile)
			s.run("validate", saved).Exits(0)
			if now := s.read(filepath.Join(s.clusterDir(), state.FactsFile)); string(now) != string(written) {
				t.Errorf("commands that only read have rewritten %s as\n%s", state.FactsFile, now)
			}
			// Only the host is wrong here: no frozen answer may seem to have changed.
			switch {
			case facts.Revert != nil:
				s.run("--non-interactive", s.withoutBackup(saved)).Exits(3).Says("snapshot revert clean")
			case facts.Sealed():
				s.run("--non-interactive", s.withoutBackup(saved), "--only=seal", "--skip=preflight").Exits(0).Omits("cannot change", "has changed")
			case !facts.Reseal() || facts.Completed.IsZero() || facts.Kubeadm.NodeName == "":
				t.Errorf("calling off the rebuild gives %+v", facts)
			}
			events := strings.Count(string(s.read(filepath.Join(s.clusterDir(), state.LogFile))), "\n")
			if shown := len(s.run("logs", "--output=json").Exits(0).Events("")); shown != events {
				t.Errorf("logs shows %d of %d events", shown, events)
			}
		})
	}
}

// withoutBackup returns answers that name no backup, since a fixture's lies outside this lab.
func (s *subject) withoutBackup(path string) string {
	draft, problems := answers.ReadFile(path)
	s.Check(problems.Err())
	if draft.Get("backup.dir") == "" {
		return path
	}
	draft.Set("backup.dir", "")
	path = filepath.Join(s.Home, "without-backup.yaml")
	s.Check(os.WriteFile(path, draft.Marshal(), 0o600))
	return path
}

func TestABackupOfFormat2BringsBackItsFolder(t *testing.T) {
	t.Parallel()
	s := newSubject(t)
	backup, err := filepath.Abs("testdata/v2/backup")
	s.Check(err)
	s.run("restore", backup).Exits(0)
	facts := s.Cluster(cluster).Facts()
	if len(facts.Nodes) != 3 || facts.Snapshot("before") == nil {
		t.Errorf("the restored facts are %+v", facts)
	}
	for _, name := range []string{state.SnapshotFile("before"), state.BuildFile(facts.Seal.Build, state.Kubeconfig), "secrets/proxmox.tokenSecret"} {
		if !bytes.Equal(s.read(filepath.Join(s.clusterDir(), name)), s.read(filepath.Join("testdata/v2/nodes/clusters", cluster, name))) {
			t.Errorf("%s is not as it was", name)
		}
	}
}

// adopt copies a state folder into the lab, with the modes that git does not keep.
func (s *subject) adopt(folder fs.FS) {
	files := map[string][]byte{}
	s.Check(fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name], err = fs.ReadFile(folder, name)
		}
		return err
	}))
	s.Check(atomicfile.WriteTree(s.StateDir(), files))
}
