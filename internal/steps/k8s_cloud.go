package steps

import (
	"context"
	"os"
	"path"

	"snowiz/internal/download"
	"snowiz/internal/engine"
	"snowiz/internal/state"
)

// cloudImageSize is about what Debian's image takes.
const cloudImageSize = 500 << 20

// cloudImage puts the verified Debian image where Proxmox can import a disk from it.
func (in *Install) cloudImage() engine.Step {
	return engine.Step{
		ID: CloudImage, Title: "Cloud image", Groups: []string{groupProxmox}, Needs: []string{Keys},
		Observe: func(ctx context.Context) (engine.Finding, error) {
			todo := engine.Todo("download %s, and upload it to %s", path.Base(in.Answers.Kubernetes.CloudImageURL), in.Answers.Proxmox.ISOStorage)
			return in.machine().Uploads.Observe(ctx, todo)
		},
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			address := in.Answers.Kubernetes.CloudImageURL
			sum, err := in.cloudChecksum(ctx)
			if err != nil {
				return err
			}
			file, err := in.fetchVerified(ctx, r, address, sum, path.Base(address))
			if err != nil {
				return err
			}
			info, err := os.Stat(file)
			if err == nil {
				err = in.State.Update(func(f *state.Facts) { f.Build.Size = info.Size() })
			}
			if err != nil {
				return err
			}
			return in.machine().Uploads.Send(ctx, r, file, sum, info.Size())
		},
		Owns: in.machine().Uploads.Owned, Undo: in.machine().Uploads.DeleteAll,
	}
}

func (in *Install) cloudChecksum(ctx context.Context) (string, error) {
	folder, name := path.Split(in.Answers.Kubernetes.CloudImageURL)
	sum, err := download.New(in.Net, nil).Checksum(ctx, folder+"SHA512SUMS", name)
	if err != nil {
		return "", engine.Failed("%w", err).WithHint("kubernetes.cloudImageURL must name an image that has a SHA512SUMS beside it")
	}
	return sum, nil
}

func (in *Install) checkCloudImage(ctx context.Context) engine.Outcome {
	if _, err := in.cloudChecksum(ctx); err != nil {
		return engine.VerdictStop.Because(err)
	}
	return engine.VerdictPass.Say("%s is there, with its checksum", path.Base(in.Answers.Kubernetes.CloudImageURL))
}
