//go:build integration

package integration

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"snowiz/internal/engine"
)

// TestKubeadmUpgrade takes a control plane and a worker to the next minor release.
func TestKubeadmUpgrade(t *testing.T) {
	kubeadm, err := exec.LookPath("kubeadm")
	noError(t, err)
	const planes = 1
	onNode(t, func(t *testing.T, n *node) {
		u := &upgradedNodes{node: n, releases: serveReleases(t), planes: planes, to: strings.TrimSpace(outputIn(t, ".", kubeadm, "version", "-o", "short"))}
		n.inOrder(t, []part{
			{"the previous release is installed", u.install},
			{"a killed upgrade carries on", u.upgrade},
			{"everything runs the new release", u.check},
			{"the old answers still apply", func(t *testing.T) { u.expectNoWork(t, u.answers) }},
		})
	}, fmt.Sprint("CONTROL_PLANES=", planes), "WORKERS=1", "PREVIOUS="+filepath.Join(kubeadm, "../../previous/bin"))
}

type upgradedNodes struct {
	*node
	releases    *releaseServer
	planes      int
	to, answers string
}

// versions lists the different releases among the kubelets, and among the images of Kubernetes' own pods.
const versions = `kubectl get nodes -o jsonpath={..kubeletVersion} | xargs -n 1 | sort -u
	kubectl -n kube-system get pods -o jsonpath={..spec.containers[*].image} | xargs -n 1 | sed -n 's/.*kube-.*://p' | sort -u`

func (u *upgradedNodes) install(t *testing.T) {
	u.answers = u.nodesAnswers(t, u.planes, 1, "  downloadURL: "+u.releases.URL+"\n")
	outputIn(t, ".", "cp", "node/kubeadm.yaml", u.Dir)
	outputIn(t, u.Dir, "sed", "-i", "s|config: file:.*|config: file:"+u.Dir+"/kubeadm.yaml|", u.answers)
	workstation{u.Dir}.snowiz(t, "--non-interactive", u.answers)
	from := u.Run(t, "kubeadm version -o short")
	if u.expect(t, versions, from+"\n"+from); from == u.to {
		t.Fatalf("the nodes have %s already", from)
	}
	u.Run(t, fmt.Sprintf(`kubectl run tenant --image %s --overrides '{"spec": {"nodeName": "node%d", "terminationGracePeriodSeconds": 1}}' -- sleep 3600`, busyboxImage, u.planes+1))
}

func (u *upgradedNodes) upgrade(t *testing.T) {
	args := []string{"upgrade", "--to", strings.TrimPrefix(u.to, "v"), "--yes"}
	// kubeadm cannot migrate its own Corefile from a CoreDNS as old as the test's. The hint says how to go on.
	u.fails(t, 1, "list it under nodeRegistration.ignorePreflightErrors", args...)
	// Its trial Job has 15 seconds, which a busy machine may not meet.
	outputIn(t, u.Dir, "sed", "-i.installed", "s/imagePullPolicy: Never/&, ignorePreflightErrors: [CoreDNSUnsupportedPlugins, CreateJob]/", "kubeadm.yaml")
	defer outputIn(t, u.Dir, "mv", "kubeadm.yaml.installed", "kubeadm.yaml")

	workstation{u.Dir}.killWhen(t, func(e engine.Event) bool { return strings.Contains(e.Text, "[upgrade/staticpods] Moving new manifest") }, args...)
	workstation{u.Dir}.snowiz(t, args...)
}

func (u *upgradedNodes) check(t *testing.T) {
	u.Await(t, "kubectl -n kube-system rollout status --timeout 20s daemonset/kube-proxy deployment/coredns")
	u.expect(t, versions, u.to+"\n"+u.to)
	// The worker was drained, and no node is left cordoned.
	u.expect(t, "kubectl get pod/tenant --ignore-not-found; kubectl get nodes --no-headers | awk '{ print $2 }' | uniq", "Ready")
	for i := range u.planes + 1 {
		n := u.Other(fmt.Sprint("node", i+1))
		n.expect(t, "{ kubeadm version -o short; kubectl version --client | head -n 1; } | grep -c "+u.to, "2")
		n.expect(t, "grep -hx kubelet /proc/[0-9]*/comm", "kubelet")
		if i < u.planes { // the user's patch is still in force
			n.expect(t, "grep -c 'path: /health$' /etc/kubernetes/manifests/etcd.yaml", "3")
		}
	}
	mentions(t, outputIn(t, u.StateDir, "grep", "version:", "clusters/k8s/answers.yaml"), strings.TrimPrefix(u.to, "v"))
}
