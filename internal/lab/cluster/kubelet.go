package cluster

import (
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"fmt"
	"net"
	"slices"

	"snowiz/internal/lab/certs"
	"snowiz/internal/lab/world"
)

const (
	clientSigner  = "kubernetes.io/kube-apiserver-client-kubelet"
	servingSigner = "kubernetes.io/kubelet-serving"
	bootstrapper  = "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper"
)

// openShiftKubelets keeps the Node of each member whose kubelet runs.
func openShiftKubelets(c *controlPlane) error {
	for _, m := range c.Members {
		if m.kubeletRuns() {
			if err := c.reportNode(m); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *controlPlane) reportNode(m Member) error {
	condition := Condition("Ready", true, "KubeletReady", "kubelet is posting ready status")
	if m.Guest.Expired {
		ready, err := c.renewCertificates(m)
		if err != nil {
			return err
		}
		if !ready && m.Guest.Image.Joins != "" && c.Get(nodeRef(m.Name())) == nil {
			return nil // a node that joins later cannot register without a certificate
		}
		if !ready {
			condition = kubeletSilent()
		}
	}
	labels := Object{"kubernetes.io/hostname": m.Name(), topoLVMNode: m.Name()}
	if m.schedulable() {
		labels["node-role.kubernetes.io/worker"] = ""
	}
	if m.IsControlPlane() {
		labels["node-role.kubernetes.io/control-plane"], labels["node-role.kubernetes.io/master"] = "", ""
	}
	c.Patch(nodeRef(m.Name()), Object{
		"metadata": Object{"labels": labels},
		"status": Object{
			"conditions": []any{condition},
			"addresses":  m.addresses(),
			"nodeInfo":   Object{"kubeletVersion": fmt.Sprintf("v1.%d.5", kubernetesMinor(c.releaseOn(m))), "architecture": "amd64"},
		},
	})
	return nil
}

// renewCertificates acts as a kubelet after a long stop, and reports whether it can reach the API
// again. It asks for a client certificate, and only once that is approved for a serving one.
func (c *controlPlane) renewCertificates(m Member) (ready bool, err error) {
	// Anyone with the bootstrap token can ask to be a node. This request is from no member.
	if _, err := c.requestCertificate(m, "stranger", clientSigner, bootstrapper); err != nil {
		return false, err
	}
	if ready, err = c.requestCertificate(m, m.Name(), clientSigner, bootstrapper); err != nil || !ready {
		return false, err
	}
	serving, err := c.requestCertificate(m, m.Name(), servingSigner, "system:node:"+m.Name())
	if err != nil || !serving {
		return true, err
	}
	return true, c.server.updateGuest(m, func(g *world.Guest) { g.Expired = false })
}

// requestCertificate creates a CSR for a node name once for each start of the member, and reports whether it is approved.
func (c *controlPlane) requestCertificate(m Member, name, signer, user string) (approved bool, err error) {
	ref := Ref{Resource: csrs, Name: "csr-" + world.Hash(fmt.Sprint(name, signer, m.Guest.Resumed.UnixNano()))[:5]}
	if csr := c.Get(ref); csr != nil {
		conditions, _ := Field(csr, "status", "conditions").([]any)
		return slices.ContainsFunc(conditions, func(entry any) bool {
			condition, _ := entry.(Object)
			return condition["type"] == "Approved" && condition["status"] == "True"
		}), nil
	}
	template := &x509.CertificateRequest{Subject: pkix.Name{CommonName: "system:node:" + name, Organization: []string{"system:nodes"}}}
	usage, groups := "client auth", []any{"system:serviceaccounts", "system:serviceaccounts:openshift-machine-config-operator", "system:authenticated"}
	if signer == servingSigner {
		template.DNSNames, template.IPAddresses = []string{name}, []net.IP{m.Guest.Address.AsSlice()}
		usage, groups = "server auth", []any{"system:nodes", "system:authenticated"}
	}
	_, key, err := c.server.Key.Parse()
	if err != nil {
		return false, err
	}
	der, err := x509.CreateCertificateRequest(rand.Reader, template, key)
	if err != nil {
		return false, err
	}
	c.Put(ref, Object{"status": Object{}, "spec": Object{
		"signerName": signer, "username": user, "groups": groups, "usages": []any{"digital signature", usage},
		"request": base64.StdEncoding.EncodeToString([]byte(certs.Encode("CERTIFICATE REQUEST", der))),
	}})
	return false, nil
}
