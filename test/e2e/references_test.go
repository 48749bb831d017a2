package e2e

import (
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"snowiz/test/rig"
)

// textUnder returns the content of all files under a path, with any gzip unpacked.
func textUnder(r *rig.Rig, root string) string {
	var all strings.Builder
	r.Check(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		all.Write(data)
		if zipped, notGzip := gzip.NewReader(strings.NewReader(string(data))); notGzip == nil {
			_, err = io.Copy(&all, zipped)
		}
		return err
	}))
	return all.String()
}

func TestSecretsAreReadOnlyWhereUsedAndKeptOnlyWhileUsed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	tokenFile, pullSecret := filepath.Join(r.Dir(), "secrets", "proxmox-token"), filepath.Join(r.Dir(), "secrets", "pull-secret.json")
	data, err := os.ReadFile(tokenFile)
	r.Check(err)
	token, backup := strings.TrimSpace(string(data)), filepath.Join(r.Dir(), "backup")
	r.Answer("proxmox.tokenSecret", token)
	r.Install().Exits(0)
	cluster := r.Cluster("sno")
	if !strings.Contains(textUnder(r, backup), token) {
		t.Error("the backup lacks the typed token")
	}

	r.Check(os.WriteFile(cluster.Path("secrets", "notes.txt"), []byte("the user's own"), 0o600))
	r.Answer("proxmox.tokenSecret", "env:TOKEN", "tools.url", "https://files.lab.example/ocp?ticket=s3cr3tmark")
	r.Env = append(r.Env, "TOKEN="+token)
	r.Check(os.WriteFile(pullSecret, []byte("{"), 0o600))
	r.Install().Exits(0).Says("only a rebuild would need it")
	if strings.Contains(textUnder(r, backup)+textUnder(r, cluster.Dir), token) || !cluster.Has("secrets/notes.txt") {
		t.Error("the typed token is still kept, or the user's file is gone")
	}
	r.Run("rebuild", "--yes").Exits(2).Says("not whole JSON")

	// Nothing ever writes to this pipe, so a command that opened it would hang.
	r.Check(os.Remove(pullSecret))
	r.Check(syscall.Mkfifo(pullSecret, 0o600))
	for _, command := range []string{"kubeconfig", "kubeconfig --merge", "credentials", "status", "list", "certs", "logs --bundle=bundle.tar.gz", "restore " + backup, "stop", "start", "destroy"} {
		r.Run(append(strings.Fields(command), "--yes")...).Exits(0)
	}
	if bundle := textUnder(r, filepath.Join(r.Home, "bundle.tar.gz")); strings.Contains(bundle, "s3cr3tmark") || !strings.Contains(bundle, "files.lab.example") {
		t.Error("the bundle shows the URL's query, or lacks the answers")
	}
}
