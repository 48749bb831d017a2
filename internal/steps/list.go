package steps

import (
	"slices"

	"snowiz/internal/engine"
	"snowiz/internal/steps/addon/kubecontext"
	"snowiz/internal/steps/machine"
)

// Steps returns the whole install, each step after those that it needs. The
// preflight step runs the checks that it is given.
func (in *Install) Steps(checks []engine.Check) []engine.Step {
	steps := []engine.Step{in.preflight(checks)}
	if in.Answers.IsOpenShift() {
		steps = append(steps, in.openShiftSteps()...)
	} else {
		steps = append(steps, in.kubernetesSteps()...)
	}
	last := steps[len(steps)-1].ID
	steps = append(steps, in.addonSteps(last)...)
	if len(in.State.Facts().Merged) > 0 {
		merged := kubecontext.Step(in.Cluster)
		merged.Needs = []string{last}
		steps = append(steps, merged)
	}
	if in.Answers.Backup.Dir != "" {
		steps = append(steps, in.finalBackup(steps))
	}
	return steps
}

func (in *Install) openShiftSteps() []engine.Step {
	// A rebuild has its image ready before it touches the old cluster's disks.
	vm := in.vm()
	if in.State.Facts().Replacing.Build != "" {
		vm.Needs = append(vm.Needs, Upload)
	}
	return engine.Sort(withRootFS(in, []engine.Step{
		in.tools(),
		vm,
		in.localDNS(),
		in.publicDNS(),
		in.image(),
		in.upload(),
		in.attach(),
		in.seal(),
		in.backup(),
		in.boot(),
		in.install(),
		in.tidy(),
	}))
}

// Checks returns every check that has something left to protect.
func (in *Install) Checks() []engine.Check {
	return slices.Concat(machine.Checks(in.machine()), in.openShiftChecks(), in.kubernetesChecks(), in.dnsChecks(), in.commonChecks(), []engine.Check{in.Backups().CredentialsCheck()})
}
