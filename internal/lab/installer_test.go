package lab_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"snowiz/internal/lab"
	"snowiz/internal/proc"
)

const installConfig = `apiVersion: v1
metadata: {name: sno}
baseDomain: lab.example
controlPlane: {name: master, replicas: 1, architecture: amd64}
compute: [{name: worker, replicas: 0, architecture: amd64}]
platform: {none: {}}
networking:
  networkType: OVNKubernetes
  machineNetwork: [{cidr: 192.0.2.0/24}]
  clusterNetwork: [{cidr: 10.128.0.0/14, hostPrefix: 23}]
  serviceNetwork: [172.30.0.0/16]
pullSecret: '%s'
`

const agentConfig = `apiVersion: v1beta1
kind: AgentConfig
metadata: {name: sno}
rendezvousIP: 192.0.2.50
hosts:
- hostname: node
  role: master
  interfaces: [{name: eth0, macAddress: "52:54:00:00:02:50"}]
  rootDeviceHints: {serialNumber: root}
  networkConfig: {interfaces: []}
`

// installDir is an installer's folder, and its programs.
type installDir struct {
	*testLab
	dir, bin string
}

// prepare downloads a release and writes its inputs; edits are pairs of an old and a new text.
func (b *testLab) prepare(release string, edits ...string) installDir {
	b.t.Helper()
	w := installDir{b, b.t.TempDir(), b.t.TempDir()}
	edit := strings.NewReplacer(edits...).Replace
	download := func(tool, name string) []byte {
		return unpack(b.do("GET", releaseURL(release)+archiveName(tool, release), "").body)[name]
	}
	for path, content := range map[string][]byte{
		filepath.Join(w.bin, "openshift-install"):   download("install", "openshift-install"),
		filepath.Join(w.bin, "oc"):                  download("client", "oc"),
		filepath.Join(w.dir, "install-config.yaml"): []byte(edit(fmt.Sprintf(installConfig, b.secret("pull-secret.json")))),
		filepath.Join(w.dir, "agent-config.yaml"):   []byte(edit(agentConfig)),
	} {
		if err := os.WriteFile(path, content, 0o700); err != nil {
			b.t.Fatal(err)
		}
	}
	if err := os.Symlink(must(os.Executable()), filepath.Join(w.bin, "nmstatectl")); err != nil {
		b.t.Fatal(err)
	}
	return w
}

// outputWatcher collects output, and ends the run once it holds a text.
type outputWatcher struct {
	output strings.Builder
	at     string
	stop   func()
}

func (s *outputWatcher) Write(p []byte) (int, error) {
	if s.output.Write(p); s.at != "" && strings.Contains(s.output.String(), s.at) {
		s.stop()
	}
	return len(p), nil
}

// runUntil returns the installer's exit code and output, stopping it at a text if there is one.
func (w installDir) runUntil(command, text string) string {
	ctx, cancel := context.WithCancel(w.t.Context())
	defer cancel()
	out := &outputWatcher{at: text, stop: cancel}
	err := w.Runner(proc.Real(""))(ctx, proc.Command{
		Path: filepath.Join(w.bin, "openshift-install"), Args: append(strings.Fields(command), "--dir", w.dir),
		Env: []string{"PATH=" + w.bin, "GORACE=atexit_sleep_ms=0"}, Stdout: out, Stderr: out,
	})
	return fmt.Sprintf("exit %d\n%s", proc.ExitCode(err), &out.output)
}

func (w installDir) run(command string) string { return w.runUntil(command, "") }

func (w installDir) read(name string) string {
	return string(must(os.ReadFile(filepath.Join(w.dir, name))))
}

func TestInstallerRefusesInput(t *testing.T) {
	b := open(t, lab.Options{})
	for _, c := range []struct{ old, new, exit, want string }{
		{"baseDomain:", "baseDomian:", "exit 3", `unknown field "baseDomian"`},
		{"{name: sno}\nbase", "{name: 123}\nbase", "exit 3", "cannot unmarshal number"},
		{"replicas: 0, ", "", "exit 1", "Total number of compute replicas must be 0"},
		{"192.0.2.0/24", "192.0.2.50/24", "exit 1", "invalid network address"},
		{"172.30.0.0/16", "10.129.0.0/16", "exit 1", "must not overlap with"},
		{`"quay.io":{"auth"`, `"quay.io":{"token"`, "exit 1", `\"registry.redhat.io\":{\"auth\"`},
		{`"quay.io":{"auth":"`, `"quay.io":{"auth":"YTpi","email":"`, "exit 1", "unauthorized"},
		{"role:", "rule:", "exit 1", "failed to unmarshal agent-config.yaml"},
		{"serialNumber: root", "deviceName: /dev/disk/by-id/x", "exit 1", "invalid Hosts configuration"},
	} {
		w := b.prepare("4.20.33", c.old, c.new)
		b.expect(w.run("agent create image"), c.exit, c.want)
		b.expect(w.read("install-config.yaml"), "apiVersion")
	}
}

func TestInstallerNeedsItsPrograms(t *testing.T) {
	b := open(t, lab.Options{})
	for _, name := range []string{"oc", "nmstatectl"} {
		w := b.prepare("4.20.33")
		_ = os.Remove(filepath.Join(w.bin, name))
		b.expect(w.run("agent create image"), "exit 1", fmt.Sprintf("exec: %q: executable file not found in $PATH", name))
	}
}

func TestInstallerBuildsOnce(t *testing.T) {
	w := open(t, lab.Options{}).prepare("4.20.33")
	w.expect(w.run("version"), "exit 0\nopenshift-install 4.20.33\n")
	w.expect(w.run("agent wait-for install-complete"), "exit 1", "both AgentConfig and NMStateConfig are empty")
	w.expect(w.run("agent create image"), "exit 0", "level=info msg=Generated ISO at")
	w.expect(w.run("agent create image"), "exit 1", "cannot generate ISO image")
}
