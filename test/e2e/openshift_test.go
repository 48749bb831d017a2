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

// slowScale makes an hour of the lab one hundredth of an install, so that a rollout stands still until a test moves it on.
const slowScale = 100 * time.Hour

func changeGuest(r *rig.Rig, change func(*world.Guest)) {
	id := r.OwnVMs()[0].ID
	r.Stage(func(w *world.World) { change(w.VM(id).Guest) })
}

func awaitLogged(r *rig.Rig, step, text string) {
	r.T.Helper()
	r.Await(step+" to say "+text, func() bool {
		log, _ := r.Cluster("sno").ReadFile(state.LogFile)
		return slices.ContainsFunc(strings.Split(string(log), "\n"), func(line string) bool {
			return strings.Contains(line, `"step":"`+step+`"`) && strings.Contains(line, text)
		})
	})
}

func TestDoneMeansThatTheOperatorsHaveSettled(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Install("--skip=install,tidy").Exits(0)
	completed := func(ago time.Duration) {
		changeGuest(r, func(g *world.Guest) { g.Length, g.Origin = slowScale, time.Now().Add(-slowScale-ago) })
	}
	completed(time.Minute)
	wait := r.Start(r.Command("--non-interactive", r.AnswersPath()))
	awaitLogged(r, "install", "Waiting for authentication, kube-apiserver to settle")
	completed(2 * time.Hour)
	awaitLogged(r, "install", "The API is restarting")
	if !r.Cluster("sno").Facts().Completed.IsZero() {
		t.Error("the install is complete while its API is away")
	}
	completed(slowScale)
	wait().Exits(0)

	r.Answer("registry.enabled", "true")
	r.Install("--demo-time=2s").Exits(0).Says("wait for the operators to settle")
	if r.OwnVMs()[0].Guest.Changed.IsZero() {
		t.Error("turning the registry on started no rollout")
	}
	changeGuest(r, func(g *world.Guest) { g.ChangeScale = 0 })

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
		r.Check(folder.Update(func(f *state.Facts) { f.PKI.OperatorRollout = &state.OperatorRollout{} }))
		folder.Close()
		changed := func(ago time.Duration) {
			changeGuest(r, func(g *world.Guest) { g.Changed, g.ChangeScale = time.Now().Add(-ago), slowScale })
		}
		r.Check(os.Remove(folder.Path(state.LogFile)))
		changed(3 * time.Hour)
		wait := r.Start(r.Command("--non-interactive", r.AnswersPath(), "--only=registry"))
		awaitLogged(r, "registry", "waiting for the server to come back")
		changed(6 * time.Hour)
		awaitLogged(r, "registry", "Waiting for authentication, kube-apiserver to settle")
		changed(slowScale)
		wait().Exits(0)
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
