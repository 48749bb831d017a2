package openshift

import (
	"context"
	"slices"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// SealStep returns the step that records the current build as the one that boots.
func SealStep(c *cluster.Cluster) engine.Step {
	return engine.Step{
		ID: stepid.Seal, Title: "Save credentials",
		Observe: func(context.Context) (engine.Finding, error) {
			if facts := c.State.View(); cluster.PhaseOf(facts).Sealed() {
				return engine.Done("build %s", facts.Seal.Build), nil
			}
			return engine.Todo("keep this build's credentials as the cluster's own"), nil
		},
		Apply: func(context.Context, *engine.Reporter) error {
			return c.State.Update(func(f *state.Facts) {
				f.Seal = state.Seal{Build: f.Build.ID, Time: time.Now(), Answers: f.Build.Answers, Cluster: c.State.Name}
				f.Replacing, f.PreviousBuild = state.Seal{}, nil
				f.Revert, f.Upgrade, f.Release.Earlier = nil, nil, nil
				for _, node := range c.NodesWhere(func(n cluster.Node) bool { return slices.Contains(f.Build.Nodes, n.Name) }) {
					node.SealIn(f)
				}
			})
		},
	}
}
