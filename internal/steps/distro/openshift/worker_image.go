package openshift

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"snowiz/internal/download"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/openshift"
	"snowiz/internal/secret"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/stepid"
)

// Worker is a node that joins a running cluster, from an ISO that the cluster builds for it.
type Worker struct {
	cluster *cluster.Cluster
	node    cluster.Node
	vm      *machine.VM
	tools   *Tools
}

// Worker returns the worker that a VM is for.
func (d *Distribution) Worker(vm *machine.VM) Worker {
	return Worker{cluster: d.cluster, node: vm.Node(), vm: vm, tools: d.Tools}
}

// Path returns where the worker's ISO lies on the workstation.
func (w Worker) Path(state.Build) string { return w.cluster.State.Path(w.isoFile()) }

func (w Worker) isoFile() string {
	return state.BuildFile(w.cluster.State.View().Seal.Build, w.node.BuildFile(state.NodeImage))
}

// ImageStep returns the step that has the cluster build the ISO.
func (w Worker) ImageStep() engine.Step {
	return engine.Step{ID: stepid.Image, Title: "Image", Observe: w.observeImage, Apply: w.buildImage}
}

func (w Worker) observeImage(ctx context.Context) (engine.Finding, error) {
	facts, todo := w.node.Facts(), engine.Todo("have the cluster build an ISO for %s", w.node.Name)
	switch {
	case w.node.Phase().Sealed():
		return engine.Done("booted"), nil
	case !w.cluster.Phase().Installed():
		return todo, nil
	}
	client, err := w.cluster.Kube()
	if err == nil {
		_, err = w.node.FindIn(ctx, client)
	}
	if err != nil {
		return cluster.AsConflict(err)
	}
	inputs, err := w.digest()
	iso, _ := os.Stat(w.Path(facts.Image))
	if inputs != facts.Image.Inputs || facts.Joiner != nil || time.Since(facts.Image.Time) >= maxImageAge || iso == nil || iso.Size() != facts.Image.Size {
		return todo, err
	}
	return engine.Done("%s", engine.Size(facts.Image.Size)), nil
}

// digest returns a hash of all that goes into the image.
func (w Worker) digest() (string, error) {
	config, err := hostOf(w.cluster, w.vm).NodesConfig()
	return fmt.Sprintf("%x", sha256.Sum256(append(config, w.cluster.State.View().Seal.Build...))), err
}

func (w Worker) buildImage(ctx context.Context, r *engine.Reporter) error {
	client, err := w.cluster.Kube()
	if err != nil {
		return err
	}
	version, err := client.ClusterVersion(ctx)
	if err != nil {
		return err
	}
	programs, err := w.tools.withClient(ctx, r, openshift.Version(version.Status.Desired.Version))
	if err != nil {
		return err
	}
	input, err := w.imageInput(ctx, client)
	if err != nil {
		return err
	}
	scratch := stepid.Image + "-" + w.node.Name
	defer os.RemoveAll(w.cluster.State.Path(state.ScratchDir, scratch))
	dir, err := w.cluster.State.Scratch(scratch)
	if err != nil {
		return err
	}
	if err := w.beginJoiner(ctx, client, r); err != nil {
		return err
	}
	r.Status("The cluster is building the ISO, which takes several minutes")
	err = programs.CreateNodeImage(ctx, input, w.cluster.State.Path(dir), func(line string) { r.Log("%s", line) })
	if err != nil && ctx.Err() == nil {
		err = engine.Failed("%w", err).WithHint("this workstation must resolve api.%s and reach the release registry, and the cluster needs room for one more pod; then run again", w.cluster.Answers.Cluster.Domain())
	}
	// oc has no signal handler, so Ctrl+C leaves its objects too.
	cleaning, cancel := context.WithTimeout(context.WithoutCancel(ctx), w.cluster.Pace.Check)
	defer cancel()
	if err := cmp.Or(err, w.EndJoiner(cleaning, client, r)); err != nil {
		return err
	}
	return w.keepImage(filepath.Join(dir, state.NodeImage))
}

// imageInput takes the pull secret from the cluster, whose own is the one that is kept up to date.
func (w Worker) imageInput(ctx context.Context, client *kube.Client) (in openshift.NodeImage, err error) {
	stored, err := kube.Get[struct{ Data map[string][]byte }](ctx, client, kube.Core("secrets"), "openshift-config", "pull-secret")
	if err != nil {
		return in, err
	}
	in = openshift.NodeImage{Host: hostOf(w.cluster, w.vm), PullSecret: secret.New(string(stored.Data[".dockerconfigjson"])), Direct: []string{"." + w.cluster.Answers.Cluster.Domain()}}
	w.cluster.Redactor.Add(in.PullSecret)
	in.Kubeconfig, err = w.cluster.AdminKubeconfig()
	return in, err
}

func (w Worker) keepImage(file string) (err error) {
	build := state.Build{ID: cluster.NewBuildID(), Time: time.Now()}
	if build.Inputs, err = w.digest(); err != nil {
		return err
	}
	if build.Size, build.SHA256, err = download.SHA256(w.cluster.State.Path(file)); err != nil {
		return fmt.Errorf("oc reported success, but left no ISO: %w", err)
	}
	// The old record goes first, or a kill would leave it describing the new file.
	if err := w.node.Update(func(f *state.Node) { f.Image.Inputs = "" }); err != nil {
		return err
	}
	if err := cmp.Or(os.Chmod(w.cluster.State.Path(file), 0o600), w.cluster.State.Rename(file, w.isoFile())); err != nil {
		return err
	}
	return w.node.Update(func(f *state.Node) { f.Image = build })
}

// joinCheck returns the check that the cluster's release can take a worker after its install.
func joinCheck(c *cluster.Cluster) engine.Check {
	waiting := c.NodesWhere(func(n cluster.Node) bool { return !n.InFirstImage() && !n.Phase().Sealed() })
	return engine.Check{
		Name: "add-worker", Steps: []string{stepid.VM, stepid.Image}, Keys: []string{"cluster.version", "nodes"}, NotNeeded: len(waiting) == 0, Unskippable: true,
		Run: func(ctx context.Context) engine.Outcome {
			release, fix := cmp.Or(c.PinnedVersion(), c.Answers.Cluster.Version), "set cluster.version to 4.17 or later"
			if c.Phase().Installed() {
				client, err := c.Kube()
				if err != nil {
					return cluster.OutcomeOf(err)
				}
				version, err := client.ClusterVersion(ctx)
				if err != nil {
					return cluster.OutcomeOf(err)
				}
				release, fix = version.Status.Desired.Version, "upgrade first; `snowiz upgrade "+c.State.Name+"` lists the releases"
			}
			if !openshift.Version(release).AtLeast(4, 17) {
				return engine.VerdictStop.Say("%s cannot join a running cluster of %s; that came with 4.17", waiting[0].Name, release).WithHint("%s", fix)
			}
			return engine.VerdictPass.Say("%s takes workers while it runs", release)
		},
	}
}
