package openshift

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
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/records"
	"snowiz/internal/steps/stepid"
)

// Image is the agent ISO, which holds a build's credentials.
type Image struct {
	cluster *cluster.Cluster
	vms     *machine.Group
	dns     records.DNS
	tools   *Tools
}

// maxImageAge is how long an image that has never booted is reused.
const maxImageAge = 24 * time.Hour

// Step returns the step that builds the ISO, and builds it again if its inputs change before the seal.
func (im *Image) Step() engine.Step {
	return engine.Step{
		ID: stepid.Image, Title: "Image",
		Observe: im.observe, Apply: im.build,
	}
}

func (im *Image) observe(ctx context.Context) (engine.Finding, error) {
	facts := im.cluster.State.Facts()
	if im.cluster.Phase().Sealed() {
		return im.observeSealed(ctx)
	}
	if facts.Build.ID == "" {
		return engine.Todo("build the agent ISO"), nil
	}
	config, err := im.buildConfig(ctx)
	if err != nil {
		return engine.Finding{}, err
	}
	inputs, err := im.digest(config)
	iso, _ := os.Stat(im.Path(facts.Build))
	switch {
	case err != nil:
		return engine.Finding{}, err
	case inputs != facts.Build.Inputs:
		return engine.Todo("build the agent ISO again, since the answers changed"), nil
	case time.Since(facts.Build.Time) >= maxImageAge:
		return engine.Todo("build the agent ISO again, since it is over 24 hours old"), nil
	case iso == nil || iso.Size() != facts.Build.Size:
		return engine.Todo("build the agent ISO again, since its file is gone or cut short"), nil
	}
	return engine.Done("%s", engine.Size(facts.Build.Size)), nil
}

func (im *Image) build(ctx context.Context, r *engine.Reporter) error {
	config, err := im.buildConfig(ctx)
	if err != nil {
		return err
	}
	build := state.Build{ID: cluster.NewBuildID(), Answers: im.cluster.Answers.Frozen(), ShortHostname: config.Hosts[0].Hostname != im.cluster.Answers.NodeName()}
	for _, vm := range im.vms.Where(cluster.Node.InFirstImage)[1:] {
		build.Nodes = append(build.Nodes, vm.Node().Name)
	}
	build.Dedicated = !im.cluster.FirstNode().RunsWorkloads()
	if build.Inputs, err = im.digest(config); err != nil {
		return err
	}
	// The installer unpacks its base ISO into a cache of its own, and takes no lock.
	unlock, err := download.Lock(ctx, filepath.Join(im.cluster.CacheDir, "image"), func() { r.Status("Waiting for another snowiz, which is building an image") })
	if err != nil {
		return err
	}
	defer unlock()
	defer os.RemoveAll(im.cluster.State.Path(state.ScratchDir, stepid.Image))
	dir, err := im.cluster.State.Scratch(filepath.Join(stepid.Image, "build"))
	if err != nil {
		return err
	}
	temp, err := im.cluster.State.Scratch(filepath.Join(stepid.Image, "temp"))
	if err != nil {
		return err
	}
	r.Status("Building the agent ISO; a first build takes several minutes")
	if err := im.tools.programs().CreateImage(ctx, config, im.cluster.State.Path(dir), im.cluster.State.Path(temp), func(l openshift.Line) { showLine(r, l) }); err != nil {
		return err
	}
	r.Status("Hashing the ISO")
	if build.Size, build.SHA256, err = download.SHA256(im.cluster.State.Path(dir, openshift.ISOFile)); err != nil {
		return err
	}
	if err := im.keepBuild(dir, build.ID); err != nil {
		return err
	}
	build.Time = time.Now()
	if err := im.adoptBuild(ctx, build); err != nil {
		return err
	}
	return im.removeISOsBut(im.cluster.State.View().Build.ID)
}

// keepBuild makes what the installer left durable, and moves it into place.
func (im *Image) keepBuild(dir, id string) error {
	for _, name := range []string{state.Kubeconfig, state.Password, openshift.StateFile} {
		file, err := os.Open(im.cluster.State.Path(dir, name))
		if err != nil {
			return fmt.Errorf("the installer reported success, but left no %s", name)
		}
		if err := errors.Join(file.Chmod(0o600), file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return im.cluster.State.Rename(dir, state.BuildFile(id, ""))
}

// removeISOsBut deletes the local ISOs and root file systems of other builds. Their credentials stay.
func (im *Image) removeISOsBut(keep string) error {
	builds, _ := os.ReadDir(im.cluster.State.Path(state.BuildsDir))
	for _, build := range builds {
		if build.Name() != keep {
			for _, name := range []string{openshift.RootFSFile, openshift.ISOFile} {
				if err := im.cluster.State.Remove(state.BuildFile(build.Name(), name)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Path returns where a build's ISO lies on the workstation.
func (im *Image) Path(b state.Build) string {
	return im.cluster.State.Path(state.BuildFile(b.ID, openshift.ISOFile))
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

// digest returns a hash of all that goes into an image.
func (im *Image) digest(config openshift.Config) (string, error) {
	files, err := config.Files()
	if err != nil {
		return "", err
	}
	data, _ := json.Marshal(struct {
		Files   map[string][]byte
		Answers map[string]string
		Release openshift.Version
	}{files, im.cluster.Answers.Frozen(), im.tools.version()})
	return fmt.Sprintf("%x", sha256.Sum256(data)), nil
}
