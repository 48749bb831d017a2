package e2e

import (
	"testing"
	"time"

	"snowiz/internal/lab/cluster"
)

func TestAKubernetesClusterKeepsItsStreamAndStartsFully(t *testing.T) {
	t.Parallel()
	r := kubernetesLab(t)
	r.Install().Exits(0).Says("runs Kubernetes 1.34.3")
	installed := time.Now()

	r.Answer("cluster.version", "")
	r.WritesNothing(func() { r.Install().Exits(0).Says("runs Kubernetes 1.34.3") })

	r.Run("stop").Exits(0)
	r.Await("the next second, since pods are dated in whole ones", func() bool { return time.Now().Unix() > installed.Unix() })
	r.Run("start", "--demo-time=2s").Exits(0)
	vm := r.OwnVMs()[0]
	objects, err := cluster.File(r.Dir(), vm.Disk(vm.Guest.Disk).Debian).Read()
	r.Check(err)
	pods := objects.List(cluster.Ref{Resource: "pods", Namespace: "kube-system"})
	for _, pod := range pods {
		container := cluster.Field(pod, "status", "containerStatuses").([]any)[0].(cluster.Object)
		if started := cluster.Text(container, "state", "running", "startedAt"); started < vm.Guest.Born.UTC().Format(time.RFC3339) {
			t.Errorf("start ended before %s had started again", cluster.Text(pod, "metadata", "name"))
		}
	}
	if len(pods) != 5 {
		t.Errorf("want the control plane and kube-proxy, got %d pods", len(pods))
	}
}

func TestANewKubernetesClusterGetsTheDefaultStream(t *testing.T) {
	t.Parallel()
	r := kubernetesLab(t)
	r.Run("plan", r.AnswersPath()).Exits(0).Says("no security fixes since 2026-10-27")
	r.Answer("cluster.version", "")
	r.Run("plan", r.AnswersPath()).Exits(0).Says("kubelet and kubectl 1.37")
}

func TestASilentVMIsAwaitedForTheStallTimeout(t *testing.T) {
	t.Parallel()
	kubernetesLab(t).Install("--demo-fault=no-network", "--stall-timeout=4s").Exits(1).Says("a slow VM may still be starting", "for 4s", "VLAN 40")
}
