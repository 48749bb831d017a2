package answers

import (
	"cmp"
	"slices"
	"strings"

	"snowiz/internal/answers/field"
	"snowiz/internal/secret"
)

// dnsSection makes the rows of dns.local or dns.public. They take the words of the provider that the draft names.
type dnsSection struct {
	key      string
	server   *DNSServer
	draft    *field.Draft
	provider DNSProvider
	offered  func(DNSProvider) bool
}

func dnsSections(a *Answers, d *field.Draft) (local, public dnsSection) {
	section := func(key string, server *DNSServer, offered func(DNSProvider) bool) dnsSection {
		return dnsSection{key, server, d, DNSProviderNamed(strings.ToLower(d.Get(key + ".provider"))), offered}
	}
	return section("dns.local", &a.DNS.Local.DNSServer, func(p DNSProvider) bool { return p.Local }),
		section("dns.public", &a.DNS.Public.DNSServer, func(p DNSProvider) bool { return p.Public })
}

func (s dnsSection) title(general string) string {
	if !s.provider.Writes {
		return general
	}
	return s.provider.Title
}

// with is the condition that the provider is one of those for which holds is true.
func (s dnsSection) with(holds func(DNSProvider) bool) field.Condition {
	names := dnsProviderNames(func(p DNSProvider) bool { return s.offered(p) && holds(p) })
	return field.Condition{
		Text: "with " + s.key + ".provider: " + strings.Join(names, " or "), DecidedBy: s.key + ".provider",
		Holds: func() bool { return slices.Contains(names, s.server.Provider) },
	}
}

func (s dnsSection) asking(name string) field.Condition {
	return s.with(func(p DNSProvider) bool { return p.asks[name].label != "" })
}

func (s dnsSection) row(name, label, help string, value field.Value) Field {
	q := cmp.Or(s.provider.asks[name], question{label: label, help: help})
	return Field{Key: s.key + "." + name, Label: q.label, Help: q.help, Placeholder: q.placeholder, Value: value, When: s.asking(name), Required: &field.Condition{}}
}

func (s dnsSection) loginRows(a *Answers) []Field {
	key := s.row("key", "Key", "The API key, AdGuard Home's user, or a TSIG key's name or BIND key file.", s.server.key(s.provider.Name))
	password := s.row("secret", "Secret", "The API secret or token, the password, or the TSIG secret.", field.Secret(&s.server.Secret, field.ShapeText, secretOf(s.provider.Name)))
	key.KeepWhenUnused, password.KeepWhenUnused = true, true
	if s.provider.Name == ProviderAdGuard || s.provider.Name == ProviderRFC2136 {
		key.Value.Kind = KindText
	}
	password.Required = &field.Condition{Text: "unless the key is a BIND key file", Holds: func() bool {
		text := s.draft.Get(key.Key)
		return s.server.Provider != ProviderRFC2136 || !secret.IsReference(text) && !field.LooksLikePath(text) && !keyStatement.MatchString(text)
	}}
	return []Field{
		s.row("server", "Server", "The zone's primary server, as HOST or HOST:PORT.", field.One(&s.server.Server, parseDNSServer)),
		{Key: s.key + ".zone", Label: "Zone", Help: "The zone that holds the cluster's names.", Value: field.One(&s.server.Zone, parseDomain), When: s.asking("server"),
			Default: field.Default{Text: "cluster.baseDomain", Compute: func() string { return a.Cluster.BaseDomain }}},
		key, password,
	}
}

func (s dnsSection) algorithmRow(label string) Field {
	return Field{Key: s.key + ".algorithm", Label: label, Help: "The TSIG key's algorithm, unless its file names it.",
		Value: field.Choice(&s.server.Algorithm, tsigAlgorithms()...), When: s.asking("server"), Default: field.Default{Text: tsigAlgorithms()[0]}}
}

func dnsPages(a *Answers, d *field.Draft) []Page {
	local, public := dnsSections(a, d)
	parseURL := parseWebInterface
	if local.provider.Name == ProviderOPNsense {
		parseURL = endpoint("")
	}
	hasRecords := public.with(func(p DNSProvider) bool { return p.Name != ProviderNone })
	withoutACME := &field.Condition{Text: "unless tls.issuer is acme", Holds: func() bool { return !strings.EqualFold(d.Get("tls.issuer"), IssuerACME) }}
	return []Page{
		{ID: "local-dns", Title: local.title("Local DNS"), Intro: local.provider.Intro, Fields: slices.Concat(
			[]Field{local.row("url", "Address", "The resolver's web interface. Pi-hole and AdGuard Home may have http://.", field.One(&local.server.URL, parseURL))},
			local.loginRows(a),
			[]Field{{Key: "dns.local.apps", Label: "Names under apps", Help: "A wildcard record, or a forward that answers only while the node is up.",
				Value: field.Choice(&a.DNS.Local.Apps, AppsWildcard, AppsForward), Default: field.Default{Text: AppsWildcard},
				When: local.with(func(p DNSProvider) bool { return p.Name == ProviderOPNsense })}},
		)},
		{ID: "public-dns", Title: public.title("Public DNS"), Intro: public.provider.Intro, Fields: append(public.loginRows(a),
			Field{Key: "dns.public.address", Label: "Public address", Help: "Where your proxy takes traffic from the internet. A certificate from ACME needs none.", Placeholder: "203.0.113.7",
				Value: field.One(&a.DNS.Public.Address, parseAddress), When: hasRecords, Required: withoutACME},
			Field{Key: "dns.public.ttl", Label: "TTL", Help: "Seconds for which resolvers keep the records.",
				Value: field.Number(&a.DNS.Public.TTL, 1, 1<<31-1), When: public.with(func(p DNSProvider) bool { return p.Writes }), Default: field.Default{Text: "300"}},
		)},
	}
}

func dnsDetailsPage(a *Answers, d *field.Draft) Page {
	local, public := dnsSections(a, d)
	return Page{ID: "dns-details", Title: "DNS details", Fields: []Field{
		{Key: "dns.local.fingerprint", Label: "Fingerprint", Help: fingerprintHelp, Value: field.One(&local.server.Fingerprint, parseFingerprint), When: local.asking("url")},
		{Key: "dns.local.ca", Label: "CA file", Help: caHelp, Value: certificates(&local.server.CA), When: local.asking("url")},
		local.algorithmRow("Local algorithm"),
		{Key: "dns.public.url", Label: "Public API", Help: "The base address of the API, to use a sandbox.",
			Value: field.One(&public.server.URL, parseServiceURL), When: public.with(func(p DNSProvider) bool { return p.api != "" }),
			Default: field.Default{Text: "the provider's own", Compute: func() string { return DNSProviderNamed(public.server.Provider).api }}},
		public.algorithmRow("Public algorithm"),
	}}
}
