package kubernetes

import (
	"context"
	"os"
	"path"

	"snowiz/internal/download"
	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps/stepid"
)

// CloudImageStep puts the verified Debian image where Proxmox can import a disk from it.
func CloudImageStep(s *Session) engine.Step {
	return engine.Step{
		ID: stepid.CloudImage, Title: "Cloud image",
		Observe: func(ctx context.Context) (engine.Finding, error) {
			todo := engine.Todo("download %s, and upload it to %s", path.Base(s.cluster.Answers.Kubernetes.CloudImageURL), s.node.Proxmox.ISOStorage)
			return s.vm.Uploads.Observe(ctx, todo)
		},
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			address := s.cluster.Answers.Kubernetes.CloudImageURL
			sum, err := cloudChecksum(ctx, s)
			if err != nil {
				return err
			}
			file, err := s.programs.fetchVerified(ctx, r, address, sum, path.Base(address))
			if err != nil {
				return err
			}
			info, err := os.Stat(file)
			if err == nil {
				err = s.cluster.State.Update(func(f *state.Facts) { f.Build.Size = info.Size() })
			}
			if err != nil {
				return err
			}
			return s.vm.Uploads.Send(ctx, r, file, sum, info.Size())
		},
		Owns: s.vm.Uploads.Owned, Undo: s.vm.Uploads.DeleteAll,
	}
}

func cloudChecksum(ctx context.Context, s *Session) (string, error) {
	folder, name := path.Split(s.cluster.Answers.Kubernetes.CloudImageURL)
	sum, err := download.New(s.cluster.Net, nil).Checksum(ctx, folder+"SHA512SUMS", name)
	if err != nil {
		return "", engine.Failed("%w", err).WithHint("kubernetes.cloudImageURL must name an image that has a SHA512SUMS beside it")
	}
	return sum, nil
}
