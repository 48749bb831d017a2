//go:build integration

package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"snowiz/internal/engine"
)

const (
	sharedIP  = "10.77.0.100"
	holdsIt   = "ip -o address show dev eth0 | grep -c ' " + sharedIP + "/' || true"
	nodeNames = "kubectl get nodes -o jsonpath='{range .items[*]}{.metadata.name}={.status.conditions[?(@.type==\"Ready\")].status} {end}'"
)

// TestKubeadmSeveralNodes follows three control planes and a worker. Each part starts where the one before it ended.
func TestKubeadmSeveralNodes(t *testing.T) {
	onNode(t, func(t *testing.T, n *node) {
		s := &severalNodes{node: n, worker: n.Other("node4"), planes: []*node{n, n.Other("node2"), n.Other("node3")}}
		s.recordArguments(t)
		n.inOrder(t, []part{
			{"three control planes come up, though a join is cut short", s.install},
			{"a worker's join is killed and resumed", s.addWorker},
			{"pods on different nodes reach each other", s.podsMeet},
			{"no secret was an argument, was shown or is left", s.secrets},
			{"snowiz ssh runs a command on the worker, and exits as that does", func(t *testing.T) {
				s.fails(t, 7, "node4", "ssh", "--node", "node4", "--", "uname -n; exit 7")
			}},
			{"a further run changes nothing", func(t *testing.T) { s.expectNoWork(t, s.answers(t, true)) }},
			{"the worker is removed", s.removeWorker},
			{"the API answers with one control plane off", s.loseControlPlane},
		})
	}, "CONTROL_PLANES=3", "WORKERS=1")
}

type severalNodes struct {
	*node
	planes []*node
	worker *node
}

// nodesAnswers lists the nodes after the first, and gives the control planes their shared address.
func (n *node) nodesAnswers(t *testing.T, planes, workers int, more string) string {
	t.Helper()
	more += "node: {hostname: node1}\nnodes:\n"
	for i := 2; i <= planes+workers; i++ {
		role := "control-plane"
		if i > planes {
			role = "worker"
		}
		more += fmt.Sprintf("  - {name: node%d, hostname: node%[1]d, ssh: ops@node%[1]d, role: %s}\n", i, role)
	}
	path := n.Answers(t, "ops", more)
	if planes > 1 {
		outputIn(t, ".", "sed", "-i", "s/^network: {/&apiAddress: "+sharedIP+", /", path)
	}
	return path
}

func (s *severalNodes) answers(t *testing.T, withWorker bool) string {
	t.Helper()
	peers, _ := filepath.Abs("testdata/peers.yaml")
	workers := 0
	if withWorker {
		workers = 1
	}
	return s.nodesAnswers(t, len(s.planes), workers, "  manifests: ["+peers+"]\n")
}

func (s *severalNodes) all() []*node { return append(slices.Clone(s.planes), s.worker) }

// recordArguments has the workstation's ssh and each node's kubeadm note how they are called.
func (s *severalNodes) recordArguments(t *testing.T) {
	recorder, err := os.ReadFile("node/kubeadm-recorder.sh")
	noError(t, err)
	for _, n := range s.all() {
		_, err := n.Try(strings.NewReader(string(recorder)), "cd /usr/local/bin; rm kubeadm; cat >kubeadm; chmod +x kubeadm")
		noError(t, err)
	}
	ssh, err := exec.LookPath("ssh")
	noError(t, err)
	dir := t.TempDir()
	noError(t, os.WriteFile(dir+"/ssh", fmt.Appendf(nil, "#!/bin/sh\necho \"$*\" >>%s/ssh-arguments\nexec %s \"$@\"\n", s.Dir, ssh), 0o700))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

// killInJoin kills snowiz when a node's kubeadm says text. That kubeadm carries on, unless it is killed as well.
func (s *severalNodes) killInJoin(t *testing.T, file string, n *node, text string, kubeadmToo bool) {
	t.Helper()
	if kubeadmToo {
		n.Run(t, "echo '"+text+"' >/run/cut-join")
	}
	reached := func(e engine.Event) bool { return e.Step == "join:"+n.Name && strings.Contains(e.Text, text) }
	workstation{s.Dir}.killWhen(t, reached, "--non-interactive", file)
}

// etcdMembers lists the members that have a vote.
func (n *node) etcdMembers(t *testing.T) string {
	t.Helper()
	return n.Run(t, `cd /etc/kubernetes/pki/etcd; /opt/kubernetes/etcdctl --cacert ca.crt --cert peer.crt --key peer.key member list |
		awk -F ', ' '{ print $3 ($6 == "true" ? "(learner)" : "") }' | sort | xargs`)
}

func (s *severalNodes) install(t *testing.T) {
	file := s.answers(t, false)
	// By then etcd has two members, and no majority without the one that is to be undone.
	s.killInJoin(t, file, s.planes[1], "Waiting for the new etcd member to join", true)
	workstation{s.Dir}.snowiz(t, "--non-interactive", file)

	s.expect(t, nodeNames, "node1=True node2=True node3=True")
	if members := s.etcdMembers(t); members != "node1 node2 node3" {
		t.Errorf("etcd has the members %s", members)
	}
	s.planes[1].expect(t, "grep -c ^join /var/log/kubeadm-arguments", "2")
	s.holder(t, s.planes)
}

// holder returns the one node that has the shared address. While that moves, none may have it, or two.
func (s *severalNodes) holder(t *testing.T, among []*node) *node {
	t.Helper()
	return eventually(t, func() (*node, error) {
		holders := slices.DeleteFunc(slices.Clone(among), func(n *node) bool { return n.Run(t, holdsIt) == "0" })
		if len(holders) != 1 {
			return nil, fmt.Errorf("%d nodes have %s", len(holders), sharedIP)
		}
		return holders[0], nil
	})
}

func (s *severalNodes) addWorker(t *testing.T) {
	kubelets := func() (pids string) {
		for _, n := range s.planes {
			pids += n.Run(t, "cat /run/snowiz-kubelet.pid /run/keepalived.pid | xargs") + " "
		}
		return pids
	}
	file, before := s.answers(t, true), kubelets()
	s.killInJoin(t, file, s.worker, "The kubelet is healthy", true)
	s.killInJoin(t, file, s.worker, "[kubelet-start]", false)
	workstation{s.Dir}.snowiz(t, "--non-interactive", file)

	s.expect(t, nodeNames, "node1=True node2=True node3=True node4=True")
	// The first join was undone, and the second was waited for.
	s.worker.expect(t, "grep -c ^join /var/log/kubeadm-arguments; grep -hx kubelet /proc/[0-9]*/comm", "2\nkubelet")
	if after := kubelets(); after != before {
		t.Errorf("the control planes' kubelets and keepaliveds were %s, and are %s", before, after)
	}
}

// podsMeet also shows that a pod sees its caller's own address, which no node has masqueraded.
func (s *severalNodes) podsMeet(t *testing.T) {
	s.Await(t, "kubectl wait daemonset/peer --for=jsonpath={.status.numberReady}=4 --timeout=20s")
	var pods [][]string
	for line := range strings.Lines(s.Run(t, "kubectl get pods -l app=peer --no-headers -o custom-columns=:.metadata.name,:.spec.nodeName,:.status.podIP")) {
		pods = append(pods, strings.Fields(line))
	}
	for _, from := range pods {
		var script, want string
		for _, to := range pods {
			script += "busybox timeout 10 busybox wget -qO- http://" + to[2] + "/cgi-bin/who; "
			want += to[1] + " " + from[2] + "\n"
		}
		s.expect(t, "kubectl exec "+from[0]+" -- busybox sh -ec '"+script+"'", strings.TrimSpace(want))
		if from[1] == s.worker.Name { // the name server, and the pod that answers, are on other nodes
			s.Await(t, "kubectl exec "+from[0]+" -- busybox timeout 5 busybox wget -qO- http://peer.default.svc.cluster.local/cgi-bin/who | grep '^node[123] '")
		}
	}
}

func (s *severalNodes) secrets(t *testing.T) {
	read := func(pattern string) string { return outputIn(t, s.Dir, "sh", "-c", "cat "+pattern) }
	secrets := slices.Compact(slices.Sorted(slices.Values(strings.Fields(read("node*/log/kubeadm-secrets")))))
	// There are the cluster's own token, one for each of five joins, and a key for each of the three that made a control plane.
	if len(secrets) != 1+5+3 {
		t.Errorf("kubeadm was given %d different tokens and keys", len(secrets))
	}
	for pattern, sample := range map[string]string{
		"ssh-arguments": "snowiz-share-certs", "node*/log/kubeadm-arguments": "upload-certs", "state/clusters/k8s/events.jsonl": "This node has joined",
	} {
		text := read(pattern)
		if !strings.Contains(text, sample) {
			t.Errorf("%s lacks %q", pattern, sample)
		}
		for _, secret := range secrets {
			if strings.Contains(text, secret[strings.Index(secret, ".")+1:]) {
				t.Errorf("%s holds %s", pattern, secret)
			}
		}
	}
	// The tokens that kubeadm makes as timers for the stored CAs authenticate nobody.
	s.expect(t, `kubectl -n kube-system get secrets --no-headers -o custom-columns=:.metadata.name,:.data.usage-bootstrap-authentication |
		grep -v '^bootstrap-token-.*<none>' | cut -d- -f1,2`, "bootstrap-token")
	for _, n := range s.all()[1:] {
		n.expect(t, "grep -rlFf /var/log/kubeadm-secrets /etc/kubernetes /var/lib/kubelet/*.* /tmp || true", "")
	}
}

func (s *severalNodes) removeWorker(t *testing.T) {
	s.Run(t, `kubectl run tenant --image `+busyboxImage+` --overrides '{"spec": {"nodeName": "node4", "terminationGracePeriodSeconds": 1}}' -- sleep 3600`)
	file := s.answers(t, false)
	s.fails(t, 3, "--yes", "--non-interactive", file)
	s.Await(t, "kubectl wait pod/tenant --for=condition=Ready --timeout=20s")
	workstation{s.Dir}.snowiz(t, "--non-interactive", file, "--yes")

	s.expect(t, nodeNames+"; kubectl get pod/tenant --ignore-not-found", "node1=True node2=True node3=True")
	s.worker.expect(t, `find /etc/kubernetes /etc/cni -type f; ctr -n k8s.io tasks list -q; grep -hx 'kube.*' /proc/[0-9]*/comm
		ip route show proto 83; iptables -t nat -S POSTROUTING | grep snowiz0 || true`, "")
	for _, n := range s.planes {
		n.expect(t, "ip route show proto 83 | wc -l", "2")
	}
}

// loseControlPlane turns off the node that has the shared address. The cluster must still take a change.
func (s *severalNodes) loseControlPlane(t *testing.T) {
	lost := s.holder(t, s.planes)
	left := slices.DeleteFunc(slices.Clone(s.planes), func(n *node) bool { return n == lost })
	lost.PowerOff(t)
	left[0].Await(t, "echo '{apiVersion: v1, kind: ConfigMap, metadata: {name: written}}' | sed '1i ---' | "+
		"kubectl --kubeconfig /etc/kubernetes/admin.conf --server https://"+sharedIP+":6443 --request-timeout 3s apply --validate=false -f -")
	s.holder(t, left)
	s.AwaitReady(t, left...)
}
