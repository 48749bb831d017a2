package cli

import (
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/secret"
	"snowiz/internal/state"
)

// keepDNSKeys carries a provider's keys over from the saved answers when the
// given ones have dropped it and it still holds records of ours. Without them
// those records could not be removed.
func (a *app) keepDNSKeys(given input, folder *state.Cluster) (input, error) {
	books := folder.Facts().DNS
	if books.IsZero() {
		return given, nil
	}
	saved, err := a.saved(folder.Name, answers.Needs{"dns"})
	if err != nil {
		return given, nil //nolint:nilerr // the steps then say which records are left
	}
	draft, old, kept := given.draft.Clone(), saved.resolved.DNS, false
	for _, k := range []struct {
		provider, key string
		value         secret.Value
	}{
		{answers.ProviderOPNsense, "dns.local.key", old.Local.Key}, {answers.ProviderOPNsense, "dns.local.secret", old.Local.Secret},
		{answers.ProviderDNSMadeEasy, "dns.public.key", old.Public.Key}, {answers.ProviderDNSMadeEasy, "dns.public.secret", old.Public.Secret},
	} {
		if len(books.Of(k.provider)) == 0 || draft.Get(k.key) != "" || k.value.IsZero() {
			continue
		}
		text := saved.draft.Get(k.key)
		if strings.HasPrefix(text, "file:"+state.SecretsDir) { // typed, and kept relative to the cluster's folder
			text = k.value.Reveal()
		}
		draft.Set(k.key, text)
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
	extended.saved = given.saved
	return extended, err
}
