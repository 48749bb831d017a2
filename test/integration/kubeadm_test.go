//go:build integration

package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// greeting reaches a pod through the answers, helm and YAML, and must stay text.
const greeting = `it's $(echo hello) "there"; & more`

// TestKubeadmNode follows one host through a cluster's life. Each part starts
// where the one before it ended.
func TestKubeadmNode(t *testing.T) {
	onNode(t, func(t *testing.T, n *node) {
		k := &kubeadmHost{node: n, releases: serveReleases(t)}
		for _, part := range []struct {
			name string
			run  func(*testing.T)
		}{
			{"a build's identity trusts only the first host key", k.identity},
			{"an account without sudo is refused", k.withoutSudo},
			{"someone else's cluster is refused and kept", k.foreignCluster},
			{"a plan changes nothing", k.plan},
			{"a missing program is downloaded and verified", k.download},
			{"a mistake in the configuration can be corrected", k.wrongConfiguration},
			{"killed runs resume with the same CA and one token", k.killAndResume},
			{"a pod reaches a chart's Service by name", k.service},
			{"the token reads cluster-info and gets a CSR approved", k.join},
			{"the kubeconfigs work", k.kubeconfigs},
			{"a further run changes nothing", k.rerun},
			{"changed values are applied and a changed configuration is refused", k.changes},
			{"a rebuild takes the user's own network and DNS", k.rebuild},
			{"a lost state is restored, and rebuilds with a network chart from a repository", k.restoreAndRebuild},
			{"destroy resets the host", k.destroy},
		} {
			// Without a cluster, the later parts would only wait in vain.
			if !t.Run(part.name, part.run) && !k.installed {
				return
			}
		}
	})
}

type kubeadmHost struct {
	*node
	releases  *releaseServer
	installed bool
}

// answers writes the test's answers, with each old text replaced by its new one.
func (k *kubeadmHost) answers(t *testing.T, user string, oldNew ...string) string {
	t.Helper()
	data, _ := filepath.Abs("testdata")
	path := k.Answers(t, user, fmt.Sprintf(`  downloadURL: %s
  manifests: [%[2]s/client.yaml]
  charts:
    - {name: web, namespace: shop, chart: %[2]s/web, values: {greeting: %q}}
backup: {dir: %s/backup}
`, k.releases.URL, data, greeting, k.Dir))
	text, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, []byte(strings.NewReplacer(oldNew...).Replace(string(text))), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// configWith returns the replacement that adds a document to the kubeadm configuration.
func (k *kubeadmHost) configWith(t *testing.T, document string) (from, to string) {
	t.Helper()
	from, _ = filepath.Abs("node/kubeadm.yaml")
	to = filepath.Join(k.Dir, "kubeadm.yaml")
	text, err := os.ReadFile(from)
	if err == nil {
		err = os.WriteFile(to, append(text, "---\n"+document...), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return from, to
}

// fails runs snowiz, which must end with this exit code and say this.
func (n *node) fails(t *testing.T, code int, saying string, args ...string) {
	t.Helper()
	cmd := n.Command(t.Context(), args...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code || !strings.Contains(string(out), saying) {
		t.Fatalf("got exit %d, want %d and %q:\n%s", cmd.ProcessState.ExitCode(), code, saying, out)
	}
}

// expect runs a script on the node, which must print want.
func (n *node) expect(t *testing.T, script, want string) {
	t.Helper()
	if got := n.Run(t, script); got != want {
		t.Errorf("%s: got %q, want %q", script, got, want)
	}
}

// files lists what snowiz may touch on the node, with the time of each change.
func (k *kubeadmHost) files(t *testing.T) string {
	return k.Run(t, `find /etc/kubernetes /etc/cni /etc/sysctl.d /etc/modules-load.d /etc/fstab /usr/local/bin /home/ops/.kube/config \
		/var/lib/kubelet/config.yaml /run/snowiz* -printf '%p %C@\n' 2>/dev/null | sort`)
}

func (k *kubeadmHost) withoutSudo(t *testing.T) {
	k.fails(t, 3, "NOPASSWD", "--non-interactive", k.answers(t, "guest"))
}

func (k *kubeadmHost) foreignCluster(t *testing.T) {
	k.Run(t, "mkdir -p /etc/kubernetes/manifests; echo theirs >/etc/kubernetes/manifests/kube-apiserver.yaml")
	before, file := k.files(t), k.answers(t, "ops")
	k.fails(t, 3, "a cluster that snowiz did not make", "--non-interactive", file)
	k.fails(t, 3, "a cluster that snowiz did not make", "--non-interactive", file, "--skip-check", "host")
	k.Snowiz(t, "destroy", "--yes")
	if after := k.files(t); after != before {
		t.Errorf("the host changed from\n%s\nto\n%s", before, after)
	}
	k.Run(t, "rm -r /etc/kubernetes")
}

func (k *kubeadmHost) plan(t *testing.T) {
	before := k.files(t)
	if out := k.Snowiz(t, "plan", k.answers(t, "ops")); !strings.Contains(out, "turn swap off") {
		t.Errorf("the plan does not mention swap:\n%s", out)
	}
	if after := k.files(t); after != before {
		t.Errorf("the host changed from\n%s\nto\n%s", before, after)
	}
}

func (k *kubeadmHost) download(t *testing.T) {
	k.Run(t, "rm /usr/local/bin/kubectl; umount /opt/cni/bin; mount -t tmpfs none /opt/cni/bin")
	args := []string{"--non-interactive", k.answers(t, "ops"), "--only", "preflight,keys,seal,backup,host,tools,containerd"}
	k.releases.tampered.Store(true)
	k.fails(t, 1, "checksum", args...)
	k.expect(t, "ls /usr/local/bin | grep kubectl || true", "")
	k.releases.tampered.Store(false)
	k.Snowiz(t, args...)
	k.Run(t, "kubectl version --client && test -x /opt/cni/bin/bridge -a -x /opt/cni/bin/ptp && test ! -e /etc/kubernetes/snowiz")
	k.expect(t, "sed 1d /proc/swaps; grep -v ^# /etc/fstab; cat /proc/sys/net/ipv4/ip_forward", "1")
}

func (k *kubeadmHost) wrongConfiguration(t *testing.T) {
	from, to := k.configWith(t, "{kind: ClusterConfiguration, apiServer: {certSAN: [first.example]}}")
	k.fails(t, 1, "certSAN", "--non-interactive", k.answers(t, "ops", from, to))

	// kubeadm by itself would keep the first certificate, and exit 0.
	for _, name := range []string{"first.example", "second.example"} {
		from, to = k.configWith(t, "{kind: ClusterConfiguration, apiServer: {certSANs: ["+name+"]}}")
		k.Snowiz(t, "--non-interactive", k.answers(t, "ops", from, to), "--only", "kubeadm-config,kubeadm-certs")
		k.Run(t, "openssl x509 -noout -text -in /etc/kubernetes/pki/apiserver.crt | grep "+name)
	}
	// Start the next part with no certificates.
	k.Run(t, "cd /etc/kubernetes/pki; rm -r etcd *.crt *.key *.pub")
}

func (k *kubeadmHost) service(t *testing.T) {
	if got := k.Await(t, "kubectl -n visitors exec client -- busybox timeout 5 busybox wget -qO- http://web.shop.svc.cluster.local"); got != greeting {
		t.Errorf("got %q, want %q", got, greeting)
	}
	k.expect(t, "kubectl get nodes -o name", "node/node1.node.cluster.local")
}

func (k *kubeadmHost) kubeconfigs(t *testing.T) {
	k.expect(t, "stat -c '%U %a' /home/ops/.kube/config; sudo -iu ops kubectl auth can-i delete nodes 2>/dev/null", "ops 600\nyes")
	for _, pattern := range []string{k.StateDir + "/clusters/k8s/builds/*/auth/kubeconfig", k.Dir + "/backup/*/kubeconfig"} {
		file := onlyFile(t, pattern)
		if out, err := exec.Command("kubectl", "--kubeconfig", file, "--cache-dir", t.TempDir(), "get", "nodes").CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", file, err, out)
		}
		if info, _ := os.Stat(file); info.Mode().Perm() != 0o600 {
			t.Errorf("%s has the mode %s", file, info.Mode())
		}
	}
}

func onlyFile(t *testing.T, pattern string) string {
	t.Helper()
	files, _ := filepath.Glob(pattern)
	if len(files) != 1 {
		t.Fatalf("%s matches %q", pattern, files)
	}
	return files[0]
}

func (k *kubeadmHost) rerun(t *testing.T) {
	// As the cluster does when the token expires.
	k.Run(t, "kubectl -n kube-system delete secret --field-selector type=bootstrap.kubernetes.io/token")
	k.Await(t, "! kubectl -n kube-public get configmap cluster-info -o yaml | grep jws-")
	snapshot := func() string {
		return k.files(t) + k.Run(t, `kubectl get -A configmaps,secrets,services,deployments,daemonsets,pods,clusterrolebindings \
			-o custom-columns=:.metadata.name,:.metadata.uid,:.metadata.generation,:.data; cat /run/snowiz-kubelet.pid`)
	}
	logins := func() int {
		log, _ := os.ReadFile(filepath.Join(k.Dir, k.Name, "log", "sshd.log"))
		return strings.Count(string(log), "Accepted publickey for ops")
	}
	before, loginsBefore := snapshot(), logins()
	k.expectNoWork(t, k.answers(t, "ops"))
	if after := snapshot(); after != before {
		t.Errorf("the node changed from\n%s\nto\n%s", before, after)
	}
	if got := logins() - loginsBefore; got != 1 {
		t.Errorf("the run logged in %d times", got)
	}
}

// expectNoWork applies answers, which the cluster must already meet.
func (n *node) expectNoWork(t *testing.T, file string) {
	t.Helper()
	for line := range strings.Lines(n.Snowiz(t, "--non-interactive", file, "--output", "json")) {
		if strings.Contains(line, `"kind":"start"`) && !strings.Contains(line, `"step":"preflight"`) {
			t.Errorf("a step had work: %s", line)
		}
	}
}

func (k *kubeadmHost) changes(t *testing.T) {
	k.Snowiz(t, "--non-interactive", k.answers(t, "ops", "& more", "& again"))
	k.Await(t, "kubectl -n visitors exec client -- busybox timeout 5 busybox wget -qO- http://web.shop.svc.cluster.local | grep again")
	from, to := k.configWith(t, "{kind: KubeletConfiguration, maxPods: 50}")
	k.fails(t, 3, "kubernetes.config", "--non-interactive", k.answers(t, "ops", from, to))
}

func (k *kubeadmHost) rebuild(t *testing.T) {
	ca := k.Run(t, "cat /etc/kubernetes/pki/ca.crt")
	data, _ := filepath.Abs("testdata")
	file := k.answers(t, "ops",
		"  charts:\n", "  networkManifest: file:"+data+"/network/templates/network.yaml\n  charts:\n    - {name: dns, namespace: kube-system, chart: "+data+"/dns, providesDNS: true}\n",
		"backup:", "node: {hostname: given.lab.test}\nbackup:")
	out := k.Snowiz(t, "rebuild", "--yes", "--answers", file)
	if !strings.Contains(out, "kubeadm join "+nodeIP+":6443") {
		t.Errorf("the summary does not say how to join:\n%s", out)
	}
	if k.Run(t, "cat /etc/kubernetes/pki/ca.crt") == ca {
		t.Error("the new cluster has the old CA")
	}
	k.expect(t, "ls /etc/cni/net.d; kubectl -n kube-system get deployments,services,nodes -o name", "20-own.conflist\nservice/own-dns\nnode/given.lab.test")
}

func (k *kubeadmHost) restoreAndRebuild(t *testing.T) {
	if err := os.RemoveAll(k.StateDir); err != nil {
		t.Fatal(err)
	}
	k.Snowiz(t, "restore", k.Dir+"/backup")
	k.AwaitReady(t, k.node) // so the restored credentials open the cluster

	charts := t.TempDir()
	for _, args := range [][]string{{"package", "testdata/network", "--destination", charts}, {"repo", "index", charts}} {
		if out, err := exec.Command("helm", args...).CombinedOutput(); err != nil {
			t.Fatalf("helm %s: %v\n%s", args, err, out)
		}
	}
	repository := httptest.NewServer(http.FileServer(http.Dir(charts)))
	defer repository.Close()
	k.Run(t, "rm /etc/cni/net.d/20-own.conflist") // the last network's, which is the user's own file
	k.Snowiz(t, "rebuild", "--yes", "--answers", k.answers(t, "ops", "  charts:\n",
		"  networkChart: {name: own, namespace: kube-system, chart: network, version: 1.0.0, repo: '"+repository.URL+"'}\n  charts:\n"))
	k.expect(t, "ls /etc/cni/net.d; kubectl -n kube-system get secrets -l owner=helm -o name", "20-own.conflist\nsecret/sh.helm.release.v1.own.v1")
	k.service(t)
}

func (k *kubeadmHost) destroy(t *testing.T) {
	k.Snowiz(t, "destroy", "--yes")
	k.expect(t, `find /etc/kubernetes /var/lib/etcd /home/ops/.kube/config /etc/sysctl.d/99-snowiz.conf -type f 2>/dev/null
		ctr -n k8s.io tasks list -q; grep -hx 'kube.*\|etcd' /proc/[0-9]*/comm; cat /etc/fstab`, "/swapfile none swap sw 0 0")
}
