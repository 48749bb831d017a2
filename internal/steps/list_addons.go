package steps

import (
	"slices"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/addon/ca"
	"snowiz/internal/steps/addon/certificates"
	"snowiz/internal/steps/addon/kubecontext"
	"snowiz/internal/steps/addon/login"
	"snowiz/internal/steps/addon/manifests"
	"snowiz/internal/steps/addon/operators"
	"snowiz/internal/steps/addon/registry"
	"snowiz/internal/steps/addon/serving"
	"snowiz/internal/steps/addon/storage"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/stepid"
)

// allAddons has a line for each add-on. They run side by side once the cluster is
// installed, so that one that fails or stalls holds up only those that name it.
func allAddons(rb *Runbook) []addon.Addon {
	c, keys, certs, wanted := rb.Cluster, keysInUse(rb), rb.Certificates(), rb.Answers.Registry
	hasStorage := rb.Answers.Storage.Wanted()
	var registryDisk addon.Addon
	if disk := rb.distro.registryDisk; disk != nil && wanted.Enabled && wanted.StorageClass == "" && !hasStorage && !storage.Made(c) {
		registryDisk.Step = registry.DiskStep(c, *disk)
	}
	registryNeeds := needs{stepid.CA, stepid.RegistryDisk}
	if wanted.Enabled && hasStorage && (!registry.Deployed(c) || !rb.Phase().Installed()) {
		registryNeeds = append(registryNeeds, stepid.Storage)
	}
	list := slices.Concat([]addon.Addon{
		line(stepIf(certs.NeedsCA(), ca.Step(c, certs.All())), keys.all, nil, nil),
		line(rb.order.Addon(), slices.Concat([]string{"tls"}, keysIf(rb.order.HasWork(), "dns.public")), nil, nil, groupTLS),
		line(rb.serving().Addon(), slices.Concat(keys.all, []string{"tls"}), slices.Concat(needs{stepid.ACME}, keysIf(c.Answers.TLS.Issuer == answers.IssuerCA, stepid.CA)), nil),
	}, storageAndOperators(rb, keys), []addon.Addon{
		line(registryDisk, slices.Concat(keys.all, keysIf(!registry.Deployed(c), "proxmox")), nil, nil),
		line(stepIf(wanted.Enabled || registry.Deployed(c), registry.Step(c, rb.distro.registry)), keys.all, registryNeeds, after{stepid.Storage}),
		// A rotation takes the registry and the served certificate along, so they must not overlap.
		line(stepIf(certs.NeedsCA(), certs.Step()), keys.all, needs{stepid.CA}, after{stepid.Registry, stepid.TLS}),
		line(login.Addon(c), []string{"login"}, nil, nil),
		line(login.KubeadminAddon(c, rb.Backups.Renew), []string{"login", "backup"}, needs{stepid.Login}, after{stepid.TLS, stepid.Certificates}, groupLogin),
		line(stepIf(len(rb.State.View().Merged) > 0, kubecontext.Step(c)), keys.all, nil, after{stepid.TLS, stepid.Certificates}),
	})
	var all after
	for _, a := range list {
		all = append(all, a.ID)
	}
	return append(list, line(manifests.Addon(c), []string{"manifests"}, nil, all, groupManifests))
}

// storageAndOperators are in one list, because storage needs its operator, and must go before that does.
func storageAndOperators(rb *Runbook, keys keySets) []addon.Addon {
	c, lvm := rb.Cluster, stepid.Operator(answers.LVMStorage)
	uses, wanted := []string{"storage", "operators"}, rb.Answers.Storage.Wanted()
	var list []addon.Addon
	var disks []string
	for _, vm := range rb.vms.Where(cluster.Node.RunsWorkloads) {
		disk := line(stepIf(wanted, vm.Node().Step(storage.DiskStep(c, storage.Disk(c, vm)))), slices.Concat(uses, keys.proxmox, keysIf(storage.NeedsRoom(c, vm), "proxmox")), nil, nil, groupStorage)
		list, disks = append(list, disk), append(disks, disk.ID)
	}
	for _, name := range rb.operators.Packages() {
		operator := line(rb.operators.Addon(name), uses, nil, nil, groupOperators)
		if operator.ID == lvm && (wanted || storage.Made(c)) {
			operator.Groups = append(operator.Groups, string(groupStorage))
		}
		if operator.ID == lvm && !rb.operators.Wants(name) {
			operator.Needs = needs{stepid.Storage}
		}
		list = append(list, operator)
	}
	// It needs one node's disk, so that a worker that has failed does not keep the others from their storage.
	return append(list, line(storage.Addon(c, storage.Disk(c, rb.vms.First()).Device), uses, keysIf(wanted, registry.Home(c).StepID(stepid.StorageDisk), lvm), disks))
}

// machineExtras returns what the add-ons still ask of a VM.
func machineExtras(rb *Runbook, vm *machine.VM) (extras machine.Extras) {
	if vm.Node().RunsWorkloads() {
		extras.NestingStep = rb.operators.NestingStep()
	}
	if storage.NeedsRoom(rb.Cluster, vm) {
		extras.Disk = new(storage.Disk(rb.Cluster, vm))
	}
	return extras
}

// An add-on does not start unless those that it needs have succeeded. It also waits for
// those that it comes after, however they end. Both may name add-ons that are not asked for.
type (
	needs []string
	after []string
)

// line is one line of the list: an add-on, the answers that it uses, and its place in the order.
func line(a addon.Addon, uses []string, needs needs, after after, in ...groups) addon.Addon {
	a.Uses, a.Needs, a.After = uses, needs, after
	for _, group := range in {
		a.Groups = append(a.Groups, string(group))
	}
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

// addonSteps returns the add-ons' steps. They follow the install, and give each further node its chance to join or to go.
func addonSteps(rb *Runbook, install []engine.Step) (list []engine.Step) {
	var ofNodes []string
	for _, step := range install {
		if base := engine.BaseID(step.ID); step.Node != "" && (base == stepid.Join || base == stepid.Remove || base == stepid.Tidy) {
			ofNodes = append(ofNodes, step.ID)
		}
	}
	for _, a := range addons(rb) {
		if a.DuringInstall { // it needs a resolver that is not restarting, and may write to the zone of the public records
			a.Needs, a.After = []string{stepid.Preflight}, []string{stepid.LocalDNS, stepid.PublicDNS}
		} else {
			a.Needs, a.After = append([]string{stepid.Tidy}, a.Needs...), slices.Concat(a.After, ofNodes)
			if join := engine.NodeID(stepid.Join, a.Node); slices.Contains(ofNodes, join) {
				a.Needs = append(a.Needs, join)
			}
		}
		list = append(list, a.Step)
	}
	return list
}

func addonChecks(rb *Runbook) (checks []engine.Check) {
	home := registry.Home(rb.Cluster)
	minimum := func() (int, answers.Size) { return rb.distro.minimum(home) }
	for _, a := range addons(rb) {
		checks = append(checks, a.Checks...)
	}
	return append(checks, rb.operators.Checks(operators.Machine{Size: rb.vms.Of(home).Size, Minimum: minimum})...)
}

// RegistryAccess returns how to log in to the registry, or nil if there is none.
func (rb *Runbook) RegistryAccess() (*registry.Access, error) {
	return registry.AccessOf(rb.Cluster, rb.distro.registry)
}

func (rb *Runbook) serving() serving.TLS {
	return serving.TLS{Cluster: rb.Cluster, BackUp: rb.Backups.Renew}
}

// Accounts returns the users that snowiz has made.
func (rb *Runbook) Accounts() ([]login.Account, error) { return login.Accounts(rb.Cluster) }

// Certificates returns all the certificates that the answers ask for.
func (rb *Runbook) Certificates() certificates.Set {
	certs := certificates.Set{Cluster: rb.Cluster}
	if rb.Answers.Registry.Enabled {
		certs.Consumers = append(certs.Consumers, rb.distro.registry)
	}
	if rb.Answers.TLS.Issuer == answers.IssuerCA {
		certs.Consumers = append(certs.Consumers, rb.serving())
	}
	return certs
}
