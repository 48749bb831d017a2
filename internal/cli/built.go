package cli

import (
	"snowiz/internal/answers"
	"snowiz/internal/engine"
)

// isBuilt reports whether the answers name a cluster that is already built.
// The problems that stop only a new build do not lock anyone out of it.
func (a *app) isBuilt(resolved *answers.Answers) bool {
	if resolved.Cluster.Name == "" {
		return false
	}
	cluster, err := a.store.OpenReadOnly(resolved.Cluster.Name)
	if err != nil {
		return false
	}
	facts := cluster.Facts()
	return facts.Domain == resolved.Cluster.Domain() && (facts.Sealed() || facts.Replacing.Build != "")
}

// rebuildWarnings words those problems for a cluster that is built.
func rebuildWarnings(problems answers.Problems) (warnings []engine.Warning) {
	for _, p := range problems {
		warnings = append(warnings, engine.Warning{Text: p.Key + ": " + p.Text, Hint: "the cluster is already built, so this stops only a rebuild"})
	}
	return warnings
}

// wizardSources lets the wizard review such a cluster's answers too.
func (a *app) wizardSources() answers.Sources {
	sources := a.sources
	sources.Built = a.isBuilt
	return sources
}
