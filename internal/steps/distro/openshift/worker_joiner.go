package openshift

import (
	"context"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/openshift"
	"snowiz/internal/state"
)

// oc builds a worker's ISO in a namespace with a random name, and leaves that behind
// when it is killed. Someone else may be running the same command, so snowiz deletes
// only a namespace that is new since it began, and is not for another node.

func joinerNamespaces(ctx context.Context, client *kube.Client) (found []kube.Meta, err error) {
	all, err := kube.List[struct{ Metadata kube.Meta }](ctx, client, kube.Core("namespaces"), "", "")
	for _, namespace := range all {
		if strings.HasPrefix(namespace.Metadata.Name, openshift.JoinerNamespace) && namespace.Metadata.DeletionTimestamp.IsZero() {
			found = append(found, namespace.Metadata)
		}
	}
	return found, err
}

// beginJoiner cleans up after an earlier oc, and saves which namespaces are not ours.
func (w Worker) beginJoiner(ctx context.Context, client *kube.Client, r *engine.Reporter) error {
	if err := w.EndJoiner(ctx, client, r); err != nil {
		return err
	}
	others, err := joinerNamespaces(ctx, client)
	if err != nil {
		return err
	}
	joiner := &state.Joiner{}
	for _, namespace := range others {
		joiner.Others = append(joiner.Others, namespace.Name)
	}
	return w.node.Update(func(f *state.Node) { f.Joiner = joiner })
}

// EndJoiner deletes what oc has left in the cluster for this worker.
func (w Worker) EndJoiner(ctx context.Context, client *kube.Client, r *engine.Reporter) error {
	joiner := w.node.Facts().Joiner
	if joiner == nil {
		return nil
	}
	namespaces, err := joinerNamespaces(ctx, client)
	if err != nil {
		return err
	}
	for _, namespace := range namespaces {
		if slices.Contains(joiner.Others, namespace.Name) {
			continue
		}
		input, err := kube.Find[struct{ Data map[string]string }](ctx, client, kube.Core("configmaps"), namespace.Name, openshift.JoinerConfigMap)
		if err == nil && (input == nil || strings.Contains(input.Data[openshift.NodesConfigFile], w.vm.SystemDiskSerial())) {
			r.Log("Deleting the namespace %s, which oc left behind", namespace.Name)
			err = client.Delete(ctx, kube.Core("namespaces"), namespace)
		}
		if err != nil {
			return err
		}
	}
	return w.node.Update(func(f *state.Node) { f.Joiner = nil })
}
