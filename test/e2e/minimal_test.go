package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"snowiz/internal/lab/world"
	"snowiz/test/rig"
)

func TestMinimalISOWaitsForItsRootFileSystem(t *testing.T) {
	t.Parallel()
	const url = "https://" + world.RegistryName + "/boot"
	r := rig.New(t)
	r.Check(os.WriteFile(filepath.Join(r.Home, "my map.yaml"), []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n"), 0o600))
	r.Answer("image.minimal", "true", "image.bootArtifactsURL", url, "image.manifests", filepath.Join(r.Home, "my map.yaml"), "image.capabilities", "Console")
	host := func(content string) {
		r.Stage(func(w *world.World) { w.Mirror.Hosted = map[string]string{url + "/" + world.RootFSName: content} })
	}
	host("the file of an older release")
	stopped := r.Install().Exits(1).Says("must offer DHCP too", "this build's root file system has")
	path := regexp.MustCompile(`copy (\S+) to your server`).FindStringSubmatch(stopped.Stdout + stopped.Stderr)
	if path == nil || r.OwnVMs()[0].Running {
		t.Fatalf("no file is named, or the VM was started:\n%s", stopped.Stdout+stopped.Stderr)
	}
	content, err := os.ReadFile(path[1])
	r.Check(err)
	host(string(content))
	r.Install().Exits(0)
	if _, err := os.Stat(path[1]); err == nil {
		t.Error("the root file system is still on the workstation")
	}

	// An answer that only a new build would refuse does not block commands on the existing cluster.
	saved := r.Cluster("sno").Path("answers.yaml")
	r.WriteAnswers(saved, "proxy.https", "https://proxy.lab.example")
	r.Run("kubeconfig").Exits(0)
	r.Run("validate", saved).Exits(0).Says("stops only a rebuild")
	r.WritesNothing(func() { r.Run("rebuild", "--yes").Exits(2).Says("must begin with http://") })
	r.Run("destroy", "--yes").Exits(0)
	r.Run("validate", saved).Exits(2)
	r.Run("status").Exits(0)
}
