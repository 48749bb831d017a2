package steps

import (
	"context"

	"snowiz/internal/engine"
)

// tidyKubernetes removes the uploaded image, and the credentials of builds that are gone.
func (in *Install) tidyKubernetes() engine.Step {
	return engine.Step{
		ID: Tidy, Title: "Tidy",
		Observe: func(ctx context.Context) (engine.Finding, error) {
			left, settled, err := in.machine().Uploads.ObserveDeleted(ctx)
			switch {
			case err != nil, !settled, in.Answers.UsesProxmox() && !in.complete():
				return engine.Todo("delete the uploaded image"), err
			case in.hasOtherBuilds():
				return engine.Todo("delete the credentials of earlier builds"), nil
			case len(left) > 0:
				return engine.Done("the image was not deleted").Warn(left...), nil
			}
			return engine.Done("nothing left over"), nil
		},
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			if err := in.removeOtherBuilds(); err != nil {
				return err
			}
			return in.machine().Uploads.DeleteAll(ctx, r)
		},
	}
}
