package lab_test

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"snowiz/internal/lab"
	"snowiz/internal/lab/cluster"
	"snowiz/internal/lab/node"
	"snowiz/internal/lab/world"
)

// addNode boots a VM from an image that joins the cluster of VM 102. Its address is 192.0.2.N, and its VMID 100+N.
func (b *testLab) addNode(name string, n int, worker bool, size string) {
	b.t.Helper()
	mac, iso := fmt.Sprintf("52:54:00:00:02:%d", n), "local:iso/"+name+".iso"
	b.update(func(w *world.World) {
		image := *w.VM(102).Guest.Image
		static := *image.Static
		static.Address = netip.MustParsePrefix(fmt.Sprintf("192.0.2.%d/24", n))
		image.ID, image.Joins, image.Worker = name, image.ID, worker
		image.Hostname, image.MACs, image.Static = name, []string{mac}, &static
		w.ISOs = append(w.ISOs, &world.ISO{Volume: iso, Node: "pve1", Image: &image})
	})
	b.opnsense("settings/addHostOverride", override("api-int", "sno.lab.example"))
	b.opnsense("service/reconfigure", "{}")
	b.succeed("POST", qemu, fmt.Sprintf("vmid=%d cpu=host %s scsihw=virtio-scsi-single scsi0=local-lvm:120,serial=root "+
		"ide2=%s,media=cdrom boot=order=scsi0;ide2 net0=virtio=%s,bridge=vmbr0,tag=40", 100+n, size, iso, mac))
	b.power(100+n, "start")
}

func (b *testLab) power(vmid int, action string) {
	b.t.Helper()
	b.succeed("POST", fmt.Sprintf("%s/%d/status/%s", qemu, vmid, action), "")
}

// approveAll approves the requests for client certificates, and then those for serving ones that follow.
func (b *testLab) approveAll() {
	b.t.Helper()
	const csrs = apiURL + "/apis/certificates.k8s.io/v1/certificatesigningrequests"
	for range 2 {
		var list struct{ Items []json.RawMessage }
		_ = json.Unmarshal([]byte(b.do("GET", csrs, "").body), &list)
		for _, item := range list.Items {
			approved := strings.Replace(string(item), `"status":{}`, `"status":{"conditions":[{"type":"Approved","status":"True"}]}`, 1)
			b.expect(b.do("PUT", csrs+"/"+response{body: approved}.get("metadata", "name")+"/approval", approved), "200 ")
		}
	}
}

// wantNodes compares the API's nodes, given as "name=READY" with spaces between them.
func (b *testLab) wantNodes(server, want string) {
	b.t.Helper()
	var list struct {
		Items []struct {
			Metadata struct{ Name string }
			Status   struct{ Conditions []struct{ Status string } }
		}
	}
	if err := json.Unmarshal([]byte(b.do("GET", server+"/api/v1/nodes", "").body), &list); err != nil {
		b.t.Fatal(err)
	}
	var got []string
	for _, item := range list.Items {
		got = append(got, item.Metadata.Name+"="+item.Status.Conditions[0].Status)
	}
	if strings.Join(got, " ") != want {
		b.t.Fatalf("the nodes are %s, want %s", got, want)
	}
}

func TestTwoGuestsInOneCluster(t *testing.T) {
	const worker, dnsOperator = apiURL + "/api/v1/nodes/worker", apiURL + "/apis/config.openshift.io/v1/clusteroperators/dns"
	b := open(t, lab.Options{})
	w := b.build("4.20.33")
	b.boot("")
	api := w.admin(w)
	b.addNode("worker", 51, true, "cores=2 memory=8192")
	api.wantNodes(apiURL, "node=True")
	api.approveAll()
	api.wantNodes(apiURL, "node=True worker=True")
	if body := api.do("GET", worker, "").body; strings.Contains(body, "control-plane") || !strings.Contains(body, "192.0.2.51") {
		t.Errorf("the worker's Node is %s", body)
	}
	b.expect(b.dial("192.0.2.51:6443"), "connection refused")
	b.expect(b.dial("192.0.2.51:443"), "open")
	if files := must(filepath.Glob(filepath.Join(b.Dir(), "cluster-*.json"))); len(files) != 1 {
		t.Errorf("the objects are in %q, want one file", files)
	}

	b.power(151, "shutdown")
	api.wantNodes(apiURL, "node=True worker=Unknown")
	b.expect(api.do("GET", dnsOperator, ""), "awaiting 1 nodes")
	b.power(151, "start")
	api.wantNodes(apiURL, "node=True worker=True")
	b.expect(api.do("GET", dnsOperator, ""), "All is well")

	b.power(102, "shutdown")
	b.expect(b.dial("192.0.2.51:443"), "connection refused")
	b.power(102, "start")

	// A Node outlives its VM.
	b.power(151, "stop")
	b.succeed("DELETE", qemu+"/151", "")
	api.wantNodes(apiURL, "node=True worker=Unknown")
	b.expect(api.do("DELETE", worker, ""), "200 ")
	api.wantNodes(apiURL, "node=True")

	b.addNode("small", 52, true, "cores=2 memory=4096")
	b.expect(b.world().VM(152).Guest.Failed, "8.00 GiB RAM for role worker")
	api.wantNodes(apiURL, "node=True")
}

func TestControlPlanesShareObjectsAndNeedAQuorum(t *testing.T) {
	const second, settings = "https://192.0.2.51:6443", "/api/v1/namespaces/default/configmaps"
	b := open(t, lab.Options{})
	w := b.build("4.20.33")
	b.boot("memory=16384")
	api := w.admin(w)
	b.addNode("second", 51, false, "cores=8 memory=16384")
	b.addNode("third", 52, false, "cores=8 memory=16384")
	b.addNode("worker", 69, true, "cores=2 memory=8192")
	api.approveAll()
	api.wantNodes(apiURL, "node=True second=True third=True worker=True")
	b.expect(api.do("POST", apiURL+settings, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}}`), "201 ")

	b.power(102, "shutdown")
	b.expect(api.do("GET", second+settings+"/a", ""), "200 ")
	api.wantNodes(second, "node=Unknown second=True third=True worker=True")
	b.power(152, "shutdown")
	b.expect(b.dial("192.0.2.51:6443"), "connection refused")
	b.power(102, "start")
	api.wantNodes(second, "node=True second=True third=Unknown worker=True")
}

func TestKubeadmMembersFollowTheirDisks(t *testing.T) {
	debianVM := func(n int, image world.Image) *world.VM {
		address := netip.AddrFrom4([4]byte{192, 0, 2, byte(n)})
		return &world.VM{
			ID: 100 + n, Config: map[string]string{}, Disks: []*world.Disk{{Volume: "root", Debian: &image}},
			Guest: &world.Guest{Address: address, Disk: "root", Origin: time.Now().Add(-time.Hour)},
		}
	}
	w := &world.World{VMs: []*world.VM{
		debianVM(50, world.Image{ID: "a", Hostname: "first"}),
		debianVM(51, world.Image{ID: "b", Hostname: "worker", Joins: "a", Worker: true}),
		debianVM(52, world.Image{ID: "c", Hostname: "of-another-cluster"}),
		debianVM(53, world.Image{ID: "d", Joins: "a"}), // kubeadm has not run on it yet
	}}
	for _, up := range []bool{true, false} {
		c, worker := cluster.At(w, "", netip.MustParseAddr("192.0.2.51"))
		if len(c.Members) != 2 || c.Members[0].Name() != "first" || c.Members[0].Up != up {
			t.Fatalf("the members are %+v, want the worker and first, whose Up is %t", c.Members, up)
		}
		if c.APIAvailable() != up || c.Serves(worker, 30500) != up || c.Serves(worker, cluster.APIPort) {
			t.Errorf("with the control plane up: %t, the API is available: %t", up, c.APIAvailable())
		}
		node.Stop(w.VM(150), time.Now())
	}
}

func TestRoomForThreeNodesAndAWorker(t *testing.T) {
	b := open(t, lab.Options{})
	p := b.world().Proxmox
	if n := p.Node("pve1"); n.FreeMemory < 4*16*world.GiB || n.CPUs < 4*8 || p.Storage("local-lvm").Free < 4*120*world.GiB {
		t.Errorf("pve1 is too small: %+v", n)
	}
	for n := 51; n <= 69; n++ {
		b.expect(b.dial(fmt.Sprintf("192.0.2.%d:22", n)), "no route to host")
	}
}
