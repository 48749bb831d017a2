//go:build integration

package integration

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"snowiz/internal/backup"
)

func TestTheAgeProgramAndSnowizOpenEachOthersArchives(t *testing.T) {
	dir := t.TempDir()
	shell := func(script string) string {
		t.Helper()
		cmd := exec.Command("bash", "-euo", "pipefail", "-c", script)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
		return string(out)
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	shell(`age-keygen -o age; age-keygen -y age >age.pub
ssh-keygen -q -t ed25519 -N '' -f ed25519; ssh-keygen -q -t rsa -b 2048 -N '' -f rsa
ssh-keygen -q -t ed25519 -N sesame -f locked; ssh-keygen -q -t rsa -b 2048 -m PEM -N sesame -f locked-pem`)
	to, err := backup.ParseRecipients(strings.Split(strings.TrimSpace(shell("cat *.pub")), "\n"))
	check(err)
	const name = "builds/b/auth/kubeadmin-password"
	place, snapshot := backup.Location{Dir: dir}, backup.Snapshot{Cluster: "sno", Files: backup.Files{name: []byte("hunter2"), "state.json": []byte("{}")}}
	check(place.Join("b").Save(t.Context(), snapshot, backup.Summary{}, to))

	for _, key := range []string{"age", "ed25519", "rsa"} {
		script := "rm -rf sno; age --decrypt --identity " + key + " b/cluster.tar.age | tar -x; cd sno; sha256sum --quiet -c .SHA256SUMS; cat " + name
		if got := shell(script); got != "hunter2" {
			t.Errorf("with the key %s, age and tar give %q", key, got)
		}
	}

	shell("mkdir theirs; cat *.pub >all; age -d -i age b/cluster.tar.age | age -R all -o theirs/cluster.tar.age")
	theirs, _, err := place.Read(t.Context(), "theirs", false)
	check(err)
	for _, key := range []string{"age", "ed25519", "rsa", "locked", "locked-pem"} {
		file, err := os.ReadFile(filepath.Join(dir, key))
		check(err)
		identities, err := backup.ParseIdentities(file, []byte("sesame"))
		check(err)
		if opened, err := theirs.Open(identities); err != nil || !bytes.Equal(opened.Files[name], snapshot.Files[name]) {
			t.Errorf("with the key %s, snowiz reads %q: %v", key, opened.Files[name], err)
		}
	}
}
