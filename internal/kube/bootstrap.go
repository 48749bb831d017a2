package kube

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// System is the namespace of the cluster's own components.
const System = "kube-system"

// Ref names one object.
type Ref struct {
	Resource        Resource
	Namespace, Name string
}

func (r Ref) String() string { return r.Resource.Plural + "/" + r.Name }

func coreRef(plural, namespace, name string) Ref {
	return Ref{Resource{"", "v1", plural}, namespace, name}
}

func rbacRef(plural, namespace, name string) Ref {
	return Ref{Resource{"rbac.authorization.k8s.io", "v1", plural}, namespace, name}
}

// UploadedConfig lists what `kubeadm init phase upload-config` makes.
func UploadedConfig() []Ref {
	return []Ref{
		coreRef("configmaps", System, "kubeadm-config"), rbacRef("rolebindings", System, "kubeadm:nodes-kubeadm-config"),
		coreRef("configmaps", System, "kubelet-config"), rbacRef("rolebindings", System, "kubeadm:kubelet-config"),
	}
}

// JoinRules lists what lets a node with a token find the cluster, post a CSR,
// and have it approved.
func JoinRules() []Ref {
	return []Ref{
		rbacRef("clusterrolebindings", "", "kubeadm:kubelet-bootstrap"),
		rbacRef("clusterrolebindings", "", "kubeadm:node-autoapprove-bootstrap"),
		rbacRef("clusterrolebindings", "", "kubeadm:node-autoapprove-certificate-rotation"),
		coreRef("configmaps", "kube-public", "cluster-info"),
		rbacRef("rolebindings", "kube-public", "kubeadm:bootstrap-signer-clusterinfo"),
	}
}

// BootstrapToken names the Secret of the token with this ID.
func BootstrapToken(id string) Ref { return coreRef("secrets", System, "bootstrap-token-"+id) }

// KubeProxy lists what `kubeadm init phase addon kube-proxy` makes, besides its DaemonSet.
func KubeProxy() []Ref {
	return []Ref{coreRef("configmaps", System, "kube-proxy"), rbacRef("clusterrolebindings", "", "kubeadm:node-proxier")}
}

// CoreDNS lists what `kubeadm init phase addon coredns` makes, besides its Deployment.
func CoreDNS() []Ref {
	return []Ref{coreRef("configmaps", System, "coredns"), coreRef("services", System, "kube-dns")}
}

// Absent returns those of the objects that do not exist.
func (c *Client) Absent(ctx context.Context, refs ...Ref) ([]string, error) {
	var absent []string
	for _, ref := range refs {
		found, err := Find[struct{}](ctx, c, ref.Resource, ref.Namespace, ref.Name)
		if err != nil {
			return nil, err
		}
		if found == nil {
			absent = append(absent, ref.String())
		}
	}
	return absent, nil
}

// Signed reports whether cluster-info carries the signature by which the holder
// of a token knows that it is genuine.
func (c *Client) Signed(ctx context.Context, tokenID string) (bool, error) {
	info, err := Get[struct{ Data map[string]string }](ctx, c, Resource{"", "v1", "configmaps"}, "kube-public", "cluster-info")
	return info.Data["jws-kubeconfig-"+tokenID] != "", err
}

// The labels that kubeadm gives a control-plane node.
const (
	ControlPlaneLabel   = "node-role.kubernetes.io/control-plane"
	noLoadBalancerLabel = "node.kubernetes.io/exclude-from-external-load-balancers"
)

// Node reads one machine of the cluster.
func (c *Client) Node(ctx context.Context, name string) (Node, error) {
	return Get[Node](ctx, c, Resource{"", "v1", "nodes"}, "", name)
}

// AdmitLoadBalancers lets load balancers use a control-plane node. Without
// that, MetalLB and its like announce nothing in a cluster of one.
func (c *Client) AdmitLoadBalancers(ctx context.Context, node string) error {
	return c.Patch(ctx, Resource{"", "v1", "nodes"}, "", node, Object{"metadata": Object{"labels": Object{noLoadBalancerLabel: nil}}})
}

// ControlPlaneReady returns nil if a node's four static pods are ready, and otherwise why not.
func (c *Client) ControlPlaneReady(ctx context.Context, node string) error {
	type pod struct {
		Metadata Meta
		Status   struct{ Conditions Conditions }
	}
	pods, err := List[pod](ctx, c, Resource{"", "v1", "pods"}, System, "tier=control-plane")
	if err != nil {
		return err
	}
	for _, component := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		if !slices.ContainsFunc(pods, func(p pod) bool { return p.Metadata.Name == component+"-"+node && p.Status.Conditions.Is("Ready") }) {
			return fmt.Errorf("%s is not ready%s", component, c.stuckPod(ctx, System, map[string]string{"component": component}))
		}
	}
	return nil
}

// IsRejected reports whether the cluster refused an object for its content,
// so that sending it again cannot help.
func IsRejected(err error) bool { return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) }
