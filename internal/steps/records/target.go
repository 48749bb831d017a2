package records

import (
	"cmp"

	"snowiz/internal/answers"
	"snowiz/internal/dns"
	"snowiz/internal/state"
)

// access is what it takes to call a driver for one target.
type access struct {
	driver driver
	config dns.Config
	ledger *dns.Ledger
	base   state.DNSTarget // has the saved fields that the ledger lacks
}

// access prepares the calls to a target. The purpose completes "the key is needed to".
func (s scope) access(t state.DNSTarget, purpose string) (access, error) {
	credential, err := s.credentialFor(t, purpose)
	if err != nil {
		return access{}, err
	}
	c := s.cluster
	if settings := s.settings(); settings.names(t) {
		t.Fingerprint, t.CA, t.Algorithm = settings.Fingerprint, settings.CA, settings.algorithm
	}
	t.Scope, t.KeyDigest = s.name, credential.digest()
	a := access{base: t, ledger: ledgerOf(t)}
	a.driver, _ = driverOf(t.Provider)
	a.ledger.Store = func(l dns.Ledger) error { return s.save(withLedger(t, l)) }
	a.config = dns.Config{
		Net: c.Net, Trust: c.Trust(answers.Endpoint{Fingerprint: t.Fingerprint, CA: t.CA}), Key: credential.key, Secret: credential.secret,
		Querier: querier(c), Poll: c.Pace.Poll, Probe: c.Pace.Probe,
		Public: s.isPublic(), Algorithm: t.Algorithm, Domain: cmp.Or(s.domain, c.Answers.Cluster.Domain()), Comment: "snowiz install " + c.State.View().InstallID,
	}
	for _, other := range s.targets() {
		for _, claim := range other.Claims {
			a.config.Names = append(a.config.Names, claim.Name)
		}
	}
	for _, record := range s.wanted(nil) {
		a.config.Names = append(a.config.Names, record.Name)
	}
	for _, node := range wantedBy(c, s.needs).nodes {
		a.config.NodeNames = append(a.config.NodeNames, node.Name)
	}
	return a, nil
}

// target returns the target as it would be saved now.
func (a access) target() state.DNSTarget { return withLedger(a.base, *a.ledger) }

// save stores a target. If that is on the last server that the answers named,
// it also notes that the targets on other servers have been replaced.
func (s scope) save(t state.DNSTarget) error {
	settings := s.settings()
	last := settings.names(t) || !settings.enabled() && s.usedLast(t)
	return s.cluster.State.Update(func(f *state.Facts) {
		for _, other := range f.DNS.In(s.name) {
			if last && !other.SameServer(t) && !other.Replaced {
				other.Replaced = true
				f.DNS.Put(other)
			}
		}
		f.DNS.Put(t)
	})
}

func ledgerOf(t state.DNSTarget) *dns.Ledger {
	l := &dns.Ledger{URL: t.URL, Zone: t.Zone, ZoneID: t.ZoneID, Address: t.Address, Servers: t.Servers, Claims: claimsOf(t.Claims)}
	if u := t.Unverified; u != nil {
		l.Unverified = &dns.Baseline{Running: u.Running, Worked: u.Worked, Before: claimsOf(u.Before)}
	}
	return l
}

func withLedger(t state.DNSTarget, l dns.Ledger) state.DNSTarget {
	t.Zone, t.ZoneID, t.Address, t.Servers, t.Claims, t.Unverified = l.Zone, l.ZoneID, l.Address, l.Servers, savedClaims(l.Claims), nil
	if u := l.Unverified; u != nil {
		t.Unverified = &state.ResolverBaseline{Running: u.Running, Worked: u.Worked, Before: savedClaims(u.Before)}
	}
	return t
}

func claimsOf(saved []state.DNSClaim) []dns.Claim {
	var claims []dns.Claim
	for _, c := range saved {
		claims = append(claims, dns.Claim(c))
	}
	return claims
}

func savedClaims(claims []dns.Claim) []state.DNSClaim {
	var saved []state.DNSClaim
	for _, c := range claims {
		saved = append(saved, state.DNSClaim(c))
	}
	return saved
}

// nameOf names a target's zone or server in a message.
func nameOf(t state.DNSTarget) string { return cmp.Or(t.Zone, t.URL) }

// undoLines says how to take back each of a target's records by hand.
func undoLines(t state.DNSTarget) []string {
	driver, _ := driverOf(t.Provider)
	return driver.UndoLines(claimsOf(t.Claims), t.Unverified != nil)
}
