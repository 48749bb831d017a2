//go:build integration

package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
)

// realGuest is a workstation on the guest's LAN, with answers that fit it.
type realGuest struct {
	workstation
	answers string
	mirror  *lanMirror
	proxmox *hypervisor
}

func newRealGuest(t *testing.T, dir string) *realGuest {
	g := &realGuest{workstation: workstation{dir}, answers: filepath.Join(dir, "answers.yaml"), mirror: serveLANMirror(t), proxmox: startHypervisor(t, dir)}
	lab, problems := answers.ReadFile(g.proxmox.AnswersPath())
	noError(t, problems.Err())
	tuning, err := filepath.Abs("guest")
	noError(t, err)
	runProgram(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(dir, "id"))
	noError(t, os.WriteFile(g.answers, fmt.Appendf(nil, `
cluster: {name: k8s, baseDomain: lab.test, distribution: kubernetes, version: %q, sshKeys: ["file:id.pub"]}
node: {address: %s/24, gateway: %s, nameservers: [%[3]s]}
proxmox:
  url: https://pve.lab.test:8006
  tokenID: %q
  tokenSecret: file:lab/secrets/proxmox-token
  fingerprint: %q
  node: pve1
  storage: local-lvm
  isoStorage: local
  bridge: vmbr0
kubernetes:
  cloudImageURL: http://mirror.lab.test/cloud/guest.qcow2
  downloadURL: http://mirror.lab.test/release
  imageRepository: registry.lab.test/k8s
  config: %q
  patches: %q
`, g.mirror.stream(), lanGuest, lanGateway, lab.Get("proxmox.tokenID"), lab.Get("proxmox.fingerprint"),
		"file:"+tuning+"/kubeadm.yaml", tuning+"/patches"), 0o600))
	return g
}

// buildFile returns a pattern for a file of the cluster's only build.
func (g *realGuest) buildFile(name string) string {
	return filepath.Join(g.dir, "state/clusters/k8s/builds/*", name)
}

// shell runs a script on the guest as root. It logs in with the key from cluster.sshKeys.
func (g *realGuest) shell(t *testing.T, script string) string {
	t.Helper()
	ssh := exec.CommandContext(t.Context(), "ssh", "-F", "/dev/null", "-i", filepath.Join(g.dir, "id"), "-o", "BatchMode=yes",
		"-o", "IdentityAgent=none", "-o", "UserKnownHostsFile="+onlyFile(t, g.buildFile("ssh/known_hosts")), "debian@"+lanGuest, "sudo sh")
	ssh.Stdin = strings.NewReader(script)
	out, err := ssh.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// kubectl runs on the workstation, with the kubeconfig that snowiz saved.
func (g *realGuest) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	flags := []string{"--kubeconfig", onlyFile(t, g.buildFile("auth/kubeconfig")), "--cache-dir", filepath.Join(g.dir, "kube-cache")}
	return runProgram(t, "kubectl", append(flags, args...)...)
}

// console returns what the guest wrote to its serial port since it was last switched on.
func (g *realGuest) console() string {
	text, _ := os.ReadFile(filepath.Join(g.dir, "console.log"))
	return engine.Printable(string(text))
}

// explainFailure shows the end of the logs. With SNOWIZ_GUEST_KEEP set, it then leaves the guest running to be looked at.
func (g *realGuest) explainFailure(t *testing.T) {
	events, _ := os.ReadFile(filepath.Join(g.dir, "state/clusters/k8s/events.jsonl"))
	console := g.console()
	t.Logf("the guest's console:\n%s\nsnowiz's events:\n%s", console[max(0, len(console)-2000):], events[max(0, len(events)-4000):])
	if os.Getenv("SNOWIZ_GUEST_KEEP") != "" {
		t.Logf("The guest runs until you interrupt the test. Log in with:\nnsenter -n -t $(pidof qemu-system-x86_64) ssh -i %s/id debian@%s", g.dir, lanGuest)
		time.Sleep(24 * time.Hour)
	}
}
