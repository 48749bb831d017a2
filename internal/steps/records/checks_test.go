package records_test

import (
	"net/netip"
	"testing"
	"time"

	"github.com/google/uuid"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/lab/world"
	"snowiz/internal/secret"
	"snowiz/internal/state"
	"snowiz/internal/steps/records"
)

func TestHealthyDNSRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	g.Answers.Node.SearchDomains = []string{world.Domain, "sno.lab.example"}
	checksPass := func() {
		t.Helper()
		for _, o := range engine.RunChecks(t.Context(), g.dns().Checks(), g.Pace.Check) {
			if o.Verdict != engine.VerdictPass {
				t.Errorf("%+v", o)
			}
		}
	}
	checksPass()
	plan, err := engine.Plan(t.Context(), g.steps())
	g.must(err)
	g.wantText(plan[1].Why+plan[2].Why, "add api-int.sno.lab.example → "+nodeAddr, "add *.apps.sno.lab.example → "+publicAddr)
	if _, writes := g.requests(); writes != nil || !g.State.Facts().DNS.IsZero() {
		t.Errorf("the checks and the plan wrote: %v", writes)
	}

	g.must(g.run())
	g.wantOurs(allRows()...)
	checksPass()
	status, err := g.dns().Status(t.Context())
	if advice := g.dns().Advice(t.Context()); err != nil || status != "ok" || advice != nil || g.warnings() != "" {
		t.Errorf("status %q, %v; advice %v; warnings %q", status, err, advice, g.warnings())
	}
	g.requests()
	g.must(g.dns().RecoverResolver(t.Context(), nil))
	if all, _ := g.requests(); all != nil {
		t.Errorf("with nothing to recover: %v", all)
	}
}

func TestDNSChecks(t *testing.T) {
	t.Parallel()
	const apps, stop, warn, pass = "apps.sno.lab.example", engine.VerdictStop, engine.VerdictWarn, engine.VerdictPass
	rows := func(records ...world.Record) func(*rig) { return func(g *rig) { g.addRows(records...) } }
	upstream := func(g *rig, name, kind, value string) {
		g.edit(func(w *world.World) {
			w.Network.Upstream = append(w.Network.Upstream, world.RR{Name: name, Type: kind, Value: value})
		})
	}
	firewall := func(change func(*world.OPNsense)) func(*rig) {
		return func(g *rig) {
			g.edit(func(w *world.World) { change(&w.OPNsense) })
			g.addRows()
		}
	}
	disabled := overrideRow("console", apps, otherAddr)
	disabled.Disabled = true
	for _, c := range []struct {
		name, check string
		stage       func(*rig)
		verdict     engine.Verdict
		text        string
	}{
		{"public wildcard", "dns-wildcard", func(g *rig) { upstream(g, "*.lab.example", "A", publicAddr) }, stop, "192.0.2.1 answers snowiz-"},
		{"IPv6 wildcard", "dns-wildcard", func(g *rig) { upstream(g, "*.sno.lab.example", "AAAA", "2001:db8::9") }, stop, "with 2001:db8::9"},
		{"wildcard at the second resolver", "dns-wildcard", func(g *rig) {
			g.addRows(overrideRow("*", "sno.lab.example", otherAddr))
			g.Answers.Node.Nameservers = []netip.Addr{netip.MustParseAddr(otherAddr), netip.MustParseAddr(world.FirewallAddr)}
		}, stop, "with " + otherAddr},
		{"wildcard for Kubernetes", "dns-wildcard", func(g *rig) {
			upstream(g, "*.lab.example", "A", publicAddr)
			g.Answers.Cluster.Distribution = answers.Kubernetes
		}, warn, publicAddr},
		{"wildcard after the install", "dns-wildcard", func(g *rig) {
			upstream(g, "*.lab.example", "A", publicAddr)
			g.must(g.State.Update(func(f *state.Facts) { f.Completed = time.Now() }))
		}, "", ""},
		{"search domain", "search-domain", func(g *rig) {
			upstream(g, "*.example.net", "A", publicAddr)
			g.Answers.Node.SearchDomains = []string{world.Domain, "example.net"}
		}, stop, "any name under example.net"},
		{"apps as search domain", "search-domain", func(g *rig) { g.Answers.Node.SearchDomains = []string{apps} }, stop, "own wildcard"},

		{"row below apps", records.ConflictCheck, rows(overrideRow("console", apps, nodeAddr)), stop, "console.apps.sno.lab.example (a host override)"},
		{"dotted row below apps", records.ConflictCheck, rows(overrideRow("Console.apps.sno", world.Domain, nodeAddr)), stop, "console.apps.sno.lab.example"},
		{"disabled row below apps", records.ConflictCheck, rows(disabled), pass, ""},
		{"wildcard below apps", records.ConflictCheck, rows(overrideRow("*", "dev."+apps, otherAddr)), pass, ""},
		{"row at the top of apps", records.ConflictCheck, rows(overrideRow("apps", "sno.lab.example", otherAddr)), stop, "would answer for *.apps"},
		{"right row at the top of apps", records.ConflictCheck, rows(overrideRow("apps", "sno.lab.example", nodeAddr)), pass, ""},
		{"wildcard above", records.ConflictCheck, rows(overrideRow("*", "sno.lab.example", nodeAddr)), stop, "below the wildcard *.sno.lab.example"},
		{"MX wildcard on the base domain", records.ConflictCheck, rows(typed("MX", overrideRow("*", world.Domain, "10 mail.lab.example."))), pass, ""},
		{"TXT wildcard on the cluster's domain", records.ConflictCheck, rows(typed("TXT", overrideRow("*", "sno.lab.example", `"v=spf1 -all"`))), pass, ""},
		{"MX at the top of apps", records.ConflictCheck, rows(typed("MX", overrideRow("", apps, "10 mail.lab.example."))), pass, ""},
		{"MX wildcard on apps", records.ConflictCheck, rows(typed("MX", overrideRow("*", apps, "10 mail.lab.example."))), stop, "(a host override of type MX) lies below"},
		{"alias that inherits its host", records.ConflictCheck, func(g *rig) {
			g.addRows(world.Record{Kind: world.Alias, Domain: "sno.lab.example", Parent: g.world().Records[0].ID})
		}, pass, ""},
		{"alias that inherits a host below apps", records.ConflictCheck, func(g *rig) {
			g.addRows(world.Record{Kind: world.Alias, Domain: apps, Parent: g.world().Records[0].ID})
		}, stop, "pve.apps.sno.lab.example (an alias of pve.lab.example)"},
		{"alias below apps", records.ConflictCheck, func(g *rig) {
			g.addRows(world.Record{Kind: world.Alias, Host: "pve", Domain: apps, Parent: g.world().Records[0].ID})
		}, stop, "an alias of pve.lab.example"},
		{"DHCP name below apps", records.ConflictCheck, firewall(func(o *world.OPNsense) {
			o.Mappings = []world.RR{{Name: "tv." + apps, Type: "A", Value: otherAddr}}
		}), stop, "tv.apps.sno.lab.example (served, but in no override"},
		{"DHCP name of the node", records.ConflictCheck, firewall(func(o *world.OPNsense) {
			o.Mappings = []world.RR{{Name: "sno.lab.example", Type: "A", Value: nodeAddr}}
		}), pass, ""},
		{"DHCP name with another address", records.ConflictCheck, firewall(func(o *world.OPNsense) {
			o.Mappings = []world.RR{{Name: "sno.lab.example", Type: "A", Value: otherAddr}}
		}), stop, "with " + otherAddr},
		{"fatal edit that is not applied yet", records.ConflictCheck, func(g *rig) {
			g.edit(func(w *world.World) {
				a, b := overrideRow("*", "example.net", otherAddr), overrideRow("www", "example.net", otherAddr)
				a.ID, b.ID = uuid.NewString(), uuid.NewString()
				w.Records = append(w.Records, &a, &b)
			})
		}, stop, "www.example.net"},
		{"wildcard over a wanted forward", records.ConflictCheck, func(g *rig) {
			g.addRows(overrideRow("*", apps, otherAddr))
			g.Answers.DNS.Local.Apps = answers.AppsForward
		}, stop, "with " + otherAddr},

		{"AAAA elsewhere", "dns-answers", func(g *rig) {
			upstream(g.manual(), "api.sno.lab.example", "A", nodeAddr)
			upstream(g, "api.sno.lab.example", "AAAA", "2001:db8::9")
		}, warn, "AAAA record 2001:db8::9"},
		{"AAAA of a dual-stack node", "dns-answers", func(g *rig) {
			upstream(g, "api.sno.lab.example", "AAAA", "2001:db8::9")
			g.Answers.Network.Machine = []netip.Prefix{netip.MustParsePrefix("2001:db8::/64")}
		}, pass, ""},
		{"rebind protection", "dns-answers", func(g *rig) {
			upstream(g.manual(), "api.sno.lab.example", "A", nodeAddr)
			g.edit(func(w *world.World) { w.OPNsense.RebindProtection = true })
		}, warn, "rebind protection"},

		{"wrong key", "opnsense", func(g *rig) { g.Answers.DNS.Local.Key = secret.New("wrong") }, stop, "dns.local.key"},
		{"narrow privilege", "opnsense", firewall(func(o *world.OPNsense) { o.Privileges = []string{"page-services-dnsresolver-overrides"} }), stop, "page-services-unbound"},
		{"untrusted certificate", "opnsense", func(g *rig) { g.Answers.DNS.Local.Fingerprint = "" }, stop, "dns.local.fingerprint"},
		{"unknown name", "opnsense", func(g *rig) { g.Answers.DNS.Local.URL = "https://nowhere.lab.example" }, stop, "does not resolve"},
		{"Unbound stopped by a wildcard's comment", "opnsense", func(g *rig) {
			g.edit(func(w *world.World) { w.OPNsense.Version, w.OPNsense.TXTComments = "25.1.10", true })
			g.addRows(overrideRow("*", apps, nodeAddr))
			g.Answers.DNS.Local.URL = "https://" + world.FirewallAddr
		}, stop, "empty the description of *." + apps},
		{"Unbound switched off", "opnsense", func(g *rig) {
			firewall(func(o *world.OPNsense) { o.Disabled = true })(g)
			g.Answers.DNS.Local.URL = "https://" + world.FirewallAddr
		}, stop, "switched off"},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := newRig(t).localOnly()
			c.stage(g)
			g.wantOutcome(c.check, c.verdict, c.text)
			if c.check == records.ConflictCheck && c.verdict == pass {
				g.must(g.run())
			}
		})
	}
}

func TestHalfFilledAnswersAreNotChecked(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	g.Answers = &answers.Answers{DNS: answers.DNS{
		Local: answers.LocalDNS{DNSServer: answers.DNSServer{Provider: answers.ProviderOPNsense}}, Public: answers.PublicDNS{DNSServer: answers.DNSServer{Provider: answers.ProviderDNSMadeEasy}},
	}}
	for _, name := range []string{"dns-wildcard", "dns-answers", "opnsense", records.ConflictCheck, "public-dns"} {
		g.wantOutcome(name, engine.VerdictNotChecked)
	}
}
