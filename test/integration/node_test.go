//go:build integration

package integration

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"snowiz/internal/steps"
)

// What node/run.sh sets up.
const (
	nodeIP        = "10.77.0.2"
	busyboxImage  = "test.invalid/busybox:1"
	registryImage = "test.invalid/registry:1"
	cannotHost    = 77 // its exit status on a kernel that cannot host the node
)

// node is a throw-away Linux machine with sshd, containerd and kubeadm, and no
// cluster. Its accounts are root, ops (with sudo) and guest (without).
type node struct {
	Name      string // its host name
	Dir       string // scratch space; the node's /var/log is Dir/Name/log
	SSHConfig string // defines each node's name as a host
	Binary    string // the built snowiz
	StateDir  string
}

// onNode runs body beside a fresh node, in a network namespace from which only
// the node can be reached. The test's binary is started again in there, so a
// top-level test must call onNode once and do nothing else. Settings are those
// of node/run.sh, as NAME=VALUE; if they ask for several nodes, body gets the first.
func onNode(t *testing.T, body func(*testing.T, *node), settings ...string) {
	if dir := os.Getenv("NODE_DIR"); dir != "" {
		body(t, &node{"node1", dir, filepath.Join(dir, "ssh_config"), filepath.Join(dir, "snowiz"), filepath.Join(dir, "state")})
		return
	}
	t.Parallel() // these tests mostly wait, and share nothing
	dir := t.TempDir()
	if out, err := exec.Command("go", "build", "-o", dir, "snowiz/cmd/snowiz").CombinedOutput(); err != nil {
		t.Fatalf("build snowiz: %v\n%s", err, out)
	}
	args := []string{dir, os.Args[0], "-test.v", "-test.run", "^" + regexp.QuoteMeta(t.Name()) + "$", fmt.Sprint("-test.short=", testing.Short())}
	if deadline, ok := t.Deadline(); ok {
		// The inner test must give up first, so that the script still cleans up.
		args = append(args, "-test.timeout", (time.Until(deadline) * 4 / 5).String())
	}
	var inner, said bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "node/run.sh", args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), settings...), io.MultiWriter(t.Output(), &inner), &said
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == cannotHost {
		t.Skip(said.String())
	}
	if err != nil {
		logs, _ := filepath.Glob(filepath.Join(dir, "node*", "log", "kubelet.log"))
		for _, log := range logs {
			text, _ := os.ReadFile(log)
			t.Logf("the end of %s:\n%s", log, text[max(0, len(text)-3000):])
		}
		// The cause comes last, since it is far above the logs, and mixed with other tests' output.
		t.Fatalf("%v\n%s%s", err, &said, strings.Join(verdicts.FindAllString(inner.String(), -1), ""))
	}
}

// verdicts matches the first line of each message of a test, and the name of each test that failed.
var verdicts = regexp.MustCompile(`(?m)^ *(\w+_test\.go:\d+: |--- FAIL: |panic: ).*\n`)

// Other returns another of the test's nodes.
func (n *node) Other(name string) *node {
	other := *n
	other.Name = name
	return &other
}

// address returns the address at which ssh reaches the node.
func (n *node) address(t *testing.T) string {
	t.Helper()
	return n.Run(t, `echo "$SSH_CONNECTION" | cut -d' ' -f3`)
}

// PowerOff takes the node off the network, and then kills all that runs on it.
func (n *node) PowerOff(t *testing.T) {
	t.Helper()
	outputIn(t, n.Dir, "sh", "-ec", `ip link set "$0" down; kill -9 "$(cat "$0/pid")"`, n.Name)
}

// Answers writes an answers file for the cluster "k8s.lab.test" on this node,
// and returns its path. More is appended: it may go on with keys of
// "kubernetes", indented by two spaces, and then add top-level keys.
func (n *node) Answers(t *testing.T, user, more string) string {
	t.Helper()
	files, err := filepath.Abs("node")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(n.Dir, "answers.yaml")
	text := fmt.Sprintf(`cluster: {name: k8s, baseDomain: lab.test, distribution: kubernetes, version: %s}
host: {ssh: %s@node1, sshConfig: %q}
network: {pods: 10.244.0.0/16, services: 10.96.0.0/12}
kubernetes:
  config: file:%[4]s/kubeadm.yaml
  patches: %[4]s/patches
  kubeletCommand: exec kubelet --kubeconfig /etc/kubernetes/kubelet.conf --config /var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS
%s`, n.Run(t, "/opt/kubernetes/kubeadm version -o short"), user, n.SSHConfig, files, more)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Command returns snowiz, not yet started, with this node's state folder.
func (n *node) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, n.Binary, append([]string{"--state-dir", n.StateDir}, args...)...)
	cmd.Env = append(os.Environ(), "HOME="+n.Dir, "XDG_CACHE_HOME="+filepath.Join(n.Dir, "cache"))
	return cmd
}

// Snowiz runs snowiz, which must succeed, and returns its standard output.
func (n *node) Snowiz(t *testing.T, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := n.Command(t.Context(), args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("snowiz %s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

// Try runs shell text on the node as root, with kubectl set up, and returns
// its standard output. The error holds the rest.
func (n *node) Try(stdin io.Reader, script string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("ssh", "-F", n.SSHConfig, n.Name, "export KUBECONFIG=/etc/kubernetes/super-admin.conf; "+script)
	cmd.Stdin, cmd.Stderr = stdin, &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), err
}

// Run is Try for a script that must succeed.
func (n *node) Run(t *testing.T, script string) string {
	t.Helper()
	out, err := n.Try(nil, script)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// Await repeats a script until it succeeds.
func (n *node) Await(t *testing.T, script string) string {
	t.Helper()
	return eventually(t, func() (string, error) { return n.Try(nil, script) })
}

// AwaitReady repeats `snowiz status` until it shows these nodes as Ready. One look would
// time the cluster, since status gives up on a part that is slow to answer.
func (n *node) AwaitReady(t *testing.T, nodes ...*node) {
	t.Helper()
	eventually(t, func() (status steps.Status, err error) {
		text := n.Snowiz(t, "status", "--output", "json")
		noError(t, json.Unmarshal([]byte(text), &status))
		for _, want := range nodes {
			address := want.address(t)
			if !slices.ContainsFunc(status.Nodes, func(s steps.NodeStatus) bool { return s.Address == address && s.Ready() }) {
				return status, fmt.Errorf("status does not show %s as Ready:\n%s", want.Name, text)
			}
		}
		return status, nil
	})
}

// eventually repeats try until it succeeds, and fails with its last error.
func eventually[T any](t *testing.T, try func() (T, error)) T {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(300 * time.Millisecond) {
		result, err := try()
		if err == nil {
			return result
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// ImageArchive returns the docker archive of an image that the node has.
func (n *node) ImageArchive(name string) string {
	return filepath.Join(n.Dir, "images", strings.NewReplacer("/", "_", ":", "_").Replace(name)+".tar")
}

// AddImage packs files, each given as SOURCE:DESTINATION, with their libraries,
// and loads the image into the node's containerd.
func (n *node) AddImage(t *testing.T, name string, entrypoint []string, files ...string) {
	t.Helper()
	entry, _ := json.Marshal(entrypoint)
	archive := n.ImageArchive(name)
	if out, err := exec.Command("node/image.sh", append([]string{archive, name, string(entry)}, files...)...).CombinedOutput(); err != nil {
		t.Fatalf("pack %s: %v\n%s", name, err, out)
	}
	n.Run(t, "ctr -n k8s.io images import /images/"+filepath.Base(archive))
}

// part is a subtest that starts where the one before it ended.
type part struct {
	name string
	run  func(*testing.T)
}

// inOrder runs parts until one fails, and then shows the cluster.
func (n *node) inOrder(t *testing.T, parts []part) {
	for _, p := range parts {
		if !t.Run(p.name, p.run) {
			out, err := n.Try(nil, `kubectl --request-timeout 10s get nodes,pods,pvc -A -o wide
				kubectl --request-timeout 10s get apiservices | grep -vw Local
				kubectl --request-timeout 10s events -A | tail -n 30`)
			fmt.Fprintln(t.Output(), out, err)
			return
		}
	}
}
