package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"snowiz/internal/atomicfile"
	"snowiz/test/rig"
)

func TestTheDemoKeepsToItsOwnFolder(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	mine := map[string][]byte{
		"project/secrets/pull-secret.json": []byte("mine"), "project/demo/finished": []byte("mine"),
		"real/clusters/prod/answers.yaml":    []byte("proxmox:\n  url: https://pve.example.org\n"),
		"released/clusters/sno/answers.yaml": contentOf(r, r.AnswersPath()),
	}
	r.Check(atomicfile.WriteTree(r.Home, mine))
	r.Run("list", "--demo=project").Exits(3).Says("other files", "new or empty folder")
	r.Run("--non-interactive", "--demo", "--state-dir=project").Exits(3).Says("other files")
	r.Run("list", "--state-dir=real").Exits(3).Says("is for real clusters")
	r.Run("list", "--state-dir=.local/state/snowiz").Exits(3).Says("is for real clusters")
	r.Run("list", "--state-dir=released").Exits(0).Says("sno")
	r.Answer("cluster.sshKeys", "file:~/project/secrets/pull-secret.json")
	r.Run("plan").Exits(2).Says("cluster.sshKeys", "cannot read")
	for name, content := range mine {
		if got := contentOf(r, filepath.Join(r.Home, name)); string(got) != string(content) {
			t.Errorf("%s now holds %q", name, got)
		}
	}
	if entries, _ := os.ReadDir(filepath.Join(r.Home, "project")); len(entries) != 2 {
		t.Errorf("the refused folder now holds %v", entries)
	}

	// Without --demo. A listing of folders that hold no installed cluster dials nothing.
	r.Flags = nil
	for _, dir := range []string{"released", r.StateDir()} {
		r.Run("list", "--state-dir", dir).Exits(3).Says("simulated clusters")
	}
}

func TestRenderKeepsACopyOfWhatItReplaces(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Check(atomicfile.WriteTree(r.Home, map[string][]byte{"out/install-config.yaml": []byte("mine")}))
	r.Run("render", "--dir=out").Exits(0).Says("The earlier install-config.yaml is kept as out/install-config.yaml.snowiz-", "holds your pull secret")
	r.Run("render", "--dir=out").Exits(0).Omits("is kept as")
	copies, _ := filepath.Glob(filepath.Join(r.Home, "out", "*.bak"))
	if len(copies) != 1 || string(contentOf(r, copies[0])) != "mine" {
		t.Errorf("the copies are %v", copies)
	}
	r.Answer("cluster.distribution", "okd", "cluster.version", "4.20", "cluster.pullSecret", "")
	r.Run("render", "--dir=okd").Exits(0).Omits("pull secret")
}
