package kubernetes

import (
	"context"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps/stepid"
)

// SealStep returns the step that records the build as the machine's, before the machine is first touched.
func SealStep(s *Session) engine.Step {
	c := s.cluster
	return engine.Step{
		ID: stepid.Seal, Title: "Save credentials",
		Observe: func(ctx context.Context) (engine.Finding, error) {
			if c.Phase().Sealed() {
				return engine.Done("build %s", c.State.View().Seal.Build), nil
			}
			if !c.FirstNode().IsVM() {
				report, err := s.inspect(ctx)
				if conflict, taken := s.foreignCluster(report); taken || err != nil {
					return conflict, err
				}
			}
			return engine.Todo("keep this build's credentials as the cluster's own"), nil
		},
		Apply: func(context.Context, *engine.Reporter) error {
			// A mistake in these shows only on the node, so they freeze when the cluster is complete.
			frozen := c.Answers.Frozen()
			for _, key := range []string{"config", "patches", "imageRepository", "networkManifest", "networkChart"} {
				delete(frozen, "kubernetes."+key)
			}
			// Keep Replacing set: the host step resets the old cluster only while it is.
			return c.State.Update(func(f *state.Facts) {
				f.Seal, f.PreviousBuild = state.Seal{Build: f.Build.ID, Time: time.Now(), Answers: frozen, Cluster: c.State.Name}, nil
				f.Revert, f.Upgrade, f.Release.Earlier = nil, nil, nil
			})
		},
	}
}
