package e2e

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"snowiz/internal/lab/node"
	"snowiz/internal/lab/world"
	"snowiz/internal/state"
	"snowiz/test/rig"
)

func TestDoneMeansThatTheOperatorsHaveSettled(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	expectSettled := func(after string) {
		t.Helper()
		if s := node.Of(r.OwnVMs()[0], "", time.Now()); s.Rolling || !s.API {
			t.Errorf("after %s, rolling out: %t, API up: %t", after, s.Rolling, s.API)
		}
	}
	// The install is one of 8 s, of which all but the end has passed.
	r.Install("--skip=install,tidy").Exits(0)
	r.Stage(func(w *world.World) {
		guest := w.VM(r.OwnVMs()[0].ID).Guest
		guest.Length, guest.Origin = 8*time.Second, time.Now().Add(-7*time.Second)
	})
	r.Install("--demo-time=8s").Exits(0)
	expectSettled("the install")

	r.Answer("registry.enabled", "true")
	r.Install("--demo-time=8s").Exits(0).Says("wait for the operators to settle")
	if r.OwnVMs()[0].Guest.Changed.IsZero() {
		t.Error("turning the registry on started no rollout")
	}
	expectSettled("the registry")

	t.Run("oc login on the printed KUBECONFIG", func(t *testing.T) {
		r, admin := r.Clone(t), r.Run("kubeconfig").Exits(0).Stdout
		folder := r.Cluster("sno")
		path := folder.Path(state.BuildFile(folder.Facts().Seal.Build, state.Kubeconfig))
		config, err := clientcmd.LoadFromFile(path)
		r.Check(err)
		const login = "default/api-sno-lab-example:6443/kube:admin"
		config.Clusters["api-sno-lab-example:6443"] = &api.Cluster{Server: "https://api.sno.lab.example:6443", InsecureSkipTLSVerify: true}
		config.AuthInfos["kube:admin/api-sno-lab-example:6443"] = &api.AuthInfo{Token: "sha256~expired"}
		config.Contexts[login] = &api.Context{Cluster: "api-sno-lab-example:6443", AuthInfo: "kube:admin/api-sno-lab-example:6443"}
		config.CurrentContext = login
		r.Check(clientcmd.WriteToFile(*config, path))

		r.Run("start").Exits(0)
		r.Install().Exits(0).Says("--context 'admin'").Omits("damaged")
		if got := statusOf(r).Node; got != "Ready" || r.Run("kubeconfig").Exits(0).Stdout != admin {
			t.Errorf("the node is %s, or the printed kubeconfig is not the administrator's", got)
		}
		if kept, _ := os.ReadFile(path); !strings.Contains(string(kept), login) {
			t.Error("the user's login is gone from the file")
		}
	})
	t.Run("a run that resumes while the API restarts", func(t *testing.T) {
		r := r.Clone(t)
		folder, err := state.Store{Root: r.StateDir()}.Open("sno", "a test")
		r.Check(err)
		r.Check(folder.Update(func(f *state.Facts) { f.PKI.Settling = &state.Settling{} }))
		folder.Close()
		change := func(ago time.Duration) {
			r.Stage(func(w *world.World) {
				guest := w.VM(r.OwnVMs()[0].ID).Guest
				guest.Changed, guest.ChangeScale = time.Now().Add(-ago), 100*time.Hour
			})
		}
		change(3 * time.Hour) // the API stays away until the test says otherwise
		wait := r.Start(r.Command("--non-interactive", r.AnswersPath(), "--only=registry"))
		r.Await("a step to wait for the API", func() bool {
			log, _ := folder.ReadFile(state.LogFile)
			return strings.Contains(string(log), "waiting for the server to come back")
		})
		change(100 * time.Hour)
		wait().Exits(0).Says("wait for the operators to settle")
	})
	t.Run("a refused certificate is not work to do", func(t *testing.T) {
		r := r.Clone(t)
		r.Stage(func(w *world.World) {
			image := w.VM(r.OwnVMs()[0].ID).Guest.Image
			image.ClientCA = image.IngressCA
		})
		r.WritesNothing(func() { r.Run("plan", r.AnswersPath()).Says("Unauthorized").Omits("wait:") })
	})
}

func TestAnOldGlibcGetsAnOcThatRuns(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has glibc")
	}
	r := rig.New(t)
	r.Stage(func(w *world.World) { w.Network.Glibc = "2.17" })
	r.Install("--only=tools,image").Exits(3).Says("glibc 2.17", "tools.client")
	r.Stage(func(w *world.World) { w.Network.Glibc = "2.31" })
	r.Install("--only=tools,image").Exits(0)
}

func TestAnOKDReleaseIsFoundBeyondTheFirstPage(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Stage(func(w *world.World) {
		// The stream begins at the end of the second page, and its newest release is on the third.
		var newer []string
		for i := range 199 {
			newer = append(newer, fmt.Sprint("4.23.0-okd-scos.ec.", i))
		}
		w.Mirror.OKD = slices.Concat(newer, []string{"4.20.0-okd-scos.9", "4.20.0-okd-scos.17"})
	})
	r.Answer("cluster.distribution", "okd", "cluster.version", "4.20", "cluster.pullSecret", "")
	r.Install("--only=tools").Exits(0).Says("4.20.0-okd-scos.17")
}

func TestAWrongGatewayKeepsTheAgentFromStarting(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Answer("node.gateway", "192.0.2.254")
	r.Install("--skip=preflight,install,tidy").Exits(0)
	vm := r.OwnVMs()[0]
	if s := node.Of(vm, "", time.Now()); !s.Up || s.Agent || s.API || !strings.Contains(vm.Guest.Offline, "gateway") {
		t.Errorf("up: %t, agent: %t, API: %t, offline: %q", s.Up, s.Agent, s.API, vm.Guest.Offline)
	}
}
