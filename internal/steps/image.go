package steps

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"snowiz/internal/download"
	"snowiz/internal/engine"
	"snowiz/internal/openshift"
	"snowiz/internal/state"
)

// imageLife is how long an image that has never booted is reused.
const imageLife = 24 * time.Hour

func (in *Install) image() engine.Step {
	return engine.Step{
		ID: Image, Title: "Image", Groups: []string{groupSNO}, Needs: []string{Tools},
		Observe: in.observeImage, Apply: in.buildImage,
	}
}

func (in *Install) observeImage(ctx context.Context) (engine.Finding, error) {
	facts := in.State.Facts()
	if facts.Sealed() {
		return in.observeSealedImage(ctx)
	}
	if facts.Build.ID == "" {
		return engine.Todo("build the agent ISO"), nil
	}
	config, err := in.imageConfig(ctx)
	if err != nil {
		return engine.Finding{}, err
	}
	inputs, err := in.digest(config)
	iso, _ := os.Stat(in.isoPath(facts.Build))
	switch {
	case err != nil:
		return engine.Finding{}, err
	case inputs != facts.Build.Inputs:
		return engine.Todo("build the agent ISO again, since the answers changed"), nil
	case time.Since(facts.Build.Time) >= imageLife:
		return engine.Todo("build the agent ISO again, since it is over 24 hours old"), nil
	case iso == nil || iso.Size() != facts.Build.Size:
		return engine.Todo("build the agent ISO again, since its file is gone or cut short"), nil
	}
	return engine.Done("%s", engine.Size(facts.Build.Size)), nil
}

func (in *Install) buildImage(ctx context.Context, r *engine.Reporter) error {
	config, err := in.imageConfig(ctx)
	if err != nil {
		return err
	}
	build := state.Build{ID: newBuildID(), Answers: in.Answers.Frozen(), ShortHostname: config.Hostname != in.Answers.NodeName()}
	if build.Inputs, err = in.digest(config); err != nil {
		return err
	}
	// The installer unpacks its base ISO into a cache of its own, and takes no lock.
	unlock, err := download.Lock(ctx, filepath.Join(in.CacheDir, "image"), func() { r.Status("Waiting for another snowiz, which is building an image") })
	if err != nil {
		return err
	}
	defer unlock()
	defer os.RemoveAll(in.State.Path(state.ScratchDir, Image))
	dir, err := in.State.Scratch(filepath.Join(Image, "build"))
	if err != nil {
		return err
	}
	temp, err := in.State.Scratch(filepath.Join(Image, "temp"))
	if err != nil {
		return err
	}
	r.Status("Building the agent ISO; a first build takes several minutes")
	if err := in.programs().CreateImage(ctx, config, in.State.Path(dir), in.State.Path(temp), func(l openshift.Line) { showLine(r, l) }); err != nil {
		return err
	}
	r.Status("Hashing the ISO")
	if build.Size, build.SHA256, err = download.SHA256(in.State.Path(dir, openshift.ISOFile)); err != nil {
		return err
	}
	if err := in.keepBuild(dir, build.ID); err != nil {
		return err
	}
	build.Time = time.Now()
	if err := in.adoptBuild(ctx, build); err != nil {
		return err
	}
	return in.removeISOsBut(in.State.Facts().Build.ID)
}

// keepBuild makes what the installer left durable, and moves it into place.
func (in *Install) keepBuild(dir, id string) error {
	for _, name := range []string{state.Kubeconfig, state.Password, openshift.StateFile} {
		file, err := os.Open(in.State.Path(dir, name))
		if err != nil {
			return fmt.Errorf("the installer reported success, but left no %s", name)
		}
		if err := errors.Join(file.Chmod(0o600), file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return in.State.Rename(dir, state.BuildFile(id, ""))
}

// removeISOsBut deletes the local ISOs and root file systems of other builds. Their credentials stay.
func (in *Install) removeISOsBut(keep string) error {
	builds, _ := os.ReadDir(in.State.Path(state.BuildsDir))
	for _, build := range builds {
		if build.Name() != keep {
			for _, name := range []string{openshift.RootFSFile, openshift.ISOFile} {
				if err := in.State.Remove(state.BuildFile(build.Name(), name)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (in *Install) isoPath(b state.Build) string {
	return in.State.Path(state.BuildFile(b.ID, openshift.ISOFile))
}

func showLine(r *engine.Reporter, line openshift.Line) {
	switch {
	case !line.WorthShowing():
	case line.Level == "warning" || line.IsError():
		r.Log("%s: %s", line.Level, line.Text)
	default:
		r.Log("%s", line.Text)
	}
}

// digest sums up all that goes into an image.
func (in *Install) digest(config openshift.Config) (string, error) {
	files, err := config.Files()
	if err != nil {
		return "", err
	}
	data, _ := json.Marshal(struct {
		Files   map[string][]byte
		Answers map[string]string
		Release openshift.Version
	}{files, in.Answers.Frozen(), in.pinnedVersion()})
	return fmt.Sprintf("%x", sha256.Sum256(data)), nil
}
