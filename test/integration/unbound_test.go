//go:build integration

package integration

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/miekg/dns"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/lab"
	"snowiz/internal/lab/world"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
	"snowiz/internal/wire"
)

// unboundConfig keeps Unbound on loopback, and lets it ask no other server.
const unboundConfig = `server:
  interface: 127.0.0.1@%s
  outgoing-interface: 127.0.0.1
  do-not-query-address: 0.0.0.0/0
  do-ip6: no
  username: ""
  chroot: ""
  pidfile: ""
  use-syslog: no
  module-config: "iterator"
  %s
%s`

// firewall is the simulated OPNsense in front of a real Unbound, and an install that uses it.
type firewall struct {
	*steps.Runbook
	t         *testing.T
	lab       *lab.Lab
	port, dir string
	custom    string // a line of configuration that the API knows nothing of

	mu       sync.Mutex
	stop     func()
	refusals []string // the log of each start that failed
}

func startFirewall(t *testing.T, custom string) *firewall {
	t.Helper()
	if _, err := exec.LookPath("unbound"); err != nil {
		t.Fatalf("%v; `make integration` installs it", err)
	}
	f := &firewall{t: t, port: unusedPorts(t, 1)[0], dir: t.TempDir(), custom: custom, stop: func() {}}
	t.Cleanup(func() { f.mu.Lock(); defer f.mu.Unlock(); f.stop() })
	var err error
	f.lab, err = lab.Open(lab.Options{Dir: t.TempDir(), Unbound: &lab.Unbound{Address: "127.0.0.1:" + f.port, Restart: f.restart}})
	f.must(err)
	t.Cleanup(func() { _ = f.lab.Close() })
	_, a, problems := answers.Load(f.lab.AnswersPath(), answers.SystemSources())
	f.must(problems.Err())
	folder, err := state.Store{Root: f.lab.StateDir()}.Open(a.Cluster.Name, "test")
	f.must(err)
	t.Cleanup(folder.Close)
	network := wire.Network{Dial: f.lab.Dial, LookupHost: f.lab.LookupHost, Roots: f.lab.Roots(), Timeout: time.Minute, Pause: time.Millisecond}
	pace := cluster.RealPace()
	pace.Poll /= 20 // restart has waited for Unbound already
	f.Runbook = steps.New(&cluster.Cluster{World: cluster.World{Net: network, Pace: pace}, Answers: a, State: folder})
	return f
}

func (f *firewall) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// restart does what OPNsense's reconfigure does, and reports whether Unbound came up.
func (f *firewall) restart(config string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stop()
	path := filepath.Join(f.dir, "unbound.conf")
	var log bytes.Buffer
	cmd := exec.Command("unbound", "-d", "-c", path)
	cmd.Stderr = &log
	err := os.WriteFile(path, fmt.Appendf(nil, unboundConfig, f.port, f.custom, config), 0o600)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		f.t.Error(err)
		return false
	}
	alive, exit := context.WithCancel(context.Background())
	go func() { _ = cmd.Wait(); exit() }()
	f.stop = func() { _ = cmd.Process.Kill(); <-alive.Done() }
	err = engine.Wait(alive, nil, engine.Poll{Every: 50 * time.Millisecond, Limit: time.Minute}, func(context.Context) error {
		if f.ask(world.FirewallName, dns.TypeA) == "" {
			return errors.New("no answer")
		}
		return nil
	})
	if err != nil {
		f.stop()
		f.refusals = append(f.refusals, log.String())
	}
	return err == nil
}

// ask returns the real Unbound's answers, with none of snowiz's code in between.
func (f *firewall) ask(name string, kind uint16) string {
	reply, err := dns.Exchange(new(dns.Msg).SetQuestion(dns.Fqdn(name), kind), "127.0.0.1:"+f.port)
	if err != nil {
		return ""
	}
	var values []string
	for _, rr := range reply.Answer {
		values = append(values, dns.Field(rr, 1))
	}
	return strings.Join(values, " ")
}

func (f *firewall) wantAnswers(want map[string]string) {
	f.t.Helper()
	for name, value := range want {
		if got := f.ask(name, dns.TypeA); got != value {
			f.t.Errorf("Unbound answers %s with %q, want %q", name, got, value)
		}
	}
}

func (f *firewall) override(host, domain, value string) { f.row(host, domain, "A", value) }

func (f *firewall) row(host, domain, kind, value string) {
	f.must(f.lab.Update(func(w *world.World) {
		w.Records = append(w.Records, &world.Record{
			Kind: world.Override, ID: "0b5e1c52-7a31-4d0e-9f43-5c6d7e8f9a01", Host: host, Domain: domain, Type: kind, Value: value, Foreign: true,
		})
	}))
	f.must(f.lab.Reconfigure())
}

// localSteps returns preflight, with the conflict check unless that is skipped, and local-dns.
func (f *firewall) localSteps() []engine.Step {
	checks := slices.DeleteFunc(f.Checks(), func(c engine.Check) bool { return c.Name != "dns-conflict" || slices.Contains(f.SkipChecks, c.Name) })
	return slices.DeleteFunc(f.Steps(checks), func(s engine.Step) bool { return s.ID != stepid.Preflight && s.ID != stepid.LocalDNS })
}

func (f *firewall) stream() *engine.Stream {
	return engine.NewStream(func(text string) string { return text }, func(e engine.Event) { f.t.Logf("%s %s: %s", e.Step, e.Kind, e.Text) })
}

func (f *firewall) run() error {
	return engine.Run(f.t.Context(), f.localSteps(), f.stream(), engine.Options{})
}

func TestUnboundServesTheRecordsUntilDestroy(t *testing.T) {
	const node, old = "192.0.2.50", "192.0.2.99"
	f := startFirewall(t, "")
	f.override("api.sno", world.Domain, old)
	f.Yes = true
	f.must(f.run())
	f.wantAnswers(map[string]string{
		"sno.lab.example": node, "api.sno.lab.example": node, "api-int.sno.lab.example": node, "a.b.apps.sno.lab.example": node,
		"validateNoWildcardDNS.sno.lab.example": "", "pve1.lab.example": world.ProxmoxAddr,
	})

	f.Answers.Node.Address = netip.MustParsePrefix("192.0.2.51/24")
	f.must(f.run())
	f.wantAnswers(map[string]string{"api.sno.lab.example": "192.0.2.51", "x.apps.sno.lab.example": "192.0.2.51"})

	f.must(engine.Undo(t.Context(), f.localSteps(), f.stream(), 0))
	f.wantAnswers(map[string]string{"api.sno.lab.example": old, "api-int.sno.lab.example": "", "x.apps.sno.lab.example": ""})
}

func TestUnboundReversesTheAddressToTheNode(t *testing.T) {
	f := startFirewall(t, "")
	f.must(f.run())
	if got := f.ask("50.2.0.192.in-addr.arpa", dns.TypePTR); got != "sno.lab.example." {
		t.Errorf("the node's address reverses to %q", got)
	}
}

func TestUnboundWithTXTComments(t *testing.T) {
	f := startFirewall(t, "")
	f.must(f.lab.Update(func(w *world.World) { w.OPNsense.Version, w.OPNsense.TXTComments = "25.1.10", true }))
	f.must(f.run())
	f.wantAnswers(map[string]string{"x.apps.sno.lab.example": "192.0.2.50"})
	if got := f.ask("api.sno.lab.example", dns.TypeTXT); !strings.Contains(got, "snowiz") || f.refusals != nil {
		t.Errorf("the comment of api is %q; Unbound's refusals to start: %q", got, f.refusals)
	}

	// The same wildcard with a description does stop it.
	f.must(f.lab.Update(func(w *world.World) { w.Records[len(w.Records)-1].Description = "apps" }))
	f.must(f.lab.Reconfigure())
	if len(f.refusals) != 1 || !strings.Contains(f.refusals[0], "must reside at top of zone") {
		t.Errorf("Unbound's refusals to start: %q", f.refusals)
	}
}

func TestUnboundTakesAWildcardOfAnotherTypeAsAPlainName(t *testing.T) {
	for kind, value := range map[string]string{"MX": "10 mail.lab.example.", "TXT": `"v=spf1 -all"`} {
		t.Run(kind+" on the base domain", func(t *testing.T) {
			f := startFirewall(t, "")
			f.row("*", world.Domain, kind, value)
			f.must(f.run())
			f.wantAnswers(map[string]string{"api.sno.lab.example": "192.0.2.50", "x.apps.sno.lab.example": "192.0.2.50"})
		})
		t.Run(kind+" on apps", func(t *testing.T) {
			f := startFirewall(t, "")
			f.row("*", "apps.sno.lab.example", kind, value)
			if err := f.run(); engine.ClassOf(err) != engine.ClassRefused || f.refusals != nil {
				t.Fatalf("got %v, want the check's refusal; Unbound's refusals to start: %q", err, f.refusals)
			}
			f.SkipChecks = []string{"dns-conflict"}
			if err := f.run(); err == nil || len(f.refusals) != 1 || !strings.Contains(f.refusals[0], "must reside at top of zone") {
				t.Errorf("past the check, got %v; Unbound's refusals to start: %q", err, f.refusals)
			}
			f.wantAnswers(map[string]string{world.FirewallName: world.FirewallAddr})
		})
	}
}

func TestUnboundSurvivesAConflict(t *testing.T) {
	const console, other = "console.apps.sno.lab.example", "192.0.2.99"
	// rolledBack proves that the conflict does stop Unbound, and that snowiz brings it back.
	rolledBack := func(t *testing.T, f *firewall, survivor string) {
		t.Helper()
		if err := f.run(); err == nil || !strings.Contains(err.Error(), "Unbound answers again") {
			t.Errorf("got %v, want a rollback", err)
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		if len(f.refusals) != 1 || !strings.Contains(f.refusals[0], "must reside at top of zone") {
			t.Errorf("Unbound's refusals to start: %q", f.refusals)
		}
		f.wantAnswers(map[string]string{survivor: other, world.FirewallName: world.FirewallAddr})
		if facts := f.State.Facts().DNS; !facts.IsZero() {
			t.Errorf("facts after the rollback: %+v", facts)
		}
	}
	for name, row := range map[string][3]string{
		"a row below apps": {"console", "apps.sno.lab.example", console},
		"a wildcard above": {"*", "sno.lab.example", "api.sno.lab.example"},
	} {
		t.Run(name, func(t *testing.T) {
			f := startFirewall(t, "")
			f.override(row[0], row[1], other)
			if err := f.run(); engine.ClassOf(err) != engine.ClassRefused || !strings.Contains(err.Error(), "dns-conflict") {
				t.Fatalf("got %v, want the check's refusal", err)
			}
			f.SkipChecks = []string{"dns-conflict"}
			rolledBack(t, f, row[2])
		})
	}
	t.Run("hidden from the API", func(t *testing.T) {
		rolledBack(t, startFirewall(t, fmt.Sprintf(`local-data: "%s. A %s"`, console, other)), console)
	})
}
