package kubeadm

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestFirstBootAcceptsOnlyCloudInitsWarnings(t *testing.T) {
	m := newMachine(t)
	m.stub("cloud-init", "exit 2")
	m.check(m.AwaitFirstBoot(t.Context()))
	m.stub("cloud-init", "exit 1")
	m.fails(m.AwaitFirstBoot(t.Context()), "first-boot on node")
	m.called("cloud-init", "status --wait", "status --wait", "status --long")
}

func TestClaimMarksOnlyAMachineWithNoCluster(t *testing.T) {
	m := newMachine(t)
	m.remove(markerFile)
	for _, sign := range []struct{ path, content, said string }{
		{"/var/lib/rancher/k3s", "", "/var/lib/rancher/k3s exists"},
		{"/proc/net/tcp6", "  0: 00000000:192B 00000000:0000 0A 0\n", "port 6443 is in use"},
	} {
		m.write(sign.path, sign.content)
		m.fails(m.Claim(t.Context()), sign.said)
		m.holds(markerFile, absent)
		m.remove(sign.path)
	}
	m.check(m.Claim(t.Context()))
	m.holds(markerFile, "install build k8s.lab.example\n")
}

func TestNoScriptWorksOnAnotherBuildsMachine(t *testing.T) {
	m := newMachine(t)
	m.Owner.Build = "other"
	files, err := scripts.ReadDir("scripts")
	m.check(err)
	for _, file := range files {
		name := strings.TrimSuffix(file.Name(), ".sh")
		library := name == "common" || slices.Contains(slices.Collect(maps.Values(libraries)), name)
		if !library && name != "inspect" && name != "first-boot" {
			m.fails(m.change(t.Context(), name, nil), name+" on node: this machine does not carry the marker")
		}
	}
	m.called("systemctl")
}

// kernelSettings gives the machine the files of the sysctls, turned off.
func (m *machine) kernelSettings() {
	for _, key := range Sysctls(true) {
		if !strings.HasPrefix(key, "net/bridge") {
			m.write("/proc/sys/"+key, "0\n")
		}
	}
	m.stub("modprobe", `mkdir -p /proc/sys/net/bridge`)
}

func TestKernelIsPreparedNowAndForEachBootUntilReset(t *testing.T) {
	m := newMachine(t)
	const fstab = "/dev/sda1 / ext4 defaults 0 1\n/swapfile none swap sw 0 0\n"
	m.kernelSettings()
	m.write("/etc/fstab", fstab, "/proc/swaps", "Filename\n/swapfile\n")
	m.stub("swapoff", `echo Filename >/proc/swaps`)
	if work := m.inspect(Sysctls(false)...).KernelWork; len(work) != 4 {
		t.Errorf("want swap, a module and two settings to do, got %q", work)
	}

	m.check(m.PrepareKernel(t.Context(), Sysctls(false)))
	m.called("modprobe", "br_netfilter")
	m.holds("/etc/modules-load.d/snowiz.conf", "overlay\nbr_netfilter\n",
		"/etc/sysctl.d/99-snowiz.conf", "net/ipv4/ip_forward = 1\nnet/bridge/bridge-nf-call-iptables = 1\n",
		"/etc/fstab", strings.Replace(fstab, "/swapfile", "#snowiz# /swapfile", 1))
	if work := m.inspect(Sysctls(false)...).KernelWork; len(work) > 0 {
		t.Errorf("still to do: %q", work)
	}

	m.check(m.Reset(t.Context()))
	m.holds("/etc/fstab", fstab, "/etc/sysctl.d/99-snowiz.conf", absent, "/etc/modules-load.d/snowiz.conf", absent, markerFile, absent)
	m.called("systemctl", "mask swap.target", "disable --now kubelet", "unmask swap.target")
}

func TestAnAdvertisedRouteIsKeptBeforeIPv6IsForwarded(t *testing.T) {
	m := newMachine(t)
	m.kernelSettings()
	acceptRA := func(device string) string { return "/proc/sys/net/ipv6/conf/" + device + "/accept_ra" }
	m.write(acceptRA("eth0.40"), "1\n", acceptRA("managed"), "0\n", acceptRA("other"), "1\n")
	m.stub("ip", `echo "default via fe80::1 dev eth0.40 metric 1024 expires 1790sec"; echo "default via fe80::1 dev managed metric 100"`)
	m.check(m.PrepareKernel(t.Context(), Sysctls(false)))
	m.holds(acceptRA("eth0.40"), "1\n")

	m.check(m.PrepareKernel(t.Context(), Sysctls(true)))
	m.holds(acceptRA("eth0.40"), "2\n", acceptRA("managed"), "0\n", acceptRA("other"), "1\n", "/proc/sys/net/ipv6/conf/all/forwarding", "1\n")
	for _, text := range []string{m.read("/etc/sysctl.d/99-snowiz.conf"), m.log.String()} {
		if before, _, _ := strings.Cut(text, "all/forwarding"); !strings.Contains(before, "net/ipv6/conf/eth0.40/accept_ra") {
			t.Errorf("accept_ra does not come before forwarding:\n%s", text)
		}
	}
}

func TestWhatArrivesDamagedIsNotWritten(t *testing.T) {
	m := newMachine(t)
	m.write("/usr/local/bin/kubectl", "old")
	m.fails(m.InstallProgram(t.Context(), "kubectl", Digest([]byte("new")), strings.NewReader("ne")), "kubectl arrived damaged")
	m.fails(m.change(t.Context(), "write", strings.NewReader("{"), BridgeFile, Digest([]byte("{}"))), BridgeFile+" arrived damaged")
	m.holds("/usr/local/bin/kubectl", "old", "/usr/local/bin/kubectl.new", absent, BridgeFile, absent)

	m.check(m.InstallProgram(t.Context(), "kubectl", Digest([]byte("new")), strings.NewReader("new")))
	m.check(m.WriteBridge(t.Context(), []byte("{}")))
	m.holds("/usr/local/bin/kubectl", "new", BridgeFile, "{}")
	m.hasMode("/usr/local/bin/kubectl", 0o755)
}

func TestInspectTellsWhatIsOnTheMachineButNoSecret(t *testing.T) {
	m := newMachine(t)
	m.stub("hostname", "echo node1.lab.example")
	m.stub("ip", `[ "$2" != addr ] || echo "2: eth0    inet 198.51.100.7/24 scope global eth0"`)
	m.stub("kubeadm", "echo v1.34.3")
	m.stub("kubelet", "echo Kubernetes v1.34.2")
	m.stub("kubectl", "echo Client Version: v1.34.1")
	m.write(AdminFile, "client-key-data: SECRET\n", "/proc/7/comm", "kubelet\n", "/sys/fs/cgroup/memory/tasks", "",
		"/var/lib/kubelet/pki/kubelet-client-current.pem", "SECRET")
	r := m.inspect()
	got := fmt.Sprintln(r.System, r.FQDN, r.Memory, r.Booted.Unix(), r.Addresses, r.Owner, r.Cluster, r.Programs, r.Missing, r.PluginDirs)
	want := "linux node1.lab.example 4096000 1700000000 [192.0.2.50 198.51.100.7] install build k8s.lab.example /etc/kubernetes/admin.conf exists " +
		"map[kubeadm:1.34.3 kubectl:1.34.1 kubelet:1.34.2] [containerd iptables CNI plugins] [/opt/cni/bin]\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	if !r.Systemd || !r.CgroupV1 || !r.Kubelet || !r.Unfinalized || r.Containerd || r.UserConfig || !r.Holds(AdminFile, []byte(m.read(AdminFile))) {
		t.Errorf("%+v", r)
	}
	if out, err := m.Host.Run(t.Context(), script("inspect"), nil, "/run/lock"); err != nil || strings.Contains(string(out), "SECRET") {
		t.Errorf("%v\n%s", err, out)
	}
}
