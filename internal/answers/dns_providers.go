package answers

import "slices"

// DNSProvider is a value of dns.local.provider or dns.public.provider, and how forms present it.
type DNSProvider struct {
	Name          string
	Local, Public bool   // which of the two keys take it
	Title, Detail string // of its option in a list
	Intro         string // of the page whose ID is Name
}

// DNSProviders returns the providers in the order in which they are offered.
func DNSProviders() []DNSProvider {
	return []DNSProvider{
		{Name: ProviderManual, Local: true, Title: "Manual", Detail: "you add the records"},
		{Name: ProviderNone, Public: true, Title: "None"},
		{
			Name: ProviderOPNsense, Local: true, Title: "OPNsense", Detail: "snowiz adds them to Unbound",
			Intro: "snowiz adds the cluster's names to Unbound, tests them, and takes them out again if the resolver stops.",
		},
		{Name: ProviderDNSMadeEasy, Public: true, Title: "DNS Made Easy", Intro: "The cluster's public names will point to your proxy."},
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

// dnsProviderNames returns the choices of dns.local.provider and of dns.public.provider.
func dnsProviderNames() (local, public []string) {
	for _, p := range DNSProviders() {
		if p.Local {
			local = append(local, p.Name)
		}
		if p.Public {
			public = append(public, p.Name)
		}
	}
	return local, public
}
