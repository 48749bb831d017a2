package e2e

import (
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/lab/pve"
	"snowiz/internal/lab/world"
	"snowiz/test/rig"
)

type plan struct {
	Checks []engine.Outcome
	Steps  []struct{ Step, Status, Text string }
}

func (p plan) outcome(check string) engine.Outcome {
	if i := slices.IndexFunc(p.Checks, func(o engine.Outcome) bool { return o.Check == check }); i >= 0 {
		return p.Checks[i]
	}
	return engine.Outcome{}
}

func TestEachMistakeIsFoundBeforeAnyChange(t *testing.T) {
	t.Parallel()
	const stop, warn, pass, notChecked = engine.VerdictStop, engine.VerdictWarn, engine.VerdictPass, engine.VerdictNotChecked
	node := func(w *world.World) *world.Node { return w.Proxmox.Node("pve1") }
	noAVX2 := func(w *world.World) { node(w).CPUFlags = strings.Replace(node(w).CPUFlags, " avx2", "", 1) }
	secureBoot := func(w *world.World) {
		w.VM(101).Config["efidisk0"] = strings.Replace(w.VM(101).Config["efidisk0"], "keys=0", "keys=1", 1)
	}
	for _, c := range []struct {
		name, answers string
		stage         func(*world.World)
		check         string
		verdict       engine.Verdict
		says          []string
	}{
		{"kvm64", "vm.cpu kvm64", nil, "cpu", stop, []string{"kvm64", "x86-64-v2", "vm.cpu: host"}},
		{"existing VM with the default CPU", "vm.existing 101", func(w *world.World) { delete(w.VM(101).Config, "cpu") }, "cpu", stop, []string{"kvm64"}},
		{"OKD without AVX2", "cluster.distribution okd", noAVX2, "cpu", stop, []string{"AVX2", "x86-64-v3"}},
		{"OpenShift 4 without AVX2", "", noAVX2, "cpu", pass, nil},
		{"OKD under Secure Boot", "cluster.distribution okd vm.existing 101", secureBoot, "secure-boot", stop, []string{"Secure Boot"}},
		{"OpenShift under Secure Boot", "vm.existing 101", secureBoot, "secure-boot", pass, nil},
		{"16 GiB", "vm.memory 16GiB", nil, "size", warn, []string{"24GiB"}},
		{"16000 MiB", "vm.memory 16000MiB", nil, "size", stop, []string{"16000 MiB", "16384 MiB"}},
		{"4 cores on 4.20", "vm.cores 4", nil, "size", stop, []string{"4 cores", "needs 8"}},
		{"4 cores on 4.22", "vm.cores 4 cluster.version 4.22", nil, "size", warn, []string{"4 cores"}},
		{"60 GiB disk", "vm.disk 60GiB", nil, "size", stop, []string{"60 GiB", "100 GB"}},
		{"more cores than the host", "vm.cores 64", nil, "capacity", stop, []string{"48", "64"}},
		{"more memory than the host", "vm.memory 512GiB", nil, "capacity", stop, []string{"256 GiB", "512 GiB"}},
		{"more memory than is free", "", func(w *world.World) { node(w).FreeMemory = 20 * world.GiB }, "capacity", warn, []string{"20 GiB"}},
		{"thin storage short of room", "", func(w *world.World) { w.Proxmox.Storage("local-lvm").Free = 50 * world.GiB }, "storage", warn, []string{"50 GiB", "120 GiB"}},
		{"thick storage short of room", "", func(w *world.World) {
			s := w.Proxmox.Storage("local-lvm")
			s.Type, s.Free = "lvm", 50*world.GiB
		}, "storage", stop, []string{"50 GiB"}},
		{"no such storage", "proxmox.storage ssd", nil, "storage", stop, []string{"local-lvm, tank"}},
		{"no such node", "proxmox.node pve9", nil, "proxmox", stop, []string{"pve1, pve2"}},
		{"another certificate", "proxmox.fingerprint " + strings.Repeat("AB:", 31) + "AB", nil, "proxmox", stop, []string{"not the confirmed", "proxmox.fingerprint"}},
		{"wrong token secret", "proxmox.tokenSecret 00000000-0000-4000-8000-000000000000", nil, "proxmox", stop, []string{"401", "proxmox.tokenSecret"}},
		{"privilege separation", "", func(w *world.World) { w.Proxmox.Token.TokenACL = nil }, "rights", stop, []string{"pveum acl modify /vms", "--tokens 'snowiz@pve!wizard'"}},
		{"three rights missing", "", func(w *world.World) { w.Proxmox.Token.Revoke("SDN.Use", "VM.PowerMgmt", "Datastore.AllocateTemplate") },
			"rights", stop, []string{"SDN.Use on /sdn/zones/localnetwork/vmbr0/40", "VM.PowerMgmt on /vms/", "Datastore.AllocateTemplate on /storage/local"}},
		{"no VM.Monitor", "", func(w *world.World) { w.Proxmox.Token.Revoke("VM.Monitor", "VM.GuestAgent.Audit") }, "rights", pass, nil},
		{"no Sys.Audit", "", func(w *world.World) { w.Proxmox.Token.Revoke("Sys.Audit") }, "capacity", notChecked, []string{"Sys.Audit"}},
		{"storage without ISOs", "proxmox.isoStorage local-lvm", nil, "iso-storage", stop, []string{"not iso", "local, tank"}},
		{"small root file system", "proxmox.isoStorage tank", func(w *world.World) { node(w).FreeRoot = 600 * world.MiB }, "iso-storage", stop, []string{"root file system", "600 MiB"}},
		{"VLAN not allowed", "", func(w *world.World) { w.Proxmox.Bridge("vmbr0").VIDs = "10 20" }, "bridge", stop, []string{"10 20", "not 40"}},
		{"bridge not VLAN-aware", "", func(w *world.World) { *w.Proxmox.Bridge("vmbr0") = world.Bridge{Name: "vmbr0", Ports: "eno1"} }, "bridge", pass, nil},
		{"the MAC of a running VM", "node.mac BC:24:11:00:01:00", nil, "mac", stop, []string{"VM 100", "nas", "node.mac"}},
		{"the MAC of a stopped VM", "node.mac BC:24:11:00:01:01", nil, "mac", warn, []string{"spare", "never run at once"}},
		{"a MAC of its own", "node.mac 52:54:00:00:00:50", nil, "mac", pass, nil},
		{"address in use", "node.address 192.0.2.21/24", nil, "address", stop, []string{"192.0.2.21 already answers"}},
		{"workstation in the pod range", "", func(w *world.World) { w.Network.Workstation = []netip.Addr{netip.MustParseAddr("10.129.0.5")} },
			"ranges", stop, []string{"10.129.0.5", "10.132.0.0/14"}},
		{"clock off", "", func(w *world.World) { w.Proxmox.ClockOffset = -6 * time.Hour }, "clock", stop, []string{"6h0m0s apart"}},
		{"OKD 4.17", "cluster.distribution okd cluster.version 4.17", nil, "release", stop, []string{"4.19"}},
		{"no such release", "cluster.version 4.20.99", nil, "release", stop, []string{"no release 4.20.99"}},
		{"pull secret refused", "", func(w *world.World) { w.Mirror.PullAuthHash = world.Hash("other:login") }, "pull-secret", stop, []string{"may not read quay.io"}},
		{"pull secret that reads only the public image", `cluster.pullSecret {"auths":{"other.example":{"auth":"aWQ6cGFzcwo="}}}`, nil, "pull-secret", stop, []string{"no login", "ocp-v4.0-art-dev"}},
		{"pull secret not needed at a mirror", "image.mirrors [{source: quay.io/openshift-release-dev,mirrors: [registry.lab.example/openshift-release-dev]}]",
			func(w *world.World) { w.Mirror.PullAuthHash = world.Hash("other:login") }, "pull-secret", pass, []string{"registry.lab.example"}},
		{"backup under a file", "backup.dir world.json/backup", nil, "backup", stop, []string{"backup.dir"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			if key, text, _ := strings.Cut(c.answers, " "); strings.HasPrefix(text, "[") {
				r.Answer(key, text)
			} else {
				r.Answer(strings.Fields(c.answers)...)
			}
			if c.stage != nil {
				r.Stage(c.stage)
			}
			code := 0
			if c.verdict == stop {
				code = 3
				r.Install("--yes").Exits(3).Says(c.check+": ", "this run changed nothing")
			}
			o := rig.JSON[plan](r.Run("plan", "--output=json").Exits(code)).outcome(c.check)
			if o.Verdict != c.verdict || slices.ContainsFunc(c.says, func(text string) bool { return !strings.Contains(o.Text+o.Hint, text) }) {
				t.Errorf("got %+v, want %s with %q", o, c.verdict, c.says)
			}
			if writes := r.Writes(); len(writes) > 0 {
				t.Errorf("the world was written to: %v", writes)
			}
		})
	}
}

func TestAllMistakesComeInOnePassAndEachCanBeSkipped(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Answer("vm.cores", "4", "proxmox.isoStorage", "local-lvm")
	r.Stage(func(w *world.World) { w.Proxmox.ClockOffset = time.Hour })
	r.Install().Exits(3).Says("--skip-check clock,iso-storage,size")
	r.Install("--only=vm", "--skip-check=clock", "--skip-check=size").Exits(0)
}

// The printed commands are applied to the lab's ACLs as pveum would apply them.
func TestPrintedGrantsAreEnoughForAWholeLife(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Stage(func(w *world.World) { w.Proxmox.Token.UserACL, w.Proxmox.Token.TokenACL = nil, nil })
	hint := rig.JSON[plan](r.Run("plan", "--output=json").Exits(3)).outcome("rights").Hint
	grants, err := pve.Pveum(hint, nil)
	r.Check(err)
	r.Stage(func(w *world.World) {
		token := &w.Proxmox.Token
		user, _, _ := strings.Cut(grants.Token, "!")
		token.ID, token.Separated, token.UserACL = grants.Token, false, grants.ACLs[user]
	})
	r.Answer("proxmox.tokenID", grants.Token)
	r.Install().Exits(0).Says("ISO deleted")
	for _, command := range []string{"stop", "start", "rebuild", "destroy"} {
		r.Run(command, "--yes").Exits(0)
	}
}

func TestPlanWritesNothingAndListsEachChange(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.WritesNothing(func() {
		r.Run("plan", r.AnswersPath()).Exits(0).Says("create a VM on pve1", "*.apps.sno.lab.example", "203.0.113.7", "upload the ISO", "start the VM")
	})
	for _, dir := range []string{r.StateDir(), r.CacheDir(), filepath.Join(r.Dir(), "backup")} {
		if entries, _ := os.ReadDir(dir); len(entries) > 0 {
			t.Errorf("plan wrote in %s", dir)
		}
	}
	r.Install().Exits(0)
	for _, step := range rig.JSON[plan](r.Run("plan", "--output=json").Exits(0)).Steps {
		if step.Status != string(engine.StatusDone) {
			t.Errorf("on a finished cluster: %+v", step)
		}
	}
}

func TestRawNMStateNeedsTheRealProgram(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Answer("node.mac", "52:54:00:00:00:50", "node.nmstate", `interfaces:
- {name: bond0, type: bond, state: up, link-aggregation: {mode: active-backup, port: [eth7]}, ipv4: {enabled: true, address: [{ip: 192.0.2.50, prefix-length: 24}]}}
dns-resolver: {config: {server: [192.0.2.1]}}
routes: {config: [{destination: 0.0.0.0/0, next-hop-address: 192.0.2.1, next-hop-interface: bond0}]}
`)
	r.Install().Exits(3).Says("nmstatectl")
	r.Run("render", "--dir", "out").Exits(0)
	config, err := os.ReadFile(filepath.Join(r.Home, "out", "agent-config.yaml"))
	r.Check(err)
	if !strings.Contains(string(config), "active-backup") || !strings.Contains(string(config), "- name: eth7") {
		t.Errorf("the bond, or its port's name, is missing:\n%s", config)
	}
}

func TestAWrongTokenIsNamedAtTheDemosOwnPace(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Answer("proxmox.tokenSecret", "00000000-0000-4000-8000-000000000000")
	r.Run("plan", "--demo-time=30s", "--only=vm").Exits(3).Says("401")
}
