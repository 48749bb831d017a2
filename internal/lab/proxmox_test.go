package lab_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"snowiz/internal/lab"
	"snowiz/internal/lab/world"
)

const (
	proxmoxURL = "https://pve.lab.example:8006/api2/json"
	qemu       = "/nodes/pve1/qemu"
)

func (b *testLab) token() string {
	return "PVEAPIToken=" + world.TokenID + "=" + b.secret("proxmox-token")
}

// pve sends a form, whose fields are given as "name=value" with spaces between them.
func (b *testLab) pve(method, path, fields string) response {
	b.t.Helper()
	form := url.Values{}
	for field := range strings.FieldsSeq(fields) {
		name, value, _ := strings.Cut(field, "=")
		form.Set(name, value)
	}
	return b.do(method, proxmoxURL+path, form.Encode(), "Authorization", b.token(), "Content-Type", "application/x-www-form-urlencoded")
}

// outcome returns a task's status, or the answer itself if it started none.
func (b *testLab) outcome(a response) response {
	b.t.Helper()
	if upid := a.get("data"); strings.HasPrefix(upid, "UPID:") {
		return b.pve("GET", "/nodes/"+strings.Split(upid, ":")[1]+"/tasks/"+upid+"/status", "")
	}
	return a
}

func (b *testLab) succeed(method, path, fields string) {
	b.t.Helper()
	b.expect(b.outcome(b.pve(method, path, fields)), `"exitstatus":"OK"`)
}

// upload sends parts in order, as pairs of a name and a value; the last is the file.
func (b *testLab) upload(storage, name string, parts ...string) response {
	b.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for ; len(parts) > 2; parts = parts[2:] {
		_ = form.WriteField(parts[0], parts[1])
	}
	must(must(form.CreateFormFile(parts[0], name)).Write([]byte(parts[1])))
	_ = form.Close()
	return b.outcome(b.do("POST", proxmoxURL+"/nodes/pve1/storage/"+storage+"/upload", body.String(),
		"Authorization", b.token(), "Content-Type", form.FormDataContentType()))
}

func TestProxmoxRefuses(t *testing.T) {
	revoke := func(privilege string) func(*world.World) {
		return func(w *world.World) { w.Proxmox.Token.Revoke(privilege) }
	}
	for _, c := range []struct {
		request, fields, want string
		update                func(*world.World)
	}{
		{"GET /x", "", "501 Method 'GET /x' not implemented", nil},
		{"GET /version?x=1", "", "property is not defined in schema", nil},
		{"GET /cluster/nextid?vmid=100", "", `"vmid":"VM 100 already exists"`, nil},
		{"GET /nodes/pve2/qemu/100/config", "", "500 Configuration file 'nodes/pve2/qemu-server/100.conf' does not exist", nil},
		{"GET /nodes/pve2/status", "", "595 No route", func(w *world.World) { w.Proxmox.Nodes[1].Offline = true }},
		{"GET /nodes/pve1/tasks/UPID:x/status", "", `"upid":"no such task"`, nil},
		{"GET /nodes/pve1/qemu/100/config", "", "403 Permission check failed (/vms/100, VM.Audit)", revoke("VM.Audit")},
		{"GET /nodes/pve1/storage", "", `200 OK {"data":[]}`, func(w *world.World) { w.Proxmox.Token.TokenACL = nil }},
		{"POST " + qemu, "name=a", `"vmid":"property is missing`, nil},
		{"POST " + qemu, "vmid=100", "500 unable to create VM 100 - VM 100 already exists on node 'pve1'", nil},
		{"POST " + qemu, "vmid=102", "403 Permission check failed {", revoke("VM.Allocate")},
		{"POST " + qemu, "vmid=102", "500 cluster not ready", func(w *world.World) { w.Proxmox.NoQuorum = true }},
		{"POST " + qemu, "vmid=102 onboot=true", "type check ('boolean') failed - got 'true'", nil},
		{"POST " + qemu, "vmid=102 name=my_sno", "valid DNS name", nil},
		{"POST " + qemu, "vmid=102 args=-x", "only root can set 'args' config", nil},
		{"POST " + qemu, "vmid=102 sshkeys=ssh-ed25519+AAAA", "invalid urlencoded string", nil},
		{"POST " + qemu, "vmid=102 net0=virtio,bridge=vmbr0,tag=0", "minimum value of 1", nil},
		{"POST " + qemu, "vmid=102 net0=virtio,bridge=vmbr0,tag=40", "(/sdn/zones/localnetwork/vmbr0/40, SDN.Use)", revoke("SDN.Use")},
		{"POST " + qemu, "vmid=102 scsi0=local:10", "does not support vm images", nil},
		{"POST " + qemu, "vmid=102 scsi0=local-lvm:10,serial=012345678901234567890", "invalid format", nil},
		{"POST " + qemu, "vmid=102 ide2=local:iso/a.iso", "explicit 'media=cdrom' is required", nil},
		{"POST " + qemu, "vmid=102 ide2=local:iso/a.iso,media=cdrom", "volume local:iso/a.iso does not exist", nil},
		{"POST " + qemu, "vmid=102 scsi0=local-lvm:0,import-from=local:iso/a.img", "has wrong type 'iso'", nil},
		{"PUT " + qemu + "/101/config", "boot=order=scsi5", "500 invalid bootorder: device 'scsi5' does not exist'", nil},
		{"PUT " + qemu + "/101/config", "cores=2 digest=0", "500 checksum mismatch", nil},
		{"PUT " + qemu + "/101/config", "cores=2", "500 VM is locked (backup)", func(w *world.World) { w.VM(101).Config["lock"] = "backup" }},
		{"PUT " + qemu + "/101/resize", "disk=scsi0 size=1G", "shrinking disks is not supported", nil},
		{"POST " + qemu + "/100/status/start", "", `"exitstatus":"VM 100 already running"`, nil},
		{"POST " + qemu + "/101/status/start", "", "bridge 'vmbr0' does not exist", func(w *world.World) { w.Proxmox.Bridges = nil }},
		{"DELETE " + qemu + "/100", "", "500 VM 100 is running - destroy failed", nil},
		{"DELETE " + qemu + "/101", "purge=1", "501 Unexpected content for method 'DELETE'", nil},
		{"DELETE /nodes/pve1/storage/local/content/local:iso/a.iso", "", "(/storage/local, Datastore.Allocate)", revoke("Datastore.Allocate")},
	} {
		t.Run(c.request+" "+c.fields, func(t *testing.T) {
			b := open(t, lab.Options{})
			b.update(c.update)
			method, path, _ := strings.Cut(c.request, " ")
			b.expect(b.outcome(b.pve(method, path, c.fields)), c.want)
			if vms := b.world().VMs; len(vms) != 2 || vms[1].Config["cores"] != "8" {
				t.Errorf("the refused request changed the VMs")
			}
		})
	}
}

func TestProxmoxLogin(t *testing.T) {
	b := open(t, lab.Options{})
	b.expect(b.do("GET", proxmoxURL+"/version", ""), "401 No ticket")
	b.expect(b.do("GET", proxmoxURL+"/version", "", "Authorization", b.token()+"x"), "401 Authentication failed!")
	b.update(func(w *world.World) { w.Proxmox.ClockOffset = -6 * time.Hour })
	if behind := time.Since(must(http.ParseTime(b.pve("GET", "/version", "").header.Get("Date")))); behind.Round(time.Hour) != 6*time.Hour {
		t.Errorf("the clock is %v behind", behind)
	}
}

func TestProxmoxPublishedSchema(t *testing.T) {
	if os.Getenv("SNOWIZ_REFERENCE_DIR") == "" {
		t.Skip("SNOWIZ_REFERENCE_DIR is not set")
	}
	b := open(t, lab.Options{})
	// The simulator's own checks let each of these through.
	b.expect(b.pve("POST", qemu, "vmid=102 cores=0"), "minimum value of 1")
	b.expect(b.pve("POST", qemu, "vmid=102 machine=q36"), "does not match the regex pattern")
	b.expect(b.pve("POST", qemu, "vmid=102 ide0=local-lvm:1,iothread=1"), "iothread: property is not defined")
}

func TestProxmoxNormalisesAndDefers(t *testing.T) {
	b := open(t, lab.Options{})
	const vm = qemu + "/102"
	b.succeed("POST", qemu, "vmid=102 memory=32768 cores=8 tags=Snowiz,a scsi0=local-lvm:120,ssd=on,discard=on net0=virtio,tag=40,bridge=vmbr0")
	b.expect(b.pve("GET", vm+"/config", ""), `"memory":"32768"`, `"cores":8`, `"tags":"a;snowiz"`, `"smbios1":"uuid=`,
		`"scsi0":"local-lvm:vm-102-disk-0,discard=on,size=120G,ssd=1"`, `"net0":"virtio=BC:24:11:`, `,bridge=vmbr0,tag=40"`)

	b.succeed("POST", vm+"/config", "scsi0=local-lvm:120")
	b.expect(b.pve("GET", vm+"/config", ""), `"scsi0":"local-lvm:vm-102-disk-1,`, `"unused0":"local-lvm:vm-102-disk-0"`)
	b.succeed("POST", vm+"/config", "delete=unused0")
	if disks := b.world().VM(102).Disks; len(disks) != 1 {
		t.Errorf("%d disks are left", len(disks))
	}

	b.succeed("POST", vm+"/status/start", "")
	b.succeed("POST", vm+"/config", "cores=4 name=now scsi1=local-lvm:1")
	b.expect(b.pve("GET", vm+"/config?current=1", ""), `"cores":8`, `"name":"now"`, `"scsi1"`)
	b.expect(b.pve("GET", vm+"/pending", ""), `{"key":"cores","pending":4,"value":8}`)
	b.succeed("POST", vm+"/status/stop", "")
	b.expect(b.pve("GET", vm+"/config?current=1", ""), `"cores":4`)
}

func TestProxmoxCreateHoldsALock(t *testing.T) {
	b := open(t, lab.Options{}, "SNOWIZ_LAB_TASK_TIME", "1h")
	b.expect(b.outcome(b.pve("POST", qemu, "vmid=102 name=sno")), `"status":"running"`)
	if config := b.pve("GET", qemu+"/102/config", ""); config.get("data", "lock") != "create" || strings.Contains(config.body, "sno") {
		t.Errorf("config during creation: %v", config)
	}
	b.expect(b.pve("GET", "/nodes/pve1/tasks?vmid=102", ""), `"data":[]`)
	b.expect(b.pve("GET", "/nodes/pve1/tasks?vmid=102&source=all", ""), "qmcreate")
}

func TestProxmoxPoolToken(t *testing.T) {
	b := open(t, lab.Options{})
	b.update(func(w *world.World) { w.Proxmox.Token.TokenACL = world.ACL{"/pool/lab": world.Privileges()} })
	b.expect(b.pve("POST", qemu, "vmid=102"), "403")
	b.expect(b.outcome(b.pve("POST", qemu, "vmid=102 pool=lab tags=a")), "Permission check failed (/vms/102")
	b.succeed("POST", qemu, "vmid=102 pool=lab cores=2")
	held := b.pve("GET", "/access/permissions?path=/vms/102", "")
	if b.expect(held, `"VM.Audit":0`); strings.Contains(held.body, "VM.Monitor") {
		t.Error("Proxmox 9 has no VM.Monitor")
	}
}

func TestProxmoxUpload(t *testing.T) {
	b := open(t, lab.Options{})
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte("data")))
	b.expect(b.upload("local", "a.iso", "content", "iso", "file", "data"), "wrong field name 'file'")
	b.expect(b.upload("local", "a.txt", "content", "iso", "filename", "data"), "wrong file extension")
	b.expect(b.upload("local-lvm", "a.iso", "content", "iso", "filename", "data"), "can't upload to storage type 'lvmthin'")
	b.expect(b.upload("local", "a.iso", "checksum", sum, "content", "iso", "filename", "data"), `"content":"property is missing`)
	b.expect(b.upload("local", "a.iso", "content", "iso", "checksum-algorithm", "sha256", "checksum", sum, "filename", "date"), "checksum mismatch")
	if n := len(b.world().ISOs); n != 1 {
		t.Fatalf("%d ISOs after refused uploads", n)
	}
	b.expect(b.upload("local", "a b.iso", "content", "iso", "checksum-algorithm", "sha256", "checksum", sum, "filename", "data"), `"OK"`)
	b.expect(b.pve("GET", "/nodes/pve1/storage/local/content?content=iso", ""), `"size":4,"volid":"local:iso/a_b.iso"`)
	b.succeed("DELETE", "/nodes/pve1/storage/local/content/local:iso/a_b.iso", "")
	if n := len(b.world().ISOs); n != 1 {
		t.Fatalf("%d ISOs after the deletion", n)
	}

	b.update(func(w *world.World) { w.Proxmox.Nodes[0].FreeRoot = 1 })
	b.expect(b.upload("tank", "a.iso", "content", "iso", "filename", "data"), "write to temporary file failed")
	b = open(t, lab.Options{Fault: "upload-413"})
	b.expect(b.upload("local", "a.iso", "content", "iso", "filename", strings.Repeat("x", 1<<20)), "413 ")
}

func TestCloudImageBoots(t *testing.T) {
	const folder, name = "https://cloud.debian.org/images/cloud/trixie/latest/", "debian-13-genericcloud-amd64.qcow2"
	b := open(t, lab.Options{})
	sums := strings.Fields(b.do("GET", folder+"SHA512SUMS", "").body)
	download := "content=import filename=d.qcow2 url=" + folder + name
	b.succeed("POST", "/nodes/pve1/storage/local/download-url", download+" checksum-algorithm=sha512 checksum="+sums[2])
	b.expect(b.outcome(b.pve("POST", "/nodes/pve1/storage/local/download-url", download)), "refusing to override")
	b.succeed("POST", qemu, "vmid=102 scsi0=local-lvm:0,import-from=local:import/d.qcow2 scsi1=local-lvm:cloudinit "+
		"net0=virtio,bridge=vmbr0 ipconfig0=ip=192.0.2.60/24,gw=192.0.2.1")
	b.succeed("PUT", qemu+"/102/resize", "disk=scsi0 size=20G")
	b.succeed("POST", qemu+"/102/status/start", "")
	b.expect(b.dial("192.0.2.60:22"), "no route to host")
	b.succeed("POST", qemu+"/102/config", "serial0=socket")
	b.succeed("POST", qemu+"/102/status/reboot", "")
	b.expect(b.dial("192.0.2.60:22"), "open")
}
