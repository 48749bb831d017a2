package kubeadm

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

const (
	etcdManifest   = root + "manifests/etcd.yaml"
	userConfig     = "/home/ops/.kube/config"
	kubeletUnit    = "/etc/systemd/system/kubelet.service"
	kubeletDropIn  = kubeletUnit + ".d/20-snowiz.conf"
	kubeletListens = "  0: 00000000:280A 00000000:0000 0A 0"
)

func TestConfigurationIsReplacedOnlyByOneThatKubeadmAccepts(t *testing.T) {
	m := newMachine(t)
	m.stub("kubeadm", `! grep mistake "$4"`)
	configure := func(text, patch string) error {
		return m.Configure(t.Context(), Config{files: map[string][]byte{configName: []byte(text), "patches/" + patch: []byte("patch")}})
	}
	m.check(configure("first", "etcd.yaml"))
	m.hasMode(configDir, 0o700)
	m.write(AdminFile, "admin", etcdManifest, "etcd", pkiDir+"ca.key", "key")

	m.fails(configure("mistake", "etcd.yaml"), "mistake")
	m.holds(ConfigFile, "first", AdminFile, "admin", root+"snowiz.new/"+configName, absent)

	m.check(configure("second", "kube-scheduler.yaml"))
	m.holds(ConfigFile, "second", configDir+"patches/kube-scheduler.yaml", "patch", configDir+"patches/etcd.yaml", absent,
		AdminFile, absent, etcdManifest, absent, pkiDir+"ca.key", "key")
}

func TestPreflightRunsOnlyBeforeTheClusterHasStarted(t *testing.T) {
	m := newMachine(t)
	m.stub("kubeadm", "")
	m.write(etcdManifest, "etcd")
	m.check(m.Preflight(t.Context()))
	m.called("kubeadm")
	m.remove(etcdManifest)
	m.check(m.Preflight(t.Context()))
	m.called("kubeadm", "init phase preflight --config "+ConfigFile)
}

func TestPhasesRunInOrderUntilOneFails(t *testing.T) {
	m := newMachine(t)
	m.stub("kubeadm", `[ "$4" != sa ] || { echo "no key"; exit 1; }`)
	m.fails(m.Run(t.Context(), "certs ca", "certs sa", "kubelet-start"), "no key")
	m.called("kubeadm", "init phase certs ca --config "+ConfigFile, "init phase certs sa --config "+ConfigFile)
}

func TestRedoKeepsFilesThatAnEarlierCommandHasSinceCompleted(t *testing.T) {
	m := newMachine(t)
	m.stub("kubeadm", "")
	key, certificate := pkiDir+"ca.key", pkiDir+"ca.crt"
	seen, phases := Report{files: map[string]string{key: Digest([]byte("key"))}}, []Phase{{"certs ca", []string{certificate, key}}}
	m.write(key, "key", certificate, "written since")
	m.check(m.Redo(t.Context(), seen, phases))
	m.holds(key, "key", certificate, "written since")

	m.remove(certificate)
	m.check(m.Redo(t.Context(), seen, phases))
	m.holds(key, absent)
}

func TestTheKubeletIsStartedThroughSystemd(t *testing.T) {
	m := newMachine(t)
	m.stub("kubelet", "")
	m.stub("journalctl", "echo failed to parse the flags")
	m.stub("systemctl", `[ "$1" != cat ] || cat `+kubeletUnit)
	m.fails(m.StartKubelet(t.Context(), ""), "the kubelet does not stay up")
	m.called("systemctl", "cat kubelet", "cat kubelet", "daemon-reload", "enable kubelet", "restart kubelet")
	m.mentions(kubeletUnit, "ExecStart=/usr/bin/kubelet\n")
	m.mentions(kubeletDropIn, "ExecStart=\nExecStart=/usr/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf ",
		" --kubeconfig=/etc/kubernetes/kubelet.conf ", " $KUBELET_KUBEADM_ARGS ")
	if !strings.Contains(m.log.String(), "failed to parse the flags") {
		t.Errorf("the kubelet's log is not shown:\n%s", &m.log)
	}

	const packaged = "ExecStart=/usr/bin/kubelet $KUBELET_KUBEADM_ARGS\n"
	m.remove(kubeletDropIn)
	m.write(kubeletUnit, packaged, "/proc/net/tcp", kubeletListens)
	m.check(m.StartKubelet(t.Context(), ""))
	m.holds(kubeletUnit, packaged, kubeletDropIn, absent)
}

func TestTheUsersKubeletCommandReplacesOnlyWhatItStartedBefore(t *testing.T) {
	for environment, want := range map[string]syscall.Signal{"SNOWIZ_KUBELET=1": syscall.SIGTERM, "SOMETHING=else": syscall.SIGINT} {
		t.Run(environment, func(t *testing.T) {
			m := newMachine(t)
			m.link("/usr/bin/sleep", m.realTool("sleep"))
			earlier := exec.CommandContext(t.Context(), "sleep", "600")
			earlier.Env, earlier.SysProcAttr = []string{environment}, &syscall.SysProcAttr{Setpgid: true}
			m.check(earlier.Start())
			process := fmt.Sprint("/proc/", earlier.Process.Pid)
			m.link(process, process)
			m.write("/run/snowiz-kubelet.pid", fmt.Sprint(earlier.Process.Pid), "/proc/0/comm", "kubelet\n", "/proc/net/tcp", "",
				"/var/lib/kubelet/kubeadm-flags.env", "KUBELET_KUBEADM_ARGS=--node-ip=192.0.2.50\n", "/var/log/kubelet.log", "")

			m.check(m.StartKubelet(t.Context(), m.intoRoot(`echo "$KUBELET_KUBEADM_ARGS"; echo "`+kubeletListens+`" >/proc/net/tcp`)))
			m.holds("/var/log/kubelet.log", "--node-ip=192.0.2.50\n")
			m.called("systemctl")
			m.check(earlier.Process.Signal(syscall.SIGINT))
			m.fails(earlier.Wait(), want.String())
		})
	}
}

func TestTheAccountsOwnKubeconfigIsKeptAndPutBack(t *testing.T) {
	m := newMachine(t)
	const admin = "    client-certificate-data: Q0VSVA==\n"
	m.write(AdminFile, admin, userConfig, "the user's")
	if got, err := m.AdminConfig(t.Context()); string(got) != admin {
		t.Errorf("got %q, %v", got, err)
	}
	for range 2 {
		m.check(m.InstallUserConfig(t.Context()))
		m.holds(userConfig, admin, userConfig+".before-snowiz", "the user's")
	}
	if m.hasMode(userConfig, 0o600); !m.inspect().UserConfig {
		t.Error("the account's kubeconfig is not seen")
	}
	m.check(m.Reset(t.Context()))
	m.holds(userConfig, "the user's", userConfig+".before-snowiz", absent)
}

func TestResetRemovesTheClusterAndNothingOfTheUsers(t *testing.T) {
	m := newMachine(t)
	m.stub("kubeadm", "")
	m.stub("ip", "")
	ours, theirs := "/etc/containerd/certs.d/ours/hosts.toml", "/etc/containerd/certs.d/theirs/hosts.toml"
	m.write(ConfigFile, "config", etcdManifest, "    - --data-dir=/srv/etcd\n", "/srv/etcd/member/db", "data", "/srv/etcd/notes", "notes",
		BridgeFile, "{}", AdminFile, "admin", userConfig, "edited", ours, "# Written by snowiz\n", theirs, "server", kubeletDropIn, "drop-in")
	m.remove(markerFile)
	m.check(m.Reset(t.Context()))
	m.holds(ConfigFile, "config")

	m.write(markerFile, m.Owner.String())
	m.check(m.Reset(t.Context()))
	m.mentions("/calls", "kubeadm reset --force ", "ip link delete snowiz0")
	m.holds(ConfigFile, absent, "/srv/etcd/member/db", absent, BridgeFile, absent, ours, absent, kubeletDropIn, absent, markerFile, absent,
		"/srv/etcd/notes", "notes", userConfig, "edited", theirs, "server")
}
