package operators

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/steps/addon"
)

// profile is what snowiz knows about a package beyond what its catalog says.
type profile struct {
	title        string
	namespace    string            // if the package suggests none
	labels       map[string]string // of that namespace
	ownNamespace bool              // it should watch only that one, even if it could watch all
	cores        float64
	memory       answers.Size
	// start gets the installed operator to work, and stop undoes that before it is uninstalled.
	start, stop func(ctx context.Context, r *addon.Reconciler, namespace string) error
}

func isGitOps(name string) bool { return name == answers.GitOps || name == answers.OKDGitOps }

func isVirtualization(name string) bool {
	return name == answers.Virtualization || name == answers.OKDVirtualization
}

func profileOf(name string) profile {
	nothing := func(context.Context, *addon.Reconciler, string) error { return nil }
	p := profile{title: name, start: nothing, stop: nothing}
	switch {
	case name == answers.LVMStorage:
		p.title, p.namespace, p.ownNamespace, p.cores, p.memory = "LVM operator", "openshift-lvm-storage", true, 1, 100*answers.MiB
		p.labels = map[string]string{"openshift.io/cluster-monitoring": "true"}
		for _, level := range []string{"enforce", "audit", "warn"} {
			p.labels["pod-security.kubernetes.io/"+level] = "privileged"
		}
		p.stop = refuseWhileLVMRuns
	case isGitOps(name):
		p.title, p.namespace, p.cores, p.memory, p.start = "GitOps", "openshift-gitops-operator", 1.4, 2150*answers.MiB, awaitArgoCD
	case isVirtualization(name): // a single node is both control plane and worker
		p.title, p.namespace, p.cores, p.memory, p.start, p.stop = "Virtualization", "kubevirt-hyperconverged", 4+2, (150+360)*answers.MiB, startVirtualization, stopVirtualization
		if name == answers.Virtualization {
			p.namespace, p.ownNamespace = "openshift-cnv", true
		}
	}
	return p
}

// LVMClusters is the resource through which LVM Storage is given its disks.
func LVMClusters() kube.Resource {
	return kube.Resource{Group: "lvm.topolvm.io", Version: "v1alpha1", Plural: "lvmclusters"}
}

// refuseWhileLVMRuns keeps the operator under an LVMCluster of the user's. The storage step removes snowiz's own first.
func refuseWhileLVMRuns(ctx context.Context, r *addon.Reconciler, namespace string) error {
	clusters, err := kube.ListIfServed[struct{ Metadata kube.Meta }](ctx, r.Client, LVMClusters(), namespace)
	if len(clusters) == 0 || r.Cluster.State.View().Addons.Storage.Pool > 0 {
		return err
	}
	return engine.Refused("the LVMCluster %s still needs %s", clusters[0].Metadata.Name, answers.LVMStorage).WithHint("put the operator back in the answers, or delete that object first")
}

// awaitArgoCD waits for the instance that the operator makes by itself.
func awaitArgoCD(ctx context.Context, r *addon.Reconciler, _ string) error {
	const name = "openshift-gitops"
	return r.Wait(ctx, "see why with `oc -n "+name+" get argocd,pods`", func(ctx context.Context) error {
		argo, err := kube.Find[struct{ Status struct{ Phase string } }](ctx, r.Client, kube.Resource{Group: "argoproj.io", Version: "v1beta1", Plural: "argocds"}, name, name)
		if err == nil && (argo == nil || argo.Status.Phase != "Available") {
			return errors.New("the operator is starting Argo CD")
		}
		return err
	})
}

//go:embed hyperconverged.yaml
var hyperConvergedYAML addon.Template

type hyperConverged struct {
	Metadata kube.Meta
	Spec     struct{ UninstallStrategy string }
	Status   struct{ Conditions kube.Conditions }
}

func hyperConvergeds() kube.Resource {
	return kube.Resource{Group: "hco.kubevirt.io", Version: "v1beta1", Plural: "hyperconvergeds"}
}

func startVirtualization(ctx context.Context, r *addon.Reconciler, namespace string) error {
	// The kind and its webhook come some time after the operator.
	err := r.Wait(ctx, "see why with `oc -n "+namespace+" get hyperconverged,pods`", func(ctx context.Context) error {
		all, err := kube.ListIfServed[hyperConverged](ctx, r.Client, hyperConvergeds(), namespace)
		if err == nil && len(all) == 0 {
			err = r.Create(ctx, hyperConvergedYAML.With(struct{ Namespace string }{namespace}))
		}
		if err != nil {
			return err
		}
		if len(all) == 0 {
			return errors.New("the operator is starting Virtualization")
		}
		c := all[0].Status.Conditions
		if !c.Is("Available") || c.Is("Progressing") || c.Is("Degraded") {
			return fmt.Errorf("the operator is starting Virtualization: %s", c.Get("Available").Message)
		}
		return nil
	})
	if err != nil {
		return err
	}
	nodes, err := r.Client.Nodes(ctx)
	if err == nil && !slices.ContainsFunc(nodes, func(n kube.Node) bool {
		return !slices.Contains([]string{"", "0"}, n.Status.Allocatable["devices.kubevirt.io/kvm"])
	}) {
		r.Warn("on Proxmox, /sys/module/kvm_intel/parameters/nested or its kvm_amd twin must be on, and the VM needs the CPU type host",
			"no node offers KVM yet, and until one does no VM can start")
	}
	return err
}

func stopVirtualization(ctx context.Context, r *addon.Reconciler, namespace string) error {
	all, err := kube.ListIfServed[hyperConverged](ctx, r.Client, hyperConvergeds(), namespace)
	if len(all) == 0 {
		return err
	}
	vms, err := kube.ListIfServed[struct{ Metadata kube.Meta }](ctx, r.Client, kube.Resource{Group: "kubevirt.io", Version: "v1", Plural: "virtualmachines"}, "")
	switch hco := all[0]; {
	case err != nil:
		return err
	case len(vms) > 0:
		return engine.Refused("Virtualization is no longer in the answers, and still has %d VMs, such as %s/%s", len(vms), vms[0].Metadata.Namespace, vms[0].Metadata.Name).
			WithHint("put it back, or delete those first")
	// By default the operator itself refuses to go while it holds disks.
	case !isManaged(hco.Metadata), hco.Spec.UninstallStrategy == "RemoveWorkloads":
		return engine.Refused("Virtualization is no longer in the answers, and deleting its HyperConverged, which you made or changed, could delete disks").
			WithHint("put it back, or run `oc -n %s delete hyperconverged %s` yourself", namespace, hco.Metadata.Name)
	}
	return r.Delete(ctx, hyperConvergeds(), all[0].Metadata)
}
