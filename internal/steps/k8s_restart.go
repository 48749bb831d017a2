package steps

import (
	"context"
	"time"

	"snowiz/internal/kube"
	"snowiz/internal/kubeadm"
)

// bootTime returns when the node booted, by its own clock, which is the one that dates its containers.
// If the node cannot be asked, it estimates that from poweredOn, which is zero for a VM that was already on.
func bootTime(ctx context.Context, inspect func(context.Context) (kubeadm.Report, error), poweredOn time.Time) time.Time {
	if report, err := inspect(ctx); err == nil && !report.Booted.IsZero() {
		return report.Booted
	}
	return poweredOn.Add(-clockSlack)
}

// kubernetesRestarted returns nil once the cluster's own pods have started since the boot, and otherwise
// which has not. Until the kubelet reports, the API shows the node and every pod as Ready, from before the shutdown.
func (in *Install) kubernetesRestarted(ctx context.Context, client *kube.Client, poweredOn time.Time) error {
	return client.SystemPodsReadySince(ctx, in.State.Facts().Kubeadm.NodeName, bootTime(ctx, in.inspect, poweredOn))
}
