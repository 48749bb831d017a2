package kubernetes

import (
	"context"
	"maps"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kubeadm"
	"snowiz/internal/state"
	"snowiz/internal/steps/stepid"
)

// KubectlStep gives the SSH account its kubeconfig. It is the last phase, and so
// records that the cluster is complete.
func KubectlStep(s *Session) engine.Step {
	const todo = "give the SSH account its ~/.kube/config"
	return engine.Step{
		ID: stepid.Kubectl, Title: "kubectl",
		Observe: s.observeNode(todo, func(_ context.Context, report kubeadm.Report) (engine.Finding, error) {
			if !report.UserConfig || !s.cluster.Phase().Installed() {
				return engine.Todo(todo), nil
			}
			return engine.Done("set up for %s on the node", report.Account), nil
		}),
		Apply: s.changeNode(func(ctx context.Context, node kubeadm.Node, _ kubeadm.Report) error {
			if err := node.InstallUserConfig(ctx); err != nil || s.cluster.Phase().Installed() {
				return err
			}
			return s.cluster.State.Update(func(f *state.Facts) {
				f.Completed, f.Rebuilding = time.Now(), false
				frozen := s.cluster.Answers.Frozen()
				maps.Copy(frozen, f.Seal.Answers)
				f.Seal.Answers = frozen
			})
		}),
	}
}
