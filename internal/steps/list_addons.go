package steps

import (
	"slices"

	"snowiz/internal/engine"
	"snowiz/internal/steps/addon/ca"
	"snowiz/internal/steps/addon/certificates"
	"snowiz/internal/steps/addon/kubecontext"
	"snowiz/internal/steps/addon/registry"
)

// addonSteps returns the add-ons that the answers ask for. They follow the install's last step.
func addonSteps(rb *Runbook, last string) []engine.Step {
	keys, certs, wanted := keysInUse(rb), rb.Certificates(), rb.Answers.Registry
	steps := chain{needs: []string{last}} // so that --only cannot skip over a pending change of CA
	if certs.NeedsCA() {
		steps.add(ca.Step(rb.Cluster, certs.All()), noGroup, keys.all)
	}
	if disk := rb.distro.registryDisk; disk != nil && wanted.Enabled && wanted.StorageClass == "" {
		steps.add(disk.Step(), noGroup, slices.Concat(keys.all, keysIf(!registry.Deployed(rb.Cluster), "proxmox")))
	}
	if wanted.Enabled || registry.Deployed(rb.Cluster) {
		steps.add(registry.Step(rb.Cluster, rb.distro.registry), noGroup, keys.all)
	}
	if certs.NeedsCA() {
		steps.add(certs.Step(), noGroup, keys.all)
	}
	if len(rb.State.Facts().Merged) > 0 {
		return append(steps.list, entry(kubecontext.Step(rb.Cluster), noGroup, keys.all, last))
	}
	return steps.list
}

// RegistryAccess returns how to log in to the registry, or nil if there is none.
func (rb *Runbook) RegistryAccess() (*registry.Access, error) {
	return registry.AccessOf(rb.Cluster, rb.distro.registry)
}

// Certificates returns all the certificates that the answers ask for.
func (rb *Runbook) Certificates() certificates.Set {
	certs := certificates.Set{Cluster: rb.Cluster}
	if rb.Answers.Registry.Enabled {
		certs.Consumers = append(certs.Consumers, rb.distro.registry)
	}
	return certs
}
