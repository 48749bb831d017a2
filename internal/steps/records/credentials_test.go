package records_test

import (
	"context"
	"net"
	"net/http"
	"strings"
	"testing"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/lab/certs"
	"snowiz/internal/lab/world"
	"snowiz/internal/secret"
	"snowiz/internal/state"
	"snowiz/internal/steps/records"
)

// secondServers opens another lab, whose firewall and DNS Made Easy have other URLs
// and keys. It returns that lab, and the answers that name them.
func (g *rig) secondServers() (*rig, answers.DNS) {
	const firewall, port = "192.0.2.2", ":8443"
	second := newRig(g.t)
	moved := second.Answers.DNS
	moved.Local.URL, moved.Local.Key, moved.Local.Secret = "https://"+firewall, secret.New("second-key"), secret.New("second-secret")
	moved.Public.URL, moved.Public.Key = "https://"+world.DMEName+port+"/V2.0", secret.New("second-key")
	second.edit(func(w *world.World) {
		w.OPNsense.KeyHash, w.DME.KeyHash = world.Hash("second-key:second-secret"), world.Hash("second-key")
	})
	keys, err := certs.KeysFile(second.lab.Dir()).Read()
	g.must(err)
	g.Net.Roots.AppendCertsFromPEM([]byte(keys.Root.Cert))
	g.Net.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		nameServer := strings.HasPrefix(address, "198.51.100.") && g.Answers.DNS.Public.URL == moved.Public.URL
		if nameServer || strings.HasPrefix(address, firewall+":") || strings.HasSuffix(address, port) {
			return second.dial(ctx, network, strings.NewReplacer(firewall+":", world.FirewallAddr+":", port, ":443").Replace(address))
		}
		return g.dial(ctx, network, address)
	}
	return second, moved
}

// wantOnlyItsOwnKey fails if the lab's request log has a refused login.
func (g *rig) wantOnlyItsOwnKey() {
	g.t.Helper()
	entries, err := g.lab.Requests()
	g.must(err)
	for _, e := range entries {
		if e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden {
			g.t.Errorf("%s got another server's key: %s %s", e.Service, e.Method, e.Path)
		}
	}
}

// asFormat1 takes out of the state what the first release did not save.
func (g *rig) asFormat1() {
	g.must(g.State.Update(func(f *state.Facts) {
		for i := range f.DNS.Targets {
			f.DNS.Targets[i].Scope, f.DNS.Targets[i].KeyDigest = "", ""
		}
	}))
}

func TestEachServerGetsOnlyItsOwnKey(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		format1  bool
		previous func(old, moved answers.DNS) answers.DNS
		cleared  bool
	}{
		"the saved answers have the old key": {false, func(old, _ answers.DNS) answers.DNS { return old }, true},
		"the same, in format 1":              {true, func(old, _ answers.DNS) answers.DNS { return old }, true},
		"the saved answers were edited":      {false, func(_, moved answers.DNS) answers.DNS { return moved }, false},
		"the old variables have the new key": {true, func(old, moved answers.DNS) answers.DNS {
			moved.Local.Endpoint, moved.Public.URL = old.Local.Endpoint, old.Public.URL
			return moved
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t)
			second, moved := g.secondServers()
			old := g.Answers.DNS
			g.must(g.run())
			if c.format1 {
				g.asFormat1()
			}
			g.Answers.DNS, g.PreviousDNS = moved, c.previous(old, moved)
			g.must(g.run())
			second.wantOurs(allRows()...)
			if !c.cleared {
				g.wantOurs(allRows()...)
				g.wantText(g.warnings(), "left at https://gate.lab.example", "left at lab.example")
			} else {
				g.wantOurs()
			}

			// With the providers switched off, the keys in the answers are still the second servers'.
			g.Answers.DNS.Local.Provider, g.Answers.DNS.Public.Provider = answers.ProviderManual, answers.ProviderNone
			g.PreviousDNS = answers.DNS{}
			g.must(g.run())
			second.wantOurs()
			g.must(g.destroy())
			if !c.format1 { // the state recognises the old keys when they are given again
				g.Answers.DNS = old
				g.Answers.DNS.Local.Provider, g.Answers.DNS.Public.Provider = answers.ProviderManual, answers.ProviderNone
				g.must(g.destroy())
				g.wantOurs()
			}
			g.wantOnlyItsOwnKey()
			second.wantOnlyItsOwnKey()
		})
	}
}

func TestKeyOfAnotherProviderIsNotSent(t *testing.T) {
	t.Parallel()
	g := newRig(t).manual()
	g.must(g.run())
	g.must(g.State.Update(func(f *state.Facts) { f.DNS.Targets[0].Provider = "elsewhere" }))
	g.requests()
	g.wantOutcome("public-dns", engine.VerdictStop, "is that of elsewhere")
	g.wantFailure(g.run(), engine.ClassRefused, "does not send it to dnsmadeeasy")
	g.must(g.destroy())
	g.wantText(g.warnings(), `no DNS provider "elsewhere"`, "remove api.sno.lab.example")
	if all, _ := g.requests(); all != nil {
		t.Errorf("requests: %v", all)
	}
}

func TestStateOfFormat1BehavesAsBefore(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	before := g.describeWorld()
	g.must(g.run())
	g.asFormat1()
	g.wantUpToDate()

	g.Answers.DNS.Local.URL, g.Answers.DNS.Public.URL = "https://"+world.FirewallAddr, "https://"+world.DMEName+":443/V2.0"
	g.must(g.run())
	g.wantOurs(allRows()...)
	g.asFormat1()
	g.Answers.DNS.Local.Provider, g.Answers.DNS.Public.Provider = answers.ProviderManual, answers.ProviderNone
	g.must(g.run())
	if g.describeWorld() != before || !g.State.Facts().DNS.IsZero() {
		t.Errorf("rows are left: %v", g.ours())
	}
}

func TestKeysToKeep(t *testing.T) {
	facts := state.DNS{Targets: []state.DNSTarget{{Provider: answers.ProviderOPNsense, URL: "https://old"}}}
	at := func(provider, url string) answers.DNS {
		return answers.DNS{Local: answers.LocalDNS{DNSServer: answers.DNSServer{
			Provider: provider, Endpoint: answers.Endpoint{URL: url}, Key: secret.New("k"), Secret: secret.New("s"),
		}}}
	}
	old, other, off := at(answers.ProviderOPNsense, "https://old"), at(answers.ProviderOPNsense, "https://new"), at(answers.ProviderManual, "")
	for name, c := range map[string]struct {
		saved, given answers.DNS
		keys         int
	}{
		"switched off": {old, off, 2}, "off already": {off, off, 2}, "moved": {old, other, 0},
		"switched on elsewhere": {off, other, 0}, "the saved key is another server's": {other, off, 0},
	} {
		if keys := records.KeysToKeep(facts, c.saved, c.given); len(keys) != c.keys {
			t.Errorf("%s: %d keys are kept, want %d", name, len(keys), c.keys)
		}
	}
}
