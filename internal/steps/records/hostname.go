package records

import (
	"context"
	"fmt"

	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// A node searches the domain of its host name, and with WildcardStallsInstall it does
// not install while a wildcard lies under a domain that it searches. Its default name is the
// cluster's domain, so a wildcard in the base domain would stall it. A new build
// then gets the cluster's bare name, which adds no search domain.

// mayShortenHostname reports whether the host name is still for snowiz to choose.
func (d DNS) mayShortenHostname() bool {
	return d.cluster.Answers.Node.Hostname == "" && !d.cluster.Phase().Sealed()
}

// ChooseHostname returns the host name for a new image. Without an answer from
// the resolver, the last choice stands.
func (d DNS) ChooseHostname(ctx context.Context) string {
	if domain := hostDomain(d.cluster.Answers.NodeName()); domain != "" && d.mayShortenHostname() {
		switch d.judgeSearch(ctx, domain).Verdict {
		case engine.VerdictStop:
			return cluster.ShortHostname(d.cluster.Answers.Cluster.Name)
		case engine.VerdictPass:
			return d.cluster.Answers.NodeName()
		}
	}
	return d.cluster.FirstNode().Hostname
}

// hostnameSearchDomain returns the search domain that the host name brings, if any.
func (d DNS) hostnameSearchDomain() (searchDomain, bool) {
	name, short := d.cluster.FirstNode().Hostname, cluster.ShortHostname(d.cluster.Answers.Cluster.Name)
	domain := searchDomain{verdict: engine.VerdictStop}
	switch {
	case d.mayShortenHostname():
		name, domain.verdict = d.cluster.Answers.NodeName(), engine.VerdictWarn
		domain.fix = fmt.Sprintf("a node named %s would search that domain and never install, so snowiz names it %s; nothing needs to be done", name, short)
	case d.cluster.Phase().Sealed():
		domain.fix = fmt.Sprintf("the node is named %s, so it searches that domain and does not install: remove the wildcard, "+
			"or set node.hostname: %s in %s and run `snowiz rebuild %s`", name, short, d.cluster.State.Path(state.AnswersFile), d.cluster.State.Name)
	default:
		domain.fix = fmt.Sprintf("a node named %s searches that domain, and never installs: set node.hostname to a name without a dot, such as %s, or remove the wildcard", name, short)
	}
	domain.name = hostDomain(name)
	return domain, domain.name != "" && d.needs.WildcardStallsInstall
}
