// Package storage gives a cluster its default StorageClass: a data disk, and LVM
// Storage on that disk alone. Package operators installs the operator.
package storage

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/addon/operators"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// Class is the StorageClass that the operator makes of the volume group in lvmcluster.yaml.
const Class = "lvms-vg1"

//go:embed lvmcluster.yaml
var lvmClusterYAML addon.Template

func facts(c *cluster.Cluster) state.Storage { return c.State.View().Addons.Storage }

// Made reports whether snowiz has begun to set the storage up, and has not removed it since.
func Made(c *cluster.Cluster) bool { return facts(c).Pool > 0 }

// Addon sets the storage up on a device of the node, or removes it once it is no longer in the answers.
func Addon(c *cluster.Cluster, device func() string) addon.Addon {
	const title = "Storage"
	switch {
	case c.Answers.Storage.Wanted():
	case Made(c):
		return addon.Addon{Step: addon.Step(c, stepid.Storage, title, remove), Removals: []string{"the StorageClass " + Class}}
	default:
		return addon.Addon{}
	}
	a := addon.Addon{
		Step:   addon.Step(c, stepid.Storage, title, func(ctx context.Context, r *addon.Reconciler) (string, error) { return setUp(ctx, r, device()) }),
		Status: func(ctx context.Context, client *kube.Client) (string, bool, error) { return status(ctx, c, client) },
	}
	if facts(c).Proven {
		a.Summary = []cluster.Row{{Label: title, Value: describe(c)}}
	}
	return a
}

func describe(c *cluster.Cluster) string { return Class + ", " + engine.Size(facts(c).Pool) }

type lvmCluster struct {
	Metadata kube.Meta
	Status   struct {
		State               string
		DeviceClassStatuses []struct {
			NodeStatus []struct {
				Reason   string
				Excluded []struct {
					Name    string
					Reasons []string
				}
			}
		}
	}
}

// unready says why the volume group cannot be used, or returns nil.
func (l *lvmCluster) unready() error {
	switch {
	case l == nil:
		return errors.New("there is no LVMCluster")
	case l.Status.State == "Ready":
		return nil
	}
	var reasons []string
	for _, class := range l.Status.DeviceClassStatuses {
		for _, node := range class.NodeStatus {
			if node.Reason != "" {
				reasons = append(reasons, node.Reason)
				continue
			}
			for _, device := range node.Excluded {
				reasons = append(reasons, device.Name+": "+strings.Join(device.Reasons, ", "))
			}
		}
	}
	return errors.New(strings.TrimSuffix("LVM Storage is "+cmp.Or(l.Status.State, "starting")+": "+strings.Join(reasons, "; "), ": "))
}

// findLVMCluster returns the one that a cluster can have, or nil.
func findLVMCluster(ctx context.Context, client *kube.Client) (*lvmCluster, error) {
	all, err := kube.ListIfServed[lvmCluster](ctx, client, operators.LVMClusters(), "")
	if len(all) == 0 {
		return nil, err
	}
	return &all[0], nil
}

func (l *lvmCluster) isOurs() bool {
	return l.Metadata.Labels["app.kubernetes.io/managed-by"] == "snowiz"
}

func setUp(ctx context.Context, r *addon.Reconciler, device string) (string, error) {
	const what = "set up LVM Storage, with the default StorageClass " + Class
	if err := r.Connect(what); err != nil {
		return "", err
	}
	c, size := r.Cluster, int64(r.Cluster.Answers.Storage.Size)
	lvm, err := findLVMCluster(ctx, r.Client)
	switch {
	case err != nil:
	case lvm == nil:
		err = r.Change(what, func() error { return create(ctx, r, device) })
	case !lvm.isOurs():
		err = engine.Refused("the cluster has an LVMCluster that snowiz did not make, %s/%s, and can have only one", lvm.Metadata.Namespace, lvm.Metadata.Name).
			WithHint("take storage out of the answers to keep it")
	case !lvm.Metadata.DeletionTimestamp.IsZero():
		if err = r.Delete(ctx, operators.LVMClusters(), lvm.Metadata); err == nil {
			err = create(ctx, r, device)
		}
	}
	if err != nil {
		return "", err
	}
	err = r.Wait(ctx, "see why with `oc describe lvmcluster -A`; the disk must be blank, and at "+device, func(ctx context.Context) (err error) {
		if r.Applying() {
			lvm, err = findLVMCluster(ctx, r.Client)
		}
		return cmp.Or(err, lvm.unready())
	})
	if err != nil {
		return "", err
	}
	if facts(c).Pool < size {
		err := r.Change("grow the storage to "+engine.Size(size), func() error { return grow(ctx, r, lvm.Metadata.Namespace, device) })
		if err != nil {
			return "", err
		}
	}
	if !facts(c).Proven {
		if err := r.Change("try a small volume", func() error { return prove(ctx, r, lvm.Metadata.Namespace) }); err != nil {
			return "", err
		}
	}
	return describe(c), warnUnlessDefault(ctx, r)
}

func create(ctx context.Context, r *addon.Reconciler, device string) error {
	subscription, err := operators.Find(ctx, r.Client, answers.LVMStorage)
	if subscription == nil {
		return cmp.Or[error](err, engine.Failed("the cluster has no %s", answers.LVMStorage).WithHint("run again with all steps, which installs it"))
	}
	if err := r.Save("", func(a *state.Addons) {
		a.Storage.Pool, a.Storage.Proven = cmp.Or(a.Storage.Pool, int64(r.Cluster.Answers.Storage.Size)), false
	}); err != nil {
		return err
	}
	o, err := lvmClusterYAML.With(struct {
		Namespace, Device string
		Ratio             int
	}{subscription.Metadata.Namespace, device, answers.OverprovisionRatio}).Object()
	if err != nil {
		return err
	}
	// The kind and its webhook come some time after the operator.
	return r.Wait(ctx, "see why with `oc -n "+subscription.Metadata.Namespace+" get pods`", func(ctx context.Context) error {
		err := r.Client.Apply(ctx, o)
		if kube.IsRejected(err) {
			return addon.GiveUp(engine.Failed("%v", err).WithHint("this version of the operator does not take snowiz's settings; choose another channel for %s", answers.LVMStorage))
		}
		return err
	})
}

// warnUnlessDefault explains a class that the operator has not marked, because another one is the default.
func warnUnlessDefault(ctx context.Context, r *addon.Reconciler) error {
	classes, err := r.Client.StorageClasses(ctx)
	if err == nil && !slices.ContainsFunc(classes, func(c kube.StorageClass) bool { return c.Metadata.Name == Class && c.IsDefault() }) {
		r.Warn("name it in your claims, or move the annotation storageclass.kubernetes.io/is-default-class to it", "%s is not the default StorageClass", Class)
	}
	return err
}

func status(ctx context.Context, c *cluster.Cluster, client *kube.Client) (string, bool, error) {
	lvm, err := findLVMCluster(ctx, client)
	if why := lvm.unready(); why != nil {
		return engine.Printable(why.Error()), false, err
	}
	return fmt.Sprintf("%s, ready", describe(c)), true, nil
}
