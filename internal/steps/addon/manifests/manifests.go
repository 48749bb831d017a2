// Package manifests applies the user's own manifests. Step is for kubernetes.manifests, which are part
// of the install, and stay in the cluster when they leave the answers. Addon is for those that come last.
package manifests

import (
	"context"
	"fmt"
	"slices"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/cluster"
)

// applyTries is how often an object is sent while what it needs may still be
// coming: its kind, its namespace's service account, a webhook.
const applyTries = 90

// Step applies the objects that are missing or whose manifest changed.
func Step(c *cluster.Cluster, id, title string, files []answers.File) engine.Step {
	if len(files) == 0 {
		return addon.NoneWanted(id, title)
	}
	return addon.Step(c, id, title, func(ctx context.Context, r *addon.Reconciler) (string, error) {
		if err := r.ConnectDuringInstall("apply your manifests"); err != nil {
			return "", err
		}
		objects, err := Parse(files)
		if err != nil {
			return "", err
		}
		compared, err := r.Compare(ctx, addon.Owner{ID: id, Overwrites: true}, objects)
		if err != nil {
			return "", err
		}
		// An object that was only edited in the cluster is left alone: a controller
		// may keep rewriting a field, and the step would never be done.
		changes := slices.DeleteFunc(compared, func(c kube.Comparison) bool { return c.Difference == kube.Same || c.Difference == kube.Edited })
		if len(changes) > 0 && !r.Applying() {
			return "", addon.Pending(fmt.Sprintf("apply %d of %d objects, starting with %s", len(changes), len(objects), changes[0].Object))
		}
		for _, change := range changes {
			if err := applyWithRetries(ctx, r, change.Object); err != nil {
				return "", engine.Failed("%v", err).WithHint("correct the manifest and run again")
			}
			r.Report.Log("applied %s", change.Object)
		}
		return fmt.Sprintf("%d objects", len(objects)), nil
	})
}

func applyWithRetries(ctx context.Context, r *addon.Reconciler, o kube.Object) error {
	return engine.Wait(ctx, r.Report, engine.Poll{Every: r.Cluster.Pace.Poll, Tries: applyTries}, func(ctx context.Context) error {
		err := r.Client.Apply(ctx, o)
		if kube.IsRejected(err) {
			return engine.Stop(err)
		}
		return err
	})
}

// Parse returns the files' objects in their order, except that namespaces and
// CustomResourceDefinitions come first, since other objects may need them.
func Parse(files []answers.File) ([]kube.Object, error) {
	var first, rest []kube.Object
	fileOf := map[string]string{}
	for _, file := range files {
		objects, err := kube.ParseObjects(file.Data)
		if err != nil {
			return nil, engine.Invalid("%s: %w", file.Name, err)
		}
		for _, o := range objects {
			identity := o.APIVersion() + " " + o.String()
			if earlier, twice := fileOf[identity]; twice && o.Kind() == "Namespace" {
				continue // self-contained files often each declare it
			} else if twice {
				return nil, engine.Invalid("%s: %s is also in %s", file.Name, o, earlier)
			}
			fileOf[identity] = file.Name
			if o.Kind() == "Namespace" || o.Kind() == "CustomResourceDefinition" {
				first = append(first, o)
			} else {
				rest = append(rest, o)
			}
		}
	}
	return slices.Concat(first, rest), nil
}
