package kube

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// Workload names a Deployment, a DaemonSet or a StatefulSet.
type Workload struct{ Kind, Namespace, Name string }

func (w Workload) String() string { return w.Kind + " " + w.Namespace + "/" + w.Name }

// Resource returns the collection that the workload is in.
func (w Workload) Resource() Resource { return Resource{"apps", "v1", strings.ToLower(w.Kind) + "s"} }

// Rollout is the part of a workload that shows how many of its pods are up to date and ready.
type Rollout struct {
	Kind     string
	Metadata Meta
	Spec     struct {
		Replicas       int
		Paused         bool
		Selector       struct{ MatchLabels map[string]string }
		UpdateStrategy struct{ Type string }
	}
	Status struct {
		ObservedGeneration                                              int64
		Replicas, UpdatedReplicas, AvailableReplicas                    int
		DesiredNumberScheduled, UpdatedNumberScheduled, NumberAvailable int // of a DaemonSet
	}
}

// Unfinished says why some pod is old or not ready, or returns nil.
func (r *Rollout) Unfinished() error {
	s := r.Status
	want, total, updated, available := r.Spec.Replicas, s.Replicas, s.UpdatedReplicas, s.AvailableReplicas
	if r.Kind == "DaemonSet" {
		want, total, updated, available = s.DesiredNumberScheduled, s.DesiredNumberScheduled, s.UpdatedNumberScheduled, s.NumberAvailable
	}
	switch {
	case s.ObservedGeneration < r.Metadata.Generation:
		return errors.New("its controller has yet to see the change")
	case updated < want && r.Spec.Paused:
		return errors.New("its rollout is paused; resume it")
	case updated < want && r.Spec.UpdateStrategy.Type == "OnDelete":
		return errors.New("its update strategy is OnDelete; delete its pods")
	case updated < want:
		return fmt.Errorf("%d of %d pods are new", updated, want)
	case total > updated:
		return errors.New("an old pod still runs")
	case available < want:
		return fmt.Errorf("%d of %d pods are ready", available, want)
	}
	return nil
}

// CheckRollout returns nil once every pod of the workload is new and ready, and
// otherwise why not, with what a pod is stuck on if one says.
func (c *Client) CheckRollout(ctx context.Context, w Workload) error {
	rollout, err := Get[Rollout](ctx, c, w.Resource(), w.Namespace, w.Name)
	if err != nil {
		return err
	}
	if err := rollout.Unfinished(); err != nil {
		return fmt.Errorf("%s: %w%s", w, err, c.stuckPod(ctx, w.Namespace, rollout.Spec.Selector.MatchLabels))
	}
	return nil
}

// stuckPod returns why a matching pod cannot be scheduled or started, in brackets, or "".
func (c *Client) stuckPod(ctx context.Context, namespace string, matchLabels map[string]string) string {
	if len(matchLabels) == 0 {
		return ""
	}
	// This only adds detail, so a failure to list is not worth reporting.
	pods, _ := List[Pod](ctx, c, Core("pods"), namespace, labels.Set(matchLabels).String())
	for _, p := range pods {
		if trouble := p.Trouble(); trouble != "" {
			return fmt.Sprintf(" (%s: %s)", p.Metadata.Name, trouble)
		}
	}
	return ""
}

// PodProgress counts the cluster's started and ready pods. It always returns that
// as an error, so that engine.Wait can tell from it whether anything still changes.
func (c *Client) PodProgress(ctx context.Context) error {
	pods, err := List[Pod](ctx, c, Core("pods"), "", "")
	if err != nil {
		return err
	}
	var started, ready int
	for _, p := range pods {
		if p.Status.Phase != "Pending" {
			started++
		}
		if p.Status.Phase == "Succeeded" || p.Status.Conditions.Is("Ready") {
			ready++
		}
	}
	return fmt.Errorf("of the cluster's %d pods, %d have started and %d are ready", len(pods), started, ready)
}
