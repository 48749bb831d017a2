package answers

import "slices"

// The DNS providers.
const (
	ProviderManual      = "manual"
	ProviderNone        = "none"
	ProviderOPNsense    = "opnsense"
	ProviderPiHole      = "pihole"
	ProviderAdGuard     = "adguard"
	ProviderRFC2136     = "rfc2136"
	ProviderDNSMadeEasy = "dnsmadeeasy"
	ProviderCloudflare  = "cloudflare"
)

// DNSProvider is a value of dns.local.provider or dns.public.provider, and how forms present it.
type DNSProvider struct {
	Name          string
	Local, Public bool   // which of the two keys take it
	Writes        bool   // snowiz writes its records
	Title, Detail string // of its option in a list
	Intro         string // of its page, which says how to get the credential

	// asks holds the words for those of url, key, secret and server that it takes.
	asks map[string]question
	api  string // the address of a public service
}

type question struct{ label, help, placeholder string }

// DNSProviders returns the providers in the order in which they are offered.
func DNSProviders() []DNSProvider {
	return []DNSProvider{
		{Name: ProviderNone, Public: true, Title: "None"},
		{Name: ProviderManual, Local: true, Public: true, Title: "Manual", Detail: "you add the records"},
		{
			Name: ProviderOPNsense, Local: true, Writes: true, Title: "OPNsense", Detail: "snowiz adds them to Unbound",
			Intro: "snowiz adds the cluster's names to Unbound, tests them, and takes them out again if the resolver stops.",
			asks: map[string]question{
				"url":    {"Address", "The firewall's host name or URL.", "https://gate.lab.example"},
				"key":    {"API key", "From System > Access > Users, or the key file that it downloads.", "env:OPNSENSE_KEY"},
				"secret": {"API secret", "The secret of that key, or the same file.", "env:OPNSENSE_SECRET"},
			},
		},
		{
			Name: ProviderPiHole, Local: true, Writes: true, Title: "Pi-hole", Detail: "version 6",
			Intro: "Use the web password. Or make an application password under Settings > Web interface / API, in expert mode, and turn on webserver.api.app_sudo under All settings.",
			asks: map[string]question{
				"url":    {"Address", "Pi-hole's host name or URL. Write http:// if it has no HTTPS.", "https://pi.hole"},
				"secret": {"Password", "The web password, or an application password.", "env:PIHOLE_PASSWORD"},
			},
		},
		{
			Name: ProviderAdGuard, Local: true, Writes: true, Title: "AdGuard Home", Detail: "as DNS rewrites",
			Intro: "Use the login of its web interface. To give snowiz one of its own, add it under users in AdGuardHome.yaml.",
			asks: map[string]question{
				"url":    {"Address", "The web interface's URL. Write http:// if it has no HTTPS.", "http://192.0.2.12:3000"},
				"key":    {"User", "The user of the web interface.", "admin"},
				"secret": {"Password", "That user's password.", "env:ADGUARD_PASSWORD"},
			},
		},
		{
			Name: ProviderDNSMadeEasy, Public: true, Writes: true, Title: "DNS Made Easy", api: "https://api.dnsmadeeasy.com/V2.0",
			Intro: "The cluster's public names will point to your proxy. The keys are among the account's information, from the Business plan up.",
			asks: map[string]question{
				"key":    {"API key", "The account's API key.", "env:DME_KEY"},
				"secret": {"Secret key", "The account's secret key.", "env:DME_SECRET"},
			},
		},
		{
			Name: ProviderCloudflare, Public: true, Writes: true, Title: "Cloudflare", api: "https://api.cloudflare.com/client/v4",
			Intro: "Under My Profile > API Tokens, create a token with Zone:Read and DNS:Edit on this zone alone.",
			asks:  map[string]question{"secret": {"API token", "The token, and not the global API key.", "env:CLOUDFLARE_TOKEN"}},
		},
		{
			Name: ProviderRFC2136, Local: true, Public: true, Writes: true, Title: "RFC 2136", Detail: "BIND, Knot, PowerDNS or Technitium",
			Intro: "With BIND: make a key with `tsig-keygen snowiz`, include it in named.conf, and add `grant snowiz subdomain NAME.DOMAIN A AAAA TXT;` to the zone's update-policy.",
			asks: map[string]question{
				"server": {"Server", "The zone's primary server, as HOST or HOST:PORT.", "192.0.2.13"},
				"key":    {"Key", "The TSIG key's name, or file:PATH of the file from tsig-keygen.", "file:~/snowiz.key"},
				"secret": {"Its secret", "The TSIG secret, in base64. A key file has it already.", "env:TSIG_SECRET"},
			},
		},
	}
}

// DNSProviderNamed returns the provider of that name, or the zero one.
func DNSProviderNamed(name string) DNSProvider {
	providers := DNSProviders()
	if i := slices.IndexFunc(providers, func(p DNSProvider) bool { return p.Name == name }); i >= 0 {
		return providers[i]
	}
	return DNSProvider{}
}

func dnsProviderNames(keep func(DNSProvider) bool) (names []string) {
	for _, p := range DNSProviders() {
		if keep(p) {
			names = append(names, p.Name)
		}
	}
	return names
}
