package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"snowiz/internal/lab/world"
	"snowiz/internal/state"
	st "snowiz/internal/ui/screen/screentest"
	"snowiz/test/rig"
)

func kubernetesLab(t *testing.T) *rig.Rig {
	t.Helper()
	r := rig.New(t)
	r.Answer(rig.Kubernetes()...)
	return r
}

// buildFile reads a file of the sealed build, which its backup must hold too.
func buildFile(r *rig.Rig, name string) string {
	r.T.Helper()
	cluster := r.Cluster("sno")
	build := cluster.Facts().Seal.Build
	data, err := cluster.ReadFile(state.BuildFile(build, name))
	r.Check(err)
	if archive, err := os.ReadFile(filepath.Join(r.Dir(), "backup", build+"-sno", "cluster.tar")); len(data) == 0 || !bytes.Contains(archive, data) {
		r.T.Errorf("the backup does not hold %s: %v", name, err)
	}
	return strings.TrimSpace(string(data))
}

// oneKubernetesVM checks what every finished install must leave.
func oneKubernetesVM(r *rig.Rig) *world.VM {
	r.T.Helper()
	vms := r.OwnVMs()
	if len(vms) != 1 || len(vms[0].Disks) != 3 || vms[0].Disk(vms[0].Guest.Disk).Size != 32*world.GiB {
		r.T.Fatalf("want one VM with its system, EFI and cloud-init disks:\n%s", r.Inventory())
	}
	if slices.ContainsFunc(r.Now().ISOs, func(iso *world.ISO) bool { return !iso.Foreign }) {
		r.T.Error("the image was left on the storage")
	}
	r.WritesNothing(func() { r.Install().Exits(0) })
	return vms[0]
}

func TestKubernetesOnAVM(t *testing.T) {
	t.Parallel()
	r := kubernetesLab(t)
	before := r.Inventory()
	r.WritesNothing(func() { r.Run("plan", r.AnswersPath()).Exits(0).Says("create a VM", "install CoreDNS") })

	r.Install("--only=kubectl").Exits(1).Says("needs the step control-plane")

	install := r.Install().Exits(0).Says("runs Kubernetes 1.34.3", "kubeadm join 192.0.2.50:6443")
	_, private, _ := strings.Cut(buildFile(r, state.BootstrapToken), ".")
	install.Omits(private, "PRIVATE KEY")
	if got := stateFilesWith(t, r, private); len(got) != 1 {
		t.Errorf("the token is in %q", got)
	}
	key, hostKey := buildFile(r, state.SSHKey), buildFile(r, state.KnownHosts)
	if vm := oneKubernetesVM(r); strings.Count(vm.Config["sshkeys"], "ssh-ed25519%20") != 2 {
		t.Errorf("the VM does not have the build's key and the user's: %s", vm.Config["sshkeys"])
	}
	if s := statusOf(r); s.Node != "Ready" || s.Version != "v1.34.3" {
		t.Errorf("status: %+v", s)
	}

	r.Answer("registry.enabled", "true")
	r.Install().Exits(0).Says("registry.apps.sno.lab.example:30500")

	r.Run("stop").Exits(0)
	r.WritesNothing(func() { r.Install().Exits(3).Says("snowiz start") })
	r.Run("start").Exits(0)

	// A new name would give the VM a new host key.
	r.Answer("vm.name", "renamed")
	r.WritesNothing(func() { r.Install().Exits(0).Says("renamed") })

	downloads := requestsTo(r, "mirror", ".qcow2")
	r.Run("rebuild", "--yes").Exits(0)
	if vm := oneKubernetesVM(r); buildFile(r, state.SSHKey) == key || buildFile(r, state.KnownHosts) == hostKey || vm.Config["name"] != "renamed" {
		t.Error("the rebuild kept a key, or the old name")
	}
	if builds, _ := os.ReadDir(r.Cluster("sno").Path(state.BuildsDir)); len(builds) != 1 || requestsTo(r, "mirror", ".qcow2") != downloads {
		t.Error("the rebuild kept the old credentials, or downloaded the image again")
	}

	r.Stage(func(w *world.World) { w.VM(r.OwnVMs()[0].ID).Config["searchdomain"] = "other.example" })
	r.WritesNothing(func() { r.Install().Exits(3).Says("host key", state.KnownHosts) })

	r.Run("destroy", "--yes").Exits(0)
	if after := r.Inventory(); after != before {
		t.Errorf("destroy left:\n%s", after)
	}
}

func TestAnImageThatMayNotBeDeletedIsWarnedOfUntilItIsGone(t *testing.T) {
	t.Parallel()
	r := kubernetesLab(t)
	r.Stage(func(w *world.World) { w.Proxmox.Token.Revoke("Datastore.Allocate") })
	r.Install().Exits(0).Says("pvesm free local:import/")
	r.WritesNothing(func() { r.Install().Exits(0).Says("pvesm free local:import/") })
	r.Stage(func(w *world.World) {
		w.ISOs = slices.DeleteFunc(w.ISOs, func(iso *world.ISO) bool { return !iso.Foreign })
	})
	r.Install().Exits(0).Omits("pvesm free")
}

func TestKubernetesRefusals(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answers []string
		stage   func(*world.World)
		says    string
	}{
		"one core":          {answers: []string{"vm.cores", "1"}, says: "kubeadm needs 2"},
		"no such release":   {answers: []string{"cluster.version", "1.34.99"}, says: "check cluster.version"},
		"no such image":     {answers: []string{"kubernetes.cloudImageURL", "https://cloud.debian.org/images/cloud/trixie/latest/x.qcow2"}, says: "does not list x.qcow2"},
		"a reserved field":  {answers: []string{"kubernetes.config", "{kind: ClusterConfiguration, kubernetesVersion: v1.31.0}"}, says: "set cluster.version"},
		"no cloud-init":     {stage: func(w *world.World) { w.Proxmox.Token.Revoke("VM.Config.Cloudinit") }, says: "VM.Config.Cloudinit"},
		"no import content": {stage: func(w *world.World) { w.Proxmox.Storages[0].Content = []string{"iso"} }, says: "and not import"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := kubernetesLab(t)
			if r.Answer(c.answers...); c.stage != nil {
				r.Stage(c.stage)
			}
			r.WritesNothing(func() { r.Install().Exits(3).Says(c.says) })
		})
	}
}

func TestADamagedCloudImageIsNeverUploaded(t *testing.T) {
	t.Parallel()
	r := kubernetesLab(t)
	r.Stage(func(w *world.World) { w.Mirror.Corrupt = true })
	r.Install().Exits(1).Says("checksum")
	if requestsTo(r, "proxmox", "/upload") > 0 || len(r.OwnVMs()) > 0 {
		t.Errorf("writes: %q", r.Writes())
	}
}

// TestKubernetesSurvivesKills kills one install, and then one rebuild, again
// and again, each time a little further on.
func TestKubernetesSurvivesKills(t *testing.T) {
	t.Parallel()
	r := kubernetesLab(t)
	const proxmox = "after:proxmox:"
	const vm = "/api2/json/nodes/pve1/qemu"
	upload, configure := proxmox+"POST:/api2/json/nodes/pve1/storage/local/upload#1", proxmox+"POST:"+vm+"/102/config#1"
	grow, start := proxmox+"PUT:"+vm+"/102/resize#1", proxmox+"POST:"+vm+"/102/status/start#1"
	killAt := func(args []string, points ...string) {
		for _, point := range points {
			r.Env = []string{"SNOWIZ_LAB_KILL=" + point}
			r.Run(args...).Exits(-1)
		}
		r.Env = nil
		r.Run(args...).Exits(0)
		oneKubernetesVM(r)
	}
	killAt([]string{"--non-interactive", r.AnswersPath()}, upload, proxmox+"POST:"+vm+"#1", configure, grow, start,
		"after:ssh:POST:/claim#1", "after:ssh:POST:/program#1", "after:ssh:POST:/phases#1", "after:ssh:POST:/phases#1", "after:ssh:POST:/kubelet#1")
	killAt([]string{"rebuild", "--yes"}, upload, configure, configure, grow, start, "after:ssh:POST:/claim#1")
	if got := requestsTo(r, "proxmox", "/upload"); got != 2 {
		t.Errorf("two builds took %d uploads", got)
	}
}

func TestChoosingKubernetesInTheDemo(t *testing.T) {
	t.Parallel()
	term := inTerminal(t, rig.New(t))
	term.at("Distribution", st.Down, st.Down)
	term.at("❯ Kubernetes", enters(enoughEnters))
	term.exits(0)
	if all := term.Written(); !strings.Contains(all, "sno.lab.example runs Kubernetes") {
		t.Errorf("there is no summary:\n%s", st.Plain(term.Screen()))
	}
}
