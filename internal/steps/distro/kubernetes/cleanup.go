package kubernetes

import (
	"context"

	"snowiz/internal/engine"
	"snowiz/internal/steps/stepid"
)

// CleanupStep removes the uploaded image, and the credentials of builds that are gone.
func CleanupStep(s *Session) engine.Step {
	return engine.Step{
		ID: stepid.Tidy, Title: "Clean up",
		Observe: func(ctx context.Context) (engine.Finding, error) {
			left, settled, err := s.vm.Uploads.ObserveDeleted(ctx)
			switch {
			case err != nil, !settled, s.cluster.FirstNode().IsVM() && !s.cluster.Phase().Installed():
				return engine.Todo("delete the uploaded image"), err
			case s.cluster.HasOtherBuilds():
				return engine.Todo("delete the credentials of earlier builds"), nil
			case len(left) > 0:
				return engine.Done("the image was not deleted").Warn(left...), nil
			}
			return engine.Done("nothing left over"), nil
		},
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			if err := s.cluster.RemoveOtherBuilds(); err != nil {
				return err
			}
			return s.vm.Uploads.DeleteAll(ctx, r)
		},
	}
}
