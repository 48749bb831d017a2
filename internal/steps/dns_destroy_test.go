package steps

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/lab/world"
	"snowiz/internal/secret"
	"snowiz/internal/state"
)

// recordAt returns the row of that kind whose name is the cluster's domain after the prefix.
func recordAt(w *world.World, kind world.RecordKind, prefix string) *world.Record {
	return w.Records[slices.IndexFunc(w.Records, func(r *world.Record) bool { return r.Kind == kind && r.Name() == prefix+"sno.lab.example" })]
}

func (g *dnsRig) wantNoClaimOfRemoval() {
	g.t.Helper()
	for _, e := range g.events {
		if e.Kind == engine.KindDone && e.Text == "removed" {
			g.t.Errorf("%s says that all is removed", e.Step)
		}
	}
}

func TestDestroyLeavesAndNamesRecordsChangedByHand(t *testing.T) {
	t.Parallel()
	g := newDNSRig(t)
	g.must(g.run())
	g.edit(func(w *world.World) {
		recordAt(w, world.Override, "api.").Value = dnsOther
		recordAt(w, world.Public, "*.apps.").Value = "203.0.113.9"
	})
	g.stage(world.Record{Kind: world.Alias, Host: "k8s", Domain: world.Domain, Parent: recordAt(g.world(), world.Override, "").ID})
	named := []string{"api.sno.lab.example, which somebody has pointed to " + dnsOther, "pointed to 203.0.113.9", "has aliases"}
	var lines []string
	removals, err := engine.PlanUndo(t.Context(), g.steps(), 0)
	g.must(err)
	for _, removal := range removals {
		g.must(removal.Err)
		lines = append(lines, removal.Owned...)
	}
	g.wantText(strings.Join(lines, "\n"), named...)
	if slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, "remove api.sno.lab.example ("+dnsNode) }) {
		t.Errorf("the question lists the old value: %q", lines)
	}

	g.must(g.destroy())
	g.wantOurs("override api.sno.lab.example "+dnsOther, "override sno.lab.example "+dnsNode, "dme *.apps.sno.lab.example 203.0.113.9 300")
	g.wantText(g.everything(), "k8s.lab.example")
	g.wantText(g.warnings(), named...)
	g.wantNoClaimOfRemoval()
}

func TestLateRollbackLeavesARecordChangedByHand(t *testing.T) {
	t.Parallel()
	g := newDNSRig(t).localOnly()
	g.stage(overrideRow("console", "apps.sno.lab.example", dnsOther))
	g.Answers.DNS.Local.Apps = answers.AppsForward
	g.must(g.run())
	g.Answers.DNS.Local.Apps, g.SkipChecks = answers.AppsWildcard, []string{checkDNSConflict}
	g.dies = func() bool { return !g.world().OPNsense.Unbound.Running }
	if err := g.run(); err == nil || !g.dead.Swap(false) {
		t.Fatalf("the run was not killed in its rollback: %v", err)
	}
	g.dies = nil
	g.edit(func(w *world.World) { recordAt(w, world.Override, "api.").Value = dnsOther })
	g.must(g.SettleResolver(t.Context(), nil))
	if w := g.world(); !w.OPNsense.Unbound.Running || recordAt(w, world.Override, "api.").Value != dnsOther {
		t.Errorf("after the rollback:\n%s", g.everything())
	}
}

func TestOwnsFindsEveryReasonToFailAndChangesNothing(t *testing.T) {
	t.Parallel()
	g := newDNSRig(t)
	g.must(g.run())
	keys, firewall, records := g.Answers.DNS, g.world().OPNsense, g.world().Records
	change := func(edit func(*world.OPNsense)) func() {
		return func() { g.edit(func(w *world.World) { edit(&w.OPNsense) }) }
	}
	for _, c := range []struct {
		step  engine.Step
		spoil func()
		text  string
	}{
		{g.localDNS(), change(func(o *world.OPNsense) { o.KeyHash = "revoked" }), "key or its secret is wrong"},
		{g.localDNS(), change(func(o *world.OPNsense) { o.Privileges = []string{"page-services-dnsresolver-overrides"} }), "page-services-unbound"},
		{g.localDNS(), change(func(o *world.OPNsense) { o.ReadOnly = true }), "may only read"},
		{g.localDNS(), func() { g.cut = []string{world.FirewallAddr + ":443"} }, "no route"},
		{g.localDNS(), func() { g.Answers.DNS.Local.Key = secret.Value{} }, "dns.local.key"},
		{g.localDNS(), func() {
			wildcard, below := overrideRow("*", "example.net", dnsOther), overrideRow("www", "example.net", dnsOther)
			wildcard.ID, below.ID = "wildcard", "below"
			g.edit(func(w *world.World) { w.Records = append(w.Records, &wildcard, &below) })
		}, "www.example.net"},
		{g.publicDNS(), func() { g.Answers.DNS.Public.Secret = secret.New("revoked") }, "refuses the key"},
		{g.publicDNS(), func() { g.cut = []string{world.DMEName + ":443"} }, "no route"},
		{g.localDNS(), func() {}, ""},
	} {
		c.spoil()
		g.requests()
		before := g.everything()
		lines, err := c.step.Owns(t.Context())
		if (err == nil) != (c.text == "") || err != nil && !strings.Contains(err.Error(), c.text) {
			t.Errorf("got %v, want %q", err, c.text)
		}
		g.wantText(strings.Join(lines, "\n"), "remove api.sno.lab.example (", "remove *.apps.sno.lab.example (")
		if _, writes := g.requests(); writes != nil || g.everything() != before {
			t.Errorf("with %q, Owns wrote: %v", c.text, writes)
		}
		g.Answers.DNS, g.cut = keys, nil
		g.edit(func(w *world.World) { w.OPNsense, w.Records = firewall, records })
	}
}

// fromAnotherFolder returns a rig for the same cluster and lab, with a state of its own.
func (g *dnsRig) fromAnotherFolder() *dnsRig {
	other := &dnsRig{t: g.t, lab: g.lab}
	cluster, err := state.Store{Root: g.t.TempDir(), Around: other.around}.Open("sno", "test")
	g.must(err)
	g.t.Cleanup(cluster.Close)
	answers := *g.Answers
	other.Install = &Install{World: g.World, State: cluster, Answers: &answers}
	return other
}

func TestTwoStateFoldersAtOnceDoNotDoubleRecords(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		only func(*dnsRig) *dnsRig
		want []string
	}{"OPNsense": {(*dnsRig).localOnly, localRows()}, "DNS Made Easy": {(*dnsRig).manual, publicRows(dnsPublic + " 300")}} {
		t.Run(name+", one overtakes", func(t *testing.T) {
			first := c.only(newDNSRig(t))
			second := first.fromAnotherFolder()
			// The second has listed the rows, and is about to write, when the first does all of its work.
			second.dies = func() bool { second.dies = nil; first.must(first.run()); return false }
			first.must(second.run())
			first.wantOurs(c.want...)
			first.must(second.destroy())
			first.wantOurs(c.want...)
			first.wantSettled()
		})
		t.Run(name+", side by side", func(t *testing.T) {
			first := c.only(newDNSRig(t))
			second, before := first.fromAnotherFolder(), first.everything()
			var listed, finished sync.WaitGroup
			listed.Add(2)
			for _, g := range []*dnsRig{first, second} {
				g.dies = func() bool { g.dies = nil; listed.Done(); listed.Wait(); return false }
				finished.Go(func() { t.Log(g.run()) }) // either may give up, as long as nothing is doubled
			}
			finished.Wait()
			if rows := first.ours(); len(slices.Compact(slices.Clone(rows))) != len(rows) {
				t.Fatalf("doubled rows: %q", rows)
			}
			first.must(first.run())
			first.wantOurs(c.want...)
			first.must(second.destroy())
			first.wantDestroyedTo(before)
		})
	}
}
