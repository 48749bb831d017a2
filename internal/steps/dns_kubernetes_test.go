package steps

import (
	"net/netip"
	"testing"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/lab/world"
	"snowiz/internal/secret"
)

func (g *dnsRig) wantDNSHealthy() {
	g.t.Helper()
	g.must(g.run())
	status, err := g.dnsStatus(g.t.Context())
	if advice := g.dnsAdvice(g.t.Context()); status != "ok" || err != nil || advice != nil || g.warnings() != "" {
		g.t.Errorf("status %q, %v; advice %v; warnings %q", status, err, advice, g.warnings())
	}
}

func TestKubernetesIsAskedOnlyForTheNamesThatItUses(t *testing.T) {
	t.Parallel()
	g := newDNSRig(t).localOnly().manual()
	g.Answers.Cluster.Distribution = answers.Kubernetes
	g.stage(overrideRow("api", "sno.lab.example", dnsNode))
	g.wantDNSHealthy()

	g.Answers.Registry = answers.Registry{Enabled: true, Hostname: "registry.apps.sno.lab.example"}
	g.must(g.run())
	g.wantText(g.warnings(), "registry.apps.sno.lab.example. IN A "+dnsNode)
	g.stage(overrideRow("registry", "apps.sno.lab.example", dnsNode))
	g.wantDNSHealthy()
}

func TestKubernetesGetsOnlyTheRecordsThatItUses(t *testing.T) {
	t.Parallel()
	g := newDNSRig(t)
	g.Answers.Cluster.Distribution = answers.Kubernetes
	g.stage(overrideRow("api-int", "sno.lab.example", dnsOther))
	g.wantOutcome(checkDNSConflict, engine.VerdictPass)
	g.wantDNSHealthy()
	g.wantOurs(localRows()[0], localRows()[1], publicRows(dnsPublic + " 300")[0])

	g.Answers.Registry = answers.Registry{Enabled: true, Hostname: "registry.apps.sno.lab.example"}
	g.wantDNSHealthy()
	g.wantOurs(append(publicRows(dnsPublic+" 300"), localRows()[0], localRows()[1], localRows()[3])...)
}

func TestKubernetesKeepsTheRecordsThatItHolds(t *testing.T) {
	t.Parallel()
	g := newDNSRig(t)
	g.must(g.run()) // the first release gave Kubernetes all of OpenShift's records
	g.Answers.Cluster.Distribution = answers.Kubernetes
	g.wantSettled()
	keys := g.Answers.DNS
	g.Answers.DNS.Local.Key, g.Answers.DNS.Public.Key = secret.Value{}, secret.Value{}
	g.wantSettled()
	g.Answers.DNS = keys

	// They follow the answers, and one that the user points at an ingress is let go without a question.
	g.Answers.DNS.Public.Address = netip.MustParseAddr("203.0.113.8")
	g.edit(func(w *world.World) { recordAt(w, world.Override, "*.apps.").Value = dnsOther })
	g.must(g.run())
	repointed := "override *.apps.sno.lab.example " + dnsOther
	g.wantOurs(append(append(localRows()[:3], repointed), publicRows("203.0.113.8 300")...)...)
	g.must(g.destroy())
	g.wantOurs(repointed)
}
