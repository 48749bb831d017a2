package steps

import (
	"slices"

	"snowiz/internal/engine"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/addon/ca"
	"snowiz/internal/steps/addon/certificates"
	"snowiz/internal/steps/addon/kubecontext"
	"snowiz/internal/steps/addon/registry"
	"snowiz/internal/steps/stepid"
)

// allAddons has a line for each add-on. They run side by side once the cluster is
// installed, so that one that fails or stalls holds up only those that name it.
func allAddons(rb *Runbook) []addon.Addon {
	keys, certs, wanted := keysInUse(rb), rb.Certificates(), rb.Answers.Registry
	var registryDisk addon.Addon
	if disk := rb.distro.registryDisk; disk != nil && wanted.Enabled && wanted.StorageClass == "" {
		registryDisk.Step = disk.Step()
	}
	return []addon.Addon{
		line(stepIf(certs.NeedsCA(), ca.Step(rb.Cluster, certs.All())), keys.all, nil, nil),
		line(registryDisk, slices.Concat(keys.all, keysIf(!registry.Deployed(rb.Cluster), "proxmox")), nil, nil),
		line(stepIf(wanted.Enabled || registry.Deployed(rb.Cluster), registry.Step(rb.Cluster, rb.distro.registry)), keys.all,
			needs{stepid.CA, stepid.RegistryDisk}, nil),
		// A rotation takes the registry along, so the two must not overlap.
		line(stepIf(certs.NeedsCA(), certs.Step()), keys.all, needs{stepid.CA}, after{stepid.Registry}),
		line(stepIf(len(rb.State.Facts().Merged) > 0, kubecontext.Step(rb.Cluster)), keys.all, nil, nil),
	}
}

// An add-on does not start unless those that it needs have succeeded. It also waits for
// those that it comes after, however they end. Both may name add-ons that are not asked for.
type (
	needs []string
	after []string
)

// line is one line of the list: an add-on, the answers that it uses, and its place in the order.
func line(a addon.Addon, uses []string, needs needs, after after) addon.Addon {
	a.Uses, a.Needs, a.After = uses, needs, after
	return a
}

// stepIf makes an add-on that is only a step.
func stepIf(wanted bool, step engine.Step) addon.Addon {
	if !wanted {
		return addon.Addon{}
	}
	return addon.Addon{Step: step}
}

// addons returns the add-ons that the answers ask for, or that have something left to remove.
func addons(rb *Runbook) []addon.Addon {
	list := slices.DeleteFunc(allAddons(rb), func(a addon.Addon) bool { return a.ID == "" })
	absent := func(id string) bool {
		return !slices.ContainsFunc(list, func(a addon.Addon) bool { return a.ID == id })
	}
	for i, a := range list {
		a.Needs, a.After = slices.DeleteFunc(a.Needs, absent), slices.DeleteFunc(a.After, absent)
		list[i] = a.WithConsent(rb.Cluster)
	}
	return list
}

// addonSteps returns the add-ons' steps. They follow the install's last step.
func addonSteps(rb *Runbook, last string) (list []engine.Step) {
	for _, a := range addons(rb) {
		a.Needs = append([]string{last}, a.Needs...)
		list = append(list, a.Step)
	}
	return list
}

func addonChecks(rb *Runbook) (checks []engine.Check) {
	for _, a := range addons(rb) {
		checks = append(checks, a.Checks...)
	}
	return checks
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
