package records_test

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/lab/world"
	"snowiz/internal/secret"
	"snowiz/internal/steps/stepid"
)

func TestPublicRecordsFollowTheAnswers(t *testing.T) {
	t.Parallel()
	g := newRig(t).manual()
	before := g.describeWorld()
	g.must(g.run())
	g.wantOurs(publicRows(publicAddr + " 300")...)

	public := &g.Answers.DNS.Public
	public.TTL = 60
	g.requests()
	g.must(g.run())
	g.wantOurs(publicRows(publicAddr + " 60")...)
	public.Address = netip.MustParseAddr("203.0.113.8")
	g.must(g.run())
	g.wantOurs(publicRows("203.0.113.8 60")...)
	if _, writes := g.requests(); len(writes) != 4 || slices.ContainsFunc(writes, func(w string) bool { return !strings.HasPrefix(w, "PUT") }) {
		t.Errorf("want four updates, got %v", writes)
	}
	public.Address = netip.MustParseAddr("2001:db8::7")
	g.must(g.run())
	g.wantOurs(publicRows("2001:db8::7 60")...)

	public.URL = "https://" + world.DMEName + ":443/V2.0"
	g.must(g.run())
	g.wantOurs(publicRows("2001:db8::7 60")...)

	g.Answers.Cluster.BaseDomain = "home.example.net"
	g.must(g.run())
	g.wantOurs("dme api.sno.home.example.net 2001:db8::7 60", "dme *.apps.sno.home.example.net 2001:db8::7 60")
	g.wantUpToDate()
	g.wantDestroyedTo(before)
}

func TestPublicRecordOnALaterPageIsFound(t *testing.T) {
	t.Parallel()
	g := newRig(t).manual()
	g.edit(func(w *world.World) { w.DME.PageSize = 2 })
	var rows []world.Record
	for i := range 7 {
		rows = append(rows, publicRow(fmt.Sprint("host", i), publicAddr))
	}
	g.addRows(append(rows, publicRow("api.sno", "203.0.113.9"))...)
	before := g.describeWorld()
	g.Yes = true
	g.must(g.run())
	g.wantOurs(publicRows(publicAddr + " 300")[1])
	g.wantDestroyedTo(before)
}

func TestClockSkewIsCorrected(t *testing.T) {
	t.Parallel()
	for _, skew := range []time.Duration{48 * time.Second, -6 * time.Hour} {
		g := newRig(t).manual()
		g.edit(func(w *world.World) { w.DME.Skew = skew })
		g.must(g.run())
		g.wantOurs(publicRows(publicAddr + " 300")...)
	}
}

func TestRateLimitIsWaitedOutOrNamed(t *testing.T) {
	t.Parallel()
	g := newRig(t).manual()
	g.edit(func(w *world.World) { w.DME.Limit = 0 })
	g.wantOutcome("public-dns", engine.VerdictNotChecked, "150 requests")
	g.wantFailure(g.run(), engine.ClassFailed, "150 requests", "five minutes")

	// The limit strikes as the first record is about to be written, and lifts once snowiz says that it waits.
	g.edit(func(w *world.World) { w.DME.Limit = 1 << 20 })
	g.killNow = func() bool {
		g.killNow = nil
		g.edit(func(w *world.World) { w.DME.Limit = 0 })
		return false
	}
	waited := false
	stream := engine.NewStream(func(text string) string { return text }, func(e engine.Event) {
		if e.Kind == engine.KindProgress && strings.Contains(e.Text, "150 requests") {
			waited = true
			g.edit(func(w *world.World) { w.DME.Limit = 1 << 20 })
		}
	})
	g.must(g.dns().PublicStep(stepid.Preflight).Apply(t.Context(), stream.Reporter(stepid.PublicDNS)))
	g.wantOurs(publicRows(publicAddr + " 300")...)
	if !waited {
		t.Error("the limit was never met")
	}
}

func TestPublicZoneCheck(t *testing.T) {
	t.Parallel()
	cname, v6 := publicRow("api.sno", "www"), publicRow("api.sno", "2001:db8::9")
	cname.Type, v6.Type = "CNAME", "AAAA"
	for name, c := range map[string]struct {
		stage   func(*rig)
		verdict engine.Verdict
		text    string
	}{
		"no zone":           {func(g *rig) { g.Answers.Cluster.BaseDomain = "other.example" }, engine.VerdictStop, "no zone named sno.other.example or other.example"},
		"wrong secret":      {func(g *rig) { g.Answers.DNS.Public.Secret = secret.New("wrong") }, engine.VerdictStop, "dns.public.secret"},
		"CNAME":             {func(g *rig) { g.addRows(cname) }, engine.VerdictStop, "is a CNAME"},
		"ANAME":             {func(g *rig) { g.addRows(typed("ANAME", publicRow("api.sno", "www"))) }, engine.VerdictStop, "is an ANAME for www"},
		"HTTPRED":           {func(g *rig) { g.addRows(typed("HTTPRED", publicRow("*.apps.sno", "https://www.lab.example"))) }, engine.VerdictStop, "is an HTTPRED"},
		"cluster delegated": {func(g *rig) { g.addRows(typed("NS", publicRow("sno", "ns.example.net."))) }, engine.VerdictStop, "sno.lab.example is delegated to ns.example.net"},
		"apps delegated":    {func(g *rig) { g.addRows(typed("NS", publicRow("apps.sno", "ns.example.net."))) }, engine.VerdictStop, "apps.sno.lab.example is delegated"},
		"unrelated NS records": {func(g *rig) {
			g.addRows(typed("NS", publicRow("", "ns.example.net.")), typed("NS", publicRow("dev.sno", "ns.example.net.")))
		}, engine.VerdictPass, ""},
		"vanity name servers": {func(g *rig) { g.edit(func(w *world.World) { w.DME.Zones[0].Vanity = []string{"ns1.lab.example"} }) }, engine.VerdictPass, ""},
		"round robin":         {func(g *rig) { g.addRows(publicRow("api.sno", publicAddr), publicRow("api.sno", "203.0.113.9")) }, engine.VerdictStop, "several records"},
		"AAAA":                {func(g *rig) { g.addRows(v6) }, engine.VerdictWarn, "2001:db8::9"},
		"delegated":           {func(g *rig) { g.edit(func(w *world.World) { w.DME.Zones[0].Elsewhere = true }) }, engine.VerdictWarn, "ns1.registrar.example"},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t).manual()
			c.stage(g)
			g.wantOutcome("public-dns", c.verdict, c.text)
			g.Yes = true
			if err := g.run(); (err != nil) != (c.verdict == engine.VerdictStop) {
				t.Errorf("the step returned %v", err)
			}
			if c.verdict == engine.VerdictStop {
				g.wantOurs()
			}
		})
	}
}

func TestOwnRecordWithFailoverIsChangedOnlyWithConsent(t *testing.T) {
	t.Parallel()
	g := newRig(t).manual()
	g.must(g.run())
	g.edit(func(w *world.World) { r := w.Records[len(w.Records)-1]; r.Failover, r.Value = true, "203.0.113.9" })
	g.wantFailure(g.run(), engine.ClassRefused, "failover")
}

func TestDestroyAfterTheZoneWasDeleted(t *testing.T) {
	t.Parallel()
	g := newRig(t).manual()
	g.must(g.run())
	g.edit(func(w *world.World) { w.DME.Zones = w.DME.Zones[1:] })
	g.must(g.destroy())
	g.wantText(g.warnings(), "no zone named lab.example")
}

func TestZoneServersDecideAndAnInterceptingResolverDoesNot(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	g.must(g.run())
	redirect := func(to *rig, server string) {
		g.Net.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			if network == "udp" && strings.HasPrefix(address, "198.51.100.") {
				return to.dial(ctx, network, server+":53")
			}
			return g.dial(ctx, network, address)
		}
	}
	redirect(g, world.FirewallAddr)
	g.must(g.run())
	g.wantText(g.warnings(), "a resolver on the way")

	redirect(newRig(t), world.NameServers()[0].Addr) // a server that has not got the records
	g.Pace.Poll = time.Microsecond
	g.wantFailure(g.run(), engine.ClassFailed, "the records are saved, but", "no address for api.sno.lab.example")
}
