package cli

import (
	"path/filepath"
	"slices"

	"snowiz/internal/answers"
	"snowiz/internal/state"
)

// needsOf returns the saved answers that a command uses. It reads no other
// answer's file or variable, so none of them can stop it or make it wait.
func needsOf(command string) answers.Needs {
	cluster := answers.Needs{
		"cluster.name", "cluster.baseDomain", "cluster.distribution", "cluster.version",
		"host", "kubernetes.user", "node.address", "node.hostname", "registry",
	}
	machine := cluster.With("proxmox", "vm.existing", "install")
	switch command {
	case "credentials", "kubeconfig":
		return cluster
	case "kubeconfig --merge":
		return cluster.With("backup")
	case "certs":
		return cluster.With("certificates", "pki.ca")
	case "certs rotate":
		return cluster.With("certificates", "pki", "kubernetes.dnsDomain", "backup", "install")
	case "status", "stop", "start":
		return machine.With("dns.local.provider", "dns.public.provider")
	case "destroy":
		return machine.With("dns", "backup.dir", "backup.ssh")
	case "rebuild --answers":
		return answers.Needs{"cluster.name"}
	}
	return nil
}

// saved reads the needed part of the answers in a cluster's folder.
func (a *app) saved(name string, needs answers.Needs) (input, error) {
	sources := a.sources
	sources.Needs = needs
	return interruptible(a.interrupted, func() (input, error) {
		draft, resolved, problems := answers.Load(filepath.Join(a.store.Dir(name), state.AnswersFile), sources)
		// Only a rebuild minds these, even where the cluster is unfinished or destroyed.
		newBuild := slices.DeleteFunc(slices.Clone(problems), func(p answers.Problem) bool { return !p.NewBuild })
		given, err := a.accept(draft, resolved, slices.DeleteFunc(problems, func(p answers.Problem) bool { return p.NewBuild }))
		given.newBuild = newBuild
		return given, err
	})
}
