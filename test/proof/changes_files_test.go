package proof

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"snowiz/internal/atomicfile"
	"snowiz/internal/state"
)

// editedNamespace is what the user sets in the context that snowiz merged.
const editedNamespace = "namespace: set-by-the-user"

func fileChanges() []move {
	var moves []move
	inState := func(a *audit) string { return a.clusterDir() }
	inBackup := func(a *audit) string { return a.backupDir() }
	for _, c := range []struct {
		name     string
		dir      func(*audit) string
		patterns string
	}{
		{"the saved facts", inState, state.FactsFile},
		{"the saved answers", inState, state.AnswersFile},
		{"the kubeconfig", inState, state.BuildFile("*", state.Kubeconfig)},
		{"the password or the bootstrap token", inState, state.BuildFile("*", state.Password) + " " + state.BuildFile("*", state.BootstrapToken)},
		{"the SSH key, the CA's key and the registry's password", inState, state.BuildFile("*", state.SSHKey) + " " + state.SignerFile + " " + state.RegistryPassword},
		{"the users' passwords", inState, state.BuildFile("*", state.UserPassword("*"))},
		{"the backup's archives", inBackup, "*/cluster.tar*"},
	} {
		damage := func(how string, change func(data []byte) []byte) {
			moves = append(moves, move{how + " " + c.name, func(a *audit) {
				for pattern := range strings.FieldsSeq(c.patterns) {
					for _, path := range a.glob(c.dir(a), pattern) {
						a.damage(path, change(a.read(path)))
					}
				}
			}})
		}
		damage("cut short", func(data []byte) []byte { return data[:len(data)/2] })
		damage("fill with NULs", func(data []byte) []byte { return make([]byte, len(data)) })
		damage("delete", func([]byte) []byte { return nil })
	}
	return append(moves,
		move{"lose the state folder", func(a *audit) { a.replaceState(nil) }},
		move{"put back the state folder from before its last change", func(a *audit) {
			if a.olderState != nil {
				a.replaceState(a.olderState)
			}
		}},
		move{"lose the backup", func(a *audit) { a.removeByHand(a.backupDir()) }},
		move{"keep a manifest in the cluster's folder", func(a *audit) {
			a.writeByHand(filepath.Join(a.clusterDir(), "manifests", "mine.yaml"), "kind: Namespace\n")
		}},
		move{"keep notes in the backup", func(a *audit) {
			for _, dir := range append(a.glob(a.backupDir(), "2*"), a.backupDir()) {
				a.writeByHand(filepath.Join(dir, "notes.txt"), "Mine.\n")
			}
		}},
		move{"keep an install-config.yaml where render writes", func(a *audit) {
			a.writeByHand(filepath.Join(a.Home, "rendered", "install-config.yaml"), "baseDomain: mine.example\n")
		}},
		move{"spoil the pull secret's file", func(a *audit) {
			a.Check(os.WriteFile(filepath.Join(a.Dir(), "secrets", labSecrets()["cluster.pullSecret"]), []byte("<html>"), 0o600))
		}},
		move{"set a namespace in the merged context", func(a *audit) {
			config, _ := os.ReadFile(a.userKubeconfig())
			if !strings.Contains(string(config), editedNamespace) && config != nil {
				config = regexp.MustCompile(`(?m)^( +)cluster: .*`+cluster+`.*$`).ReplaceAll(config, []byte("$0\n${1}"+editedNamespace))
				a.Check(os.WriteFile(a.userKubeconfig(), config, 0o600))
			}
		}},
	)
}

// damage replaces a file's content, or for nil deletes the file.
func (s *subject) damage(path string, content []byte) {
	if content == nil {
		s.Check(os.Remove(path))
		return
	}
	s.damaged = append(s.damaged, string(content))
	s.Check(os.WriteFile(path, content, 0o600))
}

func (a *audit) removeByHand(dir string) {
	a.Check(os.RemoveAll(dir))
	maps.DeleteFunc(a.userFiles, func(path, _ string) bool { return strings.HasPrefix(path, dir) })
}

func (a *audit) replaceState(files map[string][]byte) {
	a.removeByHand(a.StateDir())
	a.Check(atomicfile.WriteTree(a.StateDir(), files))
	a.vmTakenBack = a.vmTakenBack && files != nil // with no state, only consent can give the VM to snowiz again
}
