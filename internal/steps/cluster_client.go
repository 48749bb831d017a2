package steps

import (
	"fmt"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/state"
)

// AdminKubeconfig returns the cluster's kubeconfig without what the user's own
// `oc login` or `kubectl config` has added to the file.
func (in *Install) AdminKubeconfig() ([]byte, error) {
	config, err := in.Credential(state.Kubeconfig)
	if err != nil {
		return nil, err
	}
	if config, err = kube.AdminConfig(config); err != nil {
		return nil, engine.Failed("%w", err).WithHint("bring the file back with `%s`", in.restoreCommand())
	}
	return config, nil
}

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
