package steps

import (
	"fmt"

	"snowiz/internal/kube"
	"snowiz/internal/state"
)

// kube returns a client for the cluster. It dials the node's address, so that
// wrong DNS on the workstation does not matter. Any step that uses it rides out
// a restart of the API.
func (in *Install) kube() (*kube.Client, error) {
	config, err := in.Credential(state.Kubeconfig)
	if err != nil {
		return nil, err
	}
	client, err := kube.Connect(in.Net.At(in.address()), config)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", in.Answers.Cluster.Domain(), err)
	}
	client.RideOut(&in.contact, in.stallTimeout())
	return client, nil
}
