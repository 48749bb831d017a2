package e2e

import (
	"bufio"
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/lab/world"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
	"snowiz/test/rig"
)

func stepsOf(events []engine.Event) []string {
	var ids []string
	for _, e := range events {
		ids = append(ids, e.Step)
	}
	return ids
}

func requestsTo(r *rig.Rig, service, pathPart string) int {
	requests, err := r.Requests()
	r.Check(err)
	n := 0
	for _, q := range requests {
		if q.Service == service && strings.Contains(q.Path, pathPart) {
			n++
		}
	}
	return n
}

func TestInstallFromAnswersToSummary(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	run := r.Install("--output=json", "--demo-time=1s").Exits(0).
		Says("https://api.sno.lab.example:6443", "console-openshift-console.apps.sno.lab.example", "Keep the cluster on until", "nothing real is installed")
	for _, step := range strings.Fields("preflight tools vm local-dns public-dns image upload attach seal backup boot install tidy") {
		if !slices.Contains(stepsOf(run.Events(engine.KindDone)), step) {
			t.Errorf("no done event for %s", step)
		}
	}
	if alarms := run.Events(engine.KindWarn); len(alarms) > 0 {
		t.Errorf("a healthy install warned: %v", alarms)
	}

	vms := r.OwnVMs()
	if len(vms) != 1 {
		t.Fatalf("%d VMs, want 1", len(vms))
	}
	c, facts := proxmox.Config(vms[0].Config), r.Cluster("sno").Facts()
	if c["bios"] != "ovmf" || c.CPUType() != "host" || c.UUID() != facts.InstallID || c.MAC() != facts.MAC ||
		proxmox.Property(c["net0"], "tag") != "40" || c["boot"] != "order=scsi0;ide2" || c.Drive("ide2").Volume != "none" {
		t.Errorf("the VM is not as wanted: %v", c)
	}
	if slices.ContainsFunc(r.Now().ISOs, func(iso *world.ISO) bool { return !iso.Foreign }) {
		t.Error("the ISO is still on Proxmox")
	}
	if isos, _ := filepath.Glob(r.Cluster("sno").Path("builds/*/*.iso")); len(isos) > 0 {
		t.Errorf("the ISO is still here: %v", isos)
	}
	for _, name := range []string{state.Kubeconfig, state.Password} {
		mine, err := r.Cluster("sno").ReadFile(state.BuildFile(facts.Seal.Build, name))
		r.Check(err)
		copied, err := os.ReadFile(filepath.Join(r.Dir(), "backup", facts.Seal.Build+"-sno", filepath.Base(name)))
		r.Check(err)
		if !bytes.Equal(mine, copied) {
			t.Errorf("the backup's %s differs", name)
		}
		run.Omits(string(mine))
	}

	r.WritesNothing(func() {
		again := r.Install("--output=json").Exits(0).Says("https://api.sno.lab.example:6443")
		if started := slices.DeleteFunc(stepsOf(again.Events(engine.KindStart)), func(s string) bool { return s == "preflight" }); len(started) > 0 {
			t.Errorf("a second run applied %v", started)
		}
		// The saved answers serve as well as the given ones.
		r.Run("--non-interactive", r.Cluster("sno").Path(state.AnswersFile)).Exits(0)
	})
}

func TestInstallVariants(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answers []string
		stage   func(*world.World)
		says    string
	}{
		"OKD, newest by number": {answers: []string{"cluster.distribution", "okd", "cluster.version", "4.21", "cluster.pullSecret", ""}, says: "OKD 4.21.0-okd-scos.11"},
		"the old installer":     {answers: []string{"cluster.version", "4.18.9"}, says: "OpenShift 4.18.9"},
		"major version 5":       {answers: []string{"cluster.version", "5.0"}, says: "OpenShift 5.0.1"},
		"DHCP":                  {answers: []string{"node.dhcp", "true", "node.mac", "52:54:00:00:00:50"}},
		"manual DNS":            {answers: []string{"dns.local.provider", "manual", "dns.public.provider", "none", "backup.dir", ""}, says: "api-int.sno.lab.example"},
		"a forward":             {answers: []string{"dns.local.apps", "forward"}, says: "loop"},
		"another node":          {answers: []string{"proxmox.node", "pve2", "proxmox.storage", "tank", "proxmox.isoStorage", "tank"}, says: "on pve2"},
		"every image setting": {answers: []string{
			"node.hostname", "node0", "node.searchDomains", "lab.example", "node.ntp", "192.0.2.1", "network.pods", "10.132.0.0/14", "image.minimal", "true",
			"proxy.http", "http://proxy.lab.example:3128", "proxy.noProxy", ".lab.example", "image.baselineCapability", "None", "image.capabilities", "Ingress, Console",
			"image.mirrors", "[{source: quay.io/openshift-release-dev, mirrors: [registry.lab.example/openshift-release-dev]}]",
		}},
		"Proxmox 8": {stage: func(w *world.World) { w.Proxmox.Version = "8.4.2" }},
		"a token bound to a pool": {answers: []string{"proxmox.pool", "lab"}, stage: func(w *world.World) {
			w.Proxmox.Token.Revoke("VM.Monitor", "VM.GuestAgent.Audit")
			all := w.Proxmox.Token.TokenACL["/"]
			w.Proxmox.Token.TokenACL = world.ACL{"/pool/lab": all, "/storage": all, "/sdn": all, "/nodes": all}
		}},
		"a public resolver":           {answers: []string{"node.nameservers", "1.1.1.1"}, says: "OPNsense has the records"},
		"downloads that break":        {stage: func(w *world.World) { w.Mirror.CutAfter = 40 << 10 }},
		"a token that may not delete": {stage: func(w *world.World) { w.Proxmox.Token.Revoke("Datastore.Allocate") }, says: "pvesm free local:iso/snowiz-sno-"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Answer(c.answers...)
			if c.stage != nil {
				r.Stage(c.stage)
			}
			r.Install().Exits(0).Says(c.says, "sno.lab.example runs")
			r.WritesNothing(func() { r.Install().Exits(0) })
		})
	}
}

func TestOnlyAndSkip(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Install("--only", "nothing").Exits(2).Says(`"nothing"`, "local-dns")
	r.Install("--skip-check", "nothing").Exits(2).Says(`"nothing"`, "pull-secret")
	r.WritesNothing(func() { r.Install("--only", "boot").Exits(1).Says("needs the step backup") })

	r.Answer("dns.local.key", "env:NOT_SET") // not needed by this step
	r.Install("--only", "proxmox").Exits(0).Says("not installed yet")
	if writes := r.Writes(); len(writes) != 1 || len(r.OwnVMs()) != 1 {
		t.Errorf("--only proxmox wrote %v", writes)
	}
	r.Answer("dns.local.key", "file:"+filepath.Join(r.Dir(), "secrets", "opnsense-key"))
	r.Install("--only", "sno").Exits(1).Says("needs the step local-dns")
	r.Install("--skip", "dns", "--parallel=1").Exits(0).Says("sno.lab.example runs")
	if requestsTo(r, "dme", "") > 0 {
		t.Error("--skip dns asked DNS Made Easy")
	}
}

func TestImageIsReusedOnlyWhileItFits(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	build := func() string {
		r.Install("--only", "tools,image,upload").Exits(0)
		return r.Cluster("sno").Facts().Build.ID
	}
	age := func() {
		cluster, err := state.Store{Root: r.StateDir()}.Open("sno", "a test")
		r.Check(err)
		defer cluster.Close()
		r.Check(cluster.Update(func(f *state.Facts) { f.Build.Time = f.Build.Time.Add(-25 * time.Hour) }))
	}
	first := build()
	if build() != first {
		t.Error("an unchanged image was built again")
	}
	r.Answer("node.ntp", "192.0.2.1")
	second := build()
	age()
	third := build()
	if second == first || third == second {
		t.Errorf("builds %s, %s, %s: changed answers and age must each make a new one", first, second, third)
	}
	r.Install("--skip", "install,tidy").Exits(0)
	age()
	r.Install().Exits(0)
	if sealed := r.Cluster("sno").Facts().Seal.Build; sealed != third {
		t.Errorf("the sealed build is %s, want %s", sealed, third)
	}
	if isos := len(r.Now().ISOs); isos != 1 {
		t.Errorf("%d ISOs are left, want only the foreign one", isos)
	}
}

func TestDownloadsAreVerified(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Stage(func(w *world.World) { w.Mirror.Corrupt = true })
	r.Install("--only", "tools").Exits(1).Says("checksum", "discarded")
	r.Stage(func(w *world.World) { w.Mirror.Corrupt = false })
	r.Install("--only", "tools").Exits(0)

	// The release was resolved once, and stays although its stream has moved on.
	r.Stage(func(w *world.World) { w.Mirror.Streams["4.20"]++ })
	r.Install("--only", "tools").Exits(0).Says("4.20.33").Omits("4.20.34")

	r.Answer("tools.installerSHA256", strings.Repeat("ab", 32))
	r.Install("--only", "tools").Exits(1).Says("not " + strings.Repeat("ab", 32))
}

func TestOwnBinaries(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Install("--only", "tools").Exits(0)
	dirs, _ := filepath.Glob(filepath.Join(r.CacheDir(), "tools", "*"))
	own := filepath.Join(r.Home, "bin")
	r.Check(os.Rename(dirs[0], own))
	r.Answer("tools.installer", own+"/openshift-install", "tools.client", own+"/oc", "cluster.version", "4.21")
	before := requestsTo(r, "mirror", "/pub/")
	r.Install().Exits(3).Says("installs 4.20.33, not 4.21")
	r.Answer("cluster.version", "4.20")
	r.Install().Exits(0)
	if requestsTo(r, "mirror", "/pub/") != before {
		t.Error("the mirror was asked")
	}
}

func TestExistingVM(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	before := r.Inventory()
	r.Answer("vm.existing", "nas")
	r.Install("--yes").Exits(3).Says("VM 100 on pve1 is running")
	r.Answer("vm.existing", "spare")
	r.WritesNothing(func() { r.Install().Exits(3).Says("local-lvm:vm-101-disk-1 is detached and kept", "--yes") })
	r.Install("--yes").Exits(0)
	kept := func() {
		t.Helper()
		if vm := r.Now().VM(101); vm.Config["unused0"] != "local-lvm:vm-101-disk-1" || len(vm.Disks) != 3 || len(r.OwnVMs()) > 0 {
			t.Errorf("the old disk is not kept beside one new one: %v", vm.Config)
		}
	}
	kept()
	r.WritesNothing(func() { r.Install().Exits(0) })
	r.Run("stop").Exits(0)
	r.WritesNothing(func() { r.Install("--yes", "--state-dir=lost").Exits(3).Says("snowiz restore") })
	r.Run("rebuild", "--yes").Exits(0)
	kept()
	r.Run("destroy", "--yes").Exits(0)
	if after := r.Inventory(); after != before {
		t.Errorf("destroy did not give the VM back as it was:\n%s\nwant:\n%s", after, before)
	}
}

func TestSignalsInterruptAndARunCarriesOn(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		cmd := r.Command("--non-interactive", "--demo-time=1h", "--output=json")
		cmd.Env = append(cmd.Env, "SNOWIZ_LAB_BUILD_TIME=0s", "SNOWIZ_LAB_TASK_TIME=0s", "SNOWIZ_LAB_DOWNLOAD_RATE=1000000000", "SNOWIZ_LAB_UPLOAD_RATE=1000000000")
		out, err := cmd.StdoutPipe()
		r.Check(err)
		r.Check(cmd.Start())
		sent := false
		for lines := bufio.NewScanner(out); lines.Scan(); {
			if !sent && strings.Contains(lines.Text(), `"step":"install","kind":"progress"`) {
				sent = true
				r.Install().Exits(3).Says("in use by another snowiz", "pid ")
				r.Run("status").Exits(0).Says("unfinished")
				r.Check(cmd.Process.Signal(signal))
			}
		}
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
			t.Fatalf("%s: %s, want exit 130", signal, cmd.ProcessState)
		}
	}
	r.Stage(func(w *world.World) { w.Pass(2 * time.Hour) })
	r.Check(os.Remove(filepath.Join(r.Dir(), "secrets", "pull-secret.json"))) // no step that is left needs it
	r.Install().Exits(0).Says("cluster.pullSecret")
	if uploads := requestsTo(r, "proxmox", "/upload"); uploads != 1 || len(r.OwnVMs()) != 1 {
		t.Errorf("%d uploads and %d VMs, want one of each", uploads, len(r.OwnVMs()))
	}
}

func TestBadInputIsRefusedWholeBeforeAnyRequest(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Answer("cluster.name", "my_sno", "node.gateway", "192.0.3.1", "proxmox.tokenSecret", "env:NOT_SET")
	for _, command := range [][]string{{"--non-interactive"}, {"validate"}, {"plan"}, {"render", "--dir", "out"}} {
		r.Run(append(command, r.AnswersPath())...).Exits(2).Says("answers.yaml:", "cluster.name", "node.gateway: 192.0.3.1 is outside 192.0.2.0/24", "NOT_SET")
	}
	r.Run("--non-interactive", "missing.yaml").Exits(2).Says("missing.yaml")
	r.Run("stauts").Exits(2).Says("snowiz status")
	r.Run("--no-such-flag").Exits(2).Says("--help")
	r.Run("--demo-fault", "nothing").Exits(2).Says("slow-disk")
	if requests, _ := r.Requests(); len(requests) > 0 {
		t.Errorf("requests were sent: %v", requests)
	}
	if _, err := os.Stat(filepath.Join(r.StateDir(), "clusters")); err == nil {
		t.Error("a cluster folder was made")
	}
}

func TestRenderIsOfflineRepeatableAndPrivate(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Answer("proxmox.tokenSecret", "env:NOT_SET") // it does not go into the files
	render := func(dir string) (text string) {
		r.Run("render", r.AnswersPath(), "--dir", dir).Exits(0)
		for _, name := range []string{"install-config.yaml", "agent-config.yaml"} {
			path := filepath.Join(r.Home, dir, name)
			data, err := os.ReadFile(path)
			r.Check(err)
			if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
				t.Errorf("%s has mode %s", name, info.Mode())
			}
			text += string(data)
		}
		return text
	}
	if first := render("a"); first != render("b") || !strings.Contains(first, "rendezvousIP: 192.0.2.50") {
		t.Errorf("two renderings differ, or lack the address:\n%s", first)
	}
	if requests, _ := r.Requests(); len(requests) > 0 {
		t.Errorf("requests were sent: %v", requests)
	}
}

func TestDefaultDemoStartsAfreshOnceFinished(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Flags = []string{"--demo", "--demo-time=0", "--stall-timeout=1m"}
	r.Run("--non-interactive", "--only=vm").Exits(0)
	r.Run("--non-interactive").Exits(0).Omits("create a VM")
	r.Run("status").Exits(0).Says("installed")
	r.Run("--non-interactive").Exits(0).Says("create a VM")
}
