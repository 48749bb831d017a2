package records_test

import (
	"net/netip"
	"testing"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/lab/world"
	"snowiz/internal/secret"
	"snowiz/internal/steps/records"
)

func (g *rig) wantDNSHealthy() {
	g.t.Helper()
	g.must(g.run())
	status, err := g.dns().Status(g.t.Context())
	if advice := g.dns().Advice(g.t.Context()); status != "ok" || err != nil || advice != nil || g.warnings() != "" {
		g.t.Errorf("status %q, %v; advice %v; warnings %q", status, err, advice, g.warnings())
	}
}

func TestKubernetesIsAskedOnlyForTheNamesThatItUses(t *testing.T) {
	t.Parallel()
	g := newRig(t).localOnly().manual()
	g.Answers.Cluster.Distribution = answers.Kubernetes
	g.addRows(overrideRow("api", "sno.lab.example", nodeAddr))
	g.wantDNSHealthy()

	g.Answers.Registry = answers.Registry{Enabled: true, Hostname: "registry.apps.sno.lab.example"}
	g.must(g.run())
	g.wantText(g.warnings(), "registry.apps.sno.lab.example. IN A "+nodeAddr)
	g.addRows(overrideRow("registry", "apps.sno.lab.example", nodeAddr))
	g.wantDNSHealthy()
}

func TestKubernetesGetsOnlyTheRecordsThatItUses(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	g.Answers.Cluster.Distribution = answers.Kubernetes
	g.addRows(overrideRow("api-int", "sno.lab.example", otherAddr))
	g.wantOutcome(records.ConflictCheck, engine.VerdictPass)
	g.wantDNSHealthy()
	g.wantOurs(localRows()[0], localRows()[1], publicRows(publicAddr + " 300")[0])

	g.Answers.Registry = answers.Registry{Enabled: true, Hostname: "registry.apps.sno.lab.example"}
	g.wantDNSHealthy()
	g.wantOurs(append(publicRows(publicAddr+" 300"), localRows()[0], localRows()[1], localRows()[3])...)
}

func TestKubernetesKeepsTheRecordsThatItHolds(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	g.must(g.run()) // the first release gave Kubernetes all of OpenShift's records
	g.Answers.Cluster.Distribution = answers.Kubernetes
	g.wantUpToDate()
	keys := g.Answers.DNS
	g.Answers.DNS.Local.Key, g.Answers.DNS.Public.Key = secret.Value{}, secret.Value{}
	g.wantUpToDate()
	g.Answers.DNS = keys

	// They follow the answers, and one that the user points at an ingress is let go without a question.
	g.Answers.DNS.Public.Address = netip.MustParseAddr("203.0.113.8")
	g.edit(func(w *world.World) { recordAt(w, world.Override, "*.apps.").Value = otherAddr })
	g.must(g.run())
	repointed := "override *.apps.sno.lab.example " + otherAddr
	g.wantOurs(append(append(localRows()[:3], repointed), publicRows("203.0.113.8 300")...)...)
	g.must(g.destroy())
	g.wantOurs(repointed)
}
