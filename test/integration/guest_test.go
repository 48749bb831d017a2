//go:build integration

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/lab/world"
)

// TestRealGuest has the built snowiz install Kubernetes, through the lab's Proxmox, on a Debian
// that really boots. With -short it ends after containerd.
func TestRealGuest(t *testing.T) {
	type phase struct {
		name string
		run  func(*realGuest, *testing.T)
	}
	phases := []phase{
		{"killed during package installation", (*realGuest).killDuringPackages},
		{"resumed up to containerd", (*realGuest).resumeToContainerd},
	}
	if !testing.Short() {
		phases = append(phases, []phase{
			{"the rest of the install", (*realGuest).finishInstall},
			{"a pod on its own CNI plugin", (*realGuest).runPodOnOwnPlugin},
			{"stop", (*realGuest).stop},
			{"start", (*realGuest).start},
		}...)
	}
	onGuestLAN(t, func(dir string) {
		g := newRealGuest(t, dir)
		for _, p := range append(phases, phase{"destroy", (*realGuest).destroy}) {
			if !t.Run(p.name, func(t *testing.T) { p.run(g, t) }) {
				g.explainFailure(t)
				return
			}
		}
	})
}

// openFiles is the limit that containerd and its pods must have.
const openFiles = "1048576"

// killDuringPackages also has the apt mirror down at first, which `apt-get update` hides behind exit status 0.
func (g *realGuest) killDuringPackages(t *testing.T) {
	g.mirror.aptDown.Store(true)
	g.killWhen(t, func(e engine.Event) bool {
		if e.Step == "containerd" && strings.Contains(e.Text, "cannot reach http://mirror.lab.test/debian") {
			g.mirror.aptDown.Store(false)
		}
		return e.Step == "containerd" && strings.HasPrefix(e.Text, "Unpacking")
	}, "--non-interactive", g.answers)
}

func (g *realGuest) resumeToContainerd(t *testing.T) {
	g.snowiz(t, "--non-interactive", g.answers, "--only=containerd")
	for script, want := range map[string]string{
		". /etc/os-release; echo $ID $VERSION_ID":                              "debian 13",
		"cat /sys/firmware/efi/fw_platform_size":                               "64",
		"stat -f -c %T /sys/fs/cgroup":                                         "cgroup2fs",
		"echo $SUDO_USER $(( $(df -BG --output=size / | tr -dc 0-9) > 30 ))":   "debian 1",
		"dpkg --audit; grep -c '^Commandline:' /var/log/apt/history.log":       "1",
		"ls /etc/containerd/*before-snowiz* /opt/cni/bin/bridge 2>/dev/null;:": "/opt/cni/bin/bridge",
		"containerd config dump | grep -w bin_dir":                             `bin_dir = "/opt/cni/bin"`,
		"prlimit -p $(pidof containerd) --nofile --noheadings -o HARD":         openFiles,
	} {
		if got := g.shell(t, script); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func (g *realGuest) finishInstall(t *testing.T) {
	runProgram(t, "guest/images.sh", g.dir, guestImageDir(t))
	g.snowiz(t, "--non-interactive", g.answers)
	mentions(t, g.kubectl(t, "get", "configmap", "kubeadm-config", "-n", "kube-system", "-o", "yaml"), "controlPlaneEndpoint: "+lanGuest)
	if events := g.snowiz(t, "--non-interactive", g.answers); slices.ContainsFunc(events, func(e engine.Event) bool {
		return e.Kind == engine.KindStart && e.Step != "preflight" && e.Step != "api" // under emulation, a readiness probe can fail, and api then waits
	}) {
		t.Errorf("a run on the finished cluster had work to do: %+v", events)
	}
}

func (g *realGuest) runPodOnOwnPlugin(t *testing.T) {
	script, err := os.ReadFile("guest/own-plugin.sh")
	noError(t, err)
	g.shell(t, string(script))
	busybox := g.shell(t, `sed -n 's/.*sandbox_image = "\(.*\)"/\1/p' /etc/containerd/config.toml`)
	g.kubectl(t, "run", "probe", "--image", busybox, "--restart=Never", "--command", "--", "/bin/busybox", "sh", "-c",
		"echo files $(ulimit -n) $(ulimit -Hn); until /bin/busybox nslookup -type=a kubernetes.default.svc.cluster.local; do /bin/busybox sleep 1; done")
	g.kubectl(t, "wait", "pod/probe", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=10m")
	address := g.kubectl(t, "get", "service", "kubernetes", "-o", "jsonpath={.spec.clusterIP}")
	mentions(t, g.kubectl(t, "logs", "probe"), fmt.Sprintln("files", openFiles, openFiles), "Address: "+address)
	mentions(t, g.shell(t, "grep ^ADD /var/log/own-plugin.log"), "K8S_POD_NAME=probe")
}

func (g *realGuest) stop(t *testing.T) {
	g.snowiz(t, "stop")
	mentions(t, g.console(), "reboot: Power down")
}

// start must not end on what the API still remembers from before the shutdown.
func (g *realGuest) start(t *testing.T) {
	g.snowiz(t, "start")
	ended := time.Now()
	started := g.kubectl(t, "get", "pods", "-n", "kube-system", "-o", `jsonpath={range .items[*]}{.metadata.name} {.status.containerStatuses[0].state.running.startedAt}{"\n"}{end}`)
	booted, err := time.Parse(time.DateTime, g.shell(t, "TZ=UTC date -d @$(sed -n 's/^btime //p' /proc/stat) '+%F %T'"))
	noError(t, err)
	mentions(t, started, "kube-proxy-", "coredns-", "kube-scheduler-")
	for line := range strings.Lines(started) {
		pod, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if at, _ := time.Parse(time.RFC3339, text); at.Before(booted) || at.After(ended) {
			t.Errorf("%s started at %q, not between the boot at %s and the end of `snowiz start` at %s", pod, text, booted, ended)
		}
	}
}

func (g *realGuest) destroy(t *testing.T) {
	g.snowiz(t, "destroy", "--yes")
	w, err := g.proxmox.World()
	noError(t, err)
	if ownVM(w) != nil || slices.ContainsFunc(w.ISOs, func(iso *world.ISO) bool { return !iso.Foreign }) {
		t.Error("the VM or the uploaded image is still on Proxmox")
	}
	if keys, _ := filepath.Glob(g.buildFile("ssh/id_ed25519")); len(keys) > 0 {
		t.Errorf("the credentials are still there: %s", keys)
	}
}
