package steps

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps/records"
)

// DNSNeeds returns what the answers' distribution asks of DNS.
func DNSNeeds(a *answers.Answers) records.Needs {
	if a.IsOpenShift() {
		return openShiftDNS(a)
	}
	return kubernetesDNS(a)
}

// openShiftDNS asks for every name. The node pulls the release from its mirrors, if it has any.
func openShiftDNS(a *answers.Answers) records.Needs {
	needs := records.Needs{InternalAPI: true, Apps: []string{"*.apps." + a.Cluster.Domain()}, WildcardStallsInstall: true}
	for _, m := range a.Image.Mirrors {
		if slices.ContainsFunc([]string{"quay.io/openshift-release-dev", "quay.io/okd"}, func(release string) bool {
			return strings.HasPrefix(m.Source, release) || strings.HasPrefix(release, m.Source)
		}) {
			needs.Registries = append(needs.Registries, m.Mirrors...)
		}
	}
	if needs.Registries == nil {
		needs.Registries = []string{"quay.io"}
	}
	return needs
}

// kubernetesDNS asks only for those names below apps that the registry and the certificates have.
func kubernetesDNS(a *answers.Answers) records.Needs {
	var names []string
	if a.Registry.Enabled {
		names = append(names, a.Registry.Hostname)
	}
	for _, c := range a.Certificates {
		names = append(names, c.Hostnames...)
	}
	slices.Sort(names)
	return records.Needs{
		Apps:       slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !dns.Below(name, "apps."+a.Cluster.Domain()) }),
		Registries: []string{cmp.Or(a.Kubernetes.ImageRepository, "registry.k8s.io")},
	}
}

func (in *Install) dns() records.DNS { return records.New(in.Cluster, DNSNeeds(in.Answers)) }

func (in *Install) localDNS() engine.Step     { return in.dns().LocalStep(Preflight) }
func (in *Install) publicDNS() engine.Step    { return in.dns().PublicStep(Preflight) }
func (in *Install) dnsChecks() []engine.Check { return in.dns().Checks() }
func (in *Install) nodeName() string          { return in.FirstNode().Hostname }

func (in *Install) chooseHostname(ctx context.Context) string      { return in.dns().ChooseHostname(ctx) }
func (in *Install) dnsAdvice(ctx context.Context) []engine.Warning { return in.dns().Advice(ctx) }
func (in *Install) dnsStatus(ctx context.Context) (string, error)  { return in.dns().Status(ctx) }

// SettleResolver is records.DNS.RecoverResolver.
func (in *Install) SettleResolver(ctx context.Context, r *engine.Reporter) error {
	return in.dns().RecoverResolver(ctx, r)
}

// RecordsLeft is records.Left.
func RecordsLeft(facts state.DNS) []string { return records.Left(facts) }
