package steps

import (
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/stepid"
)

// Steps returns the whole install, each step after those that it needs. The
// preflight step runs the checks that it is given.
func (rb *Runbook) Steps(checks []engine.Check) []engine.Step {
	list := withSnapshotsDeleted(rb, rb.distro.steps(preflightStep(rb.Cluster, checks)))
	list = append(list, addonSteps(rb, list)...)
	if rb.Answers.Backup.Dir == "" {
		return list
	}
	final := entry(rb.Backups.FinalStep(), groupSNO, keysInUse(rb).all, stepid.Backup)
	for _, step := range list {
		final.After = append(final.After, step.ID)
	}
	return append(list, final)
}

// Checks returns every check of an install. Those with nothing left to protect are marked so.
func (rb *Runbook) Checks() []engine.Check {
	checks := slices.Concat(
		machine.Checks(rb.vms, func(vm *machine.VM) machine.Extras { return machineExtras(rb, vm) }), rb.distro.Checks(), rb.dns.Checks(), machine.AddressChecks(rb.vms),
		[]engine.Check{rangesCheck(rb.Cluster), rb.Backups.WritableCheck(), rb.Backups.CredentialsCheck()}, addonChecks(rb))
	for _, node := range rb.DepartedNodes() {
		checks = append(checks, rb.distro.removal(node).Checks()...)
	}
	return engine.MergeChecks(checks)
}

// groups are the further names by which --only and --skip select a step, separated by spaces.
type groups string

// The groups. Their names are a public contract.
const (
	noGroup       groups = ""
	groupProxmox  groups = "proxmox"
	groupOPNsense groups = "opnsense" // the local DNS, whatever its provider
	groupDNS      groups = "dns"
	groupSNO      groups = "sno"
	groupKubeadm  groups = "kubeadm" // all that is done on and in a Kubernetes node

	// The groups of the add-ons. Each also selects the step of its own name.
	groupStorage   groups = "storage"
	groupOperators groups = "operators"
	groupTLS       groups = "tls"
	groupLogin     groups = "login"
	groupManifests groups = "manifests"
)

// entry is one line of a list: a step, its groups, the answers that it uses, and the steps that it needs.
func entry(step engine.Step, in groups, uses []string, needs ...string) engine.Step {
	step.Groups, step.Uses, step.Needs = strings.Fields(string(in)), uses, needs
	return step
}

// chain builds a list in which each step needs all before it. A step that is
// done only because nothing is wanted of it then hides no earlier one from --only.
type chain struct {
	list  []engine.Step
	needs []string
	after []string // each further step also waits for these, however they end
}

func (c *chain) add(step engine.Step, in groups, uses []string) {
	c.list = append(c.list, waitingFor(entry(step, in, uses, slices.Clone(c.needs)...), c.after...))
	c.needs = append(c.needs, step.ID)
}
