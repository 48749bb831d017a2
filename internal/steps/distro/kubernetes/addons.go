package kubernetes

import (
	"context"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/kubeadm"
	"snowiz/internal/steps/addon/charts"
	"snowiz/internal/steps/stepid"
)

// kubeadmAddon is a workload that a phase of kubeadm installs.
type kubeadmAddon struct {
	id, title string
	workload  kube.Workload
	others    []kube.Ref
	replaced  func(kubeadm.Config) bool
}

// KubeProxyStep returns the step that installs kube-proxy, unless the configuration turns it off.
func KubeProxyStep(s *Session) engine.Step {
	return addonStep(s, kubeadmAddon{
		id: stepid.KubeProxy, title: "kube-proxy", others: kube.KubeProxy(),
		workload: kube.Workload{Kind: "DaemonSet", Namespace: kube.System, Name: "kube-proxy"},
		replaced: func(c kubeadm.Config) bool { return c.OwnProxy },
	})
}

// ClusterDNSStep installs CoreDNS, or the user's charts that stand in for it. Those
// come before the other charts, which may need names to become ready.
func ClusterDNSStep(s *Session) engine.Step {
	if own := charts.ForDNS(s.cluster.Answers.Kubernetes.Charts); len(own) > 0 {
		return charts.Step(s.cluster, stepid.ClusterDNS, "Cluster DNS", own, charts.WaitUntilReady)
	}
	return addonStep(s, kubeadmAddon{
		id: stepid.ClusterDNS, title: "CoreDNS", others: kube.CoreDNS(),
		workload: kube.Workload{Kind: "Deployment", Namespace: kube.System, Name: "coredns"},
		replaced: func(c kubeadm.Config) bool { return c.OwnDNS },
	})
}

func addonStep(s *Session, a kubeadmAddon) engine.Step {
	refs := append(slices.Clone(a.others), kube.Ref{Resource: a.workload.Resource(), Namespace: a.workload.Namespace, Name: a.workload.Name})
	return engine.Step{
		ID: a.id, Title: a.title,
		Observe: s.cluster.ObserveAPI("install "+a.title, func(ctx context.Context, client *kube.Client) (engine.Finding, error) {
			if config, err := s.kubeadmSettings().Render(); err != nil || a.replaced(config) {
				return engine.Done("left to your own"), err
			}
			absent, err := client.Absent(ctx, refs...)
			switch {
			case err != nil:
				return engine.Finding{}, err
			case len(absent) == len(refs) && s.cluster.Phase().Installed():
				return engine.Done("removed since the install, and left so"), nil
			case len(absent) > 0:
				return engine.Todo("create %s", strings.Join(absent, ", ")), nil
			}
			switch why := client.CheckRollout(ctx, a.workload); {
			case kube.RequestFailed(why):
				return engine.Finding{}, why
			case why != nil:
				return engine.Waiting("wait for %s", why), nil
			}
			return engine.Done("running"), nil
		}),
		Apply: s.changeNode(func(ctx context.Context, node kubeadm.Node, _ kubeadm.Report) error {
			client, err := s.cluster.Kube()
			if err != nil {
				return err
			}
			absent, err := client.Absent(ctx, refs...)
			// The phase overwrites the add-on's settings, which on a complete cluster are the user's.
			if err == nil && (len(absent) > 0 || !s.cluster.Phase().Installed()) {
				err = node.Run(ctx, "addon "+a.workload.Name)
			}
			if err != nil {
				return err
			}
			return s.await(ctx, node.Log, func(ctx context.Context, client *kube.Client) error { return client.CheckRollout(ctx, a.workload) })
		}),
	}
}
