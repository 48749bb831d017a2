package steps

import (
	"context"
	"slices"

	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon/ca"
	"snowiz/internal/steps/addon/certificates"
	"snowiz/internal/steps/addon/registry"
	"snowiz/internal/steps/cluster"
)

// addonSteps returns the add-ons that the answers ask for once the cluster runs. Each of
// these needs all before it, so that --only cannot skip over a pending change of CA.
func (in *Install) addonSteps(after string) []engine.Step {
	var list []engine.Step
	needs := []string{after}
	add := func(wanted bool, step engine.Step) {
		if wanted {
			step.Needs = slices.Clone(needs)
			list, needs = append(list, step), append(needs, step.ID)
		}
	}
	certs := in.Certificates()
	add(certs.NeedsCA(), ca.Step(in.Cluster, certs.All()))
	add(in.wantsRegistryDisk(), in.registryDisk().Step())
	add(in.Answers.Registry.Enabled || registry.Deployed(in.Cluster), registry.Step(in.Cluster, in.registryBackend()))
	add(certs.NeedsCA(), certs.Step())
	return list
}

// registryBackend is the only place where the registry depends on the distribution.
func (in *Install) registryBackend() registry.Backend {
	if in.Answers.IsOpenShift() {
		return registry.Operator{Cluster: in.Cluster, Device: in.registryDisk().Device}
	}
	node := registry.Node{Connect: in.nodeHost, RequireMarker: in.requireMarker}
	if !in.FirstNode().IsVM() {
		node.ToReset = in.ownedCluster
	}
	return registry.Standalone{Cluster: in.Cluster, Node: node}
}

func (in *Install) registryDisk() registry.Disk {
	return registry.Disk{Cluster: in.Cluster, VM: in.machine()}
}

func (in *Install) wantsRegistryDisk() bool {
	return in.Answers.Registry.Enabled && in.Answers.Registry.StorageClass == "" && in.Answers.IsOpenShift()
}

// requireMarker refuses a Kubernetes node that is not of this install.
func (in *Install) requireMarker(ctx context.Context) error {
	report, err := in.inspect(ctx)
	if err == nil && report.Owner.Install != in.State.Facts().InstallID {
		return engine.Refused("%s does not carry this cluster's marker", report.Hostname).WithHint("check that host.ssh names the right machine")
	}
	return err
}

// RegistryAccess returns how to log in to the registry, or nil if there is none.
func (in *Install) RegistryAccess() (*registry.Access, error) {
	return registry.AccessOf(in.Cluster, in.registryBackend())
}

// Certificates returns all the certificates that the answers ask for.
func (in *Install) Certificates() certificates.Set {
	certs := certificates.Set{Cluster: in.Cluster}
	if in.Answers.Registry.Enabled {
		certs.Consumers = append(certs.Consumers, in.registryBackend())
	}
	return certs
}

// addonSummary says how to use the registry and the CA. It holds no secret.
func (in *Install) addonSummary() (rows []cluster.Row) {
	if access, _ := in.RegistryAccess(); access != nil {
		rows = []cluster.Row{{Label: "Registry", Value: access.Host}, {Label: "Registry login", Value: access.Login}}
	}
	if in.Certificates().NeedsCA() && in.State.Has(state.CAFile) {
		rows = append(rows, ca.SummaryRow(in.Cluster))
	}
	return rows
}

// BeginRotation is certificates.Set.BeginRotation, after a check that the rotation can be finished.
func (in *Install) BeginRotation(ctx context.Context, replaceCA bool) (resumed bool, err error) {
	certs := in.Certificates()
	if !certs.NeedsCA() {
		return false, engine.Failed("the cluster %s has no certificates from snowiz", in.State.Name).
			WithHint("set registry.enabled or list certificates in its answers, and run the install again")
	}
	if err := in.RequireInstalled(); err != nil {
		return false, err
	}
	if err := in.RefuseOutdated(ctx); err != nil {
		return false, err
	}
	client, err := in.Kube()
	if err != nil {
		return false, err
	}
	if _, err := client.Nodes(ctx); err != nil {
		return false, engine.Failed("the cluster does not answer: %w", err).WithHint("if it is off, `snowiz start %s` brings it up", in.State.Name)
	}
	return certs.BeginRotation(replaceCA)
}

// RotationSteps returns the steps that carry a rotation out. A new CA is in the
// backup before anything relies on it.
func (in *Install) RotationSteps() []engine.Step {
	certs := in.Certificates()
	list := []engine.Step{ca.Step(in.Cluster, certs.All()), certs.Step()}
	if in.Answers.Backup.Dir != "" {
		list = []engine.Step{list[0], in.backup(), list[1], in.finalBackup(nil)}
	}
	var before []string
	for i := range list {
		list[i].Needs, before = before, []string{list[i].ID}
	}
	return list
}
