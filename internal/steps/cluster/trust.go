package cluster

import (
	"snowiz/internal/kube"
	"snowiz/internal/state"
	"snowiz/internal/wire"
)

// ServingTrust returns how to verify the cluster's API and the names under *.apps, whatever
// tls.issuer is. These are the CAs of the saved kubeconfig, which gets a new one before
// the cluster serves anything from it. Ask again after a wait, since the step tls may add one.
func (c *Cluster) ServingTrust() (wire.Trust, error) {
	config, err := c.Credential(state.Kubeconfig)
	if err != nil {
		return wire.Trust{}, err
	}
	authorities, err := kube.Authorities(config)
	return wire.Trust{CA: authorities}, err
}

// internalAPIName returns the TLS name under which the API always has the cluster's own
// certificate, or "" if it has no such name.
func (c *Cluster) internalAPIName() string {
	if !c.Answers.IsOpenShift() {
		return ""
	}
	return "api-int." + c.Answers.Cluster.Domain()
}
