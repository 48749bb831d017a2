package kube

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/netip"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var csrs = Resource{"certificates.k8s.io", "v1", "certificatesigningrequests"}

// bootstrapper is the account that requests a new certificate for a kubelet whose own has expired.
const bootstrapper = "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper"

const servingSigner = "kubernetes.io/kubelet-serving"

type signingRequest struct {
	Metadata Meta
	Spec     struct {
		Request              []byte
		SignerName, Username string
	}
	Status struct{ Conditions Conditions }
}

// Kubelet is the identity that a node may ask certificates for.
type Kubelet struct {
	Name    string
	Address netip.Addr
	// Others are further networks that it has addresses in, as with dual stack.
	Others []netip.Prefix
}

// matches reports whether a request is for this kubelet and for nothing more. The
// request's own name proves nothing: anyone may choose it.
func (k Kubelet) matches(csr signingRequest) bool {
	block, _ := pem.Decode(csr.Spec.Request)
	if block == nil {
		return false
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	user := "system:node:" + k.Name
	if err != nil || request.Subject.CommonName != user || !slices.Equal(request.Subject.Organization, []string{"system:nodes"}) ||
		len(request.EmailAddresses)+len(request.URIs) > 0 {
		return false
	}
	switch csr.Spec.SignerName {
	case "kubernetes.io/kube-apiserver-client-kubelet":
		return (csr.Spec.Username == bootstrapper || csr.Spec.Username == user) && len(request.DNSNames)+len(request.IPAddresses) == 0
	case servingSigner:
		return csr.Spec.Username == user &&
			!slices.ContainsFunc(request.DNSNames, func(name string) bool { return name != k.Name }) &&
			!slices.ContainsFunc(request.IPAddresses, k.isForeignAddress)
	}
	return false
}

func (k Kubelet) isForeignAddress(ip net.IP) bool {
	addr, _ := netip.AddrFromSlice(ip)
	addr = addr.Unmap()
	return addr != k.Address && !slices.ContainsFunc(k.Others, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// ApprovePending approves these kubelets' waiting certificate requests, and no
// others. It returns their names.
func (c *Client) ApprovePending(ctx context.Context, kubelets ...Kubelet) ([]string, error) {
	all, err := List[signingRequest](ctx, c, csrs, "", "")
	var approved []string
	for _, csr := range all {
		if len(csr.Status.Conditions) > 0 || !slices.ContainsFunc(kubelets, func(k Kubelet) bool { return k.matches(csr) }) {
			continue
		}
		if err := c.call(ctx, "approve "+csr.Metadata.Name, func(ctx context.Context) error { return c.approve(ctx, csr.Metadata) }); err != nil {
			return approved, err
		}
		approved = append(approved, csr.Metadata.Name)
	}
	return approved, err
}

func (c *Client) approve(ctx context.Context, seen Meta) error {
	object, err := c.in(csrs, "").Get(ctx, seen.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	// The update fails unless this is still the version of the request that was checked.
	object.SetResourceVersion(seen.ResourceVersion)
	condition := map[string]any{"type": "Approved", "status": "True", "reason": "SnowizApprove", "message": "The node's own request, approved by snowiz."}
	if err := unstructured.SetNestedSlice(object.Object, []any{condition}, "status", "conditions"); err != nil {
		return err
	}
	_, err = c.in(csrs, "").Update(ctx, object, metav1.UpdateOptions{}, "approval")
	return err
}

// ServingApproved reports whether a kubelet's request for its serving certificate has been approved.
// The cluster deletes such a request an hour later.
func (c *Client) ServingApproved(ctx context.Context, k Kubelet) (bool, error) {
	all, err := List[signingRequest](ctx, c, csrs, "", "")
	return slices.ContainsFunc(all, func(csr signingRequest) bool {
		return csr.Spec.SignerName == servingSigner && csr.Status.Conditions.Is("Approved") && k.matches(csr)
	}), err
}
