package pins

import (
	"os"
	"regexp"
	"testing"

	"snowiz/internal/lab/world"
	"snowiz/test/rig"
)

const bootArtifactsURL = "https://" + world.RegistryName + "/boot"

// setups each change the lab's answers, and play the commands that apply to them.
var setups = []struct {
	name    string
	answers []string
	play    func(*recorder)
}{
	{"openshift", nil, func(r *recorder) {
		r.install(0)
		r.lists("installed")
		r.run("stop")
		r.run("start")
		r.listsOfRebuild()
		r.run("rebuild")
		r.run("destroy")
	}},
	{"okd", []string{"cluster.distribution", "okd", "cluster.version", "4.20", "cluster.pullSecret", ""}, func(r *recorder) {
		r.install(0)
		r.run("destroy")
	}},
	{"existing-vm", []string{"vm.existing", "spare"}, func(r *recorder) {
		r.install(0)
		r.run("rebuild")
		r.run("destroy")
	}},
	{"registry-certificates", []string{
		"registry.enabled", "true", "certificates", "[{namespace: toys, service: api, secret: toys-tls}]",
	}, func(r *recorder) {
		r.install(0)
		r.lists("installed")
		r.run("rebuild")
		r.run("destroy")
	}},
	{"boot-artifacts", []string{"image.minimal", "true", "image.bootArtifactsURL", bootArtifactsURL}, func(r *recorder) {
		hostRootFS(r, r.install(1))
		r.install(0)
		r.listsOfRebuild()
		r.run("destroy")
	}},
	{"merged-context", []string{"dns.public.provider", "none", "backup.dir", ""}, func(r *recorder) {
		r.install(0)
		r.Run("kubeconfig", "--merge").Exits(0)
		r.lists("merged")
		r.install(0)
		r.run("destroy")
	}},
	{"kubernetes-vm", rig.Kubernetes(), func(r *recorder) {
		r.install(0)
		r.Answer("registry.enabled", "true")
		r.install(0)
		r.Run("kubeconfig", "--merge").Exits(0)
		r.lists("installed, with the registry, and merged")
		r.run("stop")
		r.run("start")
		r.listsOfRebuild()
		r.run("rebuild")
		r.run("destroy")
	}},
}

func TestSetups(t *testing.T) {
	for _, setup := range setups {
		t.Run(setup.name, func(t *testing.T) {
			t.Parallel()
			r := newRecorder(t)
			r.Answer(setup.answers...)
			r.lists("new")
			setup.play(r)
			compareGolden(t, setup.name, r.text.String())
		})
	}
}

// The lab has no existing host, and such an install writes nothing to Proxmox. So only its lists are pinned.
func TestKubernetesOnAnExistingHost(t *testing.T) {
	t.Parallel()
	r := newRecorder(t)
	r.Check(os.WriteFile(r.AnswersPath(), []byte(`
cluster: {name: sno, baseDomain: lab.example, distribution: kubernetes}
host: {ssh: admin@kube.lab.example}
`), 0o600))
	r.lists("new")
	r.Answer("registry.enabled", "true", "backup.dir", r.Dir()+"/backup")
	r.lists("new, with the registry and a backup")
	compareGolden(t, "kubernetes-host", r.text.String())
}

// hostRootFS does what the stopped install asks for: it puts the root file system on the user's server.
func hostRootFS(r *recorder, stopped rig.Result) {
	path := regexp.MustCompile(`copy (\S+) to your server`).FindStringSubmatch(stopped.String())
	if path == nil {
		r.T.Fatalf("no file is named:\n%s", stopped)
	}
	content, err := os.ReadFile(path[1])
	r.Check(err)
	r.Stage(func(w *world.World) {
		w.Mirror.Hosted = map[string]string{bootArtifactsURL + "/" + world.RootFSName: string(content)}
	})
}
