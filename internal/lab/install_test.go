package lab_test

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"snowiz/internal/lab"
	"snowiz/internal/lab/world"
)

const (
	goodVM = "vmid=102 cpu=host cores=8 memory=32768 bios=ovmf efidisk0=local-lvm:1,efitype=4m scsihw=virtio-scsi-single " +
		"scsi0=local-lvm:120,serial=root ide2=local:iso/agent.iso,media=cdrom boot=order=scsi0;ide2 net0=virtio=52:54:00:00:02:50,bridge=vmbr0,tag=40 "
	waitFor        = "agent wait-for install-complete"
	apiURL         = "https://192.0.2.50:6443"
	clusterVersion = apiURL + "/apis/config.openshift.io/v1/clusterversions/version"
)

// build builds a release's ISO and uploads it.
func (b *testLab) build(release string) installDir {
	b.t.Helper()
	w := b.prepare(release)
	b.expect(w.run("agent create image"), "exit 0")
	b.expect(b.upload("local", "agent.iso", "content", "iso", "filename", w.read("agent.x86_64.iso")), `"OK"`)
	return w
}

// boot starts a VM that fits, apart from the changed settings.
func (b *testLab) boot(changed string) {
	b.t.Helper()
	b.opnsense("settings/setHostOverride/"+rowID, override("api", "sno.lab.example"))
	b.opnsense("service/reconfigure", "{}")
	b.succeed("POST", qemu, goodVM+changed)
	b.succeed("POST", qemu+"/102/status/start", "")
}

// admin returns a client with the folder's kubeconfig, trusting the server as trusted's does.
func (w installDir) admin(trusted installDir) *testLab {
	load := func(w installDir) *rest.Config {
		return must(clientcmd.BuildConfigFromFlags("", filepath.Join(w.dir, "auth", "kubeconfig")))
	}
	config := load(w)
	config.ServerName, config.CAData = "api.sno.lab.example", load(trusted).CAData
	return &testLab{w.Lab, w.t, &http.Client{Transport: &http.Transport{DialContext: w.Dial, TLSClientConfig: must(rest.TLSConfigFor(config))}}}
}

func TestInstall(t *testing.T) {
	for release, want := range map[string]string{
		"4.20.33": "All cluster operators have completed progressing", "4.18.52": "Cluster is installed", "4.22.0-okd-scos.9": "Install complete!",
	} {
		t.Run(release, func(t *testing.T) {
			b := open(t, lab.Options{InstallTime: 100 * time.Millisecond}, "SNOWIZ_LAB_TASK_TIME", "0s")
			w := b.build(release)
			b.boot("")
			b.expect(w.run(waitFor), "exit 0", "NTP server", "Writing image to disk: 100%", want, w.read("auth/kubeadmin-password"))
			b.update(func(w *world.World) { w.Pass(time.Second) }) // an older installer ends before the API's last restart
			b.expect(w.admin(w).do("GET", clusterVersion, ""), `"state":"Completed"`, release)
			if !b.Finished() {
				t.Error("the lab is not finished")
			}
		})
	}
}

func TestNodeInstallsOnlyIfEverythingFits(t *testing.T) {
	b := open(t, lab.Options{})
	w := b.build("4.22.0-okd-scos.9")
	b.update(func(w *world.World) { w.Proxmox.Bridges[0].VIDs = "10 40" })
	for changed, want := range map[string]string{
		"cpu=kvm64":                "x86-64-v3",
		"cpu=x86-64-v2-AES":        "x86-64-v3",
		"net0=virtio,bridge=vmbr0": "MAC",
		"net0=virtio=52:54:00:00:02:50,bridge=vmbr0,tag=20": "VLAN",
		"cores=2":                                  "Require at least 4 CPU cores",
		"memory=16000":                             "Require at least 16.00 GiB RAM",
		"scsi0=local-lvm:60,serial=root":           "No eligible disks",
		"scsi0=local-lvm:120,serial=other":         "No eligible disks",
		"boot=order=ide2;scsi0":                    `"isoFirst":true`,
		"boot=order=scsi0":                         "null",
		"efidisk0=local-lvm:1,pre-enrolled-keys=1": `"halt"`,
	} {
		b.boot(changed)
		b.expect(string(must(json.Marshal(b.world().VM(102).Guest))), want)
		if state := b.dial("192.0.2.50:6443"); state == "open" {
			t.Errorf("with %s the API is up", changed)
		}
		b.succeed("POST", qemu+"/102/status/stop", "")
		b.succeed("DELETE", qemu+"/102", "")
	}

	// A failed validation clears when its cause goes.
	b.update(func(w *world.World) {
		w.Network.Upstream = []world.RR{{Name: "*.sno.lab.example", Type: "A", Value: "192.0.2.9"}}
	})
	b.boot("")
	b.expect(w.runUntil(waitFor, "DNS wildcard"), "DNS wildcard configuration was detected")
	b.update(func(w *world.World) { w.Network.Upstream = nil })
	b.expect(w.run(waitFor), "exit 0")
}

func TestUsedDiskBootsTheOldCluster(t *testing.T) {
	b := open(t, lab.Options{})
	old := b.build("4.20.33")
	b.boot("")
	b.succeed("POST", qemu+"/102/status/shutdown", "")
	b.expect(b.dial("192.0.2.50:6443"), "no route to host")
	fresh := b.build("4.20.33")
	b.succeed("POST", qemu+"/102/status/start", "")
	b.expect(old.admin(old).do("GET", clusterVersion, ""), "200 ")
	b.expect(fresh.admin(old).do("GET", clusterVersion, ""), "401 ")

	b.succeed("POST", qemu+"/102/status/stop", "")
	b.succeed("POST", qemu+"/102/config", "scsi0=local-lvm:120,serial=root")
	b.succeed("POST", qemu+"/102/status/start", "")
	b.expect(fresh.admin(fresh).do("GET", clusterVersion, ""), "200 ")
}

func TestLongStopLeavesPendingCSRs(t *testing.T) {
	const csrs = apiURL + "/apis/certificates.k8s.io/v1/certificatesigningrequests"
	b := open(t, lab.Options{})
	w := b.build("4.20.33")
	b.boot("")
	b.succeed("POST", qemu+"/102/status/shutdown", "")
	b.update(func(w *world.World) { w.Pass(7 * 24 * time.Hour) })
	b.succeed("POST", qemu+"/102/status/start", "")
	api := w.admin(w)
	b.expect(api.do("GET", apiURL+"/api/v1/nodes/node", ""), `"status":"Unknown"`)
	for _, signer := range []string{"kubernetes.io/kube-apiserver-client-kubelet", "kubernetes.io/kubelet-serving"} {
		var list struct{ Items []json.RawMessage }
		_ = json.Unmarshal([]byte(api.do("GET", csrs+"?fieldSelector=spec.signerName="+signer, "").body), &list)
		if len(list.Items) == 0 || !b.world().VM(102).Guest.Expired {
			t.Fatalf("nothing waits for %s", signer)
		}
		for _, item := range list.Items {
			approved := strings.Replace(string(item), `"status":{}`, `"status":{"conditions":[{"type":"Approved","status":"True"}]}`, 1)
			b.expect(api.do("PUT", csrs+"/"+response{body: approved}.get("metadata", "name")+"/approval", approved), "200 ", "Approved")
		}
	}
	b.expect(api.do("GET", apiURL+"/api/v1/nodes/node", ""), "KubeletReady")
	if b.world().VM(102).Guest.Expired {
		t.Error("the node's certificates are still expired")
	}
}

func TestObjectStore(t *testing.T) {
	const secret = `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a"},"stringData":{"k":"v"}}`
	const path, apply = apiURL + "/api/v1/namespaces/default/secrets/a", "application/apply-patch+yaml"
	b := open(t, lab.Options{})
	w := b.build("4.20.33")
	b.boot("")
	api := w.admin(w)
	b.expect(api.do("PATCH", path, secret, "Content-Type", apply), "422 ")
	b.expect(api.do("PATCH", strings.Replace(path, "default", "none", 1)+"?fieldManager=t", secret, "Content-Type", apply), "404 ")
	b.expect(api.do("PATCH", path+"?fieldManager=t&dryRun=All", secret, "Content-Type", apply), "201 ")
	first := api.do("PATCH", path+"?fieldManager=t", secret, "Content-Type", apply)
	b.expect(first, "201 ", `"data":{"k":"dg=="}`)
	b.expect(api.do("PATCH", path+"?fieldManager=t", secret, "Content-Type", apply), first.body)
	b.expect(api.do("PATCH", path, `{"data":{"k":null}}`, "Content-Type", "application/merge-patch+json"), `"data":{}`)
	b.expect(api.do("PUT", path, first.body), "409 ")
	b.expect(api.do("DELETE", path, ""), "200 ")
	b.expect(api.do("GET", path, ""), "404 ")
}

func TestFaults(t *testing.T) {
	// Each install is moved on to a moment, in minutes of a hundred, and then watched.
	const minute = time.Hour
	for _, c := range []struct {
		fault      string
		at         time.Duration
		port, line string
	}{
		{"", 45, "no route to host", "Writing image to disk: 100%"},
		{"", 72, "open", "Bootstrap is complete"},
		{"no-registry", 200, "connection refused", "Waiting for cluster install to initialize"},
		{"pull-fails", 200, "connection refused", "validation: Failed to fetch container images"},
		{"api-reboot", 72, "no route to host", "Writing image to disk: 100%"},
		{"slow-install", 200, "open", "Waiting up to 40m0s"},
		{"no-network", 200, "no route to host", "Waiting for cluster install to initialize"},
		{"validation-stall", 200, "connection refused", "validation: DNS wildcard"},
		{"iso-reboot", 200, "connection refused", "v2GetClusterNotFound"},
		{"slow-disk", 200, "open", "is slower than the supported speed"},
		{"workstation-dns", 200, "open", "Writing image to disk: 100%"},
		{"vm-stopped", 200, "no route to host", "Waiting for cluster install to initialize"},
		{"vm-deleted", 200, "no route to host", "Waiting for cluster install to initialize"},
	} {
		t.Run(c.fault, func(t *testing.T) {
			b := open(t, lab.Options{Fault: c.fault, InstallTime: 100 * minute},
				"SNOWIZ_LAB_TASK_TIME", "0s", "SNOWIZ_LAB_BUILD_TIME", "0s", "SNOWIZ_LAB_DOWNLOAD_RATE", "0", "SNOWIZ_LAB_UPLOAD_RATE", "0",
				"SNOWIZ_LAB_INSTALLER_SIZE", "1", "SNOWIZ_LAB_CLIENT_SIZE", "1", "SNOWIZ_LAB_ISO_SIZE", "1")
			w := b.build("4.20.33")
			b.boot("")
			b.update(func(w *world.World) { w.Pass(c.at * minute) })
			b.expect(b.dial("192.0.2.50:6443"), c.port)
			b.expect(w.runUntil(waitFor, c.line), c.line)
			if b.Finished() != (c.fault == "workstation-dns") {
				t.Fatalf("finished: %v", b.Finished())
			}
			if c.fault == "vm-deleted" {
				return
			}
			b = open(t, lab.Options{Dir: b.Dir(), InstallTime: 100 * minute})
			b.pve("POST", qemu+"/102/status/start", "")
			b.update(func(w *world.World) { w.Pass(100 * minute) })
			b.expect(installDir{b, w.dir, w.bin}.run(waitFor), "exit 0")
		})
	}
}

func TestInstallerTimesOutOnASlowInstall(t *testing.T) {
	t.Parallel()
	b := open(t, lab.Options{Fault: "slow-install"})
	w := b.build("4.20.33")
	b.boot("")
	b.update(func(w *world.World) { w.VM(102).Guest.Length = time.Hour; w.Pass(time.Hour) })
	b.expect(w.run(waitFor+" --log-level debug"), "exit 6", "level=debug msg=Still waiting", "failed to initialize the cluster")
}
