package kubernetes

import (
	"cmp"
	"context"
	"fmt"

	"snowiz/internal/engine"
	"snowiz/internal/kubeadm"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// KeepalivedStep returns the step that has a control plane take its part in holding the API's address.
func KeepalivedStep(s *Session) engine.Step {
	todo := fmt.Sprintf("have keepalived hold %s", s.cluster.APIAddress())
	return engine.Step{
		ID: stepid.Keepalived, Title: "API address",
		Observe: s.observeNode(todo, func(_ context.Context, report kubeadm.Report) (engine.Finding, error) {
			config, err := s.keepalivedConfig(report)
			switch {
			case err != nil:
				return cluster.AsConflict(err)
			case !report.Keepalived, !report.Holds(kubeadm.KeepalivedFile, config) && !s.cluster.Phase().Installed():
				return engine.Todo("%s", todo), nil
			}
			return engine.Done("%s, shared by keepalived", s.cluster.APIAddress()), nil
		}),
		Apply: s.changeNode(func(ctx context.Context, node kubeadm.Node, seen kubeadm.Report) error {
			config, err := s.keepalivedConfig(seen)
			if err != nil {
				return err
			}
			return node.RunKeepalived(ctx, config)
		}),
	}
}

func (s *Session) keepalivedConfig(report kubeadm.Report) ([]byte, error) {
	config, err := s.kubeadmSettings().Render()
	if err := cmp.Or(err, s.refuseKeepalived(report)); err != nil {
		return nil, err
	}
	shared := s.cluster.APIAddress()
	k := kubeadm.Keepalived{Shared: shared, Own: s.node.Now().Address, Interface: report.InterfaceOn(shared), APIPort: config.APIPort}
	for _, peer := range s.cluster.NodesWhere(func(n cluster.Node) bool { return !n.IsWorker() && n.Name != s.node.Name }) {
		k.Peers = append(k.Peers, peer.Address)
	}
	return k.Render(), nil
}

// refuseKeepalived returns why a control plane cannot hold the API's address, or nil.
func (s *Session) refuseKeepalived(report kubeadm.Report) error {
	switch shared := s.cluster.APIAddress(); {
	case report.ForeignKeepalived:
		return engine.Refused("%s runs a keepalived of its own, and snowiz needs %s", report.Hostname, kubeadm.KeepalivedFile).WithHint("stop it, or choose another host")
	case report.InterfaceOn(shared) == "":
		return engine.Refused("%s has no network card in the subnet of %s", report.Hostname, shared).
			WithHint("the control planes must share one subnet, and network.apiAddress must be a free address in it")
	}
	return nil
}
