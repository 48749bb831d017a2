package records_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/lab"
	"snowiz/internal/lab/world"
	"snowiz/internal/secret"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/distro/kubernetes"
	"snowiz/internal/steps/distro/openshift"
	"snowiz/internal/steps/records"
	"snowiz/internal/steps/stepid"
	"snowiz/internal/wire"
)

const (
	nodeAddr   = "192.0.2.50"
	otherAddr  = "192.0.2.99"
	publicAddr = world.PublicAddr
)

// rig runs the DNS steps alone against a lab, with both providers on.
type rig struct {
	*cluster.Cluster
	extra  records.Needs // only its Local and Public count
	t      *testing.T
	lab    *lab.Lab
	events []engine.Event
	seen   int // requests that requests() has already returned

	// From the moment that killNow says so at a state write, nothing more is saved or sent, as after a kill.
	killNow func() bool
	dead    atomic.Bool
	// diskFull says whether a state write fails as on a full disk.
	diskFull func() bool
	// unreachable lists addresses that the workstation cannot reach.
	unreachable []string
}

var errKilled = errors.New("killed")

func newRig(t *testing.T, options ...func(*lab.Options)) *rig {
	t.Helper()
	g := &rig{t: t}
	o := lab.Options{Dir: t.TempDir(), Getenv: func(string) string { return "" }}
	for _, option := range options {
		option(&o)
	}
	var err error
	g.lab, err = lab.Open(o)
	g.must(err)
	t.Cleanup(func() { _ = g.lab.Close() })
	g.edit(func(w *world.World) { w.DME.Limit = 1 << 20 })
	folder, err := state.Store{Root: g.lab.StateDir(), Around: g.around}.Open("sno", "test")
	g.must(err)
	t.Cleanup(folder.Close)
	g.must(folder.Update(func(f *state.Facts) { f.InstallID = uuid.NewString() }))

	network := wire.Network{Dial: g.dial, LookupHost: g.lab.LookupHost, LocalAddrs: g.lab.LocalAddrs, SearchDomains: g.lab.SearchDomains, Roots: g.lab.Roots(), Timeout: time.Minute, Pause: 100 * time.Microsecond}
	firewall := answers.Endpoint{URL: "https://" + world.FirewallName}
	shown, err := network.Inspect(t.Context(), firewall.URL, wire.Trust{})
	g.must(err)
	firewall.Fingerprint = shown.Fingerprint
	g.Cluster = &cluster.Cluster{
		World: cluster.World{Net: network, Pace: cluster.Pace{Poll: 200 * time.Microsecond, Probe: 10 * time.Second, Check: time.Minute}},
		State: folder,
		Answers: &answers.Answers{
			Cluster: answers.Cluster{Name: "sno", BaseDomain: world.Domain, Distribution: answers.OpenShift},
			Node: answers.Node{
				Address: netip.MustParsePrefix(nodeAddr + "/24"), Gateway: netip.MustParseAddr(world.FirewallAddr),
				Nameservers: []netip.Addr{netip.MustParseAddr(world.FirewallAddr)},
			},
			DNS: answers.DNS{
				Local: answers.LocalDNS{Apps: answers.AppsWildcard, DNSServer: answers.DNSServer{
					Provider: answers.ProviderOPNsense, Endpoint: firewall, Key: g.secret("opnsense-key"), Secret: g.secret("opnsense-secret"),
				}},
				Public: answers.PublicDNS{Address: netip.MustParseAddr(publicAddr), TTL: 300, DNSServer: answers.DNSServer{
					Provider: answers.ProviderDNSMadeEasy, Endpoint: answers.Endpoint{URL: "https://" + world.DMEName + "/V2.0"},
					Key: g.secret("dme-key"), Secret: g.secret("dme-secret"),
				}},
			},
		},
	}
	return g
}

func (g *rig) dns() records.DNS {
	needs := openshift.DNSNeeds(g.Answers)
	if g.Answers.Cluster.Distribution == answers.Kubernetes {
		needs = kubernetes.DNSNeeds(g.Answers)
	}
	needs.Local, needs.Public = g.extra.Local, g.extra.Public
	return records.New(g.Cluster, needs)
}

func (g *rig) saveTarget(target state.DNSTarget) error {
	return g.State.Update(func(f *state.Facts) { f.DNS.Put(target) })
}

func (g *rig) must(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

func (g *rig) secret(name string) secret.Value {
	text, err := os.ReadFile(filepath.Join(g.lab.Dir(), "secrets", name))
	g.must(err)
	return secret.New(strings.TrimSpace(string(text)))
}

func (g *rig) around(_ string, write func() error) error {
	alive := func() bool {
		if !g.dead.Load() && g.killNow != nil && g.killNow() {
			g.dead.Store(true)
		}
		return !g.dead.Load()
	}
	if !alive() {
		return errKilled
	}
	if g.diskFull != nil && g.diskFull() {
		return syscall.ENOSPC
	}
	if err := write(); err != nil || alive() {
		return err
	}
	return errKilled
}

type killableConn struct {
	net.Conn
	dead *atomic.Bool
}

func (c killableConn) Write(data []byte) (int, error) {
	if c.dead.Load() {
		return 0, errKilled
	}
	return c.Conn.Write(data)
}

func (g *rig) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if g.dead.Load() || slices.Contains(g.unreachable, address) {
		return nil, errors.New("no route")
	}
	conn, err := g.lab.Dial(ctx, network, address)
	if err != nil || network == "udp" {
		return conn, err
	}
	return killableConn{conn, &g.dead}, nil
}

func (g *rig) localOnly() *rig {
	g.Answers.DNS.Public = answers.PublicDNS{DNSServer: answers.DNSServer{Provider: answers.ProviderNone}}
	return g
}

func (g *rig) manual() *rig {
	g.Answers.DNS.Local = answers.LocalDNS{DNSServer: answers.DNSServer{Provider: answers.ProviderManual}}
	return g
}

func (g *rig) edit(change func(*world.World)) { g.must(g.lab.Update(change)) }

// addRows adds somebody else's rows, and applies them.
func (g *rig) addRows(rows ...world.Record) {
	g.edit(func(w *world.World) {
		for _, r := range rows {
			if r.Kind == world.Public {
				r.ID = fmt.Sprint(w.DME.NextID)
				w.DME.NextID++
			} else if r.ID == "" {
				r.ID = uuid.NewString()
			}
			r.Foreign = true
			w.Records = append(w.Records, &r)
		}
	})
	g.must(g.lab.Reconfigure())
}

func overrideRow(host, domain, value string) world.Record {
	return world.Record{Kind: world.Override, Host: host, Domain: domain, Type: "A", Value: value, Description: "mine"}
}

func typed(kind string, r world.Record) world.Record {
	r.Type = kind
	return r
}

func publicRow(host, value string) world.Record {
	return world.Record{Kind: world.Public, Host: host, Domain: world.Domain, Type: "A", Value: value, TTL: 1800}
}

func (g *rig) world() *world.World {
	w, err := g.lab.World()
	g.must(err)
	return w
}

func (g *rig) stream() *engine.Stream {
	g.events = nil
	return engine.NewStream(func(text string) string { return text }, func(e engine.Event) { g.events = append(g.events, e) })
}

func (g *rig) steps() []engine.Step {
	done := func(context.Context) (engine.Finding, error) { return engine.Done("skipped"), nil }
	return []engine.Step{{ID: stepid.Preflight, Observe: done}, g.dns().LocalStep(stepid.Preflight), g.dns().PublicStep(stepid.Preflight)}
}

func (g *rig) run() error { return g.runUnder(g.t.Context()) }

func (g *rig) runUnder(ctx context.Context) error {
	stream := g.stream()
	if err := g.dns().RecoverResolver(ctx, stream.Reporter(stepid.LocalDNS)); err != nil {
		return err
	}
	// One at a time: the lab's resolver is the workstation's too, and some tests take it down.
	return engine.Run(ctx, g.steps(), stream, engine.Options{Parallel: 1, Pause: g.Net.Pause})
}

func (g *rig) destroy() error {
	stream := g.stream()
	if err := g.dns().RecoverResolver(g.t.Context(), stream.Reporter(stepid.LocalDNS)); err != nil {
		return err
	}
	return engine.Undo(g.t.Context(), g.steps(), stream, g.Net.Pause)
}

// check runs all DNS checks, and returns the outcome of one.
func (g *rig) check(name string) engine.Outcome {
	outcomes := engine.RunChecks(g.t.Context(), engine.SelectChecks(g.dns().Checks(), nil, nil), g.Pace.Check)
	if i := slices.IndexFunc(outcomes, func(o engine.Outcome) bool { return o.Check == name }); i >= 0 {
		return outcomes[i]
	}
	return engine.Outcome{}
}

func (g *rig) warnings() string {
	var text string
	for _, e := range g.events {
		if e.Kind == engine.KindWarn {
			text += e.Text + "\n" + e.Hint + "\n"
		}
	}
	return text
}

// requests returns the requests since the last call, and the writes among them.
func (g *rig) requests() (all, writes []string) {
	entries, err := g.lab.Requests()
	g.must(err)
	for _, e := range entries[g.seen:] {
		all = append(all, e.Method+" "+e.Path)
		if e.Write {
			writes = append(writes, e.Method+" "+e.Path)
		}
	}
	g.seen = len(entries)
	return all, writes
}

// ours lists the rows that snowiz made.
func (g *rig) ours() []string {
	var rows []string
	for _, r := range g.world().Records {
		if !r.Foreign {
			rows = append(rows, strings.TrimSuffix(fmt.Sprintf("%s %s %s %d", r.Kind, r.Name(), r.Value, r.TTL), " 0"))
		}
	}
	slices.Sort(rows)
	return rows
}

// describeWorld describes every saved row, and all that the resolver serves.
func (g *rig) describeWorld() string {
	w := g.world()
	text := fmt.Sprintf("%+v\n", w.OPNsense.Unbound)
	for _, r := range w.Records {
		text += fmt.Sprintf("%+v\n", *r)
	}
	return text
}

func (g *rig) wantOurs(want ...string) {
	g.t.Helper()
	slices.Sort(want)
	if got := g.ours(); !slices.Equal(got, want) {
		g.t.Fatalf("rows made by snowiz:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// wantUpToDate fails unless the resolver serves what is saved, and a further run writes nothing.
func (g *rig) wantUpToDate() {
	g.t.Helper()
	before := g.describeWorld()
	g.must(g.lab.Reconfigure())
	if g.describeWorld() != before {
		g.t.Fatal("Unbound does not run on the saved rows")
	}
	g.requests()
	g.killNow = func() bool { g.t.Error("a further run wrote to the state"); return false }
	g.must(g.run())
	g.killNow = nil
	if _, writes := g.requests(); writes != nil {
		g.t.Fatalf("a further run wrote: %v", writes)
	}
}

// wantDestroyedTo destroys, and fails unless the world is then as described.
func (g *rig) wantDestroyedTo(before string) {
	g.t.Helper()
	g.must(g.destroy())
	if after := g.describeWorld(); after != before {
		g.t.Fatalf("after destroy:\n%s\nbefore the install:\n%s", after, before)
	}
	if facts := g.State.Facts().DNS; !facts.IsZero() {
		g.t.Fatalf("facts after destroy: %+v", facts)
	}
}

func (g *rig) wantText(text string, parts ...string) {
	g.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			g.t.Errorf("%q lacks %q", text, part)
		}
	}
}

func (g *rig) wantFailure(err error, class engine.Class, parts ...string) {
	g.t.Helper()
	if err == nil || engine.ClassOf(err) != class {
		g.t.Fatalf("got %v of class %d, want class %d", err, engine.ClassOf(err), class)
	}
	g.wantText(err.Error()+"\n"+engine.HintOf(err), parts...)
}

func (g *rig) wantOutcome(name string, verdict engine.Verdict, parts ...string) {
	g.t.Helper()
	o := g.check(name)
	if o.Verdict != verdict {
		g.t.Fatalf("%s: got %+v, want %s", name, o, verdict)
	}
	g.wantText(o.Text+"\n"+o.Hint, parts...)
}

func localRows() []string {
	return []string{
		"override sno.lab.example " + nodeAddr, "override api.sno.lab.example " + nodeAddr,
		"override api-int.sno.lab.example " + nodeAddr, "override *.apps.sno.lab.example " + nodeAddr,
	}
}

func publicRows(value string) []string {
	return []string{"dme api.sno.lab.example " + value, "dme *.apps.sno.lab.example " + value}
}

func allRows() []string { return append(localRows(), publicRows(publicAddr+" 300")...) }
