package records

import (
	"context"
	"slices"

	"snowiz/internal/answers"
	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// scope is local DNS or public DNS: one section of the answers, and the targets
// that hold its records. A target is a server, or a zone on one. It is stale
// once the answers name another target, or none.
type scope struct {
	name    state.DNSScope
	cluster *cluster.Cluster
	needs   Needs
	logins  *logins
	// domain, if set, is the name whose zone takes the records, in place of the cluster's.
	domain string
}

// settings is the part of the answers that both scopes have.
type settings struct {
	provider string
	answers.Endpoint
	credential
	algorithm string
}

func settingsIn(section answers.DNS, name state.DNSScope) settings {
	server := section.Public.DNSServer
	if name == state.LocalDNS {
		server = section.Local.DNSServer
	}
	s := settings{provider: server.Provider, Endpoint: server.Endpoint}
	if s.key, s.secret, s.algorithm = server.Login(); server.Server != "" {
		s.URL = "dns://" + server.Server + "/" + server.Zone
	}
	return s
}

// complete reports whether the answers have the credential of their own provider.
func (s settings) complete() bool { return s.opens(s.provider) }

// enabled reports whether the answers name a provider that snowiz writes to.
func (s settings) enabled() bool {
	_, ok := driverOf(s.provider)
	return ok
}

// names reports whether the answers name a target's server.
func (s settings) names(t state.DNSTarget) bool { return s.provider == t.Provider && s.URL == t.URL }

func (s scope) settings() settings { return settingsIn(s.cluster.Answers.DNS, s.name) }

// section returns the scope's key in the answers.
func (s scope) section() string {
	if s.isPublic() {
		return "dns.public"
	}
	return "dns.local"
}

func (s scope) isPublic() bool { return s.name != state.LocalDNS }

// wanted returns the records that the provider should hold, given those that it holds for us.
func (s scope) wanted(held []dns.Claim) []dns.Record {
	if s.name == state.ChallengeDNS {
		return s.needs.Public
	}
	if s.isPublic() {
		return wantedBy(s.cluster, s.needs).public(held)
	}
	return wantedBy(s.cluster, s.needs).local(held)
}

// onlyChallenges reports whether the public provider is there for a certificate alone.
func (s scope) onlyChallenges() bool {
	return s.name == state.PublicDNS && s.cluster.Answers.TLS.Issuer == answers.IssuerACME && len(s.wanted(nil)) == 0
}

// awaitsAddress reports whether the records point to a host whose address is not known yet.
func (s scope) awaitsAddress() bool { return !s.isPublic() && !s.cluster.APIAddress().IsValid() }

// ask sends real queries for records to a target's DNS servers.
func (s scope) ask(ctx context.Context, t state.DNSTarget, records []dns.Record) dns.Replies {
	const enough = 2 // a zone's servers are copies of one another, but an ACME server may ask any
	if s.name != state.ChallengeDNS {
		t.Servers = t.Servers[:min(len(t.Servers), enough)]
	}
	replies := querier(s.cluster).Ask(ctx, t.Servers, withoutForwards(records))
	if s.isPublic() { // the LAN's resolver would answer with the local records
		return replies.Authoritative()
	}
	return replies
}

// notQueried warns that no real query could confirm the records.
func notQueried(replies dns.Replies) []engine.Warning {
	if err := replies.Unreached(); err != nil {
		return []engine.Warning{{Text: "the records are in place, but were not checked by a query: " + err.Error()}}
	}
	return nil
}

func (s scope) targets() []state.DNSTarget { return s.cluster.State.View().DNS.In(s.name) }

// saved returns what the state holds for the same server and zone as t, or else t.
func (s scope) saved(t state.DNSTarget) state.DNSTarget {
	targets := s.targets()
	if i := slices.IndexFunc(targets, t.Same); i >= 0 {
		return targets[i]
	}
	return t
}

// current returns the target that the answers name, or the zero one. At a provider
// that has zones, the zone and its claims are known only once it has been opened.
func (s scope) current() state.DNSTarget {
	settings := s.settings()
	if !settings.enabled() {
		return state.DNSTarget{}
	}
	t := s.saved(state.DNSTarget{Scope: s.name, Provider: settings.provider, URL: settings.URL})
	t.Abandoned, t.Replaced = false, false
	return t
}

// stale returns every target but the one in use.
func (s scope) stale(current state.DNSTarget) []state.DNSTarget {
	return slices.DeleteFunc(s.targets(), current.Same)
}

// inUse reports whether a target is on the server that the answers name.
// Only such a target can hold up a destroy: an earlier one may be long gone.
func (s scope) inUse(t state.DNSTarget) bool { return s.settings().names(t) && !t.Abandoned }
