package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"snowiz/internal/engine"
	"snowiz/internal/lab/cluster"
	"snowiz/internal/lab/debian"
	"snowiz/internal/lab/world"
	"snowiz/internal/state"
	"snowiz/test/rig"
)

const certificateRequests = "certificatesigningrequests.certificates.k8s.io"

// wantNodes requires that exactly these nodes are in the cluster and Ready, each with a VM, and that no ISO is left.
func wantNodes(r *rig.Rig, names string) {
	r.T.Helper()
	ready, count := strings.Join(r.ReadyNodes(), " "), len(strings.Fields(names))
	if objects, vms := len(r.Objects().List(rig.Ref("nodes"))), len(r.OwnVMs()); ready != names || objects != count || vms != count {
		r.T.Fatalf("%q are Ready, of %d nodes on %d VMs; want %q", ready, objects, vms, names)
	}
	if slices.ContainsFunc(r.Now().ISOs, func(iso *world.ISO) bool { return !iso.Foreign }) {
		r.T.Error("an ISO is left on Proxmox")
	}
}

// addressOf returns what a name under the cluster's domain resolves to, or "".
func addressOf(r *rig.Rig, host string) string {
	addrs, _ := r.LookupHost(r.T.Context(), host+".sno."+world.Domain)
	return strings.Trim(fmt.Sprint(addrs), "[]")
}

// writesDuring returns those that contain a text, in order.
func writesDuring(r *rig.Rig, text string, work func()) []string {
	r.T.Helper()
	before := len(r.Writes())
	work()
	return slices.DeleteFunc(r.Writes()[before:], func(write string) bool { return !strings.Contains(write, text) })
}

// leavesVMsAlone fails the test if work sends a write for the VM of one of these nodes.
func leavesVMsAlone(r *rig.Rig, nodes string, work func()) {
	r.T.Helper()
	w := r.Now()
	writes := strings.Join(writesDuring(r, "/qemu/", work), "\n")
	for node := range strings.FieldsSeq(nodes) {
		if strings.Contains(writes, fmt.Sprint("/qemu/", rig.VMOf(w, node).ID)) {
			r.T.Errorf("the VM of %s was written to:\n%s", node, writes)
		}
	}
}

// registryTrust returns what containerd trusts, which must be the same on every node of a Kubernetes cluster.
func registryTrust(r *rig.Rig) (common map[string]string) {
	r.T.Helper()
	for _, vm := range r.OwnVMs() {
		trusted, err := debian.TrustedRegistries(r.Dir(), vm.Disk(vm.Guest.Disk).Debian)
		if r.Check(err); len(trusted) == 0 || common != nil && !maps.Equal(trusted, common) {
			r.T.Errorf("%s trusts %v, and another node %v", vm.Config["name"], trusted, common)
		}
		common = trusted
	}
	return common
}

func TestAClusterOfFourNodesFromInstallToDestroy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answers []string
		apps    string
	}{
		"openshift":  {append(rig.ThreeControlPlanes(rig.Worker1), "storage.size", "50GiB"), "192.0.2.61"},
		"kubernetes": {rig.ThreeKubernetesControlPlanes(rig.Worker1), ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const all = "cp2 cp3 sno w1"
			r := rig.New(t)
			found := r.Inventory()
			r.Answer(append(c.answers, "registry.enabled", "true", "certificates", "[{namespace: toys, service: api, secret: toys-tls}]")...)
			events := r.Install("--output=json").Exits(0).Events(engine.KindStart)
			wantNodes(r, all)
			if !slices.ContainsFunc(events, func(e engine.Event) bool { return e.Step == "vm:w1" && e.Node == "w1" }) {
				t.Errorf("no event names the worker and its step: %v", stepsOf(events))
			}
			if on := rig.VMOf(r.Now(), "cp2").Node + " " + rig.VMOf(r.Now(), "cp3").Node; on != "pve1 pve2" {
				t.Errorf("the further control planes are on %s", on)
			}
			if first, second := requestsTo(r, "proxmox", "/pve1/storage/local/upload"), requestsTo(r, "proxmox", "/pve2/storage/local/upload"); first != 1 || second != 1 {
				t.Errorf("the image went %d and %d times to the two Proxmox nodes", first, second)
			}
			if api, apps, worker := addressOf(r, "api"), addressOf(r, "console.apps"), addressOf(r, "w1"); api != "192.0.2.60" || worker != "192.0.2.53" || c.apps != "" && apps != c.apps {
				t.Errorf("the API is at %s, the routes at %s and the worker at %s", api, apps, worker)
			}
			has(r, "secrets/toys/toys-tls")
			if name == "kubernetes" {
				before := registryTrust(r)
				if r.Run("certs", "rotate", "--ca", "--yes").Exits(0); maps.Equal(before, registryTrust(r)) {
					t.Error("the nodes still trust the old CA")
				}
			}
			if pools := r.Objects().ThinPools; name == "openshift" && len(pools) != 4 {
				t.Errorf("the nodes with storage are %v", pools)
			}
			isSettled(r)

			stopped := writesDuring(r, "/status/", func() { r.Run("stop", "--yes").Exits(0) })
			if len(stopped) != 4 || !strings.HasSuffix(stopped[0], fmt.Sprint(rig.VMOf(r.Now(), "w1").ID, "/status/shutdown")) {
				t.Errorf("want four shutdowns, the worker's first: %q", stopped)
			}
			r.Stage(func(w *world.World) { w.Pass(week) })
			r.Check(os.RemoveAll(r.StateDir()))
			r.Run("restore", backupDir(r)).Exits(0)
			r.Run("start").Exits(0)
			wantNodes(r, all)
			isSettled(r)

			r.Edit("configmaps/default/old", "{}")
			r.Run("rebuild", "--yes").Exits(0)
			wantNodes(r, all)
			has(r, "no configmaps/default/old", "secrets/toys/toys-tls")
			if r.Run("destroy", "--yes").Exits(0); r.Inventory() != found {
				t.Errorf("destroy left:\n%s", r.Inventory())
			}
		})
	}
}

func TestTheISOGoesOnceToASharedStorage(t *testing.T) {
	t.Parallel()
	r := installed(t, append(rig.ThreeControlPlanes(), "proxmox.isoStorage", "tank")...)
	wantNodes(r, "cp2 cp3 sno")
	if uploads := requestsTo(r, "proxmox", "/upload"); uploads != 1 {
		t.Errorf("%d uploads, want 1", uploads)
	}
	r.Answer(rig.Nodes(strings.ReplaceAll(rig.ControlPlanes, "cp3", "cp4"))...)
	refuses(r, "--yes", "the control planes cannot change")

	r.Answer(rig.ThreeControlPlanes(rig.Worker1)...)
	leavesVMsAlone(r, "sno cp2 cp3", func() { r.Install().Exits(0) })
	wantNodes(r, "cp2 cp3 sno w1")
}

func TestASilentNodeOfTheFirstISOIsNamedAndTheLastWorkerStays(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Answer(rig.ThreeControlPlanes(rig.Worker1, rig.Worker2)...)
	r.Install("--demo-fault=node-silent", "--stall-timeout=2s").Exits(1).Says("w1", "Nothing answers at 192.0.2.53").Omits("Nothing answers at 192.0.2.51")
	r.Answer(rig.ThreeControlPlanes(rig.Worker1)...)
	refuses(r, "--yes", "w2 cannot leave before")
	r.Answer(rig.ThreeControlPlanes(rig.Worker1, rig.Worker2)...)
	if restarts := writesDuring(r, "/status/", func() { r.Install().Exits(0) }); len(restarts) > 0 {
		t.Errorf("a node was started again: %q", restarts)
	}
	wantNodes(r, "cp2 cp3 sno w1 w2")

	r.Answer(rig.ThreeControlPlanes()...)
	refuses(r, "--yes", "no worker would be left")
}

// asFirstRelease leaves in the facts only the fields that format 1 had.
func asFirstRelease(r *rig.Rig) {
	var old, facts map[string]any
	path := r.Cluster("sno").Path(state.FactsFile)
	r.Check(json.Unmarshal(contentOf(r, "../proof/testdata/v1/installed/clusters/sno", state.FactsFile), &old))
	r.Check(json.Unmarshal(contentOf(r, path), &facts))
	for key := range facts {
		if old[key] == nil && key != "demo" {
			delete(facts, key)
		}
	}
	facts["version"] = old["version"]
	data, err := json.Marshal(facts)
	r.Check(err)
	r.Check(os.WriteFile(path, data, 0o600))
	r.Check(os.RemoveAll(backupDir(r))) // it would be ahead of these facts
}

func TestAWorkerJoinsASingleNodeOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	r := installed(t)
	asFirstRelease(r)
	const theirs = "namespaces//openshift-node-joiner-other"
	r.Edit(theirs, "{}")
	joiners := func() int {
		return len(slices.DeleteFunc(r.Objects().List(rig.Ref("namespaces")), func(o cluster.Object) bool {
			return !strings.Contains(cluster.Text(o, "metadata", "name"), "node-joiner")
		}))
	}
	r.Answer(rig.Nodes(rig.Worker1)...)
	leavesVMsAlone(r, "sno", func() {
		cmd := r.Command("--non-interactive", r.AnswersPath())
		cmd.Env = append(cmd.Env, "SNOWIZ_LAB_BUILD_TIME=1h")
		wait := r.Start(cmd)
		r.Await("oc's namespace", func() bool { return joiners() == 2 })
		r.Check(cmd.Process.Kill())
		wait().Exits(-1)
		r.Install().Exits(0)
	})
	wantNodes(r, "sno w1")
	if has(r, theirs); joiners() != 1 {
		t.Error("the namespace of the killed oc is left")
	}
	// The lab also has a request of a node that nobody asked for.
	var verdicts []string
	for _, csr := range r.Objects().List(rig.Ref(certificateRequests)) {
		request, _ := base64.StdEncoding.DecodeString(cluster.Text(csr, "spec", "request"))
		der, _ := base64.StdEncoding.DecodeString(strings.Split(string(request), "-----")[2])
		verdicts = append(verdicts, fmt.Sprint(strings.Contains(string(der), "system:node:w1"), cluster.Field(csr, "status", "conditions") != nil))
	}
	if slices.Sort(verdicts); strings.Join(verdicts, ", ") != "false false, true true, true true" {
		t.Errorf("whether each request is the worker's, and approved: %q", verdicts)
	}
	isSettled(r)
	r.Answer(rig.Nodes(strings.Replace(rig.Worker1, ".53", ".55", 1))...)
	refuses(r, "--yes", "the node w1 cannot change")
}

func TestAFailedWorkerIsResumedAlone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answers     []string
		fault, says string
	}{
		"oc fails":       {nil, "join-fails", "failed to pull the base ISO"},
		"it stays quiet": {nil, "node-silent", "waiting for w2 to answer at 192.0.2.54"},
		"kubeadm fails":  {rig.Kubernetes(), "join-fails", "w2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := installed(t, append(c.answers, rig.Nodes(rig.Worker1)...)...)
			r.Answer(rig.Nodes(rig.Worker1, rig.Worker2)...)
			leavesVMsAlone(r, "sno w1", func() {
				r.Install("--demo-fault="+c.fault, "--stall-timeout=1s").Exits(1).Says(c.says)
				r.Install().Exits(0)
			})
			wantNodes(r, "sno w1 w2")
		})
	}
}

func TestRemovingAWorker(t *testing.T) {
	t.Parallel()
	for name, answers := range map[string][]string{"openshift": nil, "kubernetes": rig.Kubernetes()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const budget = "poddisruptionbudgets.policy/default/db"
			r := installed(t, append(answers, rig.Nodes(rig.Worker1, rig.Worker2)...)...)
			r.Edit("persistentvolumes//pv1", `{"spec": {"claimRef": {"namespace": "default", "name": "db-data"},
				"nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["w1"]}]}]}}}}`)
			r.Edit("pods/default/db", `{"metadata": {"labels": {"app": "db"}}, "spec": {"nodeName": "w1"}}`)
			r.Edit(budget, `{"spec": {"maxUnavailable": 0, "selector": {"matchLabels": {"app": "db"}}}}`)
			r.Answer(rig.Nodes(rig.Worker2)...)
			refuses(r, "", "w1 is no longer in the answers", "would be lost: default/db-data", "--yes")
			refuses(r, "--skip=preflight", "w1 is no longer in the answers")

			leavesVMsAlone(r, "sno w1 w2", func() { r.Install("--yes", "--stall-timeout=1s").Exits(1).Says("default/db") })
			r.Edit(budget, "")
			vm := fmt.Sprint("/qemu/", rig.VMOf(r.Now(), "w1").ID)
			writes := strings.Join(writesDuring(r, "", func() { leavesVMsAlone(r, "sno w2", func() { r.Install("--yes").Exits(0) }) }), "\n")
			rest := writes
			for _, write := range []string{"/pods/db/eviction", vm + "/status/", "DELETE /api/v1/nodes/w1", "DELETE /api2/json/nodes/pve2" + vm} {
				var found bool
				if _, rest, found = strings.Cut(rest, write); !found {
					t.Fatalf("%s is missing, or out of order:\n%s", write, writes)
				}
			}
			wantNodes(r, "sno w2")
			if facts := r.Cluster("sno").Facts(); addressOf(r, "w1") != "" || facts.Node("w1") != nil {
				t.Error("the worker's DNS record or its facts are left")
			}
			isSettled(r)
		})
	}
}

func TestMistakesWithSeveralNodesAreFoundBeforeAnyChange(t *testing.T) {
	t.Parallel()
	const stop, warn = engine.VerdictStop, engine.VerdictWarn
	three := func(more ...string) []string { return append(rig.ThreeControlPlanes(), more...) }
	live := func(address string) func(*world.World) {
		return func(w *world.World) { w.Network.Live = append(w.Network.Live, netip.MustParseAddr(address)) }
	}
	for _, c := range []struct {
		name    string
		answers []string
		stage   func(*world.World)
		check   string
		verdict engine.Verdict
		says    string
	}{
		{"memory adds up on a Proxmox node", rig.ThreeControlPlanes(strings.Replace(rig.Worker1, "8GiB", "40GiB", 1)), nil, "capacity", stop, "pve2 has 64 GiB of memory, and the 2 VMs need 72 GiB together"},
		{"disks add up on a Proxmox node", three(), func(w *world.World) {
			s := w.Proxmox.Storage("local-lvm")
			s.Type, s.Free = "lvm", 200*world.GiB
		}, "storage", stop, "the 2 disks need 240 GiB together"},
		{"all disks add up on a shared storage", three("proxmox.storage", "tank"), func(w *world.World) { w.Proxmox.Storage("tank").Free = 300 * world.GiB }, "storage", warn, "the 3 disks need 360 GiB together"},
		{"a node's address is in use", three(), live("192.0.2.52"), "address", stop, "192.0.2.52 already answers"},
		{"the API's address is in use", three(), live("192.0.2.60"), "address", stop, "network.apiAddress"},
		{"the ingress address is in use", three(), live("192.0.2.61"), "address", stop, "network.ingressAddress"},
		{"control planes share a Proxmox node", three(rig.Nodes(strings.Replace(rig.ControlPlanes, "pve2", "pve1", 1))...), nil, "spread", warn, "3 of the 3 control planes share the Proxmox node pve1"},
		{"a worker for 4.16", append(rig.Nodes(rig.Worker1), "cluster.version", "4.16"), nil, "add-worker", stop, "4.17"},
		{"a worker that is too small", rig.Nodes(strings.Replace(rig.Worker1, "8GiB", "4GiB", 1)), nil, "size", stop, "w1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			if r.Answer(c.answers...); c.stage != nil {
				r.Stage(c.stage)
			}
			if c.verdict == stop {
				refuses(r, "--yes", c.check+": ")
			}
			if o := rig.JSON[plan](r.Run("plan", "--output=json")).outcome(c.check); o.Verdict != c.verdict || !strings.Contains(o.Text+o.Hint, c.says) {
				t.Errorf("got %+v, want %s with %q", o, c.verdict, c.says)
			}
		})
	}
}
