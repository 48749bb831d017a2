package kube

import (
	"context"
	"maps"
	"strings"
)

func clusterVersions() Resource { return Resource{"config.openshift.io", "v1", "clusterversions"} }

// Running returns the last release that was applied completely, or "".
func (v ClusterVersion) Running() string {
	for _, u := range v.Status.History {
		if u.State == "Completed" {
			return u.Version
		}
	}
	return ""
}

// UpgradingTo returns the release that is being applied over that one, or "".
func (v ClusterVersion) UpgradingTo() string {
	if v.Installed() && v.Status.History[0].State != "Completed" {
		return v.Status.History[0].Version
	}
	return ""
}

// SetChannel chooses the update channel, or with "" none.
func (c *Client) SetChannel(ctx context.Context, channel string) error {
	return c.Patch(ctx, clusterVersions(), "", "version", Object{"spec": Object{"channel": channel}})
}

// RequestUpdate asks for an upgrade. It names every field, since a merge would keep an earlier upgrade's image and force,
// and the architecture of a move to multi-arch, which the API refuses beside an image.
func (c *Client) RequestUpdate(ctx context.Context, to Release) error {
	update := Object{"version": to.Version, "image": to.Image, "force": false, "architecture": nil}
	return c.Patch(ctx, clusterVersions(), "", "version", Object{"spec": Object{"desiredUpdate": update}})
}

// WithdrawUpdate keeps the cluster from trying again a release that it has not accepted.
func (c *Client) WithdrawUpdate(ctx context.Context) error {
	return c.Patch(ctx, clusterVersions(), "", "version", Object{"spec": Object{"desiredUpdate": nil}})
}

const acknowledgements = "admin-acks"

// Unacknowledged returns, by key, the texts that an administrator must acknowledge before the cluster leaves a stream.
func (c *Client) Unacknowledged(ctx context.Context, stream string) (map[string]string, error) {
	type configMap struct{ Data map[string]string }
	gates, err := Find[configMap](ctx, c, Core("configmaps"), "openshift-config-managed", "admin-gates")
	if gates == nil {
		return nil, err
	}
	given, err := Find[configMap](ctx, c, Core("configmaps"), "openshift-config", acknowledgements)
	maps.DeleteFunc(gates.Data, func(key, _ string) bool {
		return !strings.HasPrefix(key, "ack-"+stream+"-") || given != nil && given.Data[key] == "true"
	})
	return gates.Data, err
}

// Acknowledge gives one of those acknowledgements.
func (c *Client) Acknowledge(ctx context.Context, key string) error {
	return c.Patch(ctx, Core("configmaps"), "openshift-config", acknowledgements, Object{"data": Object{key: "true"}})
}

// Pool is a MachineConfigPool: the nodes that get their system together.
type Pool struct {
	Metadata Meta
	Spec     struct{ Paused bool }
	Status   struct {
		MachineCount, UpdatedMachineCount int
		Conditions                        Conditions
	}
}

// Updated reports whether every node of the pool has the system that it should.
func (p Pool) Updated() bool {
	return p.Status.UpdatedMachineCount == p.Status.MachineCount && !p.Status.Conditions.Is("Updating")
}

// Pools lists the MachineConfigPools.
func (c *Client) Pools(ctx context.Context) ([]Pool, error) {
	return List[Pool](ctx, c, Resource{"machineconfiguration.openshift.io", "v1", "machineconfigpools"}, "", "")
}
