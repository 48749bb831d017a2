package steps

import (
	"context"

	"snowiz/internal/engine"
	"snowiz/internal/kubeadm"
	"snowiz/internal/steps/addon/charts"
)

func (in *Install) kubeadmConfig() engine.Step {
	const todo = "write " + kubeadm.ConfigFile
	return engine.Step{
		ID: KubeadmConfig, Title: "Configuration",
		Observe: in.observeNode(todo, func(_ context.Context, report kubeadm.Report) (engine.Finding, error) {
			// Its answers are frozen by then, and another release of snowiz may write them differently.
			if in.complete() && report.Has(kubeadm.ConfigFile) {
				return engine.Done("%s", kubeadm.ConfigFile), nil
			}
			config, err := in.renderKubeadm(report)
			if err != nil || !report.Configured(config) {
				return engine.Todo(todo), err
			}
			return engine.Done("%s", kubeadm.ConfigFile), nil
		}),
		Apply: in.changeNode(func(ctx context.Context, node kubeadm.Node, seen kubeadm.Report) error {
			config, err := in.renderKubeadm(seen)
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

func (in *Install) renderKubeadm(report kubeadm.Report) (kubeadm.Config, error) {
	token, err := in.token()
	if err != nil {
		return kubeadm.Config{}, err
	}
	settings := in.kubeadmSettings()
	settings.Token, settings.SystemdCgroup = token, report.SystemdCgroup
	config, err := settings.Render()
	if err != nil {
		return config, engine.Invalid("%w", err)
	}
	return config, nil
}

// kubeadmSettings returns the settings that are known without the node.
func (in *Install) kubeadmSettings() kubeadm.Settings {
	a, facts := in.Answers, in.State.Facts()
	patches := map[string][]byte{}
	for _, file := range a.Kubernetes.Patches {
		patches[file.Name] = file.Data
	}
	return kubeadm.Settings{
		ClusterName: a.Cluster.Name, NodeName: facts.Kubeadm.NodeName, Version: facts.Release.Version,
		Address: in.address(), APIName: "api." + a.Cluster.Domain(), SharedEndpoint: facts.Kubeadm.SharedEndpoint,
		Pods: a.Network.Pods, Services: a.Network.Services, HostPrefix: a.Network.HostPrefix,
		DNSDomain: a.Kubernetes.DNSDomain, ImageRepository: a.Kubernetes.ImageRepository, OwnDNS: charts.ProvideDNS(a.Kubernetes),
		Documents: a.Kubernetes.Config, Patches: patches,
	}
}
