package e2e

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"snowiz/internal/lab/world"
	"snowiz/internal/steps"
	"snowiz/internal/steps/cluster"
	"snowiz/test/rig"
)

func installed(t *testing.T, answers ...string) *rig.Rig {
	t.Helper()
	r := rig.New(t)
	if answers != nil {
		r.Answer(answers...)
	}
	r.Install().Exits(0)
	return r
}

func statusOf(r *rig.Rig, args ...string) steps.Status {
	r.T.Helper()
	return rig.JSON[steps.Status](r.Run(append([]string{"status", "--output=json"}, args...)...).Exits(0))
}

func passwordOf(r *rig.Rig, args ...string) string {
	r.T.Helper()
	return rig.JSON[struct{ Password string }](r.Run(append([]string{"credentials", "--output=json"}, args...)...).Exits(0)).Password
}

func TestStatusStopAndStart(t *testing.T) {
	t.Parallel()
	r := installed(t)
	s := statusOf(r)
	if _, err := time.Parse(time.RFC3339, s.CertificateExpiry); err != nil || s.VM != "running" || s.VMID != 102 || s.DNS != "ok" || s.Node != "Ready" || s.Version != "4.20.33" || s.Operators != "33/33" {
		t.Errorf("status: %+v", s)
	}
	r.Run("list").Exits(0).Says("sno", "33/33").Omits(passwordOf(r))

	r.Run("stop").Exits(0).Says("first day's certificates", "expire")
	if s := statusOf(r); s.VM != "stopped" || s.Node != cluster.Unknown {
		t.Errorf("status when off: %+v", s)
	}
	r.WritesNothing(func() {
		r.Run("stop").Exits(0)
		r.Install().Exits(3).Says("is switched off", "`snowiz start sno").Omits("runs OpenShift") // a finished cluster that was switched off stays off
	})

	r.Stage(func(w *world.World) { w.Pass(7 * 24 * time.Hour) })
	r.Run("start").Exits(0).Says("Approved", "healthy")
	// The lab also has a pending request of another node's.
	if approvals := requestsTo(r, "cluster", "/approval"); approvals != 2 || statusOf(r).Node != "Ready" {
		t.Errorf("%d approvals, want the node's client and serving requests", approvals)
	}

	r.Stage(func(w *world.World) { w.Proxmox.Token.SecretHash = "" })
	if s := statusOf(r); s.VM != cluster.Unknown || s.Node != "Ready" {
		t.Errorf("status without Proxmox: %+v", s)
	}
}

func TestMergeKeepsTheRestAndDestroyTakesItOut(t *testing.T) {
	t.Parallel()
	r := installed(t)
	const own = `# my clusters
apiVersion: v1
kind: Config
clusters:
  - name: sno.lab.example # an older one of the same name
    cluster:
      server: https://old.example:6443
users:
  - name: me
    user:
      token: "0123"
contexts:
  - name: work
    context:
      cluster: sno.lab.example
      user: me
current-context: work
`
	path, link := filepath.Join(r.Dir(), "real"), filepath.Join(r.Dir(), "link")
	r.Check(errors.Join(os.WriteFile(path, []byte(own), 0o600), os.Symlink(path, link)))
	r.Env = []string{"KUBECONFIG=" + link}
	read := func() string {
		data, err := os.ReadFile(path)
		r.Check(err)
		return string(data)
	}
	r.Run("kubeconfig").Exits(0).Says("client-key-data", "https://api.sno.lab.example:6443")
	r.Run("kubeconfig", "--merge").Exits(0).Says("sno.lab.example-2")
	merged := read()
	r.Run("kubeconfig", "--merge").Exits(0)
	backups, _ := filepath.Glob(path + "*.bak")
	if read() != merged || len(backups) != 1 || !strings.Contains(merged, "current-context: work") || !strings.Contains(merged, "https://api.sno.lab.example:6443") {
		t.Errorf("after two merges, %d backups and:\n%s", len(backups), read())
	}
	r.Run("rebuild", "--yes").Exits(0)
	if read() == merged {
		t.Error("the context still has the old cluster's credentials")
	}
	r.Run("destroy", "--yes").Exits(0).Says("remove the context sno.lab.example-2")
	if read() != own {
		t.Errorf("after destroy:\n%s", read())
	}
}

func TestAVMWithoutTheMarkerIsNeverTouched(t *testing.T) {
	t.Parallel()
	r := installed(t)
	r.Stage(func(w *world.World) { w.VM(102).Config["smbios1"] = "uuid=5d0c7a3e-41b8-4c55-9a0e-000000000102" })
	r.WritesNothing(func() {
		r.Install().Exits(3).Says("lacks this install's marker")
		r.Run("stop").Exits(3)
		r.Run("destroy", "--yes").Exits(3).Says("has the cluster's disk") // and so needs its credentials
	})
	r.Stage(func(w *world.World) {
		vm := w.VM(102)
		vm.Config["scsi0"], vm.Guest = "local-lvm:vm-102-disk-7,size=8G", nil // someone else has reused the ID
	})
	r.Run("destroy", "--yes").Exits(0)
	if vm := r.Now().VM(102); vm == nil || !vm.Running {
		t.Error("destroy touched a VM that is not ours")
	}
}

func TestChangedAnswers(t *testing.T) {
	t.Parallel()
	r := installed(t)
	r.Answer("node.address", "192.0.2.51/24")
	r.WritesNothing(func() { r.Install("--yes").Exits(3).Says("node.address cannot change", "192.0.2.50/24", "rebuild") })

	r.Answer("node.address", "192.0.2.50/24", "cluster.version", "4.20.33", "cluster.sshKeys", "", "dns.public.address", "203.0.113.8", "vm.memory", "48GiB")
	r.Stage(func(w *world.World) { w.VM(102).Config["cores"] = "12" })
	r.Install().Exits(0).Says("cluster.sshKeys has changed", `cores is "12"`)
	if vm := r.Now().VM(102); vm.Pending["memory"] != "49152" || vm.Config["cores"] != "12" {
		t.Errorf("a changed answer applies and a change by hand stays: %v, pending %v", vm.Config, vm.Pending)
	}
	if slices.ContainsFunc(r.Now().Records, func(rec *world.Record) bool { return !rec.Foreign && rec.Value == "203.0.113.7" }) {
		t.Error("a stale public record is left")
	}

	r.Answer("node.address", "192.0.2.51/24")
	r.Run("rebuild", "--answers", r.AnswersPath(), "--yes").Exits(0)
	if slices.ContainsFunc(r.Now().Records, func(rec *world.Record) bool { return rec.Value == "192.0.2.50" }) || statusOf(r).Node != "Ready" {
		t.Error("the cluster did not move to its new address")
	}
}

func TestChangedAnswersAreCheckedBeforeTheyReachALiveCluster(t *testing.T) {
	t.Parallel()
	r := installed(t)
	r.WritesNothing(func() {
		r.WriteAnswers(r.Home+"/small.yaml", "proxmox.bridge", "vmbr9", "vm.memory", "2GiB", "dns.public.address", "203.0.113.8")
		r.Run("--non-interactive", "small.yaml").Exits(3).Says("vmbr9", "2048 MiB")
		r.WriteAnswers(r.Home+"/wrong.yaml", "proxmox.tokenSecret", "00000000-0000-4000-8000-000000000000")
		r.Run("--non-interactive", "wrong.yaml").Exits(3).Says("401")
	})
	r.Run("stop").Exits(0) // the saved answers are still the good ones
	r.WriteAnswers(r.Home+"/twin.yaml", "cluster.name", "two")
	r.Run("--non-interactive", "twin.yaml").Exits(3).Says("192.0.2.50 is the address of the cluster sno")
}

func TestRecordsGoWhenTheirProviderLeavesTheAnswers(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	key, err := os.ReadFile(filepath.Join(r.Dir(), "secrets", "dme-key"))
	r.Check(err)
	r.Answer("dns.public.key", string(key))
	r.Install().Exits(0)
	text, err := os.ReadFile(r.AnswersPath())
	r.Check(err)
	r.Check(os.WriteFile(r.AnswersPath(), regexp.MustCompile(`(?m)^dns:\n( .*\n)+`).ReplaceAll(text, nil), 0o600))
	r.Install().Exits(0).Omits("are left")
	if i := slices.IndexFunc(r.Now().Records, func(rec *world.Record) bool { return !rec.Foreign }); i >= 0 {
		t.Errorf("%s is left", r.Now().Records[i].Name())
	}
	r.WritesNothing(func() { r.Install().Exits(0) })
}

func TestClustersInstallSideBySide(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Env = []string{"SNOWIZ_LAB_TASK_TIME=100ms"}
	names := []string{"one", "two", "three"}
	results := make([]rig.Result, len(names))
	var wg sync.WaitGroup
	for i, name := range names {
		r.WriteAnswers(filepath.Join(r.Home, name+".yaml"), "cluster.name", name, "node.address", "192.0.2.6"+string(rune('0'+i))+"/24")
	}
	for i, name := range names {
		wg.Go(func() { results[i] = r.Run("--non-interactive", name+".yaml") })
	}
	wg.Wait()
	for i, name := range names {
		results[i].Exits(0)
		if s := statusOf(r, name); s.Node != "Ready" {
			t.Errorf("%+v", s)
		}
	}
	if vms, archives := len(r.OwnVMs()), requestsTo(r, "mirror", ".tar.gz"); vms != 3 || archives != 2 {
		t.Errorf("%d VMs and %d downloads, want 3 and 2", vms, archives)
	}
	r.Run("status").Exits(2).Says("one, three, two")
	r.Run("restore", filepath.Join(r.Dir(), "backup")).Exits(2).Says("one.lab.example, three.lab.example, two.lab.example")
	r.Run("destroy", "two", "--yes").Exits(0)
	r.WritesNothing(func() { r.Run("--non-interactive", "one.yaml").Exits(0) })
}

func TestLogsAndBundle(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Install("--demo-time=1s").Exits(0)
	password := passwordOf(r)
	r.Run("logs").Exits(0).Says("create a VM").Omits(password)
	r.Run("logs", "--bundle=report.tar.gz").Exits(0)
	file, err := os.Open(filepath.Join(r.Home, "report.tar.gz"))
	r.Check(err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	r.Check(err)
	var names []string
	archive := tar.NewReader(unzipped)
	for entry, err := archive.Next(); err == nil; entry, err = archive.Next() {
		data, _ := io.ReadAll(archive)
		if len(data) == 0 || strings.Contains(string(data), password) {
			t.Errorf("%s is empty or holds the password", entry.Name)
		}
		names = append(names, filepath.Base(entry.Name))
	}
	if want := []string{"about.txt", "answers.json", "events.log", "installer.log", "state.json", "status.json"}; !slices.Equal(names, want) {
		t.Errorf("the bundle holds %v, want %v", names, want)
	}
}
