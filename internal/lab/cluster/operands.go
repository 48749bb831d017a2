package cluster

import "snowiz/internal/lab/world"

const (
	argoCDs         = "argocds.argoproj.io"
	hyperConvergeds = "hyperconvergeds.hco.kubevirt.io"
)

// gitOps is the operator that makes an Argo CD by itself.
func gitOps(c *controlPlane) error {
	const name = "openshift-gitops"
	if csv := c.running("gitops-operator"); csv != nil && c.after(csv, "argo", 0.01) {
		c.Ensure(Ref{Resource: namespaces, Name: name}, Object{})
		c.Ensure(Ref{argoCDs, name, name}, Object{"spec": Object{}, "status": Object{"phase": "Pending"}})
		if c.after(csv, "available", 0.03) {
			c.Patch(Ref{argoCDs, name, name}, Object{"status": Object{"phase": "Available"}})
		}
	}
	return nil
}

// virtualization is the operator that does nothing until it has a HyperConverged.
func virtualization(c *controlPlane) error {
	for _, hco := range c.List(Ref{Resource: hyperConvergeds}) {
		ready := c.running("kubevirt-hyperconverged") != nil && c.after(hco, "available", 0.05)
		c.Patch(refOf(hyperConvergeds, hco), Object{"status": Object{"conditions": []any{
			Condition("Available", ready, "", "KubeVirt is deploying"), Condition("Progressing", !ready, "", ""), Condition("Degraded", false, "", ""),
		}}})
		for _, m := range c.Members {
			if ready && world.ParseProperties(m.VM.Config["cpu"])[""] == "host" {
				c.Patch(nodeRef(m.Name()), Object{"status": Object{"allocatable": Object{"devices.kubevirt.io/kvm": "1k"}}})
			}
		}
	}
	return nil
}

// webhookFailure returns why the operator's webhook does not take a write yet, or "".
func (c *controlPlane) webhookFailure(resource string) string {
	operator, guarded := map[string]string{lvmClusters: "lvms-operator", hyperConvergeds: "kubevirt-hyperconverged"}[resource]
	if csv := c.running(operator); guarded && (csv == nil || !c.after(csv, "webhook", 0.01)) {
		return `Internal error occurred: failed calling webhook: no endpoints available for service "` + operator + `-service"`
	}
	return ""
}
