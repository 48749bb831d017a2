package rig

import (
	"path/filepath"

	"snowiz/internal/lab/world"
)

// UseDNS has the answers name one of the lab's providers for dns.local or dns.public, and has the node or the internet ask it.
func (r *Rig) UseDNS(section, provider string) {
	r.T.Helper()
	secret := func(name string) string { return "file:" + filepath.Join(r.Dir(), "secrets", name) }
	p := map[string]struct {
		address string
		holds   world.RecordKind
		keys    map[string]string
	}{
		"pihole":     {world.PiHoleAddr, "", map[string]string{"url": "http://" + world.PiHoleAddr, "secret": secret("pihole-password")}},
		"adguard":    {world.AdGuardAddr, "", map[string]string{"url": "http://" + world.AdGuardAddr + ":3000", "key": world.AdGuardUser, "secret": secret("adguard-password")}},
		"rfc2136":    {world.BINDAddr, world.BIND, map[string]string{"server": world.BINDAddr, "key": secret("tsig.key")}},
		"cloudflare": {"", world.Cloudflare, map[string]string{"secret": secret("cloudflare-token")}},
	}[provider]
	pairs := []string{section + ".provider", provider}
	for _, key := range []string{"url", "server", "key", "secret", "fingerprint", "apps", "ca"} {
		if section == "dns.local" || key == "url" || key == "server" || key == "key" || key == "secret" {
			pairs = append(pairs, section+"."+key, p.keys[key])
		}
	}
	if section == "dns.local" && p.address != "" {
		pairs = append(pairs, "node.nameservers", p.address)
	} else if p.holds != "" {
		r.Stage(func(w *world.World) { w.Network.Registrar = map[string]world.RecordKind{world.Domain: p.holds} })
	}
	r.Answer(pairs...)
}

// ACME returns the pairs for Answer that ask for a certificate from the lab's Let's Encrypt.
func ACME() []string { return []string{"tls.issuer", "acme", "tls.acme.acceptTerms", "true"} }
