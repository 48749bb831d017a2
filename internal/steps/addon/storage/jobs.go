package storage

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/cluster"
)

var (
	//go:embed proof-claim.yaml
	proofClaimYAML addon.Template
	//go:embed proof-pod.yaml
	proofPodYAML addon.Template
	//go:embed grow-pod.yaml
	growPodYAML addon.Template
	//go:embed grow.sh
	growScript string
)

// The names of the pods that snowiz runs in the operator's namespace, and of the one claim.
const (
	proofName = "snowiz-storage-proof"
	growName  = "snowiz-storage-grow"
)

// jobValues are the values of those templates.
type jobValues struct{ Namespace, Name, Image, Class, Script, Device, Bytes, Node string }

// prove has a pod write to a new volume. A claim alone proves nothing: it stays Pending until a pod uses it.
func prove(ctx context.Context, r *addon.Reconciler, namespace string) error {
	if err := runJob(ctx, r, jobValues{Namespace: namespace, Name: proofName, Class: Class}, proofClaimYAML, proofPodYAML); err != nil {
		return err
	}
	return r.Save("", func(a *state.Addons) { a.Storage.Proven = true })
}

// grow extends the thin pool over the grown disk, on each node. The operator does that only when it is given a further device.
func grow(ctx context.Context, r *addon.Reconciler, namespace, device string) error {
	size := int64(r.Cluster.Answers.Storage.Size)
	values := jobValues{Namespace: namespace, Name: growName, Script: growScript, Device: device, Bytes: strconv.FormatInt(size, 10)}
	for _, node := range r.Cluster.NodesWhere(func(n cluster.Node) bool { return n.RunsWorkloads() && n.Phase().Installed() }) {
		values.Node = node.KubeName()
		if err := runJob(ctx, r, values, growPodYAML); err != nil {
			return err
		}
	}
	return r.Save("", func(a *state.Addons) { a.Storage.Pool = size })
}

// runJob makes the objects, waits until their pod has ended well, and deletes them however it ended.
// The pod runs the operator's own image, which the node already has.
func runJob(ctx context.Context, r *addon.Reconciler, values jobValues, objects ...addon.Template) error {
	manager, err := kube.Get[struct {
		Spec struct {
			Template struct {
				Spec struct{ Containers [1]struct{ Image string } }
			}
		}
	}](ctx, r.Client, kube.Workload{Kind: "DaemonSet"}.Resource(), values.Namespace, "vg-manager")
	if err != nil {
		return err
	}
	values.Image = manager.Spec.Template.Spec.Containers[0].Image
	if err := deleteJobs(ctx, r, values.Namespace); err != nil {
		return err
	}
	for _, template := range objects {
		if err := r.Create(ctx, template.With(values)); err != nil {
			return err
		}
	}
	hint := "see why with `oc -n " + values.Namespace + " get events`"
	err = r.Wait(ctx, hint, func(ctx context.Context) error {
		pod, err := kube.Get[kube.Pod](ctx, r.Client, kube.Core("pods"), values.Namespace, values.Name)
		switch {
		case err != nil, pod.Status.Phase == "Succeeded":
			return err
		case pod.Status.Phase == "Failed":
			return addon.GiveUp(engine.Failed("the pod %s failed: %s", values.Name, pod.Trouble()).WithHint("fix that, and run again"))
		}
		return errors.New(strings.TrimSuffix(fmt.Sprintf("the pod %s is %s: %s", values.Name, cmp.Or(pod.Status.Phase, "new"), pod.Trouble()), ": "))
	})
	if ctx.Err() != nil {
		return err
	}
	return cmp.Or(err, deleteJobs(ctx, r, values.Namespace))
}

// deleteJobs deletes those objects, also after a run that was killed.
func deleteJobs(ctx context.Context, r *addon.Reconciler, namespace string) error {
	for _, o := range []struct{ plural, name string }{{"pods", growName}, {"pods", proofName}, {"persistentvolumeclaims", proofName}} {
		live, err := kube.Find[struct{ Metadata kube.Meta }](ctx, r.Client, kube.Core(o.plural), namespace, o.name)
		switch {
		case live == nil:
		case live.Metadata.AppliedDigest() == "":
			err = engine.Failed("%s/%s in %s has a name that snowiz needs", o.plural, o.name, namespace).WithHint("rename it, and run again")
		default:
			err = r.Delete(ctx, kube.Core(o.plural), live.Metadata)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
