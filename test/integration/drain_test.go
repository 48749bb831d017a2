//go:build integration

package integration

import (
	"fmt"
	"strings"
	"testing"
)

// testDrain plays the kubelet and the disruption controller. The server itself judges each eviction.
func testDrain(t *testing.T, cp *controlPlane) {
	objects := `---
{apiVersion: v1, kind: Namespace, metadata: {name: drained}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: drained}}
---
{apiVersion: v1, kind: Node, metadata: {name: leaving}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: budget, namespace: drained}, spec: {minAvailable: 1, selector: {matchLabels: {app: guarded}}}}
`
	for _, pod := range []struct{ name, node, metadata string }{
		{"plain", "leaving", ""},
		{"guarded", "leaving", "labels: {app: guarded}"},
		{"daemon", "leaving", "ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: daemon, uid: x}]"},
		{"elsewhere", "staying", ""},
	} {
		objects += fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: drained, %s}, spec: {nodeName: %s, containers: [{name: c, image: none.invalid/c}]}}\n",
			pod.name, pod.metadata, pod.node)
	}
	cp.Apply(t, objects)
	setStatus := func(object, status string) {
		cp.Kubectl(t, "", "-n", "drained", "patch", object, "--subresource=status", "--type=merge", "-p", `{"status": `+status+`}`)
	}
	evict := func(want, ending string) {
		t.Helper()
		node, err := cp.Client.Node(t.Context(), "leaving")
		noError(t, err)
		if err := cp.Client.Evict(t.Context(), node); !strings.Contains(fmt.Sprint(err), want) || !node.Spec.Unschedulable {
			t.Errorf("evicting from %+v gave %v, want %s", node.Spec, err, want)
		}
		if got := cp.Kubectl(t, "", "-n", "drained", "get", "pods", "-o", "jsonpath={.items[?(@.metadata.deletionTimestamp)].metadata.name}"); got != ending {
			t.Errorf("the pods that end are %q, want %q", got, ending)
		}
	}
	setStatus("node/leaving", `{"conditions": [{"type": "Ready", "status": "True"}]}`)
	setStatus("pod/guarded", `{"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}`)
	setStatus("pdb/budget", `{"observedGeneration": 1, "disruptionsAllowed": 0, "currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1}`)
	noError(t, cp.Client.Cordon(t.Context(), "leaving", true))
	evict("a disruption budget keeps drained/guarded on leaving", "plain")

	setStatus("pdb/budget", `{"disruptionsAllowed": 1, "currentHealthy": 2, "expectedPods": 2}`)
	evict("waiting for the pods of leaving to end, 2 of them", "guarded plain")

	setStatus("node/leaving", `{"conditions": [{"type": "Ready", "status": "Unknown"}]}`)
	evict("<nil>", "guarded plain")
}
