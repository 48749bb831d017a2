package records_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/lab/world"
)

func addresses(name string, values ...string) []dns.Record {
	var records []dns.Record
	for _, value := range values {
		records = append(records, dns.Address(name, netip.MustParseAddr(value)))
	}
	return records
}

func (g *rig) wantWrites(methods ...string) {
	g.t.Helper()
	_, writes := g.requests()
	if !slices.EqualFunc(writes, methods, strings.Contains) {
		g.t.Errorf("got the writes %v, want %v", writes, methods)
	}
}

func TestSeveralAddressesForAName(t *testing.T) {
	t.Parallel()
	const name = "nodes.sno.lab.example"
	g := newRig(t)
	before := g.describeWorld()
	runWith := func(values ...string) {
		t.Helper()
		g.extra.Local, g.extra.Public = addresses(name, values...), addresses(name, values...)
		g.requests()
		g.must(g.run())
		want := allRows()
		for _, value := range values {
			want = append(want, "override "+name+" "+value, "dme "+name+" "+value+" 300")
		}
		g.wantOurs(want...)
	}
	runWith("192.0.2.51", "192.0.2.52")
	g.wantUpToDate()
	runWith("192.0.2.53", "192.0.2.52")
	g.wantWrites("setHostOverride", "reconfigure", "PUT")
	runWith("192.0.2.53")
	g.wantWrites("delHostOverride", "reconfigure", "DELETE")
	runWith("192.0.2.53", "192.0.2.54")

	// Both addresses are saved, and only one is served.
	g.edit(func(w *world.World) {
		w.OPNsense.Unbound.Data = slices.DeleteFunc(w.OPNsense.Unbound.Data, func(rr world.RR) bool { return rr.Value == "192.0.2.54" })
	})
	plan, err := engine.Plan(t.Context(), g.steps())
	g.must(err)
	g.wantText(plan[1].Why, "with 192.0.2.53, not 192.0.2.53 and 192.0.2.54")
	g.wantDestroyedTo(before)
}

func TestTXTValuesKeepTheirTextAndLeaveOthersAlone(t *testing.T) {
	t.Parallel()
	const name = "_acme-challenge.api.sno.lab.example"
	g := newRig(t).manual()
	g.addRows(typed("TXT", publicRow("_acme-challenge.api.sno", `"somebody else's"`)))
	before := g.describeWorld()
	row := func(value string) string { return "dme " + name + " " + value + " 300" }
	long := strings.Repeat("Long", 70)
	g.extra.Public = []dns.Record{dns.Text(name, "Ab-Cd_9."), dns.Text(name, "ab-cd_9."), dns.Text(name, `say "Hi"; \ now`), dns.Text(name, long)}
	g.must(g.run())
	g.wantOurs(append(publicRows(publicAddr+" 300"),
		row(`"Ab-Cd_9."`), row(`"ab-cd_9."`), row(`"say \"Hi\"; \\ now"`), row(`"`+long[:255]+`" "`+long[255:]+`"`))...)
	if strings.Contains(g.warnings(), "not checked by a query") {
		t.Errorf("warnings: %s", g.warnings())
	}
	g.wantUpToDate()

	g.extra.Public = g.extra.Public[:2]
	g.must(g.run())
	g.wantWrites("DELETE", "DELETE")

	// A value that somebody has changed is theirs. Ours is added again, which needs no consent.
	g.edit(func(w *world.World) { w.Records[len(w.Records)-1].Value = `"changed"` })
	g.must(g.run())
	g.wantOurs(append(publicRows(publicAddr+" 300"), row(`"Ab-Cd_9."`), row(`"ab-cd_9."`), row(`"changed"`))...)
	g.edit(func(w *world.World) {
		w.Records = slices.DeleteFunc(w.Records, func(r *world.Record) bool { return r.Value == `"changed"` })
	})
	g.wantDestroyedTo(before)
}

func TestSeveralValuesKilledAtAnyPoint(t *testing.T) {
	t.Parallel()
	const name = "two.sno.lab.example"
	g := newRig(t).manual()
	before := g.describeWorld()
	g.extra.Public = append(addresses(name, "203.0.113.1", "203.0.113.2"), dns.Text(name, "One"), dns.Text(name, "Two"))
	want := publicRows(publicAddr + " 300")
	for _, record := range g.extra.Public {
		want = append(want, "dme "+name+" "+record.Value+" 300")
	}
	for point := 0; g.killedAt(point, g.run); point += killStride() {
		g.must(g.run())
		g.wantOurs(want...)
		g.wantDestroyedTo(before)
	}
	g.wantOurs(want...)
}

func TestTypeThatAProviderLacksIsRefusedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	g := newRig(t).localOnly()
	g.extra.Local = []dns.Record{dns.Text("note.sno.lab.example", "x")}
	g.wantFailure(g.run(), engine.ClassInvalid, "TXT", "OPNsense")
	g.wantWrites()
}
