package cli

import (
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/state"
	"snowiz/internal/steps/records"
)

// keepDNSKeys keeps the keys of the saved answers at hand, since the given answers
// may drop or replace a provider that still holds records of ours. The key of one
// that is switched off goes into the given answers, and is saved with them.
func (a *app) keepDNSKeys(given input, folder *state.Cluster) (input, error) {
	facts := folder.Facts().DNS
	if facts.IsZero() {
		return given, nil
	}
	saved, err := a.saved(folder.Name, answers.Needs{"dns"})
	if err != nil {
		return given, nil //nolint:nilerr // the steps then say which records are left
	}
	given.previousDNS = saved.resolved.DNS
	draft, kept := given.draft.Clone(), false
	for key, value := range records.KeysToKeep(facts, saved.resolved.DNS, given.resolved.DNS) {
		if draft.Get(key) != "" {
			continue
		}
		text := saved.draft.Get(key)
		if strings.HasPrefix(text, "file:"+state.SecretsDir) { // typed, and kept relative to the cluster's folder
			typed, err := folder.ReadFile(strings.TrimPrefix(text, "file:"))
			if text = string(typed); err != nil {
				text = value.Reveal()
			}
		}
		draft.Set(key, text)
		kept = true
	}
	if !kept {
		return given, nil
	}
	// A key counts only beside a provider that is spelt out, even one that is off.
	draft.Set("dns.local.provider", given.resolved.DNS.Local.Provider)
	draft.Set("dns.public.provider", given.resolved.DNS.Public.Provider)
	resolved, problems := draft.Resolve(a.sources)
	extended, err := a.accept(draft, resolved, problems)
	extended.path, extended.saved, extended.previousDNS = given.path, given.saved, given.previousDNS
	return extended, err
}
