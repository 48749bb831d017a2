package wizard

import (
	"strings"
	"testing"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	st "snowiz/internal/ui/screen/screentest"
)

func TestEachDNSProvidersPageSaysHowToGetTheCredential(t *testing.T) {
	t.Parallel()
	for name, section := range map[string]string{
		"pihole": "local", "adguard": "local", "rfc2136": "public", "cloudflare": "public",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t, complete+"dns: {"+section+": {provider: "+name+"}}")
			s.start(OnlyMissing)
			s.golden("dns-"+name, strings.Join(strings.Fields(answers.DNSProviderNamed(name).Intro)[:3], " "), "ctrl+c quit")
		})
	}
}

func TestTheCertificatesPageFits(t *testing.T) {
	s := newSession(t, complete+"tls: {issuer: acme}\ndns: {public: {provider: manual}}")
	s.start(OnlyMissing)
	s.golden("tls", "Accept the terms", "ctrl+c quit")
}

func TestRecordsToAddByHandCanBeCheckedAgain(t *testing.T) {
	s := newSession(t, complete)
	missing := engine.VerdictWarn.Say("1 record is missing").WithHint("api.sno.lab.example. IN A 192.0.2.50")
	missing.Recheck = true
	outcomes := make(chan engine.Outcome, 1)
	s.checks = func(*answers.Answers) []engine.Check {
		select {
		case o := <-outcomes:
			return []engine.Check{check("manual-dns", o)}
		default:
			return []engine.Check{check("manual-dns", missing)}
		}
	}
	s.start(OnlyMissing)
	s.Await("IN A 192.0.2.50", "Check again")
	outcomes <- engine.VerdictPass.Say("all are there")
	s.Type(st.Down, st.Enter)
	st.Hides(t, s.Await("1 check passed"), "Check again")
}
