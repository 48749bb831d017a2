package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Cordon keeps new pods off a node, or with false admits them again.
func (c *Client) Cordon(ctx context.Context, node string, cordoned bool) error {
	return c.Patch(ctx, Core("nodes"), "", node, Object{"spec": Object{"unschedulable": cordoned}})
}

// Evict asks each pod of a node to leave, as `kubectl drain --ignore-daemonsets --force
// --delete-emptydir-data` does. It returns nil once none is left, and otherwise what it waits for.
// On a node that is down, pods never end, so there it is enough that they are being deleted.
func (c *Client) Evict(ctx context.Context, node Node) error {
	name := node.Metadata.Name
	pods, err := fetch[struct{ Items []systemPod }](ctx, c, "list the pods of "+name, func(ctx context.Context) (json.Marshaler, error) {
		return c.in(Core("pods"), "").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + name})
	})
	if err != nil {
		return err
	}
	var left, held []string
	for _, pod := range pods.Items {
		ending := !pod.Metadata.DeletionTimestamp.IsZero()
		if staysOnNode(pod.Metadata) || ending && !node.Ready() {
			continue
		}
		if left = append(left, pod.Metadata.Name); ending {
			continue
		}
		if allowed, err := c.evict(ctx, pod.Metadata); err != nil {
			return err
		} else if !allowed {
			held = append(held, pod.Metadata.Namespace+"/"+pod.Metadata.Name)
		}
	}
	switch {
	case held != nil:
		return fmt.Errorf("a disruption budget keeps %s on %s", strings.Join(held, ", "), name)
	case left != nil:
		return fmt.Errorf("waiting for the pods of %s to end, %d of them", name, len(left))
	}
	return nil
}

// staysOnNode reports whether a pod is a DaemonSet's or a static one, and so would only come back.
func staysOnNode(pod Meta) bool {
	return pod.Annotations["kubernetes.io/config.mirror"] != "" ||
		slices.ContainsFunc(pod.OwnerReferences, func(owner struct{ Kind string }) bool { return owner.Kind == "DaemonSet" })
}

func (c *Client) evict(ctx context.Context, pod Meta) (allowed bool, err error) {
	body, _ := json.Marshal(NewObject("policy/v1", "Eviction", pod.Namespace, pod.Name))
	err = c.call(ctx, "evict "+pod.Namespace+"/"+pod.Name, func(ctx context.Context) error {
		err := c.rest.Post().AbsPath("/api/v1/namespaces", pod.Namespace, "pods", pod.Name, "eviction").
			SetHeader("Content-Type", "application/json").Body(body).MaxRetries(0).Do(ctx).Error()
		if allowed = !apierrors.IsTooManyRequests(err); !allowed || IsNotFound(err) {
			return nil
		}
		return err
	})
	return allowed, err
}
