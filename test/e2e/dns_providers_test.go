package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"snowiz/internal/lab/pihole"
	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
	"snowiz/internal/steps/records"
	"snowiz/test/rig"
)

const apiName = "api.sno." + world.Domain

// provider is one of the lab's, and the ways in which its owner can get in the way.
type provider struct {
	section, name string
	// occupy points the API's name elsewhere.
	occupy func(*world.World)
	// restrict leaves the credential able to read, but not to write; advice is what snowiz then says.
	restrict func(*world.World)
	advice   string
}

func (p provider) step() string { return strings.TrimPrefix(p.section, "dns.") + "-dns" }

func eachProvider(t *testing.T, test func(*rig.Rig, provider)) {
	t.Helper()
	row := func(kind world.RecordKind, host, domain string) func(*world.World) {
		return func(w *world.World) {
			w.Records = append(w.Records, &world.Record{Kind: kind, ID: "77", Host: host, Domain: domain, Type: "A", Value: "192.0.2.99", TTL: 900, Foreign: true})
		}
	}
	narrow := func(w *world.World) { w.BIND.Grant = "other." + world.Domain }
	for _, p := range []provider{
		{"dns.local", "pihole", func(w *world.World) { w.PiHole.Hosts = append(w.PiHole.Hosts, "192.0.2.99 "+apiName) },
			func(w *world.World) { w.PiHole.AppPassword = true }, "app_sudo"},
		{"dns.local", "adguard", row(world.Rewrite, apiName, ""), func(w *world.World) { w.AdGuard.FilteringOff = true }, "filtering"},
		{"dns.local", "rfc2136", row(world.BIND, "api.sno", world.Domain), narrow, "grant"},
		{"dns.public", "rfc2136", row(world.BIND, "api.sno", world.Domain), narrow, "grant"},
		{"dns.public", "cloudflare", row(world.Cloudflare, "api.sno", world.Domain), func(w *world.World) { w.Cloudflare.ReadOnly = true }, "DNS:Edit"},
	} {
		t.Run(p.section+"/"+p.name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.UseDNS(p.section, p.name)
			test(r, p)
		})
	}
}

// statuses returns what `snowiz dns` says of the records in one scope, without repeats.
func statuses(r *rig.Rig, section string) string {
	var all []string
	for _, e := range rig.JSON[[]records.Entry](r.Run("dns", "--answers", r.AnswersPath(), "--output=json").Exits(0)) {
		if "dns."+string(e.Scope) == section {
			all = append(all, e.Status)
		}
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(all))), " ")
}

func TestEachProviderServesAnInstallAndIsLeftAsItWas(t *testing.T) {
	t.Parallel()
	eachProvider(t, func(r *rig.Rig, p provider) {
		before := r.Inventory()
		if have := statuses(r, p.section); have != "missing" {
			r.T.Errorf("before the install the records are %s", have)
		}
		r.Install().Exits(0)
		if have := statuses(r, p.section); have != "there" {
			r.T.Errorf("after the install the records are %s", have)
		}
		isSettled(r)
		r.Run("destroy", "--yes").Exits(0)
		if after := r.Inventory(); after != before {
			r.T.Errorf("after destroy:\n%s\nbefore the install:\n%s", after, before)
		}
		if open, err := pihole.Sessions(r.Dir()).Read(); err != nil || len(*open) > 0 {
			r.T.Errorf("sessions are left open on Pi-hole: %v, %v", open, err)
		}
	})
}

func TestEachProviderChecksLoginAndRightsFirst(t *testing.T) {
	t.Parallel()
	eachProvider(t, func(r *rig.Rig, p provider) {
		r.Stage(p.restrict)
		refuses(r, "", p.advice)
		if p.name == "rfc2136" {
			r.Answer(p.section+".key", world.TSIGKey)
		}
		const wrong = "d3JvbmcgYW5kIGxvbmcgZW5vdWdoIGZvciBhbnkgb25l"
		r.Answer(p.section+".secret", wrong)
		r.WritesNothing(func() { r.Install().Exits(3).Says(p.section + ".secret").Omits(wrong) })
	})
}

func TestEachProviderTakesOverOnlyWithConsentAndGivesBack(t *testing.T) {
	t.Parallel()
	eachProvider(t, func(r *rig.Rig, p provider) {
		r.Stage(p.occupy)
		before := r.Inventory()
		// A public server that also recurses, as this BIND does, cannot be told from a firewall that answers in its place.
		if have := statuses(r, p.section); !strings.Contains(have, "wrong") && (p.section+p.name != "dns.publicrfc2136" || have != "missing unknown") {
			r.T.Errorf("the records are %s", have)
		}
		refuses(r, "--only="+p.step(), "192.0.2.99", "--yes")
		r.Install("--yes", "--only="+p.step()).Exits(0)
		if have := statuses(r, p.section); have != "there" {
			r.T.Errorf("after consent the records are %s", have)
		}
		r.Run("destroy", "--yes").Exits(0)
		if after := r.Inventory(); strings.Count(after, "192.0.2.99") != strings.Count(before, "192.0.2.99") || strings.Contains(after, "apps") {
			r.T.Errorf("after destroy:\n%s\nbefore the install:\n%s", after, before)
		}
	})
}

func TestAResolverThatStopsAnsweringIsRolledBack(t *testing.T) {
	t.Parallel()
	eachProvider(t, func(r *rig.Rig, p provider) {
		if p.section != "dns.local" {
			return
		}
		before := r.Inventory()
		r.Install("--only=local-dns", "--demo-fault=resolver-down").Exits(1).Says("answer")
		if after := r.Inventory(); after != before {
			r.T.Errorf("after the failure:\n%s\nbefore:\n%s", after, before)
		}
		r.Install("--only=local-dns").Exits(0)
	})
}

func TestChangingProviderMovesTheRecords(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	before := r.Inventory()
	only := "--only=local-dns,public-dns"
	r.Install(only).Exits(0)
	for _, to := range [][2]string{{"pihole", "cloudflare"}, {"adguard", "rfc2136"}} {
		r.UseDNS("dns.local", to[0])
		r.UseDNS("dns.public", to[1])
		r.Install(only).Exits(0).Omits("are left at", "the node asks")
		if count := strings.Count(strings.ReplaceAll(r.Inventory(), "local=/apps", ""), "apps.sno"); count != 2 || statuses(r, "dns.local")+statuses(r, "dns.public") != "therethere" {
			t.Errorf("with %s the wildcard is in %d places:\n%s", to, count, r.Inventory())
		}
	}
	r.UseDNS("dns.local", "pihole")
	r.Answer("node.nameservers", world.AdGuardAddr)
	r.Run("plan", r.AnswersPath()).Exits(0).Says("the node asks " + world.AdGuardAddr)
	r.UseDNS("dns.local", "adguard")
	r.Answer("dns.local.provider", "pihole", "dns.local.url", "http://"+world.PiHoleAddr, "dns.local.key", "")
	sent, err := r.Requests()
	r.Check(err)
	r.Install(only).Exits(3).Says("secret is that of")
	if now, _ := r.Requests(); slices.ContainsFunc(now[len(sent):], func(e tap.Entry) bool { return e.Service == "pihole" }) {
		t.Error("AdGuard Home's password was sent to Pi-hole")
	}
	r.UseDNS("dns.local", "adguard")
	r.Run("destroy", "--yes").Exits(0)
	if after := r.Inventory(); after != before {
		t.Errorf("after destroy:\n%s\nbefore the install:\n%s", after, before)
	}
}

func TestManualDNSIsPrintedToPaste(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.UseDNS("dns.local", "manual")
	r.UseDNS("dns.public", "manual")
	r.Answer("dns.public.ttl", "", "node.nameservers", world.PiHoleAddr)
	r.Check(os.RemoveAll(filepath.Join(r.Dir(), "secrets", "pull-secret.json")))
	lines := r.Run("dns", "--answers", r.AnswersPath(), "--format=dnsmasq").Exits(0).Stdout
	r.Stage(func(w *world.World) {
		w.PiHole.Lines = append(w.PiHole.Lines, strings.Split(strings.TrimSpace(lines), "\n")...)
	})
	if local, public := statuses(r, "dns.local"), statuses(r, "dns.public"); local != "there" || public != "missing" {
		t.Errorf("with the lines pasted, the LAN's records are %s and the public ones %s", local, public)
	}
	r.Run("dns", "--answers", r.AnswersPath(), "--format=zone").Exits(0).Says("*.apps.sno.lab.example.", world.PublicAddr)
	r.Run("dns", "--format=hosts").Exits(2).Says("zone, dnsmasq")
}
