package cli

import (
	"maps"
	"testing"

	"snowiz/internal/answers"
	"snowiz/internal/atomicfile"
)

func TestFindsPublicKeysAndADownloadedPullSecret(t *testing.T) {
	home := t.TempDir()
	t.Chdir(t.TempDir())
	err := atomicfile.WriteTree(home, map[string][]byte{
		".ssh/id_rsa": nil, ".ssh/id_rsa.pub": nil, ".ssh/id_ed25519.pub": nil, "pull-secret/a-folder": nil, "Downloads/pull-secret.txt": nil,
	})
	if err != nil {
		t.Fatal(err)
	}
	got := findOnWorkstation(&app{sources: answers.Sources{Home: home}})
	want := map[string]string{
		"cluster.sshKeys":    "file:~/.ssh/id_ed25519.pub, file:~/.ssh/id_rsa.pub",
		"backup.recipients":  "file:~/.ssh/id_ed25519.pub",
		"cluster.pullSecret": "file:~/Downloads/pull-secret.txt",
	}
	if !maps.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}
}
