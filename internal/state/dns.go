package state

import (
	"net/netip"
	"regexp"
	"slices"
)

// DNS is what snowiz wrote, or set out to write, at the DNS providers.
type DNS struct {
	// Targets has one entry for each server or zone that holds records of ours. That
	// is more than the answers name when a provider was switched off or moved.
	Targets []DNSTarget `json:"books,omitempty"`
}

// DNSScope is a section under dns in the answers.
type DNSScope string

// The scopes.
const (
	LocalDNS  DNSScope = "local"
	PublicDNS DNSScope = "public"
	// ChallengeDNS holds ACME's records at the public provider, while a certificate is ordered.
	ChallengeDNS DNSScope = "challenge"
)

// DNSTarget is one server, or one zone on it, with our records there.
type DNSTarget struct {
	Provider string `json:"provider" state:"key"`
	URL      string `json:"url" state:"key"`
	Zone     string `json:"zone,omitempty"`
	ZoneID   int64  `json:"zoneID,omitempty" state:"key"`
	// Scope is absent in format 1, where only a public target has a zone.
	Scope DNSScope `json:"scope,omitempty" state:"key"`

	// How to reach a server while its resolver is down, or once the answers no longer name it.
	Address     netip.Addr `json:"address,omitzero"`
	Fingerprint string     `json:"fingerprint,omitempty"`
	CA          []byte     `json:"ca,omitempty"`
	Algorithm   string     `json:"algorithm,omitempty"` // of a TSIG key
	// KeyDigest identifies the secret that last wrote here. It is absent in format 1.
	KeyDigest string `json:"keyDigest,omitempty"`

	Servers    []netip.AddrPort  `json:"servers,omitempty"` // the DNS servers that answer for the records
	Claims     []DNSClaim        `json:"claims,omitempty"`
	Unverified *ResolverBaseline `json:"unverified,omitempty"`
	// Abandoned means that the answers no longer name this target, and that it could not be cleared.
	Abandoned bool `json:"abandoned,omitempty"`
	// Replaced means that the answers have named another server since, so their key is not taken to be this one's.
	Replaced bool `json:"replaced,omitempty"`
}

// DNSClaim is the saved form of dns.Claim, which explains the fields.
type DNSClaim struct {
	Name        string `json:"name" state:"key"`
	Type        string `json:"type" state:"key"`
	Value       string `json:"value"`
	TTL         int    `json:"ttl,omitempty"`
	ID          string `json:"id,omitempty" state:"key"`
	Pending     bool   `json:"pending,omitempty"`
	Earlier     string `json:"earlier,omitempty"`
	Original    string `json:"original,omitempty"`
	OriginalTTL int    `json:"originalTTL,omitempty"`
}

// ResolverBaseline is the saved form of dns.Baseline. It is saved before the first
// write of a change, and dropped once the resolver is known to have survived it.
type ResolverBaseline struct {
	Running bool            `json:"running"`
	Worked  map[string]bool `json:"worked,omitempty"`
	Before  []DNSClaim      `json:"before,omitempty"`
}

// IsZero reports whether no record is on file.
func (d DNS) IsZero() bool { return len(d.Targets) == 0 }

// In returns the targets of one scope.
func (d DNS) In(scope DNSScope) []DNSTarget {
	return slices.DeleteFunc(slices.Clone(d.Targets), func(t DNSTarget) bool { return t.scope() != scope })
}

// Unverified reports whether a resolver's restart is left to verify.
func (d DNS) Unverified() bool {
	return slices.ContainsFunc(d.Targets, func(t DNSTarget) bool { return t.Unverified != nil })
}

// Put stores a target, or drops it if nothing of ours is left there.
func (d *DNS) Put(target DNSTarget) {
	d.Drop(target)
	if len(target.Claims) > 0 || target.Unverified != nil {
		d.Targets = append(d.Targets, target)
	}
}

// Drop forgets a target.
func (d *DNS) Drop(target DNSTarget) {
	if d.Targets = slices.DeleteFunc(d.Targets, target.Same); len(d.Targets) == 0 {
		d.Targets = nil
	}
}

// SameServer reports whether two targets have the same provider and URL.
func (t DNSTarget) SameServer(other DNSTarget) bool {
	return t.Provider == other.Provider && t.URL == other.URL
}

// Same reports whether two targets are the same server and zone, in the same scope.
func (t DNSTarget) Same(other DNSTarget) bool {
	return t.SameServer(other) && t.ZoneID == other.ZoneID && t.scope() == other.scope()
}

func (t DNSTarget) scope() DNSScope {
	switch {
	case t.Scope != "":
		return t.Scope
	case t.Zone != "":
		return PublicDNS
	}
	return LocalDNS
}

var keyDigest = regexp.MustCompile(`("keyDigest":\s*")[^"]*`)

// WithoutKeyDigests empties each KeyDigest in the text of the facts, even a damaged one. A weak password could be found from it.
func WithoutKeyDigests(facts []byte) []byte { return keyDigest.ReplaceAll(facts, []byte("$1")) }
