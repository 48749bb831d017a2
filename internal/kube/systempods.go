package kube

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// systemPod is what tells whether a pod of kube-system is back after a boot.
type systemPod struct {
	Metadata Meta
	Spec     struct{ NodeName string }
	Status   struct {
		Phase             string
		Conditions        Conditions
		ContainerStatuses []struct {
			State struct{ Running struct{ StartedAt time.Time } }
		}
	}
}

// SystemPodsReadySince returns nil if the control plane, kube-proxy and the cluster's DNS, as far as they are
// on this node, have started since a time and are ready. Otherwise it names a pod that is not.
func (c *Client) SystemPodsReadySince(ctx context.Context, node string, since time.Time) error {
	pods, err := List[systemPod](ctx, c, Resource{"", "v1", "pods"}, System, "")
	if err != nil {
		return err
	}
	return readySince(pods, node, since)
}

func readySince(pods []systemPod, node string, since time.Time) error {
	for _, pod := range pods {
		labels := pod.Metadata.Labels
		essential := labels["tier"] == "control-plane" || slices.Contains([]string{"kube-proxy", "kube-dns"}, labels["k8s-app"])
		// A graceful shutdown leaves ended pods behind, which their controllers have replaced.
		ended := pod.Status.Phase == "Succeeded" || pod.Status.Phase == "Failed"
		if !essential || ended || pod.Spec.NodeName != node {
			continue
		}
		for _, container := range pod.Status.ContainerStatuses {
			if container.State.Running.StartedAt.Before(since) {
				return fmt.Errorf("waiting for %s to start", pod.Metadata.Name)
			}
		}
		if !pod.Status.Conditions.Is("Ready") {
			return fmt.Errorf("waiting for %s to be ready", pod.Metadata.Name)
		}
	}
	return nil
}
