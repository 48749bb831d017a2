package kubernetes

import (
	"context"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/kubeadm"
	"snowiz/internal/steps/stepid"
)

// ContainerdStep returns the step that installs and starts containerd.
func ContainerdStep(s *Session) engine.Step {
	return engine.Step{
		ID: stepid.Containerd, Title: "containerd",
		Observe: s.observeNode("install and start containerd, unless it is there", func(_ context.Context, report kubeadm.Report) (engine.Finding, error) {
			found := judgeContainerd(report)
			// The check of the same rule does not cover a finished cluster, nor a VM that an earlier snowiz set up.
			if plugins := judgePluginDir(report, s.cluster.Answers.Kubernetes); plugins.Verdict == engine.VerdictStop {
				found = found.Warn(engine.Warning{Text: plugins.Text, Hint: plugins.Hint})
			}
			return found, nil
		}),
		Apply: s.changeNode(func(ctx context.Context, node kubeadm.Node, _ kubeadm.Report) error {
			return node.InstallContainerd(ctx, s.cluster.State.View().Release.Version, s.cluster.Answers.Kubernetes.ImageRepository)
		}),
	}
}

func judgeContainerd(report kubeadm.Report) engine.Finding {
	switch {
	case len(report.Missing) > 0:
		return engine.Todo("install %s", strings.Join(report.Missing, ", "))
	case !report.Containerd:
		return engine.Todo("start containerd")
	case !report.CRI:
		// Docker's package ships it so. Restarting it is for the owner of its containers to decide.
		return engine.Conflict("containerd on %s runs without its CRI plugin", report.Hostname).
			WithHint(`take "cri" out of disabled_plugins in /etc/containerd/config.toml, and restart containerd`)
	case report.Systemd && !report.SystemdCgroup:
		return engine.Done("running").Warn(engine.Warning{
			Text: "containerd manages cgroups beside systemd, which Kubernetes advises against; the kubelet is set to match",
			Hint: "set SystemdCgroup = true in /etc/containerd/config.toml, restart containerd, and run `snowiz rebuild`",
		})
	}
	return engine.Done("running")
}
