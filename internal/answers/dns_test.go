package answers

import (
	"fmt"
	"strings"
	"testing"
)

const tsigKeyFile = "key \"snowiz\" {\r\n\talgorithm hmac-sha512;\r\n\tsecret \"c2VjcmV0LW1hcmtlcg==\";\r\n};\r\n"

func TestDNSLogins(t *testing.T) {
	for section, want := range map[string]string{
		`{provider: rfc2136, server: ns.lab.example, key: snowiz, secret: "c2VjcmV0"}`:            "ns.lab.example:53 snowiz c2VjcmV0 hmac-sha256",
		fmt.Sprintf(`{provider: rfc2136, server: "[2001:db8::1]:5353", key: %q}`, tsigKeyFile):    "[2001:db8::1]:5353 snowiz c2VjcmV0LW1hcmtlcg== hmac-sha512",
		`{provider: pihole, url: "http://pi.hole/admin/login", secret: "$pa ss/word"}`:            "http://pi.hole  $pa ss/word ",
		`{provider: adguard, url: "http://192.0.2.12:3000/#filters", key: admin, secret: 123456}`: "http://192.0.2.12:3000 admin 123456 ",
	} {
		d, _ := Read("answers.yaml", []byte(base+"dns: {local: "+section+"}"))
		a, problems := d.Resolve(sources())
		key, password, algorithm := a.DNS.Local.Login()
		if have := strings.Join([]string{a.DNS.Local.Server + a.DNS.Local.URL, key.Reveal(), password.Reveal(), algorithm}, " "); have != want || problems != nil {
			t.Errorf("%s gives %q, %v", section, have, problems)
		}
	}
}

func TestRefusedDNSAndTLSAnswers(t *testing.T) {
	const cloudflare = "provider: cloudflare, secret: a-token-of-forty-characters-or-thereabout"
	for text, want := range map[string]string{
		"dns: {local: {provider: cloudflare}}":                                                         "dns.local.provider",
		"dns: {local: {provider: rfc2136, server: ns, key: snowiz}}":                                   "dns.local.secret",
		"dns: {local: {provider: rfc2136, server: ns, key: snowiz, secret: not base64}}":               "is in base64",
		"dns: {local: {provider: rfc2136, server: 'ns:0', key: k, secret: c2Vj}}":                      "is not HOST or HOST:PORT",
		"dns: {local: {provider: rfc2136, server: ns, zone: b.example, key: k, secret: c2Vj}}":         "does not hold sno.lab.example",
		fmt.Sprintf("dns: {local: {provider: rfc2136, server: ns, key: %q}}", tsigKeyFile+tsigKeyFile): "holds 2 keys",
		"dns: {public: {" + cloudflare + "}}":                                                          "dns.public.address",
		"dns: {public: {" + cloudflare + ", address: 203.0.113.7, ttl: 30}}":                           "60 to 86400",
		"tls: {issuer: acme, acme: {acceptTerms: true}}":                                               "dns.public.provider",
		"tls: {issuer: acme}\ndns: {public: {" + cloudflare + "}}":                                     "tls.acme.acceptTerms",
		"tls: {issuer: acme, acme: {directory: production}}":                                           "neither staging nor",
		"tls: {issuer: files}": "tls.certificate",
	} {
		d, problems := Read("answers.yaml", []byte(base+text))
		_, more := d.Resolve(sources())
		if said := fmt.Sprint(problems, more); !strings.Contains(said, want) || strings.Contains(said, "c2VjcmV0LW1hcmtlcg") {
			t.Errorf("%s: want %q, and no secret, in %s", text, want, said)
		}
	}
}
