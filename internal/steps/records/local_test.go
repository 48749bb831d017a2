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

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/lab"
	"snowiz/internal/lab/world"
	"snowiz/internal/secret"
	"snowiz/internal/state"
	"snowiz/internal/steps/records"
	"snowiz/internal/steps/stepid"
)

func withUnboundDown(o *lab.Options) { o.Fault = string(world.UnboundDown) }

func TestLocalDNSOnEachOPNsenseVersion(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"23.7.12", "24.7.12", "25.1.10", "25.1.12", "25.7.11", "26.1.3", "26.7.2"} {
		t.Run(version, func(t *testing.T) {
			g := newRig(t).localOnly()
			g.edit(func(w *world.World) { w.OPNsense.Version, w.OPNsense.TXTComments = version, true })
			g.addRows(overrideRow("API-int.sno", "Lab.Example", otherAddr))
			before := g.describeWorld()
			g.Yes = true
			g.must(g.run())
			g.wantOurs(slices.Delete(localRows(), 2, 3)...)
			if _, writes := g.requests(); len(writes) != 5 || !strings.HasSuffix(writes[4], "reconfigure") {
				t.Errorf("want four rows and then one reconfigure, got %v", writes)
			}
			g.wantUpToDate()

			g.Answers.Node.Hostname = "pve1.lab.example"
			g.wantOutcome(records.ConflictCheck, engine.VerdictStop, "pve1.lab.example is an alias of pve.lab.example")
			g.wantDestroyedTo(before)
		})
	}
}

func TestNodeRowOwnsTheReverseRecord(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"25.7", "26.7.2"} {
		g := newRig(t).localOnly()
		g.edit(func(w *world.World) { w.OPNsense.Version = version })
		g.Answers.Node.Hostname = "node1"
		g.must(g.run())
		if version == "26.7.2" { // the node's new row now comes last
			g.Answers.Node.Hostname = "node2"
			g.must(g.run())
		}
		data := g.world().OPNsense.Unbound.Data
		i := slices.IndexFunc(data, func(rr world.RR) bool { return rr.Name == "50.2.0.192.in-addr.arpa" })
		if want := g.Answers.Node.Hostname + ".sno.lab.example."; i < 0 || data[i].Value != want {
			t.Errorf("%s: the address does not reverse to %s: %v", version, want, data)
		}
	}
}

func TestOtherPeoplesRecordsNeedConsentAndSurvive(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	disabled := overrideRow("api-int", "sno.lab.example", otherAddr)
	disabled.Disabled = true
	failover := publicRow("api.sno", "203.0.113.9")
	failover.Failover = true
	g.addRows(overrideRow("api.sno", world.Domain, nodeAddr), overrideRow("*", "apps.sno.lab.example", otherAddr), disabled,
		failover, publicRow("*.apps.sno", publicAddr))
	before := g.describeWorld()

	g.wantOutcome(records.ConflictCheck, engine.VerdictAsk, "change *.apps.sno.lab.example from "+otherAddr, "--yes")
	g.wantOutcome("public-dns", engine.VerdictAsk, "from 203.0.113.9 to "+publicAddr, "failover")
	g.wantFailure(g.run(), engine.ClassRefused, "--yes")
	if g.describeWorld() != before {
		t.Fatal("a run without consent changed something")
	}

	g.Yes = true
	g.must(g.run())
	g.wantOurs("override sno.lab.example "+nodeAddr, "override api-int.sno.lab.example "+nodeAddr)
	g.Yes = false
	g.wantUpToDate()
	g.wantOutcome(records.ConflictCheck, engine.VerdictPass)
	owned, err := g.dns().PublicStep(stepid.Preflight).Owns(t.Context())
	g.must(err)
	g.wantText(strings.Join(owned, "\n"), "restore api.sno.lab.example to 203.0.113.9")
	g.wantDestroyedTo(before)
}

func TestDestroyLeavesWhatItsOwnerChangedSince(t *testing.T) {
	t.Parallel()
	g := newRig(t).localOnly()
	g.addRows(overrideRow("api", "sno.lab.example", otherAddr))
	g.Yes = true
	g.must(g.run())
	g.edit(func(w *world.World) {
		for _, r := range w.Records {
			switch r.Host {
			case "api":
				r.Value = "192.0.2.77"
			case "api-int":
				r.Host = "printer"
			}
		}
	})
	g.must(g.destroy())
	g.wantOurs("override printer.sno.lab.example " + nodeAddr)
	g.wantText(g.describeWorld(), "192.0.2.77")
}

func TestOurRowsAreRepairedAndApplied(t *testing.T) {
	t.Parallel()
	g := newRig(t).localOnly()
	g.must(g.run())
	g.edit(func(w *world.World) {
		ours := w.Records[len(w.Records)-4:]
		ours[0].Value, ours[1].Disabled = otherAddr, true
		w.Records = w.Records[:len(w.Records)-1]
	})
	g.must(g.lab.Reconfigure())
	repointed := g.describeWorld()
	g.wantFailure(g.run(), engine.ClassRefused, "change sno.lab.example from "+otherAddr, "--yes")
	if g.describeWorld() != repointed {
		t.Fatal("a run without consent changed something")
	}
	g.Yes = true
	g.must(g.run())
	g.wantOurs(localRows()...)
	g.wantUpToDate()

	g.edit(func(w *world.World) { w.OPNsense.Unbound.Data = w.OPNsense.Unbound.Data[:1] })
	g.must(g.run())
	if _, writes := g.requests(); !slices.Equal(writes, []string{"POST /api/unbound/service/reconfigure"}) {
		t.Errorf("rows that are saved and not served got %v", writes)
	}
}

func TestAppsFlipsBetweenWildcardAndForward(t *testing.T) {
	t.Parallel()
	g := newRig(t).localOnly()
	before := g.describeWorld()
	g.must(g.run())
	g.Answers.DNS.Local.Apps = answers.AppsForward
	g.wantOutcome(records.ConflictCheck, engine.VerdictPass)
	g.must(g.run())
	g.wantOurs(append(localRows()[:3], "forward apps.sno.lab.example "+nodeAddr)...)
	g.wantText(g.warnings(), "only while the node is up", "loop")
	g.wantUpToDate()
	if advice := g.dns().Advice(t.Context()); len(advice) != 1 || !strings.Contains(advice[0].Hint, "port 53 of the node") {
		t.Errorf("advice for a forward that does not answer: %v", advice)
	}

	g.Answers.DNS.Local.Apps = answers.AppsWildcard
	g.addRows(world.Record{Kind: world.Forward, Domain: "apps.sno.lab.example", Value: otherAddr})
	g.must(g.run())
	g.wantOurs(localRows()...)
	g.wantText(g.warnings(), "left over")
	g.edit(func(w *world.World) {
		w.Records = slices.DeleteFunc(w.Records, func(r *world.Record) bool { return r.Value == otherAddr })
	})
	g.wantDestroyedTo(before)
}

func TestProviderSwitchedOff(t *testing.T) {
	t.Parallel()
	t.Run("with the keys", func(t *testing.T) {
		g := newRig(t)
		before := g.describeWorld()
		g.must(g.run())
		g.Answers.DNS.Local.Provider, g.Answers.DNS.Local.Endpoint = answers.ProviderManual, answers.Endpoint{}
		g.Answers.DNS.Public.Provider = answers.ProviderNone
		g.must(g.run())
		if g.describeWorld() != before || !g.State.Facts().DNS.IsZero() {
			t.Errorf("stale rows are left: %v", g.ours())
		}
	})
	t.Run("without", func(t *testing.T) {
		g := newRig(t)
		g.must(g.run())
		g.manual().localOnly().requests()
		for _, command := range []func() error{g.run, g.destroy} {
			g.must(command())
			g.wantText(g.warnings(), "left at https://gate.lab.example", "remove api-int.sno.lab.example", "left at lab.example")
		}
		if all, _ := g.requests(); all != nil {
			t.Errorf("requests without a key: %v", all)
		}
	})
}

func TestFirewallUnderANewNameKeepsOurRows(t *testing.T) {
	t.Parallel()
	g := newRig(t).localOnly()
	before := g.describeWorld()
	g.must(g.run())
	g.requests()
	g.Answers.DNS.Local.URL = "https://" + world.FirewallAddr
	g.must(g.run())
	if _, writes := g.requests(); writes != nil || g.warnings() != "" {
		t.Errorf("writes %v, warnings %q", writes, g.warnings())
	}
	g.wantUpToDate()
	g.wantDestroyedTo(before)
}

func TestFirewallThatIsGoneIsNamedAndNotAskedAgain(t *testing.T) {
	t.Parallel()
	g := newRig(t).localOnly()
	before := g.describeWorld()
	g.must(g.saveTarget(state.DNSTarget{
		Provider: answers.ProviderOPNsense, URL: "https://old.lab.example", Address: netip.MustParseAddr(otherAddr),
		Claims: []state.DNSClaim{{Name: "api.sno.lab.example", Type: "A", Value: nodeAddr, ID: "old"}},
	}))
	g.must(g.run())
	g.wantOurs(localRows()...)
	g.wantText(g.warnings(), "left at https://old.lab.example", "remove api.sno.lab.example")
	g.wantUpToDate()
	g.must(g.destroy())
	g.wantText(g.warnings(), "left at https://old.lab.example", "`snowiz destroy sno` tries once more")
	g.wantNoClaimOfRemoval()
	g.wantText(strings.Join(records.Left(g.State.Facts().DNS), "\n"), "remove api.sno.lab.example (192.0.2.50) at https://old.lab.example")
	g.must(g.State.Update(func(f *state.Facts) { f.Destroyed = time.Now() }))
	g.wantDestroyedTo(before)
	g.wantText(g.warnings(), "left at https://old.lab.example", "remove api.sno.lab.example", "no longer keeps track")
}

func TestFirewallNameWithAnAddressPerInterface(t *testing.T) {
	t.Parallel()
	g := newRig(t).localOnly()
	g.Net.LookupHost = func(context.Context, string) ([]netip.Addr, error) {
		return []netip.Addr{netip.MustParseAddr(otherAddr), netip.MustParseAddr(world.FirewallAddr)}, nil
	}
	g.must(g.run())
	g.wantOurs(localRows()...)
}

func TestResumeWithoutKeys(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	keys := g.Answers.DNS
	forget := func() { g.Answers.DNS.Local.Key, g.Answers.DNS.Public.Secret = secret.Value{}, secret.Value{} }
	forget()
	g.wantFailure(g.run(), engine.ClassFailed, "dns.local.key", "dns.public.secret")
	g.Answers.DNS = keys
	g.must(g.run())
	forget()
	g.wantUpToDate()
	g.wantOutcome("opnsense", engine.VerdictNotChecked)
	g.wantFailure(g.destroy(), engine.ClassFailed, "dns.local.key", "dns.public.secret")

	g.Answers.DNS.Public.TTL = 60
	g.edit(func(w *world.World) { w.OPNsense.Unbound.Data = w.OPNsense.Unbound.Data[:1] })
	g.wantFailure(g.run(), engine.ClassFailed, "api-int.sno.lab.example", "dns.local.key", "dns.public.key")
}

func TestUnboundThatDiesIsRolledBack(t *testing.T) {
	t.Parallel()
	g := newRig(t, withUnboundDown).localOnly()
	g.addRows(overrideRow("api", "sno.lab.example", otherAddr))
	before := g.describeWorld()
	g.Yes = true
	g.wantFailure(g.run(), engine.ClassFailed, "Unbound stopped", "answers again")
	if g.describeWorld() != before || !g.State.Facts().DNS.IsZero() {
		t.Errorf("after the rollback:\n%s\n%+v", g.describeWorld(), g.State.Facts().DNS)
	}
}

func TestUnboundThatStartsSlowlyIsNotTakenForACrash(t *testing.T) {
	t.Parallel()
	g := newRig(t).localOnly()
	g.Pace.Poll = 10 * time.Millisecond                                            // stands for a second
	g.edit(func(w *world.World) { w.OPNsense.StartDelay = 10 * 28 * g.Pace.Poll }) // the lab shortens it to a tenth
	g.must(g.run())
	g.wantOurs(localRows()...)
}

func TestRollbackKeepsTheRowsOfEarlierRuns(t *testing.T) {
	t.Parallel()
	g := newRig(t).localOnly()
	g.addRows(overrideRow("console", "apps.sno.lab.example", otherAddr))
	g.Answers.DNS.Local.Apps = answers.AppsForward
	g.must(g.run())
	earlier := g.ours()

	g.Answers.DNS.Local.Apps = answers.AppsWildcard
	g.wantFailure(g.run(), engine.ClassRefused, "console.apps.sno.lab.example")
	g.SkipChecks = []string{records.ConflictCheck}
	g.wantFailure(g.run(), engine.ClassFailed, "answers again")
	g.wantOurs(earlier...)
	g.Answers.DNS.Local.Apps = answers.AppsForward
	g.wantUpToDate()
}

func TestQueryThatStopsWorkingIsRolledBack(t *testing.T) {
	t.Parallel()
	g := newRig(t).localOnly()
	// The service runs on, but no longer answers while the wildcard is loaded.
	dial := g.Net.Dial
	g.Net.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if network == "udp" && len(g.world().OPNsense.Unbound.Redirects) > 0 {
			return nil, errKilled
		}
		return dial(ctx, network, address)
	}
	g.wantFailure(g.run(), engine.ClassFailed, "no longer answers for gate.lab.example", "answers again")
	g.wantOurs()
}

func TestSignalDoesNotCancelTheRollback(t *testing.T) {
	t.Parallel()
	g := newRig(t, withUnboundDown).localOnly()
	before := g.describeWorld()
	ctx, cancel := context.WithCancel(t.Context())
	g.killNow = func() bool {
		if len(g.ours()) == 2 {
			cancel()
		}
		return false
	}
	if err := g.runUnder(ctx); err == nil {
		t.Fatal("the run was not interrupted")
	}
	_, writes := g.requests()
	if g.describeWorld() != before || !g.State.Facts().DNS.IsZero() || len(writes) != 6 {
		t.Errorf("want two rows made, applied, removed and applied; got %v", writes)
	}
}

func TestFullDiskDoesNotStopTheRollback(t *testing.T) {
	t.Parallel()
	g := newRig(t).localOnly()
	g.addRows(overrideRow("console", "apps.sno.lab.example", otherAddr), overrideRow("api", "sno.lab.example", otherAddr))
	before := g.describeWorld()
	g.Yes, g.SkipChecks = true, []string{records.ConflictCheck}
	g.diskFull = func() bool { return !g.world().OPNsense.Unbound.Running }
	g.wantFailure(g.run(), engine.ClassFailed, "answers again")
	if g.describeWorld() != before {
		t.Errorf("after the rollback:\n%s", g.describeWorld())
	}
}

func TestResolverOutOfReachIsNoReasonToRollBack(t *testing.T) {
	t.Parallel()
	g := newRig(t).localOnly()
	g.unreachable = []string{world.FirewallAddr + ":53"}
	g.wantOutcome("dns-wildcard", engine.VerdictNotChecked, world.FirewallAddr)
	g.wantOutcome("dns-answers", engine.VerdictNotChecked)
	g.must(g.run())
	g.wantOurs(localRows()...)
	g.wantText(g.warnings(), "not checked by a query")
	g.wantUpToDate()
	if status, err := g.dns().Status(t.Context()); err == nil {
		t.Errorf("status %q, want unknown", status)
	}
}

func TestReadOnlyUserLeavesNothingToVerify(t *testing.T) {
	t.Parallel()
	g := newRig(t).localOnly()
	g.edit(func(w *world.World) { w.OPNsense.ReadOnly = true })
	g.wantFailure(g.run(), engine.ClassFailed, "may only read", "Deny config write")
	if facts := g.State.Facts().DNS; !facts.IsZero() {
		t.Errorf("facts: %+v", facts)
	}
}

func TestManualRecordsAreShownAndNeverHoldUp(t *testing.T) {
	t.Parallel()
	g := newRig(t).localOnly().manual()
	g.addRows(overrideRow("api", "sno.lab.example", otherAddr), overrideRow("api-int", "sno.lab.example", nodeAddr))
	g.must(g.run())
	g.wantText(g.warnings(), "with "+otherAddr, "\n  api.sno.lab.example. IN A "+nodeAddr+"\n  *.apps.sno.lab.example. IN A "+nodeAddr)
	if advice := g.dns().Advice(t.Context()); len(advice) != 1 || !strings.Contains(advice[0].Hint, "*.apps.sno.lab.example. IN A") {
		t.Errorf("advice: %v", advice)
	}
	status, err := g.dns().Status(t.Context())
	g.wantText(fmt.Sprint(status, " ", err), "wrong", "192.0.2.99", "no address for *.apps.sno.lab.example")
}

func TestAdviceNamesWhatTheWorkstationCannotResolve(t *testing.T) {
	t.Parallel()
	g := newRig(t, func(o *lab.Options) { o.Fault = string(world.WorkstationDNS) })
	g.must(g.run())
	advice := g.dns().Advice(t.Context())
	if len(advice) != 1 {
		t.Fatalf("advice: %v", advice)
	}
	g.wantText(advice[0].Text+advice[0].Hint, "workstation", "api.sno.lab.example. IN A "+nodeAddr, "*.apps.sno.lab.example. IN A "+nodeAddr)
}

func TestHostWhoseAddressComesLater(t *testing.T) {
	t.Parallel()
	g := newRig(t).localOnly()
	g.Answers.Cluster.Distribution, g.Answers.Node = answers.Kubernetes, answers.Node{}
	g.addRows(overrideRow("api", "sno.lab.example", nodeAddr))
	g.wantOutcome(records.ConflictCheck, engine.VerdictPass)
	g.wantOutcome("dns-wildcard", engine.VerdictNotChecked)
	g.wantFailure(g.run(), engine.ClassFailed, "address is not known")
	g.must(g.State.Update(func(f *state.Facts) { f.Kubeadm.Address = nodeAddr }))
	g.must(g.run())
	g.wantOurs(localRows()[0])
}
