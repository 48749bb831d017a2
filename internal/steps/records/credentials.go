package records

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"snowiz/internal/answers"
	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/secret"
	"snowiz/internal/state"
)

// credential is an API key and its secret. It belongs to one server of one provider.
type credential struct{ key, secret secret.Value }

// opens reports whether it has all that a provider takes.
func (c credential) opens(provider string) bool {
	driver, _ := driverOf(provider)
	return !c.secret.IsZero() && (!c.key.IsZero() || !driver.UsesKey)
}

// digest identifies a credential in the state, which never holds the credential itself. It goes by the secret alone, since not every provider has a key.
func (c credential) digest() string {
	sum := sha256.Sum256([]byte(c.secret.Reveal()))
	return fmt.Sprintf("%x", sum[:8])
}

// credentialFor returns the credential that may be sent to a target, or an error
// that asks for one. The answers have one slot for a key, so after a change of
// provider or server it holds a key that the old one must not see.
func (s scope) credentialFor(t state.DNSTarget, purpose string) (credential, error) {
	now, before := s.settings(), settingsIn(s.cluster.PreviousDNS, s.name)
	if _, known := driverOf(t.Provider); !known {
		return credential{}, engine.Failed("this release of snowiz has no DNS provider %q", t.Provider).WithHint("use the release that wrote the records")
	}
	switch {
	case now.names(t):
		if !now.complete() {
			break
		}
		return now.credential, s.refuseForeign(now, before)
	case now.opens(t.Provider) && (now.digest() == t.KeyDigest || now.provider == t.Provider && sameHost(now.URL, t.URL)):
		return now.credential, nil
	case now.opens(t.Provider) && !now.enabled() && s.usedLast(t) && !s.keyOfAnother(now.credential, t):
		// The answers keep the key of a provider that was switched off, so that its records can be removed.
		return now.credential, nil
	case before.opens(t.Provider) && before.digest() == t.KeyDigest:
		return before.credential, nil
	case before.complete() && before.names(t) && now.complete() && !before.sharesAPIKey(now) && before.digest() != now.digest():
		// The two keys must differ: both answers may refer to one variable, which now holds the new key.
		return before.credential, nil
	}
	return credential{}, s.missingKey(purpose)
}

// sharesAPIKey reports whether other settings have this one's key, where that is a secret and no mere name.
func (s settings) sharesAPIKey(other settings) bool {
	return (s.provider == answers.ProviderOPNsense || s.provider == answers.ProviderDNSMadeEasy) && s.key.Reveal() == other.key.Reveal()
}

// logins keeps a password that a server has refused from being sent again in the same run.
type logins struct {
	sync.Mutex
	refused map[string]error
}

func (l *logins) try(t state.DNSTarget, open func() error) error {
	l.Lock()
	defer l.Unlock()
	login := t.URL + " " + t.KeyDigest
	if err := l.refused[login]; err != nil {
		return err
	}
	err := open()
	if dns.IsLoginRefused(err) {
		l.refused = map[string]error{login: err}
	}
	return err
}

// sameHost reports whether two URLs lead to the same host and port.
func sameHost(a, b string) bool {
	host := func(text string) string {
		u, err := url.Parse(text)
		if err != nil {
			return text
		}
		return u.Scheme + " " + strings.ToLower(strings.TrimSuffix(u.Host, ":443"))
	}
	return host(a) == host(b)
}

// usedLast reports whether a target is on the last server that the answers named.
func (s scope) usedLast(t state.DNSTarget) bool {
	later := func(other state.DNSTarget) bool { return !other.SameServer(t) && !other.Abandoned && !other.Replaced }
	return !t.Replaced && !slices.ContainsFunc(s.targets(), later)
}

// keyOfAnother reports whether a credential is known to be that of another server than t's.
func (s scope) keyOfAnother(c credential, t state.DNSTarget) bool {
	return slices.ContainsFunc(s.targets(), func(other state.DNSTarget) bool { return !other.SameServer(t) && other.KeyDigest == c.digest() })
}

// refuseForeign keeps a key that was left in the answers from going to a new provider.
// At the same provider it may go to a new URL, which can be another name of the same server.
func (s scope) refuseForeign(now, before settings) error {
	if driver, _ := driverOf(now.provider); before.enabled() && before.provider != now.provider && driver.UsesKey && before.sharesAPIKey(now) {
		return engine.Refused("%s.key is that of %s, so snowiz does not send it to %s", s.section(), before.provider, now.provider).WithHint("set it to a key of the new provider")
	}
	for _, t := range s.targets() {
		if t.Provider != now.provider && t.KeyDigest == now.digest() {
			return engine.Refused("%s.secret is that of %s, so snowiz does not send it to %s", s.section(), t.Provider, now.provider).
				WithHint("set it to one of the new provider, under a new variable or file, so that snowiz can still clear the old one")
		}
	}
	return nil
}

func (s scope) hasCredentialFor(t state.DNSTarget) bool {
	_, err := s.credentialFor(t, "")
	return err == nil
}

func (s scope) missingKey(purpose string) error {
	if driver, known := driverOf(s.settings().provider); known && !driver.UsesKey {
		return engine.Failed("%s.secret is needed to %s", s.section(), purpose).WithHint("make it available again, as the answers refer to it, and run the same command")
	}
	return engine.Failed("%s.key and %[1]s.secret are needed to %s", s.section(), purpose).
		WithHint("make them available again, as the answers refer to them, and run the same command")
}

// KeysToKeep returns, by answer key, the saved credentials that the given answers
// should take over: those of a provider that they switch off, while it holds records of ours.
func KeysToKeep(facts state.DNS, saved, given answers.DNS) map[string]secret.Value {
	keys := map[string]secret.Value{}
	for _, name := range []state.DNSScope{state.LocalDNS, state.PublicDNS} {
		before := settingsIn(saved, name)
		holdsRecords := slices.ContainsFunc(facts.In(name), func(t state.DNSTarget) bool { return before.names(t) || !before.enabled() })
		if holdsRecords && !settingsIn(given, name).enabled() {
			section := scope{name: name}.section()
			keys[section+".key"], keys[section+".secret"] = before.key, before.secret
		}
	}
	maps.DeleteFunc(keys, func(_ string, value secret.Value) bool { return value.IsZero() })
	return keys
}
