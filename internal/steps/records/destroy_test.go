package records_test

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
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/records"
	"snowiz/internal/steps/stepid"
)

// recordAt returns the row of that kind whose name is the cluster's domain after the prefix.
func recordAt(w *world.World, kind world.RecordKind, prefix string) *world.Record {
	return w.Records[slices.IndexFunc(w.Records, func(r *world.Record) bool { return r.Kind == kind && r.Name() == prefix+"sno.lab.example" })]
}

func (g *rig) wantNoClaimOfRemoval() {
	g.t.Helper()
	for _, e := range g.events {
		if e.Kind == engine.KindDone && e.Text == "removed" {
			g.t.Errorf("%s says that all is removed", e.Step)
		}
	}
}

func TestDestroyLeavesAndNamesRecordsChangedByHand(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	g.must(g.run())
	g.edit(func(w *world.World) {
		recordAt(w, world.Override, "api.").Value = otherAddr
		recordAt(w, world.Public, "*.apps.").Value = "203.0.113.9"
	})
	g.addRows(world.Record{Kind: world.Alias, Host: "k8s", Domain: world.Domain, Parent: recordAt(g.world(), world.Override, "").ID})
	named := []string{"api.sno.lab.example, which somebody has pointed to " + otherAddr, "pointed to 203.0.113.9", "has aliases"}
	var lines []string
	removals, err := engine.PlanUndo(t.Context(), g.steps(), 0)
	g.must(err)
	for _, removal := range removals {
		g.must(removal.Err)
		lines = append(lines, removal.Owned...)
	}
	g.wantText(strings.Join(lines, "\n"), named...)
	if slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, "remove api.sno.lab.example ("+nodeAddr) }) {
		t.Errorf("the question lists the old value: %q", lines)
	}

	g.must(g.destroy())
	g.wantOurs("override api.sno.lab.example "+otherAddr, "override sno.lab.example "+nodeAddr, "dme *.apps.sno.lab.example 203.0.113.9 300")
	g.wantText(g.describeWorld(), "k8s.lab.example")
	g.wantText(g.warnings(), named...)
	g.wantNoClaimOfRemoval()
}

func TestLateRollbackLeavesARecordChangedByHand(t *testing.T) {
	t.Parallel()
	g := newRig(t).localOnly()
	g.addRows(overrideRow("console", "apps.sno.lab.example", otherAddr))
	g.Answers.DNS.Local.Apps = answers.AppsForward
	g.must(g.run())
	g.Answers.DNS.Local.Apps, g.SkipChecks = answers.AppsWildcard, []string{records.ConflictCheck}
	g.killNow = func() bool { return !g.world().OPNsense.Unbound.Running }
	if err := g.run(); err == nil || !g.dead.Swap(false) {
		t.Fatalf("the run was not killed in its rollback: %v", err)
	}
	g.killNow = nil
	g.edit(func(w *world.World) { recordAt(w, world.Override, "api.").Value = otherAddr })
	g.must(g.dns().RecoverResolver(t.Context(), nil))
	if w := g.world(); !w.OPNsense.Unbound.Running || recordAt(w, world.Override, "api.").Value != otherAddr {
		t.Errorf("after the rollback:\n%s", g.describeWorld())
	}
}

func TestOwnsFindsEveryReasonToFailAndChangesNothing(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	g.must(g.run())
	keys, firewall, rows := g.Answers.DNS, g.world().OPNsense, g.world().Records
	change := func(edit func(*world.OPNsense)) func() {
		return func() { g.edit(func(w *world.World) { edit(&w.OPNsense) }) }
	}
	for _, c := range []struct {
		step     engine.Step
		sabotage func()
		text     string
	}{
		{g.dns().LocalStep(stepid.Preflight), change(func(o *world.OPNsense) { o.KeyHash = "revoked" }), "key or its secret is wrong"},
		{g.dns().LocalStep(stepid.Preflight), change(func(o *world.OPNsense) { o.Privileges = []string{"page-services-dnsresolver-overrides"} }), "page-services-unbound"},
		{g.dns().LocalStep(stepid.Preflight), change(func(o *world.OPNsense) { o.ReadOnly = true }), "may only read"},
		{g.dns().LocalStep(stepid.Preflight), func() { g.unreachable = []string{world.FirewallAddr + ":443"} }, "no route"},
		{g.dns().LocalStep(stepid.Preflight), func() { g.Answers.DNS.Local.Key = secret.Value{} }, "dns.local.key"},
		{g.dns().LocalStep(stepid.Preflight), func() {
			wildcard, below := overrideRow("*", "example.net", otherAddr), overrideRow("www", "example.net", otherAddr)
			wildcard.ID, below.ID = "wildcard", "below"
			g.edit(func(w *world.World) { w.Records = append(w.Records, &wildcard, &below) })
		}, "www.example.net"},
		{g.dns().PublicStep(stepid.Preflight), func() { g.Answers.DNS.Public.Secret = secret.New("revoked") }, "refuses the key"},
		{g.dns().PublicStep(stepid.Preflight), func() { g.unreachable = []string{world.DMEName + ":443"} }, "no route"},
		{g.dns().LocalStep(stepid.Preflight), func() {}, ""},
	} {
		c.sabotage()
		g.requests()
		before := g.describeWorld()
		lines, err := c.step.Owns(t.Context())
		if (err == nil) != (c.text == "") || err != nil && !strings.Contains(err.Error(), c.text) {
			t.Errorf("got %v, want %q", err, c.text)
		}
		g.wantText(strings.Join(lines, "\n"), "remove api.sno.lab.example (", "remove *.apps.sno.lab.example (")
		if _, writes := g.requests(); writes != nil || g.describeWorld() != before {
			t.Errorf("with %q, Owns wrote: %v", c.text, writes)
		}
		g.Answers.DNS, g.unreachable = keys, nil
		g.edit(func(w *world.World) { w.OPNsense, w.Records = firewall, rows })
	}
}

// fromAnotherFolder returns a rig for the same cluster and lab, with a state of its own.
func (g *rig) fromAnotherFolder() *rig {
	other := &rig{t: g.t, lab: g.lab}
	folder, err := state.Store{Root: g.t.TempDir(), Around: other.around}.Open("sno", "test")
	g.must(err)
	g.t.Cleanup(folder.Close)
	answers := *g.Answers
	other.Cluster = &cluster.Cluster{World: g.World, State: folder, Answers: &answers}
	return other
}

func TestTwoStateFoldersAtOnceDoNotDoubleRecords(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		only func(*rig) *rig
		want []string
	}{"OPNsense": {(*rig).localOnly, localRows()}, "DNS Made Easy": {(*rig).manual, publicRows(publicAddr + " 300")}} {
		t.Run(name+", one overtakes", func(t *testing.T) {
			first := c.only(newRig(t))
			second := first.fromAnotherFolder()
			// The second has listed the rows, and is about to write, when the first does all of its work.
			second.killNow = func() bool { second.killNow = nil; first.must(first.run()); return false }
			first.must(second.run())
			first.wantOurs(c.want...)
			first.must(second.destroy())
			first.wantOurs(c.want...)
			first.wantUpToDate()
		})
		t.Run(name+", side by side", func(t *testing.T) {
			first := c.only(newRig(t))
			second, before := first.fromAnotherFolder(), first.describeWorld()
			var listed, finished sync.WaitGroup
			listed.Add(2)
			for _, g := range []*rig{first, second} {
				g.killNow = func() bool { g.killNow = nil; listed.Done(); listed.Wait(); return false }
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

func TestDestroyNamesRecordsThatWereThereAlready(t *testing.T) {
	t.Parallel()
	const left = "snowiz leaves api.sno.lab.example"
	g := newRig(t)
	g.addRows(overrideRow("api", "sno.lab.example", nodeAddr))
	before := g.describeWorld()
	g.must(g.run())

	// An install that starts over in a new folder finds every record in place.
	again := g.fromAnotherFolder()
	g.must(again.run())
	g.must(again.destroy())
	g.wantText(again.warnings(), "*.apps.sno.lab.example ("+nodeAddr+") at https://gate.lab.example", "*.apps.sno.lab.example ("+publicAddr+") at lab.example")

	g.wantDestroyedTo(before)
	if text := g.warnings(); !strings.Contains(text, left+" ("+nodeAddr+") at https://") || strings.Contains(text, "apps") {
		t.Errorf("warnings: %s", text)
	}
}
