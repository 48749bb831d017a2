package steps

import (
	"context"
	"fmt"

	"snowiz/internal/engine"
	"snowiz/internal/state"
)

// An OpenShift node searches the domain of its host name, and does not install
// while a wildcard lies under a domain that it searches. Its default name is the
// cluster's domain, so a wildcard in the base domain would stall it. A new build
// then gets the cluster's bare name, which adds no search domain.

// shortHostname returns the cluster's name as a host name. The node's agent refuses a single character.
func shortHostname(cluster string) string {
	if len(cluster) < 2 {
		return "node-" + cluster
	}
	return cluster
}

// nodeName returns the host name that the node has, or that the last build gave it.
func (in *Install) nodeName() string {
	if in.Answers.Node.Hostname == "" && in.State.Facts().Build.ShortHostname {
		return shortHostname(in.Answers.Cluster.Name)
	}
	return in.Answers.NodeName()
}

// mayShortenHostname reports whether the host name is still for snowiz to choose.
func (in *Install) mayShortenHostname() bool {
	return in.Answers.Node.Hostname == "" && !in.State.Facts().Sealed()
}

// chooseHostname returns the host name for a new image. Without an answer from
// the resolver, the last choice stands.
func (in *Install) chooseHostname(ctx context.Context) string {
	if domain := hostDomain(in.Answers.NodeName()); domain != "" && in.mayShortenHostname() {
		switch in.judgeSearch(ctx, domain).Verdict {
		case engine.VerdictStop:
			return shortHostname(in.Answers.Cluster.Name)
		case engine.VerdictPass:
			return in.Answers.NodeName()
		}
	}
	return in.nodeName()
}

// hostnameSearchDomain returns the search domain that the host name brings, if any.
func (in *Install) hostnameSearchDomain() (searchDomain, bool) {
	name, short := in.nodeName(), shortHostname(in.Answers.Cluster.Name)
	d := searchDomain{verdict: engine.VerdictStop}
	switch {
	case in.mayShortenHostname():
		name, d.verdict = in.Answers.NodeName(), engine.VerdictWarn
		d.fix = fmt.Sprintf("a node named %s would search that domain and never install, so snowiz names it %s; nothing needs to be done", name, short)
	case in.State.Facts().Sealed():
		d.fix = fmt.Sprintf("the node is named %s, so it searches that domain and does not install: remove the wildcard, "+
			"or set node.hostname: %s in %s and run `snowiz rebuild %s`", name, short, in.State.Path(state.AnswersFile), in.State.Name)
	default:
		d.fix = fmt.Sprintf("a node named %s searches that domain, and never installs: set node.hostname to a name without a dot, such as %s, or remove the wildcard", name, short)
	}
	d.name = hostDomain(name)
	return d, d.name != "" && in.Answers.IsOpenShift()
}
