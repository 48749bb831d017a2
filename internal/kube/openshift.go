package kube

import (
	"context"
	"slices"
	"time"
)

// ClusterVersion is the object in which OpenShift reports its version and the progress of its install.
type ClusterVersion struct {
	Metadata Meta
	Spec     struct {
		Channel       string
		DesiredUpdate Release
	}
	Status struct {
		Conditions         Conditions
		Desired            Release
		History            []Update
		AvailableUpdates   []Release
		ConditionalUpdates []struct {
			Release    Release
			Conditions Conditions
			Risks      []struct{ Name, Message, URL string }
		}
	}
}

// Release is one release, with the channels that have it.
type Release struct {
	Version, Image string
	Channels       []string
}

// Update is an install or an upgrade. The newest comes first in a history.
type Update struct {
	State, Version string
	CompletionTime time.Time
}

// Installed reports whether any release was ever applied completely. An upgrade
// under way puts a partial entry first.
func (v ClusterVersion) Installed() bool {
	return slices.ContainsFunc(v.Status.History, func(u Update) bool { return u.State == "Completed" })
}

// InstalledAt returns when the first release was completed, by the node's clock.
func (v ClusterVersion) InstalledAt() time.Time {
	for _, u := range slices.Backward(v.Status.History) {
		if u.State == "Completed" {
			return u.CompletionTime
		}
	}
	return time.Time{}
}

// ClusterVersion reads the cluster's version.
func (c *Client) ClusterVersion(ctx context.Context) (ClusterVersion, error) {
	return Get[ClusterVersion](ctx, c, clusterVersions(), "", "version")
}

// Operator is one of OpenShift's cluster operators.
type Operator struct {
	Metadata Meta
	Status   struct{ Conditions Conditions }
}

// Degraded reports whether the operator says that something is wrong.
func (o Operator) Degraded() bool { return o.Status.Conditions.Is("Degraded") }

// Healthy reports whether the operator is available, and neither degraded nor progressing.
func (o Operator) Healthy() bool {
	return o.Status.Conditions.Is("Available") && !o.Degraded() && !o.Status.Conditions.Is("Progressing")
}

// Operators lists the cluster operators.
func (c *Client) Operators(ctx context.Context) ([]Operator, error) {
	return List[Operator](ctx, c, Resource{"config.openshift.io", "v1", "clusteroperators"}, "", "")
}

// IngressCA returns the CA of the default certificate for *.apps, in PEM.
func (c *Client) IngressCA(ctx context.Context) ([]byte, error) {
	bundle, err := Get[struct{ Data map[string]string }](ctx, c, Resource{"", "v1", "configmaps"}, "openshift-config-managed", "default-ingress-cert")
	return []byte(bundle.Data["ca-bundle.crt"]), err
}
