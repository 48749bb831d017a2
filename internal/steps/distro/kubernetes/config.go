package kubernetes

import (
	"context"
	"net/netip"

	"snowiz/internal/engine"
	"snowiz/internal/kubeadm"
	"snowiz/internal/steps/addon/charts"
	"snowiz/internal/steps/stepid"
)

// ConfigStep returns the step that writes kubeadm's configuration on the node.
func ConfigStep(s *Session) engine.Step {
	const todo = "write " + kubeadm.ConfigFile
	return engine.Step{
		ID: stepid.KubeadmConfig, Title: "Configuration",
		Observe: s.observeNode(todo, func(_ context.Context, report kubeadm.Report) (engine.Finding, error) {
			// Once the cluster is installed these answers are frozen, and another release of snowiz may write them differently.
			if s.cluster.Phase().Installed() && report.Has(kubeadm.ConfigFile) {
				return engine.Done("%s", kubeadm.ConfigFile), nil
			}
			config, err := s.renderKubeadm(report)
			if err != nil || !report.Configured(config) {
				return engine.Todo(todo), err
			}
			return engine.Done("%s", kubeadm.ConfigFile), nil
		}),
		Apply: s.changeNode(func(ctx context.Context, node kubeadm.Node, seen kubeadm.Report) error {
			config, err := s.renderKubeadm(seen)
			if err != nil {
				return err
			}
			if err := node.Configure(ctx, config); err != nil {
				return engine.Failed("%w", err).WithHint("if kubeadm names a field, correct it in kubernetes.config and run again")
			}
			return nil
		}),
	}
}

func (s *Session) renderKubeadm(report kubeadm.Report) (kubeadm.Config, error) {
	token, err := s.token()
	if err != nil {
		return kubeadm.Config{}, err
	}
	settings := s.kubeadmSettings()
	settings.Token, settings.SystemdCgroup = token, report.SystemdCgroup
	config, err := settings.Render()
	if err != nil {
		return config, engine.Invalid("%w", err)
	}
	return config, nil
}

// kubeadmSettings returns the settings that are known without the node.
func (s *Session) kubeadmSettings() kubeadm.Settings {
	a, facts := s.cluster.Answers, s.cluster.State.Facts()
	patches := map[string][]byte{}
	for _, file := range a.Kubernetes.Patches {
		patches[file.Name] = file.Data
	}
	var endpoint netip.Addr
	if facts.Kubeadm.SharedEndpoint {
		endpoint = s.cluster.APIAddress()
	}
	return kubeadm.Settings{
		ClusterName: a.Cluster.Name, NodeName: s.node.KubeName(), Version: facts.Release.Version,
		Address: s.node.Now().Address, APIName: "api." + a.Cluster.Domain(), Endpoint: endpoint,
		Pods: a.Network.Pods, Services: a.Network.Services, HostPrefix: a.Network.HostPrefix,
		DNSDomain: a.Kubernetes.DNSDomain, ImageRepository: a.Kubernetes.ImageRepository, OwnDNS: charts.ProvideDNS(a.Kubernetes),
		Documents: a.Kubernetes.Config, Patches: patches,
	}
}
