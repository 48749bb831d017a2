package kubeadm

import (
	"slices"
	"strings"
	"testing"
)

const (
	containerdConfig = "/etc/containerd/config.toml"
	containerdDropIn = "/etc/systemd/system/containerd.service.d/10-snowiz.conf"
	aptInstall       = "-q -y -o DPkg::Lock::Timeout=300 -o Dpkg::Options::=--force-confold install "
)

// withApt gives the machine Debian 13's apt and, once that has installed them, its containerd and CNI plugins.
// While there is a file /mirror-down, updating fails as it really does, with exit status 0.
func (m *machine) withApt() {
	m.stub("kubeadm", "echo registry.example/etcd:3.6.5-0; echo registry.example/pause:3.10.1")
	m.stub("iptables", "")
	m.stub("ctr", `[ -e /usr/bin/containerd ] && echo "io.containerd.grpc.v1 cri linux/amd64 ok"`)
	m.write("/stubs/containerd", `cat /etc/containerd/config.toml; grep -qs bin_dir /etc/containerd/config.toml || echo '  bin_dir = "/usr/lib/cni"'`)
	m.stub("apt-get", `
		if [ -e "$ROOT/mirror-down" ]; then
			[ "$2" = update ] || { echo "E: Unable to locate package containerd"; exit 100; }
			echo "Err:1 http://mirror.example/debian trixie InRelease"
			echo "Err:2 http://mirror.example/debian trixie-updates InRelease"
		elif [ "$2" != update ]; then
			ln -sf apt-get /usr/bin/containerd
			mkdir -p /usr/lib/cni
			for p in bridge host-local loopback portmap vlan; do echo packaged >/usr/lib/cni/$p; done
			chmod +x /usr/lib/cni/*
		fi`)
}

func TestANewContainerdFindsPodNetworksPluginsAndLimitsOpenFiles(t *testing.T) {
	m := newMachine(t)
	m.withApt()
	m.write("/opt/cni/bin/portmap", "the user's")
	m.check(m.InstallContainerd(t.Context(), "1.31.2", "registry.example"))
	m.called("kubeadm", "config images list --kubernetes-version v1.31.2 --image-repository registry.example")
	m.called("apt-get", "-q update", aptInstall+"containerd conntrack containernetworking-plugins")
	m.called("systemctl", "enable --now containerd")
	m.mentions(containerdConfig, `sandbox_image = "registry.example/pause:3.10.1"`)
	m.mentions(containerdDropIn, "[Service]\nLimitNOFILE=1048576\n")
	m.holds("/opt/cni/bin/vlan", "packaged\n", "/opt/cni/bin/portmap", "the user's")
	if r := m.inspect(); len(r.Missing) > 0 || !r.Containerd || !r.CRI || !r.SystemdCgroup || !slices.Equal(r.PluginDirs, []string{"/opt/cni/bin"}) {
		t.Errorf("%+v", r)
	}
}

func TestAContainerdThatIsThereKeepsItsSettings(t *testing.T) {
	m := newMachine(t)
	m.withApt()
	const settings = "  bin_dir = ''\n  bin_dirs = ['/opt/cni/bin', '/usr/lib/cni']\n"
	m.stub("containerd", "cat "+containerdConfig)
	m.write(containerdConfig, settings)
	m.check(m.InstallContainerd(t.Context(), "1.34.3", ""))
	m.called("apt-get", "-q update", aptInstall+"containernetworking-plugins")
	m.holds(containerdConfig, settings, containerdDropIn, absent, "/opt/cni/bin/bridge", absent)
	if r := m.inspect(); len(r.Missing) > 0 || r.SystemdCgroup || !slices.Equal(r.PluginDirs, []string{"/opt/cni/bin", "/usr/lib/cni"}) {
		t.Errorf("%+v", r)
	}
}

func TestAMirrorThatIsDownIsNamedAndTriedAgainAndTheUsersSettingsAreKept(t *testing.T) {
	m := newMachine(t)
	m.withApt()
	m.write("/mirror-down", "", containerdConfig, "the user's")
	m.fails(m.InstallContainerd(t.Context(), "1.34.3", ""), "apt cannot reach http://mirror.example/debian: check this machine's gateway")

	m.stub("sleep", `rm "$ROOT/mirror-down"`)
	m.check(m.InstallContainerd(t.Context(), "1.34.3", ""))
	m.holds(containerdConfig+".before-snowiz", "the user's")
	if copies := strings.Count(m.log.String(), "kept the earlier "+containerdConfig); copies != 1 {
		t.Errorf("%d copies were kept:\n%s", copies, &m.log)
	}
}

func TestContainerdSaysWhatItCannotDo(t *testing.T) {
	m := newMachine(t)
	m.withApt()
	install := func() error { return m.InstallContainerd(t.Context(), "1.34.3", "") }
	m.stub("apt-get", `[ "$2" = update ]`)
	m.fails(install(), "apt could not install containerd containernetworking-plugins")
	m.called("apt-get", "-q update", aptInstall+"containerd containernetworking-plugins")
	m.remove("/usr/bin/apt-get")
	m.fails(install(), "neither apt-get nor dnf")
	m.stub("dnf", "")
	m.fails(install(), "no package brought the CNI plugins: put them in /opt/cni/bin")
	m.called("dnf", "-y install containerd containernetworking-plugins")
	m.remove("/run/systemd")
	m.fails(install(), "without systemd")
}
